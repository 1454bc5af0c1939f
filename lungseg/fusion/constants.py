"""The fusion paper's constants, in physical units."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FusionConstants:
    seed_line_mm: float = 45.0
    """The paper's 70 voxels."""
    vessel_closing_mm: float = 4.0
    small_chunk_ml: float = 1.0
    """Rho. The paper's 200 voxels are 0.047 ml, which is six cells of the lattice."""
    sliver_lung_hu: float = -300.0
    curvature_threshold_hu: float = -300.0
    fluid_hu: tuple[float, float] = (-21.0, 32.0)
    effusion_share_of_lung: float = 0.2
    effusion_fluid_share: float = 0.5
    purity: float = 0.9
    bin_tree_depth: int = 5


FUSION = FusionConstants()
