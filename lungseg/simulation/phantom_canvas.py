"""Solids in millimetres, drawn on a voxel grid. Points are (z, y, x) in the anatomical view."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Point = Sequence[float] | np.ndarray
Solid = tuple[tuple[slice, ...], np.ndarray]
"""A box of the canvas, and the mask of the solid within it."""


class Canvas:
    def __init__(self, low_mm: Point, high_mm: Point, spacing_mm: Point, background_hu: float) -> None:
        self.low_mm, self.spacing_mm = np.asarray(low_mm), np.asarray(spacing_mm)
        self.axes = [np.arange(*span, dtype=np.float32) for span in zip(low_mm, high_mm, spacing_mm, strict=True)]
        self.z, self.y, self.x = np.ix_(*self.axes)
        self.hu = np.full([len(axis) for axis in self.axes], background_hu, np.float32)

    def fill(self, solids: Sequence[Solid], value: float, volume: np.ndarray | None = None) -> None:
        """Give the solids a value in `volume`, by default in the image."""
        for box, mask in solids:
            (self.hu if volume is None else volume)[box][mask] = value

    def mask(self, solids: Sequence[Solid]) -> np.ndarray:
        volume = np.zeros(self.hu.shape, bool)
        self.fill(solids, True, volume)
        return volume

    def points(self, mask: np.ndarray) -> list[np.ndarray]:
        """The z, y and x of a mask's voxels."""
        return [axis[index] for axis, index in zip(self.axes, np.nonzero(mask), strict=True)]

    def ellipsoid(self, centre: Point, radii_mm: Point | float) -> list[Solid]:
        box, offsets = self._around(centre, np.subtract(centre, radii_mm), np.add(centre, radii_mm))
        z, y, x = (offset / float(r) for offset, r in zip(offsets, np.broadcast_to(radii_mm, 3), strict=True))
        return [(box, z**2 + y**2 + x**2 < 1)]

    def tube(self, path: Sequence[Point], radius_mm: float) -> list[Solid]:
        solids = []
        for start, end in pairwise(path):
            box, (z, y, x) = self._around(start, np.minimum(start, end) - radius_mm, np.maximum(start, end) + radius_mm)
            step = np.subtract(end, start).astype(np.float32)
            along = np.clip((z * step[0] + y * step[1] + x * step[2]) / max(step @ step, 1e-6), 0, 1)
            squared = (z - along * step[0]) ** 2 + (y - along * step[1]) ** 2 + (x - along * step[2]) ** 2
            solids.append((box, squared < radius_mm**2))
        return solids

    def depth_in_trunk(self, profile: Sequence[Point], squareness: float) -> np.ndarray:
        """About the distance in mm inside a stack of superellipses; rows are z, half width, front and back."""
        heights, *columns = np.array(profile).T
        half_width, front, back = (
            np.mean([np.interp(self.z + shift, heights, column) for shift in range(-8, 9, 2)], 0, np.float32)
            for column in columns
        )
        half_depth = (back - front) / 2
        across, along = np.abs(self.x / half_width), np.abs((self.y - front) / half_depth - 1)
        reach = (across**squareness + along**squareness) ** (1 / squareness)
        return (1 - reach) * np.sqrt(half_width * half_depth)

    def _around(self, origin: Point, low: Point, high: Point) -> tuple[tuple[slice, ...], tuple[np.ndarray, ...]]:
        """The box from `low` to `high`, and its coordinates counted from `origin`."""
        box = tuple(slice(*np.searchsorted(axis, span)) for axis, *span in zip(self.axes, low, high, strict=True))
        return box, np.ix_(*(axis[part] - float(at) for axis, part, at in zip(self.axes, box, origin, strict=True)))
