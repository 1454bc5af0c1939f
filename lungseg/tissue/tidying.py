"""The network judges each cell alone. These steps make its maps agree with what is known of whole regions."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import double, halve, smooth
from lungseg.imaging.runs import Runs
from lungseg.threads import thread_map

SOFT_HU = (-25, 150)
NEIGHBOURS_WEIGHT = 0.7
ENCLOSED_PROBABILITY = 0.85
LEAST_EFFUSION_ML = 12.0


def tidied(maps: np.ndarray, hu: np.ndarray, cell_ml: float) -> np.ndarray:
    """`maps` is [lung or effusion, z, y, x], and is changed in place."""
    held = maps.sum(0) > 0.02
    if held.any():
        box = morphology.bounding_box(held, margin=4)
        soft = (hu[box] > SOFT_HU[0]) & (hu[box] < SOFT_HU[1])
        lung, effusion = thread_map(lambda volume: _evened(smooth(volume[box]), soft), maps)
        _drop_drops(lung, effusion, cell_ml)
        _fill_enclosed(lung, effusion)
        maps[:, *box] = lung, effusion
    return maps


def _evened(probability: np.ndarray, soft: np.ndarray) -> np.ndarray:
    """Soft tissue has no edge to hold an outline, which would be ragged. Nothing spreads to fat, bone or air."""
    around = smooth(halve(probability * soft), 2) / (smooth(halve(soft), 2) + 1e-3)
    return probability + NEIGHBOURS_WEIGHT * (double(around, soft.shape) - probability) * soft


def _drop_drops(lung: np.ndarray, effusion: np.ndarray, cell_ml: float) -> None:
    """A few millilitres alone are no effusion. They go to the next best class."""
    pools = Runs.encode((effusion > 0.3).view(np.uint8)).components()
    cells = pools.flat_indices()
    numbers = np.repeat(pools.labels, pools.lengths)
    cells = cells[np.bincount(numbers, effusion.take(cells) > 0.5)[numbers] * cell_ml < LEAST_EFFUSION_ML]
    fluid = effusion.take(cells)
    lung.put(cells, lung.take(cells) * 0.8 / (1.001 - fluid).clip(lung.take(cells)))
    effusion.put(cells, 0.2)


def _fill_enclosed(lung: np.ndarray, effusion: np.ndarray) -> None:
    """What has lung on every side lies inside the pleura, whatever it looks like."""
    doubted = Runs.encode((lung < 0.5).view(np.uint8)).components()
    counts = doubted.counts()
    cells = doubted.select(counts[doubted.labels] < counts.max() / 100).flat_indices()
    cells = cells[effusion.take(cells) < 0.3]
    lung.put(cells, ENCLOSED_PROBABILITY)
    effusion.put(cells, effusion.take(cells) * (1 - ENCLOSED_PROBABILITY))
