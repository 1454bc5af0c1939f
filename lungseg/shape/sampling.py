"""Values of a volume at points in millimetres, where a cell's centre is its index times the step."""

import numpy as np
from scipy import ndimage


def sample(volume: np.ndarray, points_mm: np.ndarray, step_mm: float) -> np.ndarray:
    """Linear interpolation at points (..., 3). Beyond the volume, its edge goes on."""
    cells = np.moveaxis(points_mm, -1, 0) / step_mm
    return ndimage.map_coordinates(volume, cells, np.float32, order=1, mode="nearest", prefilter=False)


def columns(vertices_mm: np.ndarray, normals: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    """Points (vertices, offsets, 3) along each normal."""
    return np.moveaxis(vertices_mm.T[:, :, None] + normals.T[:, :, None] * offsets_mm, 0, -1)


def within_slices(points_mm: np.ndarray, slices: int, step_mm: float) -> np.ndarray:
    return (points_mm[..., 0] > -step_mm / 2) & (points_mm[..., 0] < (slices - 0.5) * step_mm)
