"""Quick smoothing, and steps between a grid and one twice as coarse."""

import numpy as np

from lungseg.imaging.morphology import neighbour_pairs


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (slice(None),) * axis + (part,)


def smooth(volume: np.ndarray, times: int = 1) -> np.ndarray:
    """Binomial filter. Each pass adds half a voxel squared to the variance."""
    volume = volume.astype(np.float32, copy=False)
    for axis in (0, 1, 2) * times:
        total = volume + volume
        for here, beside in neighbour_pairs((axis,)):
            total[here] += volume[beside]
        for edge in (slice(1), slice(-1, None)):
            total[_along(axis, edge)] += volume[_along(axis, edge)]
        total *= 0.25
        volume = total
    return volume


def halve(volume: np.ndarray) -> np.ndarray:
    """Means of 2 x 2 x 2 blocks. An odd last plane stands alone."""
    volume = volume.astype(np.float32, copy=False)
    for axis in range(3):
        if volume.shape[axis] % 2:
            volume = np.concatenate([volume, volume[_along(axis, slice(-1, None))]], axis)
        volume = volume[_along(axis, slice(0, None, 2))] + volume[_along(axis, slice(1, None, 2))]
    return volume / 8


def double(volume: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `halve` for a volume of `shape`, by linear interpolation."""
    for axis in (2, 1, 0):
        volume = interpolate_axis(volume, np.arange(shape[axis]) / 2 - 0.25, axis)
    return volume


def repeat_twice(volume: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `halve` for labels."""
    return volume.repeat(2, 2).repeat(2, 1).repeat(2, 0)[: shape[0], : shape[1], : shape[2]]


def interpolate_axis(volume: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
    """Linear interpolation at fractional indices along one axis, held at the ends."""
    positions = np.clip(positions, 0, volume.shape[axis] - 1)
    below = positions.astype(int)
    weight = (positions - below).astype(np.float32).reshape(-1, *(1,) * (volume.ndim - axis - 1))
    low = volume.take(below, axis).astype(np.float32, copy=False)
    result = volume.take(below + 1, axis, mode="clip") - low
    result *= weight
    result += low
    return result
