"""Distances between the surfaces of two masks, from voxel centre to voxel centre."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lungseg.measure.overlap import outer_layer
from lungseg.threads import thread_count


class SurfaceDistances(NamedTuple):
    hausdorff_mm: float = float("nan")
    hausdorff95_mm: float = float("nan")
    """The larger of the two directions' 95th percentiles."""
    mean_surface_distance_mm: float = float("nan")
    """Over the voxels of both surfaces."""


def surface_distances(first: np.ndarray, second: np.ndarray, spacing_mm: Sequence[float]) -> SurfaceDistances:
    """The arguments are the masks of the two surfaces. The distances are NaN if one is empty."""
    if not (first.any() and second.any()):
        return SurfaceDistances()
    directions = [
        np.pad(_nearest(source & ~target, target, spacing_mm)[0], (0, int(np.count_nonzero(source & target))))
        for source, target in ((first, second), (second, first))
    ]
    both = np.concatenate(directions)
    return SurfaceDistances(
        float(both.max()), max(float(np.percentile(one, 95)) for one in directions), float(both.mean())
    )


def nearest_labels(mask: np.ndarray, labels: np.ndarray, spacing_mm: Sequence[float]) -> np.ndarray:
    """Give each voxel of `mask` the nearest non-zero value of `labels`, which must have one."""
    surface, spread = outer_layer(labels > 0), labels * mask
    outside = mask & (labels == 0)
    spread[outside] = labels[surface][_nearest(outside, surface, spacing_mm)[1]]
    return spread


def _nearest(source: np.ndarray, target: np.ndarray, spacing_mm: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """For each voxel of `source`, the distance to the nearest of `target` and its number, both in flat order."""
    starts, ends = (
        np.column_stack(np.unravel_index(np.flatnonzero(mask), mask.shape)) * spacing_mm for mask in (source, target)
    )
    return KDTree(ends, leafsize=32, balanced_tree=False).query(starts, workers=thread_count())
