"""Convex hulls of axial slices, all slices at once."""

import numpy as np
from scipy import ndimage

_ANGLES = (np.arange(48) + 0.5) * 2 * np.pi / 48


def slice_hulls(mask: np.ndarray, slices_each_way: int = 0) -> np.ndarray:
    """In each slice, the tightest 48-sided polygon around the mask there and in the slices nearby."""
    along_y, along_x = np.sin(_ANGLES), np.cos(_ANGLES)
    y, x = np.arange(mask.shape[1]), np.arange(mask.shape[2])
    first, last = mask.argmax(2), x[-1] - mask[..., ::-1].argmax(2)
    height = y[:, None] * along_y
    outermost = np.where(along_x > 0, last[..., None], first[..., None]) * along_x + height
    support = np.where(mask.any(2, keepdims=True), outermost, -np.inf).max(1)
    support = ndimage.maximum_filter1d(support, 2 * slices_each_way + 1, axis=0)
    limits = (support[:, None] + 1e-6 - height) / along_x
    low, high = limits[..., along_x < 0].max(2), limits[..., along_x > 0].min(2)
    return (x >= low[..., None]) & (x <= high[..., None])
