"""Fill a closed mesh on a grid, by counting where rays along x cross it."""

import numpy as np

# Rays pass this far (in cells) beside the cells' centres, so that none runs exactly through an edge or a vertex.
_RAY_OFFSET = np.array([1.4142e-6, 2.7183e-6, 0.0])


def rasterise(vertices_mm: np.ndarray, faces: np.ndarray, shape: tuple[int, ...], step_mm: float) -> np.ndarray:
    """The cells whose centres the mesh encloses. It may reach beyond the grid; folds turned inside out are empty."""
    corners = (vertices_mm / step_mm - _RAY_OFFSET)[faces]
    low = np.maximum(np.ceil(corners[..., :2].min(1)), 0).astype(int)
    high = np.minimum(np.floor(corners[..., :2].max(1)) + 1, shape[:2]).astype(int)
    span = np.maximum(high - low, 0)
    ray_counts = span.prod(1)
    face = np.repeat(np.arange(len(faces)), ray_counts)
    place = np.arange(len(face)) - np.repeat(np.cumsum(ray_counts) - ray_counts, ray_counts)
    z, y = low[face].T + np.divmod(place, span[face, 1])

    along_z, along_y = corners[face, :, 0].T - z, corners[face, :, 1].T - y
    after, before = [1, 2, 0], [2, 0, 1]
    weights = along_z[after] * along_y[before] - along_y[after] * along_z[before]
    hit = (weights > 0).all(0) | (weights < 0).all(0)
    facing = weights[:, hit].sum(0)
    x = np.ceil((weights[:, hit] * corners[face[hit], :, 2].T).sum(0) / facing).clip(0, shape[2]).astype(int)

    crossings = np.zeros((*shape[:2], shape[2] + 1), np.int8)
    np.add.at(crossings, (z[hit], y[hit], x), -np.sign(facing).astype(np.int8))
    return np.cumsum(crossings[..., :-1], axis=2, dtype=np.int8) > 0
