"""Slices at their true positions: uneven steps made even, and a tilted stack made square."""

import itertools
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from lungseg.io.grid import Grid
from lungseg.io.hounsfield import LOWEST_HU

MOST_SKEW = 0.005
"""0.3 degrees. Up to here it is rounding, and the grid is kept as it is."""


def even_out(slices: np.ndarray, heights: np.ndarray, even: np.ndarray) -> None:
    """Fill slice k of `even` by linear interpolation at height k."""
    for index, place in enumerate(np.interp(np.arange(len(even)), heights, np.arange(len(heights)))):
        below = min(int(place), len(slices) - 2)
        weight = np.float32(place - below)
        even[index] = np.rint(slices[below] * (1 - weight) + slices[below + 1] * weight)


def squared(grid: Grid) -> Grid:
    """The smallest right-angled grid that holds `grid`. It keeps the axial planes, so that no slices are blended."""
    order = list(replace(grid, orientation=None).file_axes[::-1])
    axes, lengths = np.linalg.qr((grid.cosines * grid.spacing)[:, order])
    cosines, spacing = np.empty((3, 3)), np.empty(3)
    cosines[:, order], spacing[order] = axes * np.sign(np.diag(lengths)), np.abs(np.diag(lengths))
    places = (corners_mm(grid) - grid.origin) @ cosines / spacing
    first, last = np.floor(places.min(axis=0) + 1e-3), np.ceil(places.max(axis=0) - 1e-3)
    return Grid(
        tuple((last - first + 1).astype(int).tolist()),
        tuple(spacing.tolist()),
        tuple((grid.origin + cosines @ (first * spacing)).tolist()),
        tuple(cosines.ravel().tolist()),
        grid.orientation,
    )


def corners_mm(grid: Grid) -> np.ndarray:
    """The centres of the eight corner voxels, in an order that follows the file's axes."""
    indices = np.array(list(itertools.product(*((0, count - 1) for count in grid.size))))
    return indices @ (grid.cosines * grid.spacing).T + grid.origin


def resample(anatomical: np.ndarray, grid: Grid, onto: Grid, *, labels: bool = False) -> np.ndarray:
    """From the anatomical view of one grid to that of another. What lies outside is air, or label 0."""
    interpolator, outside = (sitk.sitkNearestNeighbor, 0) if labels else (sitk.sitkLinear, LOWEST_HU)
    geometry = (onto.origin, onto.spacing, onto.direction)
    image = sitk.Resample(grid.to_image(anatomical), onto.size, sitk.Transform(), interpolator, *geometry, outside)
    return onto.to_anatomical(sitk.GetArrayViewFromImage(image)).copy()
