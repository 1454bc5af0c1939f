"""Splitting a chunk at a reviewer's request: by density or evidence where it is mixed, else by geometry."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lungseg.errors import InputError
from lungseg.imaging.morphology import erode
from lungseg.imaging.run_algebra import labels_at, merged
from lungseg.imaging.runs import Runs
from lungseg.io.scan import Scan
from lungseg.review.evidence import cells_of, cropped, probability_map, score_chunk, voxels_of
from lungseg.review.proposal import Proposal
from lungseg.review.state import ReviewChunk, State, review_order

MOST_PARTS = 4
_SMALLEST_SHARE = 0.04
_SMOOTHING_MM = 2.5
_LEAST_SEPARATION = 0.7
"""The share of the variance that two classes must explain. Halving one bell curve explains 0.64."""
_EVIDENCE_CONTRAST = 0.25
_DENSITY_CONTRAST = 0.4


def split_chunk(
    proposal: Proposal, scan: Scan, state: State, chunk: ReviewChunk
) -> tuple[tuple[ReviewChunk, ...], Runs]:
    """The parts, and their voxels by id. A person's decision on the whole holds for the parts."""
    if chunk.is_group:
        raise InputError(f"{chunk.id} is a group of slivers, which is decided as a whole. Edit by hand what is wrong.")
    voxels = state.chunk_ids.select(state.chunk_ids.labels == chunk.id).flat_indices()
    cells = cells_of(proposal, voxels)
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in cells)
    cells = tuple(axis - part.start for axis, part in zip(cells, box, strict=True))
    inside = labels_at(state.chunk_ids, voxels_of(proposal.lattice, box)) == chunk.id
    inside[cells] = True

    features = [probability_map(proposal, name, box) / _EVIDENCE_CONTRAST for name in ("lung", "effusion")]
    features.append(_density_scale(cropped(proposal.lattice, box).average(scan.hu)) / _DENSITY_CONTRAST)
    parts = _by_contrast(inside, features, proposal.lattice.step_mm)
    if parts is None:
        parts = _around_seeds([inside], inside)
    if parts is None:
        parts = _halves(inside)

    has_voxels = np.bincount(parts[cells]) > 0
    if has_voxels.sum() < 2:
        raise InputError(f"Chunk {chunk.id} is too small to split. Decide it as a whole, or edit it by hand.")
    ids = (np.cumsum(has_voxels) + state.next_id - 1).astype(np.int32)[parts[cells]]
    runs = merged(Runs(proposal.grid.shape, voxels, np.ones(len(voxels), np.int32), ids))
    new_ids = range(state.next_id, int(ids.max()) + 1)
    scored = [_part_of(chunk, proposal, scan, new_id, runs.select(runs.labels == new_id)) for new_id in new_ids]
    return tuple(sorted(scored, key=review_order)), runs


def _part_of(parent: ReviewChunk, proposal: Proposal, scan: Scan, part_id: int, voxels: Runs) -> ReviewChunk:
    words = parent.description if parent.parent_id is None else parent.description.partition(": ")[2]
    part = score_chunk(proposal, scan, part_id, voxels, parent.source, f"Part of chunk {parent.id}: {words}")
    decision = parent.decision if parent.decided_by else part.decision
    inherited = {name: getattr(parent, name) for name in ("side", "decided_by", "decided_at")}
    return replace(part, parent_id=parent.id, decision=decision, **inherited)


def _density_scale(hu: np.ndarray) -> np.ndarray:
    """Stretched around soft tissue, where fluid and a mass are only 30 HU apart."""
    return np.arcsinh((hu - 20) / 40)


def _by_contrast(inside: np.ndarray, features: list[np.ndarray], step_mm: float) -> np.ndarray | None:
    """Parts by the feature with the most contrast between two classes. 1 is the least contrast that counts."""
    # The rim holds partial volumes of the neighbours, so the interior speaks for the chunk if there is enough of it.
    interior = erode(np.pad(inside, 1), step_mm, step_mm)[1:-1, 1:-1, 1:-1]
    trusted = interior if interior.sum() > 0.3 * inside.sum() else inside

    def smooth(values: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter((values * trusted).astype(np.float32), _SMOOTHING_MM / step_mm, truncate=2)

    weight = np.maximum(smooth(trusted), 1e-6)
    cuts = [(*_two_classes(values[trusted]), values) for values in (smooth(feature) / weight for feature in features)]
    for contrast, threshold, values in sorted(cuts, key=lambda cut: -cut[0]):
        high = values > threshold
        if contrast >= 1 and (parts := _around_seeds([trusted & high, trusted & ~high], inside)) is not None:
            return parts
    return None


def _two_classes(values: np.ndarray) -> tuple[float, float]:
    """Otsu's method: the distance between the classes' means, or 0 if they are not distinct, and the threshold."""
    values = np.sort(values).astype(float)
    below = np.arange(1, len(values))
    sums = np.cumsum(values)[:-1]
    low, high = sums / below, (values.sum() - sums) / below[::-1]
    explained = below * below[::-1] / len(values) ** 2 * (high - low) ** 2
    if not len(explained) or explained.max() <= _LEAST_SEPARATION * values.var():
        return 0.0, 0.0
    best = explained.argmax()
    return high[best] - low[best], (high[best] + low[best]) / 2


def _around_seeds(classes: list[np.ndarray], inside: np.ndarray) -> np.ndarray | None:
    """Number each cell by the nearest of the classes' largest components, if there are two worth having."""
    components = np.zeros(inside.shape, np.int32)
    for mask in classes:
        components += (ndimage.label(mask, np.ones((3, 3, 3)))[0] + components.max()) * mask
    sizes = np.bincount(components[components > 0], minlength=1)
    largest = np.argsort(-sizes, kind="stable")[:MOST_PARTS]
    largest = largest[sizes[largest] >= _SMALLEST_SHARE * sizes.sum()]
    if len(largest) < 2:
        return None
    number = np.zeros(len(sizes), np.int32)
    number[largest] = np.arange(len(largest)) + 1
    seeds = number[components]
    return seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True))]


def _halves(inside: np.ndarray) -> np.ndarray:
    """Cut across the longest principal axis, through the centre."""
    points = np.argwhere(inside).astype(float)
    points -= points.mean(0)
    parts = np.zeros(inside.shape, np.int32)
    parts[inside] = 1 + (points @ np.linalg.eigh(points.T @ points)[1][:, -1] > 0)
    return parts
