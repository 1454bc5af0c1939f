"""Section III-C: pockets of air within the rib cage that the initial segmentation did not reach."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungseg.imaging import morphology
from lungseg.imaging.fuzzy import Affinity, fuzzy_object
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field

BETWEEN_LUNG_PROBABILITY = 0.8
WALL_MM = 4.0
BRONCHUS_GAP_MM = 6.0
"""A pocket so near the large airways continues them. It lies between lung, at the hilum, and is not lung for that."""


@dataclass(frozen=True)
class Cavities:
    found: np.ndarray
    """Every pocket, the bowel's and the oesophagus's too."""
    probability: np.ndarray
    """That a cell is lung: one value for each pocket, the tissue step's in a cavity's wall, and 0 elsewhere."""

    @property
    def accepted(self) -> np.ndarray:
        return self.probability > 0.5


def find_cavities(field: Field, parenchyma: np.ndarray) -> Cavities:
    """Fuzzy connectedness from the darkest air. A pocket is lung by the tissue step, or by lying between lung."""
    free = field.open_to_lung & ~parenchyma
    seeds = free & (field.hu < PLS.cavity_seed_hu)
    found, probability = np.zeros_like(free), np.zeros_like(field.lung)
    if seeds.any():
        affinity = Affinity(PLS.cavity_hu, PLS.affinity_sigma_hu, PLS.affinity_sigma_hu)
        found = fuzzy_object(affinity.links(field.hu, free), seeds, PLS.cavity_strength)
        box = morphology.bounding_box(found)
        pockets = ndimage.label(found[box])[0][found[box]] - 1
        beside_airways = morphology.dilate(field.thorax.airways[field.box], BRONCHUS_GAP_MM, field.step_mm)
        by_tissue, between, bronchus = (
            np.bincount(pockets, volume[found]) / np.bincount(pockets)
            for volume in (field.lung, _between(parenchyma & (field.lung > 0.5)), beside_airways)
        )
        probability[found] = np.maximum(by_tissue, BETWEEN_LUNG_PROBABILITY * between * (bronchus == 0))[pockets]
        walls = morphology.dilate(probability > 0.5, WALL_MM, field.step_mm) & free & ~found & (field.lung > 0.5)
        probability[walls] = field.lung[walls]
    return Cavities(found, probability)


def _between(lung: np.ndarray) -> np.ndarray:
    """Cells with lung straight above and straight below. Gas under the diaphragm has none below."""
    return np.logical_or.accumulate(lung) & np.logical_or.accumulate(lung[::-1])[::-1]
