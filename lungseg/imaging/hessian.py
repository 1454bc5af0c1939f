"""Bright tubes and plates from the Hessian (Mansoor et al. 2014, equations 8 and 9), at chosen voxels only."""

from collections.abc import Sequence

import numpy as np

from lungseg.imaging.patches import patches_at

ALPHA = BETA = 0.5
_VALUES_AT_ONCE = 2**21
_TINY = 1e-12


def eigenvalues_at(volume: np.ndarray, points: np.ndarray, sigmas_mm: Sequence[float], step_mm: float) -> np.ndarray:
    """Eigenvalues of the Hessian times sigma squared, by rising magnitude: [point, scale, 3].

    `points` are rows of (z, y, x) indices into an isotropic volume.
    """
    radius = int(np.ceil(2.5 * max(sigmas_mm) / step_mm))
    kernels = np.concatenate([_second_derivatives(sigma / step_mm, radius) for sigma in sigmas_mm]).T
    batches = np.array_split(points, 1 + len(points) * len(kernels) // _VALUES_AT_ONCE)
    responses = [patches_at(volume, batch, (radius,) * 3).reshape(-1, len(kernels)) @ kernels for batch in batches]
    hessians = np.concatenate(responses).reshape(len(points), len(sigmas_mm), 6)[..., [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
    values = np.linalg.eigvalsh(hessians)
    return np.take_along_axis(values, np.argsort(np.abs(values)), -1)


def ribness(eigenvalues: np.ndarray, contrast: float) -> np.ndarray:
    """How much each point is a bright tube, from 0 to 1, at its best scale. `contrast` is the paper's gamma."""
    small, middle, large = np.moveaxis(eigenvalues, -1, 0)
    round_section = 1 - _bell(middle / (np.abs(large) + _TINY), ALPHA)
    elongated = _bell(small / (np.sqrt(np.abs(middle * large)) + _TINY), BETA)
    return (round_section * elongated * _structure(eigenvalues, contrast) * ((middle < 0) & (large < 0))).max(-1)


def plateness(eigenvalues: np.ndarray, contrast: float) -> np.ndarray:
    """How much each point is a bright plate, from 0 to 1, at its best scale."""
    _, middle, large = np.moveaxis(eigenvalues, -1, 0)
    return (_bell(middle / (np.abs(large) + _TINY), BETA) * _structure(eigenvalues, contrast) * (large < 0)).max(-1)


def _structure(eigenvalues: np.ndarray, contrast: float) -> np.ndarray:
    return 1 - _bell(np.linalg.norm(eigenvalues, axis=-1), contrast)


def _bell(value: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * np.square(value / width, dtype=float))


def _second_derivatives(sigma: float, radius: int) -> np.ndarray:
    """Flat kernels for zz, yy, xx, zy, zx and yx. Although cut off, they are exact on quadratics."""
    offset = np.arange(-radius, radius + 1.0)
    smooth = _bell(offset, sigma) / _bell(offset, sigma).sum()
    variance = smooth @ offset**2
    curved = (offset**2 - variance) * smooth
    by_order = smooth, offset * smooth / variance, 2 * curved / (curved @ offset**2)
    orders = (2, 0, 0), (0, 2, 0), (0, 0, 2), (1, 1, 0), (1, 0, 1), (0, 1, 1)
    kernels = [np.einsum("i,j,k->ijk", *(by_order[n] for n in order)).reshape(-1) for order in orders]
    return (sigma**2 * np.array(kernels)).astype(np.float32)
