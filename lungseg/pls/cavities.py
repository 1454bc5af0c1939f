"""Section III-C: pockets of air within the rib cage that the initial segmentation did not reach."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungseg.imaging import morphology
from lungseg.imaging.fuzzy import Affinity, fuzzy_object
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field

BETWEEN_LUNG_PROBABILITY = 0.8


@dataclass(frozen=True)
class Cavities:
    found: np.ndarray
    """Every pocket, the bowel's and the oesophagus's too."""
    probability: np.ndarray
    """That a cell is lung: one value for each pocket, and 0 elsewhere."""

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
        opinions = (field.lung[found], BETWEEN_LUNG_PROBABILITY * _between(parenchyma & (field.lung > 0.5))[found])
        means = [np.bincount(pockets, opinion) / np.bincount(pockets) for opinion in opinions]
        probability[found] = np.maximum(*means)[pockets]
    return Cavities(found, probability)


def _between(lung: np.ndarray) -> np.ndarray:
    """Cells with lung straight above and straight below. Gas under the diaphragm has none below."""
    return np.logical_or.accumulate(lung) & np.logical_or.accumulate(lung[::-1])[::-1]
