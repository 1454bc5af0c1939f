"""The TV-L1 texture step (fusion paper, section 2.3): make dense but finely textured lung look like lung."""

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import smooth
from lungseg.imaging.total_variation import tv_l1

AIRLESS_HU = -130
"""Above this there is no air, so a pattern is that of fat, muscle or bone."""
NOISE_HU, FULL_TEXTURE_HU = 10.0, 60.0
LOWERING_HU = 300.0


def split_texture(thorax: Thorax) -> tuple[np.ndarray, np.ndarray]:
    """The structure in HU, and the strength from 0 to 1 of the fine pattern of air and tissue that lies on it."""
    structure_hu = tv_l1(thorax.hu)
    pattern = np.abs(np.minimum(thorax.hu, AIRLESS_HU) - np.minimum(structure_hu, AIRLESS_HU))
    pattern = np.minimum(pattern, 255).astype(np.uint8) * ~not_lung_air(thorax)
    # A closing joins the specks of a pattern without spreading it over the pleura, as a blur alone would.
    pattern = _extreme(_extreme(pattern, np.maximum), np.minimum)
    strength = (np.minimum(smooth(pattern), pattern) - NOISE_HU) / (FULL_TEXTURE_HU - NOISE_HU)
    return structure_hu, strength.clip(0, 1, out=strength)


def not_lung_air(thorax: Thorax) -> np.ndarray:
    """The airways, other gas and the air around the patient, with their blurred rims."""
    step_mm = thorax.lattice.step_mm
    return morphology.dilate(thorax.airways | thorax.gas | ~thorax.body, 2 * step_mm, step_mm) & (thorax.aerated == 0)


def _extreme(volume: np.ndarray, choose: np.ufunc) -> np.ndarray:
    """The largest or smallest value of each 3 x 3 x 3 neighbourhood."""
    for axis in range(3):
        source, volume = volume, volume.copy()
        for here, beside in morphology.neighbour_pairs((axis,)):
            choose(volume[here], source[beside], out=volume[here])
    return volume
