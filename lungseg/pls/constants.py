"""The constants of the PLS paper, in physical units. docs/methods-pls.md says why some differ from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlsConstants:
    seed_hu: float = -400.0
    seeds_per_lung: int = 40
    parenchyma_hu: float = -550.0
    affinity_sigma_hu: float = 150.0
    parenchyma_strength: float = 0.6
    vessel_closing_mm: float = 4.0
    nodule_ml: float = 14.0
    """A ball 3 cm across. Anything larger is a mass."""

    area_step_mm: float = 8.0
    """The smoothness test compares slabs of this thickness, whatever the scan's slices are."""
    sliver_radius_mm: float = 2.0
    """Any two masks differ by a skin. What holds a ball of this radius is more than that."""
    lesion_radius_mm: float = 6.0
    """No vessel within a lung holds a ball of this radius."""

    cavity_seed_hu: float = -850.0
    cavity_hu: float = -700.0
    cavity_strength: float = 0.25

    search_margin_mm: float = 8.0
    supervoxel_mm: float = 6.0
    patch_radii: tuple[int, int, int] = (0, 3, 3)
    texture_window_hu: tuple[float, float] = (-1000, 280)
    co_occurrence_levels: int = 16
    co_occurrence_offset: int = 2
    run_length_levels: int = 8
    trees: int = 70
    share_per_tree: float = 0.6


PLS = PlsConstants()
