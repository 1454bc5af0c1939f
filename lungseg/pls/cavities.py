"""Section III-C: pockets of air within the rib cage that the initial segmentation did not reach."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungseg.imaging import morphology
from lungseg.imaging.fuzzy import Affinity, fuzzy_object
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field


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
    """Fuzzy connectedness from the darkest air. What lies around a pocket says whether it is in a lung."""
    free = field.open_to_lung & ~parenchyma
    seeds = free & (field.hu < PLS.cavity_seed_hu)
    found, probability = np.zeros_like(free), np.zeros_like(field.lung)
    if seeds.any():
        affinity = Affinity(PLS.cavity_hu, PLS.affinity_sigma_hu, PLS.affinity_sigma_hu)
        found = fuzzy_object(affinity.links(field.hu, free), seeds, PLS.cavity_strength)
        box = morphology.bounding_box(found)
        pockets = ndimage.label(found[box])[0][found[box]] - 1
        probability[found] = (np.bincount(pockets, field.lung[found]) / np.bincount(pockets))[pockets]
    return Cavities(found, probability)
