"""The noise of a CT, measured where it has the density of soft tissue."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import smooth


def tissue_noise_hu(hu: np.ndarray) -> float:
    """About its standard deviation, from a slab in the middle. 0 if there is no such tissue."""
    slab = hu[max(len(hu) // 2 - 16, 0) : len(hu) // 2 + 16]
    calm = smooth(slab)
    tissue = morphology.erode(np.abs(calm - 50) < 60, 1, 1)
    return float(1.5 * np.median(np.abs(slab - calm)[tissue])) if tissue.any() else 0.0


def calmed(hu: np.ndarray, most_noise_hu: float) -> np.ndarray:
    """Smoothed no more than it takes to bring the noise down to a limit."""
    noise_hu = tissue_noise_hu(hu)
    return hu if noise_hu <= most_noise_hu else hu + (smooth(hu) - hu) * np.float32(1 - most_noise_hu / noise_hu)
