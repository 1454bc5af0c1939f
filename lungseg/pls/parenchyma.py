"""Section III-A: the initial segmentation, by fuzzy connectedness."""

from collections.abc import Sequence

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.fuzzy import Affinity, fuzzy_object
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field
from lungseg.pls.seeds import automatic_seeds, user_seeds
from lungseg.review.chunk import Side


def segment_parenchyma(field: Field, seeds_mm: Sequence[Sequence[float]] = ()) -> np.ndarray:
    """What hangs together with the seeds, with the gaps of vessels closed. A user's seeds add to the automatic ones."""
    seeds = np.zeros(field.hu.shape, bool)
    seeds[*user_seeds(field, seeds_mm).T] = True
    gas = field.thorax.gas[field.box]
    if (gas & seeds).any():
        gas = gas & ~morphology.components_touching(gas, seeds)
    seeds[*automatic_seeds(field).T] = True
    affinity = Affinity(PLS.parenchyma_hu, PLS.affinity_sigma_hu, PLS.affinity_sigma_hu)
    grown = fuzzy_object(affinity.links(field.hu, field.open_to_lung & ~gas), seeds, PLS.parenchyma_strength)
    for side in Side:  # apart, so that the closing does not bridge the mediastinum
        grown |= morphology.close(grown & (field.sides == side.value), PLS.vessel_closing_mm, field.step_mm)
    return grown & field.open_to_lung
