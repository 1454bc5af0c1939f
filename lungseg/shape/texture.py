"""The TV-L1 texture step (fusion paper, section 2.3): make dense but finely textured lung look like lung."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import smooth

AIRLESS_HU = -145
"""Above this there is no air, so a pattern is that of fat, muscle or bone."""
NOISE_HU, FULL_TEXTURE_HU = 10.0, 60.0
CLOSING_CELLS = 1
LOWERING_HU = 300.0


def texture_strength(hu: np.ndarray, structure_hu: np.ndarray, other_air: np.ndarray) -> np.ndarray:
    """From 0 to 1: how strong the fine pattern of air and tissue is that the TV-L1 filter took off the structure."""
    pattern = np.abs(np.minimum(hu, AIRLESS_HU) - np.minimum(structure_hu, AIRLESS_HU))
    pattern = np.minimum(pattern, 255).astype(np.uint8) * ~other_air
    # A closing joins the specks of a pattern without spreading it over the pleura, as a blur alone would.
    pattern = _extreme(_extreme(pattern, np.maximum), np.minimum)
    strength = (np.minimum(smooth(pattern), pattern) - NOISE_HU) / (FULL_TEXTURE_HU - NOISE_HU)
    return strength.clip(0, 1, out=strength)


def _extreme(volume: np.ndarray, choose: np.ufunc) -> np.ndarray:
    """The largest or smallest value of the cube around each cell."""
    for axis in (0, 1, 2) * CLOSING_CELLS:
        source, volume = volume, volume.copy()
        for here, beside in morphology.neighbour_pairs((axis,)):
            choose(volume[here], source[beside], out=volume[here])
    return volume
