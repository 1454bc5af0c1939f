"""Combining label volumes, and finding what touches what, without leaving their runs."""

import numpy as np

from lungseg.imaging.runs import Runs


def no_runs(shape: tuple[int, ...]) -> Runs:
    return Runs(shape, np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint8))


def with_labels(runs: Runs, labels: np.ndarray) -> Runs:
    """The same stretches with a new label each; those labelled 0 are dropped."""
    return Runs(runs.shape, runs.starts, runs.lengths, labels).select(labels != 0)


def labels_at(runs: Runs, flat_indices: np.ndarray) -> np.ndarray:
    if not len(runs.starts):
        return np.zeros(np.shape(flat_indices), runs.labels.dtype)
    nearest = np.searchsorted(runs.starts, flat_indices, side="right") - 1
    inside = (nearest >= 0) & (flat_indices < runs.starts[nearest] + runs.lengths[nearest])
    return runs.labels[nearest] * inside


def align(first: Runs, second: Runs) -> tuple[Runs, Runs]:
    """Both volumes, cut into the same stretches. Where only one has a label, the other's is 0."""
    edges = np.concatenate([edge for runs in (first, second) for edge in (runs.starts, runs.starts + runs.lengths)])
    edges.sort(kind="stable")
    starts, lengths = edges[:-1], np.diff(edges).astype(np.int32)
    starts, lengths = starts[lengths > 0], lengths[lengths > 0]
    one, other = (Runs(first.shape, starts, lengths, labels_at(runs, starts)) for runs in (first, second))
    used = (one.labels != 0) | (other.labels != 0)
    return one.select(used), other.select(used)


def paint(under: Runs, over: Runs) -> Runs:
    """`over` wherever it has a label, else `under`."""
    if not len(over.starts):
        return under
    under, over = align(under, over)
    return merged(with_labels(under, np.where(over.labels != 0, over.labels, under.labels)))


def _spaces(runs: Runs) -> np.ndarray:
    """The voxels between each run and the next, or -1 if the next is in another row."""
    rows = runs.starts // runs.shape[2]
    return np.where(rows[1:] == rows[:-1], np.diff(runs.starts) - runs.lengths[:-1], -1)


def merged(runs: Runs) -> Runs:
    """The same volume in the fewest runs."""
    if not len(runs.starts):
        return runs
    first = np.flatnonzero(np.append(True, (_spaces(runs) != 0) | (runs.labels[1:] != runs.labels[:-1])))
    lengths = np.add.reduceat(runs.lengths, first).astype(np.int32)
    return Runs(runs.shape, runs.starts[first], lengths, runs.labels[first])


def gaps(runs: Runs, longest: int, label: int) -> Runs:
    """The empty stretches of at most `longest` voxels that lie between two runs of a row."""
    spaces = _spaces(runs)
    before = np.flatnonzero((spaces > 0) & (spaces <= longest))
    labels = np.full(len(before), label, runs.labels.dtype)
    return Runs(runs.shape, runs.starts[before] + runs.lengths[before], spaces[before].astype(np.int32), labels)


def contacts(runs: Runs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of runs that touch, once, and how many voxel faces they share."""
    _, height, width = runs.shape
    starts, ends = runs.starts, runs.starts + runs.lengths
    abutting = np.flatnonzero(_spaces(runs) == 0)
    found = [(abutting, abutting + 1, np.ones_like(abutting))]
    for step, has_next in ((width, starts // width % height < height - 1), (height * width, True)):
        first = np.searchsorted(ends, starts + step, side="right")
        count = (np.searchsorted(starts, ends + step) - first) * has_next
        here = np.repeat(np.arange(len(count)), count)
        there = (first - np.cumsum(count) + count)[here] + np.arange(len(here))
        faces = np.minimum(ends[here] + step, ends[there]) - np.maximum(starts[here] + step, starts[there])
        found.append((here, there, faces))
    one, other, faces = (np.concatenate(column) for column in zip(*found, strict=True))
    return one, other, faces
