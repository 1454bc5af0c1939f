"""Cut a map into connected pieces, and find which pieces touch."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.runs import Runs


def pieces_of(kinds: np.ndarray, least_cells: float) -> np.ndarray:
    """Number from 1 the thick, connected regions of equal non-zero kind. Slivers and small regions stay 0."""
    thick = np.zeros(kinds.shape, bool)
    for kind in np.flatnonzero(np.bincount(kinds[kinds > 0])).tolist():
        mask = kinds == kind
        box = morphology.bounding_box(mask)
        thick[box] |= morphology.open_by_cube(mask[box])
    if not thick.any():
        return np.zeros(kinds.shape, np.int32)
    regions = Runs.encode(kinds * thick).components()
    large = regions.counts() >= max(least_cells, 1)
    return regions.relabel((np.cumsum(large) * large).astype(np.int32)).decode()


def absorb(pieces: np.ndarray, kinds: np.ndarray, steps: int) -> np.ndarray:
    """Let each piece take the unnumbered cells of its own kind within `steps` of it."""
    pieces = pieces.copy()
    for kind in np.flatnonzero(np.bincount(kinds[(kinds > 0) & (pieces > 0)])).tolist():
        mask = kinds == kind
        box = morphology.bounding_box(mask)
        np.copyto(pieces[box], morphology.extend_labels(pieces[box] * mask[box], mask[box], steps), where=mask[box])
    return pieces


def touching_pairs(pieces: np.ndarray) -> np.ndarray:
    """Rows of two piece numbers that share a face."""
    pairs = []
    for here, beside in list(morphology.neighbour_pairs())[::2]:
        first, second = pieces[here], pieces[beside]
        meet = (first != second) & (first > 0) & (second > 0)
        pairs.append(np.stack([first[meet], second[meet]], axis=1))
    return np.unique(np.concatenate(pairs), axis=0)
