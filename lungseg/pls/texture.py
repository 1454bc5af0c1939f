"""The 24 texture features of section III-D (tables II and III), for many patches at once.

Patches are [patch, slice, y, x] in HU. Pairs and runs are counted within slices, and the four directions are pooled.
"""

import numpy as np

from lungseg.pls.constants import PLS
from lungseg.threads import thread_map

NAMES = (
    *("energy", "entropy", "correlation", "inverse_difference_moment", "inertia"),
    *("cluster_shade", "cluster_prominence"),
    *("short_runs", "long_runs", "grey_non_uniformity", "run_non_uniformity", "run_percentage"),
    *("low_runs", "high_runs", "short_low_runs", "short_high_runs", "long_low_runs", "long_high_runs"),
    *("mean", "variance", "skewness", "kurtosis", "minimum", "maximum"),
)
_PATCHES_AT_ONCE = 512


def texture_features(patches: np.ndarray) -> np.ndarray:
    """[patch, feature], in the order of NAMES."""
    if not len(patches):
        return np.empty((0, len(NAMES)), np.float32)
    batches = np.array_split(patches, 1 + len(patches) // _PATCHES_AT_ONCE)
    return np.concatenate(thread_map(_features, batches), dtype=np.float32)


def _features(patches: np.ndarray) -> np.ndarray:
    return np.column_stack([*_co_occurrence(patches), *_run_lengths(patches), *_histogram(patches)])


def _grey_levels(patches: np.ndarray, count: int) -> np.ndarray:
    low, high = PLS.texture_window_hu
    return np.clip((patches - low) * (count / (high - low)), 0, count - 1).astype(np.uint8)


def _co_occurrence(patches: np.ndarray) -> list[np.ndarray]:
    count, offset = PLS.co_occurrence_levels, PLS.co_occurrence_offset
    levels = _grey_levels(patches, count)
    early, late, whole = slice(None, -offset), slice(offset, None), slice(None)
    directions = (
        (whole, early, whole, late),
        (early, whole, late, whole),
        (early, early, late, late),
        (early, late, late, early),
    )
    pairs = np.hstack(
        [(levels[..., a, b] * count + levels[..., c, d]).reshape(len(levels), -1) for a, b, c, d in directions]
    )
    bins = pairs + count**2 * np.arange(len(levels))[:, None]
    matrix = np.bincount(bins.reshape(-1), minlength=len(levels) * count**2).reshape(-1, count, count)
    # A sum over the matrix's entries, weighted by them, is a mean over the pairs.
    share = (matrix + matrix.transpose(0, 2, 1)).take(bins).astype(np.float32) / (2 * pairs.shape[1])
    first, second = (level.astype(np.float32) for level in np.divmod(pairs, count))
    squared_difference = np.square(first - second)
    cluster = first + second
    cluster -= cluster.mean(1, keepdims=True)
    squared_cluster = np.square(cluster)
    inertia, spread = squared_difference.mean(1), squared_cluster.mean(1)
    return [
        share.mean(1),
        -np.log2(share).mean(1),
        1 - 2 * inertia / np.maximum(spread + inertia, 1e-6),
        (1 / (1 + squared_difference)).mean(1),
        inertia,
        (squared_cluster * cluster).mean(1),
        np.square(squared_cluster).mean(1),
    ]


def _run_lengths(patches: np.ndarray) -> list[np.ndarray]:
    count, size = PLS.run_length_levels, patches.shape[-1]
    grid = np.arange(size**2).reshape(size, size)
    lines = [*grid, *grid.T, *(square.diagonal(k) for square in (grid, grid[::-1]) for k in range(1 - size, size))]
    walk = _grey_levels(patches, count).reshape(-1, size**2).take(np.concatenate(lines), 1)
    starts = np.ones(walk.shape, bool)
    starts[:, 1:] = walk[:, 1:] != walk[:, :-1]
    starts[:, np.cumsum([len(line) for line in lines[:-1]])] = True
    at = np.flatnonzero(starts)
    steps = walk.size // len(patches)
    bins = (at // steps * count + walk.take(at)) * size + np.diff(at, append=walk.size) - 1
    matrix = np.bincount(bins, minlength=len(patches) * count * size).reshape(-1, count, size).astype(float)
    runs = matrix.sum((1, 2))
    high, long = np.meshgrid(np.arange(1.0, count + 1) ** 2, np.arange(1.0, size + 1) ** 2, indexing="ij")
    weights = np.array([1 / long, long, 1 / high, high, 1 / (long * high), high / long, long / high, long * high])
    emphases = np.tensordot(weights, matrix, ((1, 2), (1, 2))) / runs
    non_uniformities = [np.square(matrix.sum(axis)).sum(1) / runs for axis in (2, 1)]
    return [*emphases[:2], *non_uniformities, runs / steps, *emphases[2:]]


def _histogram(patches: np.ndarray) -> list[np.ndarray]:
    values = patches.reshape(len(patches), -1).astype(np.float32)
    mean = values.mean(1)
    centred = values - mean[:, None]
    variance = np.square(centred).mean(1)
    standard = centred / np.sqrt(np.maximum(variance, 1e-3))[:, None]
    squared = np.square(standard)
    return [mean, variance, (squared * standard).mean(1), np.square(squared).mean(1), values.min(1), values.max(1)]
