"""SLIC supervoxels of a sparse mask. The cost follows the mask's size, not the volume's."""

from dataclasses import dataclass

import numpy as np

_ROUNDS = 2


@dataclass(frozen=True)
class Supervoxels:
    numbers: np.ndarray
    """For each voxel of the mask, in flat order: its supervoxel, from 0."""
    points: np.ndarray
    """[supervoxel, 3]: the voxel of each that is most typical of it."""

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.numbers, values) / np.bincount(self.numbers)


def supervoxels(mask: np.ndarray, channels: list[np.ndarray], size: int) -> Supervoxels:
    """Cluster on position and on `channels`, which have one value per voxel of the mask.

    A difference of 1 in a channel counts as much as `size` voxels of distance.
    """
    voxels = np.array(np.nonzero(mask))
    if not voxels.size:
        return Supervoxels(np.zeros(0, int), voxels.T)
    features = np.vstack([voxels / size, *channels], dtype=np.float32)
    grid = np.array(mask.shape) // size + 3
    cubes = voxels // size + 1
    home = np.ravel_multi_index(tuple(cubes), tuple(grid))
    # Besides its own cube's cluster, a voxel may join that of the nearest cube along each axis.
    strides = np.array([[grid[1] * grid[2]], [grid[2]], [1]])
    choices = [home, *(home + np.where(2 * (voxels % size) < size, -strides, strides))]
    clusters, count = home, int(grid.prod())
    for _ in range(_ROUNDS):
        sizes = np.bincount(clusters, minlength=count)
        centres = [np.bincount(clusters, values, count) / np.maximum(sizes, 1) for values in features]
        centres = [np.where(sizes > 0, centre, np.inf).astype(np.float32) for centre in centres]
        best = np.full(len(home), np.inf, np.float32)
        for choice in choices:
            distance = sum(
                np.square(values - centre.take(choice)) for values, centre in zip(features, centres, strict=True)
            )
            clusters = np.where(distance < best, choice, clusters)
            best = np.minimum(best, distance)
    numbers = (np.cumsum(np.bincount(clusters) > 0) - 1)[clusters]
    least = np.full(numbers.max() + 1, np.inf, np.float32)
    np.minimum.at(least, numbers, best)
    nearest = np.flatnonzero(best == least[numbers])
    return Supervoxels(numbers, voxels.T[nearest[np.unique(numbers[nearest], return_index=True)[1]]])
