"""Small boxes of a volume around given voxels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def patches_at(volume: np.ndarray, points: np.ndarray, radii: tuple[int, ...]) -> np.ndarray:
    """One box of 2 * radius + 1 voxels a side for each row of `points`. The volume's border repeats outwards."""
    size = tuple(2 * radius + 1 for radius in radii)
    if not len(points):
        return np.empty((0, *size), volume.dtype)
    low, high = points.min(0) - radii, points.max(0) + radii + 1
    box = volume[tuple(map(slice, np.maximum(low, 0), high))]
    missing = np.maximum(np.column_stack([-low, high - volume.shape]), 0)
    padded = np.pad(box, missing, mode="edge") if missing.any() else box
    return sliding_window_view(padded, size)[tuple((points - points.min(0)).T)]
