"""Air whose edges must not attract the model."""

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology


def other_air(thorax: Thorax, deep_in_lung: np.ndarray) -> np.ndarray:
    """The airways, gas and the air around the patient, with their blurred rims.

    Gas deep in a lung is a cyst, a cavity or a pocket that disease has cut off, so it is left as it is.
    """
    step_mm = thorax.lattice.step_mm
    air = thorax.airways | thorax.gas & ~deep_in_lung | ~thorax.body
    return morphology.dilate(air, 2 * step_mm, step_mm) & (thorax.aerated == 0)
