"""Replace part of a lung's air with tissue, leaving the chest wall as it is and no dark rim at the pleura."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import smooth
from lungseg.simulation.chest import STEP_MM, random_field


def tissue_like(
    rng: np.random.Generator, shape: tuple[int, ...], mean_hu: float, noise_hu: float, mottle_hu: float
) -> np.ndarray:
    """With the scan's noise, or paint could be told from real tissue."""
    grain = 0.8 * rng.standard_normal(shape, dtype=np.float32) + 0.6 * random_field(rng, shape, STEP_MM)
    return mean_hu + noise_hu * grain + mottle_hu * random_field(rng, shape, rng.uniform(6, 25))


def filled_with(hu: np.ndarray, lung: np.ndarray, tissue_hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The scan as it would be if all of `lung` were that tissue."""
    inner = morphology.erode(lung, STEP_MM, STEP_MM)
    reach = morphology.dilate(lung, 3 * STEP_MM, STEP_MM)
    beyond = ~morphology.dilate(lung, STEP_MM, STEP_MM) & (hu > -160)
    wall_hu = smooth(np.minimum(hu, 60) * beyond, 3) / np.maximum(smooth(beyond, 3), 1e-6)
    # A cell on the pleura is part lung and part wall. How much fat the blur hides there is unknown, so it is drawn.
    wall_hu -= rng.uniform(-10, 45)
    lung_hu = min(float(np.median(hu[lung])), -500)
    share = np.clip((wall_hu - hu) / (wall_hu - lung_hu), 0, None) * reach * (~beyond | (hu < -120))
    on_pleura = hu + share * (tissue_hu - lung_hu)
    on_pleura = np.where(share > 1, tissue_hu, on_pleura)
    return np.where(inner | lung & (hu < -600), np.maximum(tissue_hu, hu), on_pleura)
