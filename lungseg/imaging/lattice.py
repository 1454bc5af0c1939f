"""A coarse, isotropic grid laid over part of a scan, and resampling between the two."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lungseg.threads import thread_map


@dataclass(frozen=True)
class Lattice:
    """All tuples are (z, y, x) in the scan's anatomical view."""

    shape: tuple[int, ...]
    step_mm: float
    corner_mm: tuple[float, ...]
    """From the outer corner of the scan's first voxel to that of the first cell."""
    scan_shape: tuple[int, ...]
    scan_spacing_mm: tuple[float, ...]

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        return (self.step_mm,) * 3

    @property
    def cell_ml(self) -> float:
        return self.step_mm**3 / 1000

    @property
    def scan_box(self) -> tuple[slice, ...]:
        """The scan's voxels whose centres lie in a cell."""
        low = np.divide(self.corner_mm, self.scan_spacing_mm)
        high = low + np.multiply(self.shape, self.step_mm) / self.scan_spacing_mm
        first, end = (np.clip(np.ceil(edge - 0.5), 0, self.scan_shape).astype(int).tolist() for edge in (low, high))
        return tuple(map(slice, first, end))

    def to_scan(self, cell: ArrayLike) -> np.ndarray:
        """Fractional scan indices of cell indices."""
        return ((np.asarray(cell) + 0.5) * self.step_mm + self.corner_mm) / self.scan_spacing_mm - 0.5

    def from_scan(self, index: ArrayLike) -> np.ndarray:
        return ((np.asarray(index) + 0.5) * self.scan_spacing_mm - self.corner_mm) / self.step_mm - 0.5

    def cell_positions(self, box: tuple[slice, ...]) -> list[np.ndarray]:
        """Per axis, the fractional cell index of each scan voxel in `box`, held within the lattice."""
        positions = [
            self.from_scan(np.arange(*part.indices(size))[:, None])[:, axis]
            for axis, (part, size) in enumerate(zip(box, self.scan_shape, strict=True))
        ]
        return [np.clip(position, 0, size - 1) for position, size in zip(positions, self.shape, strict=True)]

    def nearest(self, volume: np.ndarray) -> np.ndarray:
        """Each cell's value from the scan voxel at its centre."""
        for axis, size in enumerate(self.shape):
            index = np.rint(self.to_scan(np.arange(size)[:, None])[:, axis]).astype(int)
            volume = volume.take(index, axis, mode="clip")
        return volume

    def spread(self, cells: np.ndarray, box: tuple[slice, ...] | None = None) -> np.ndarray:
        """Each scan voxel in `box` (by default `scan_box`) takes the value of its nearest cell."""
        z, y, x = (np.rint(position).astype(int) for position in self.cell_positions(box or self.scan_box))
        return cells[z[0] : z[-1] + 1].take(x, 2).take(y, 1).take(z - z[0], 0)

    def average(self, volume: np.ndarray) -> np.ndarray:
        """Each cell's mean of a volume on the scan's grid. Voxels larger than a cell are interpolated."""
        along_z, along_y, along_x = (self._overlaps(axis) for axis in range(3))
        rows, columns = (slice(weights.indices.min(), weights.indices.max() + 1) for weights in (along_y, along_x))
        along_y, along_x = along_y[:, rows], along_x[:, columns]

        def average_slab(first: int) -> np.ndarray:
            weights = along_z[first : first + 4]
            slices = slice(weights.indices.min(), weights.indices.max() + 1)
            slab = volume[slices, rows, columns].astype(np.float32)
            planes = (weights[:, slices] @ slab.reshape(len(slab), -1)).reshape(-1, *slab.shape[1:])
            return np.stack([(along_x @ (along_y @ plane).T).T for plane in planes])

        return np.ascontiguousarray(np.concatenate(thread_map(average_slab, range(0, self.shape[0], 4))))

    def _overlaps(self, axis: int) -> sparse.csr_array:
        size = self.scan_shape[axis]
        centres = np.clip(self.to_scan(np.arange(self.shape[axis])[:, None])[:, axis], 0, size - 1)
        width = max(self.step_mm / self.scan_spacing_mm[axis], 1.0)
        weights = np.clip((width + 1) / 2 - np.abs(np.arange(size) - centres[:, None]), 0, 1)
        return sparse.csr_array((weights / weights.sum(1, keepdims=True)).astype(np.float32))
