"""Growing a chunk from a reviewer's click on missed lung."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import ndimage

from lungseg.errors import InputError
from lungseg.imaging.lattice import Lattice
from lungseg.imaging.morphology import components_touching, dilate, erode, extend_labels, open_
from lungseg.imaging.run_algebra import labels_at, paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.io.scan import Scan
from lungseg.review.evidence import cropped, probability_map, score_chunk
from lungseg.review.images import voxel_at
from lungseg.review.proposal import Proposal
from lungseg.review.state import ReviewChunk, State

REACH_MM = 40.0
_SURROUNDINGS_MM = 56.0
_SMALLEST_RADIUS_MM = 4.0
_FAT_HU = (-200, -30)
_BONE_HU = 200
_HULL_SLACK_MM = 4.0
_LEAST_SHARE_OF_EVIDENCE = 0.4


def grow_chunk(proposal: Proposal, scan: Scan, state: State, point_mm: Sequence[float]) -> tuple[ReviewChunk, Runs]:
    """The chunk and its voxels: tissue like that at the point, as far as fat, bone, lung or another chunk."""
    voxel = voxel_at(proposal.grid, point_mm)
    if voxel is None:
        raise InputError("The point lies outside the scan. Click on the missed lung.")
    # Slivers that a rule left out would part the new chunk from the lung, so it may take them.
    is_taken = np.zeros(state.next_id, np.uint8)
    is_taken[[c.id for c in state.chunks.values() if not c.is_group or c.accepted or c.decided_by]] = 1
    chunks = state.chunk_ids.relabel(is_taken)
    if labels_at(state.edits, voxel):
        raise InputError("This point was edited by hand, and edits are final. Change it by hand, or undo the edit.")
    if labels_at(proposal.core, voxel):
        raise InputError("This point is lung already. Click on lung that was missed.")
    if labels_at(chunks, voxel):
        raise InputError("This point is in a group of slivers. Decide that group, or click a little further out.")

    index = np.array(np.unravel_index(voxel, proposal.grid.shape))
    cell_box = _surroundings(proposal.lattice, index)
    local = cropped(proposal.lattice, cell_box)
    box = local.scan_box
    lung = proposal.core.decode(box) != 0
    taken = lung | (paint(chunks, state.edits).decode(box) != 0)
    corner = np.array([part.start for part in box])
    on_box = replace(local, corner_mm=tuple(local.corner_mm - corner * local.scan_spacing_mm), scan_shape=lung.shape)
    seed = np.zeros(local.shape, bool)
    seed[tuple(np.clip(np.rint(local.from_scan(index)).astype(int), 0, np.subtract(local.shape, 1)))] = True
    evidence = probability_map(proposal, "lung", cell_box)
    cells = _grow(seed, local.average(scan.hu), on_box.nearest(lung), on_box.nearest(taken), evidence, local.step_mm)

    clicked = np.zeros(lung.shape, bool)
    clicked[tuple(index - corner)] = True
    mask = components_touching(local.spread(cells, box) & ~taken | clicked, clicked)
    runs = Runs.encode(mask, tuple(corner), proposal.grid.shape)
    runs = with_labels(runs, np.full(len(runs.starts), state.next_id, np.int32))
    return score_chunk(proposal, scan, state.next_id, runs, "reviewer", "Added by a click"), runs


def _surroundings(lattice: Lattice, index: np.ndarray) -> tuple[slice, ...]:
    """The box of cells around a voxel."""
    if not all(part.start <= at < part.stop for at, part in zip(index, lattice.scan_box, strict=True)):
        raise InputError("The point lies outside the chest. Click on the missed lung.")
    cell, reach = np.rint(lattice.from_scan(index)).astype(int), round(_SURROUNDINGS_MM / lattice.step_mm)
    low, high = np.maximum(cell - reach, 0), np.minimum(cell + reach + 1, lattice.shape)
    return tuple(map(slice, low, high))


def _grow(
    seed: np.ndarray, hu: np.ndarray, lung: np.ndarray, taken: np.ndarray, evidence: np.ndarray, step_mm: float
) -> np.ndarray:
    centre = np.argwhere(seed)[0]
    offsets = np.ogrid[tuple(slice(-at, size - at) for at, size in zip(centre, seed.shape, strict=True))]
    distance_mm = np.sqrt(sum(offset**2 for offset in offsets)) * step_mm
    near = distance_mm <= _SMALLEST_RADIUS_MM
    hu = ndimage.gaussian_filter(hu, 0.5)
    seed_hu = np.median(hu[near & ~taken | seed])
    if seed_hu < _FAT_HU[0]:
        alike = hu < _FAT_HU[0]
    else:
        alike = (hu > _FAT_HU[1]) & ~dilate(hu > max(_BONE_HU, seed_hu + 100), step_mm, step_mm)
    alike &= ~taken & (distance_mm <= REACH_MM) & (evidence >= _LEAST_SHARE_OF_EVIDENCE * evidence[seed])
    if (hull := _hull(lung, step_mm))[seed].all():  # A notch in the lung ends where the lung's outline would run.
        alike &= hull
    # Opening cuts the thin bridges through which growth would leak into muscle or the mediastinum.
    grown = components_touching(open_(alike, 2 * step_mm, step_mm), near)
    if not grown.any():
        grown = components_touching(alike, near)
    grown = extend_labels(grown.view(np.uint8), alike, 2) > 0
    # Between aerated lung and dense disease lie partial volumes that read as fat.
    seam = dilate(grown, 2 * step_mm, step_mm) & erode(dilate(grown | lung, 2 * step_mm, step_mm), 2 * step_mm, step_mm)
    return grown | seam | near


def _hull(lung: np.ndarray, step_mm: float) -> np.ndarray:
    """The convex hull of the lung, a little widened; empty if there is too little lung to have one."""
    from scipy.spatial import ConvexHull, QhullError

    hull = np.zeros(lung.shape, bool)
    surface = np.argwhere((lung & ~erode(np.pad(lung, 1), step_mm, step_mm)[1:-1, 1:-1, 1:-1])[::2, ::2, ::2])
    with suppress(QhullError, ValueError):
        planes = ConvexHull(surface).equations.astype(np.float32)
        coarse = np.ones(lung[::2, ::2, ::2].shape, bool)
        heights = np.argwhere(coarse).astype(np.float32) @ planes[:, :3].T + planes[:, 3]
        coarse = (heights.max(1) <= _HULL_SLACK_MM / (2 * step_mm)).reshape(coarse.shape)
        hull = coarse[np.ix_(*(np.arange(size) // 2 for size in lung.shape))]
    return hull
