"""The constants of the PLS paper. docs/methods-pls.md says why some differ from it."""

from dataclasses import dataclass

from lungseg.imaging.fuzzy import Affinity


@dataclass(frozen=True)
class PlsConstants:
    seed_hu: float = -400
    parenchyma: Affinity = Affinity(mean_hu=-550, object_sigma_hu=150, homogeneity_sigma_hu=150)
    parenchyma_strength: float = 0.6

    texture_window_hu: tuple[float, float] = (-1000, 280)
    co_occurrence_levels: int = 16
    co_occurrence_offset: int = 2
    run_length_levels: int = 8

    trees: int = 70
    share_per_tree: float = 0.6


PLS = PlsConstants()
