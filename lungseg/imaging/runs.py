"""Label volumes as runs along x. A lung of 20 million voxels is 300,000 runs, so work on runs is quick."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_VOXELS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Runs:
    """The non-zero stretches of a volume, in flat order. No run goes past the end of its row."""

    shape: tuple[int, ...]
    starts: np.ndarray
    lengths: np.ndarray
    labels: np.ndarray

    @classmethod
    def encode(cls, volume: np.ndarray, corner: tuple[int, ...] = (0, 0, 0), shape: tuple[int, ...] = ()) -> "Runs":
        """Encode `volume`, which may be a box at `corner` of a larger volume of `shape`."""
        shape = shape or volume.shape
        _, height, width = volume.shape
        slab_depth = max(1, _VOXELS_AT_ONCE // (height * width))
        pieces = []
        for first in range(0, len(volume), slab_depth):
            flat = volume[first : first + slab_depth].reshape(-1)
            changes = np.empty(flat.size, bool)
            np.not_equal(flat[1:], flat[:-1], out=changes[1:])
            changes[::width] = True
            starts = np.flatnonzero(changes)
            lengths = np.diff(starts, append=flat.size)
            filled = flat[starts] != 0
            row, x = np.divmod(starts[filled], width)
            z, y = np.divmod(row, height)
            placed = ((z + first + corner[0]) * shape[1] + y + corner[1]) * shape[2] + x + corner[2]
            pieces.append((placed, lengths[filled].astype(np.int32), flat[starts[filled]]))
        return cls(tuple(shape), *(np.concatenate(column) for column in zip(*pieces, strict=True)))

    @classmethod
    def join(cls, parts: "list[Runs]") -> "Runs":
        """The union of runs of one volume that do not overlap."""
        starts = np.concatenate([part.starts for part in parts])
        order = np.argsort(starts, kind="stable")
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(parts[0].shape, starts[order], lengths[order], np.concatenate([p.labels for p in parts])[order])

    def decode(self, box: tuple[slice, ...] | None = None) -> np.ndarray:
        """The volume, or the part of it in `box`."""
        runs = self if box is None else self._cropped(box)
        edges = np.stack([runs.starts, runs.starts + runs.lengths], axis=1).reshape(-1)
        values = np.zeros(len(edges) + 1, runs.labels.dtype)
        values[1::2] = runs.labels
        return np.repeat(values, np.diff(edges, prepend=0, append=np.prod(runs.shape))).reshape(runs.shape)

    def _cropped(self, box: tuple[slice, ...]) -> "Runs":
        (z0, z1), (y0, y1), (x0, x1) = (part.indices(size)[:2] for part, size in zip(box, self.shape, strict=True))
        plane = self.shape[1] * self.shape[2]
        slab = self.select(slice(*np.searchsorted(self.starts, [z0 * plane, z1 * plane])))
        z, y, x = np.unravel_index(slab.starts, self.shape)
        first, end = np.maximum(x, x0), np.minimum(x + slab.lengths, x1)
        starts = ((z - z0) * (y1 - y0) + y - y0) * (x1 - x0) + first - x0
        moved = Runs((z1 - z0, y1 - y0, x1 - x0), starts, end - first, slab.labels)
        return moved.select((y >= y0) & (y < y1) & (end > first))

    def select(self, which: np.ndarray | slice) -> "Runs":
        return Runs(self.shape, self.starts[which], self.lengths[which], self.labels[which])

    def relabel(self, table: np.ndarray) -> "Runs":
        """Replace each label by its entry in `table`, and drop the runs that become 0."""
        labels = table[self.labels]
        return Runs(self.shape, self.starts, self.lengths, labels).select(labels != 0)

    def counts(self, minlength: int = 0) -> np.ndarray:
        """Voxels per label."""
        return np.bincount(self.labels, self.lengths, minlength).astype(np.int64)

    def flat_indices(self) -> np.ndarray:
        before = np.cumsum(self.lengths) - self.lengths
        return np.repeat(self.starts - before, self.lengths) + np.arange(self.lengths.sum())

    def box(self, margin: int = 0) -> tuple[slice, ...]:
        """The bounding box, widened by `margin` voxels. There must be a run."""
        z, y, x = np.unravel_index(self.starts, self.shape)
        spans = (z[0], z[-1] + 1), (y.min(), y.max() + 1), (x.min(), (x + self.lengths).max())
        return tuple(
            slice(max(int(low) - margin, 0), min(int(high) + margin, size))
            for (low, high), size in zip(spans, self.shape, strict=True)
        )

    def components(self) -> "Runs":
        """The same runs, numbered from 1 by face-connected region of equal label."""
        _, height, width = self.shape
        ends = self.starts + self.lengths
        abutting = np.flatnonzero((ends[:-1] == self.starts[1:]) & (self.starts[1:] % width != 0))
        sources, targets = [abutting], [abutting + 1]
        for within_slice, step in ((True, width), (False, height * width)):
            first = np.searchsorted(ends, self.starts + step, side="right")
            count = np.searchsorted(self.starts, ends + step) - first
            if within_slice:
                count[self.starts // width % height == height - 1] = 0
            sources.append(np.repeat(np.arange(len(count)), count))
            targets.append(np.repeat(first - np.cumsum(count) + count, count) + np.arange(count.sum()))
        source, target = np.concatenate(sources), np.concatenate(targets)
        alike = self.labels[source] == self.labels[target]
        links = sparse.csr_array((np.ones(alike.sum()), (source[alike], target[alike])), shape=(len(ends),) * 2)
        return Runs(self.shape, self.starts, self.lengths, connected_components(links, directed=False)[1] + 1)
