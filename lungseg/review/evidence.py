"""Reading a proposal's coarse maps at the scan's voxels, and scoring the chunks that a reviewer makes."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lungseg.imaging.lattice import Lattice
from lungseg.imaging.runs import Runs
from lungseg.io.scan import Scan
from lungseg.review.chunk import Decision, Side
from lungseg.review.proposal import Proposal
from lungseg.review.state import ReviewChunk

_NO_OPINION = {"lung": 128, "effusion": 0}


def cells_of(proposal: Proposal, flat_indices: np.ndarray) -> tuple[np.ndarray, ...]:
    """The z, y and x of the lattice cell nearest to each voxel."""
    nearest = (np.rint(axis).astype(np.intp) for axis in proposal.lattice.cell_positions((slice(None),) * 3))
    voxels = np.unravel_index(flat_indices, proposal.grid.shape)
    return tuple(cells[index] for cells, index in zip(nearest, voxels, strict=True))


def voxels_of(lattice: Lattice, box: tuple[slice, ...]) -> np.ndarray:
    """The flat index of the voxel at the centre of each cell in `box`."""
    cells = (np.arange(size)[part] for size, part in zip(lattice.shape, box, strict=True))
    centres = [np.rint(lattice.to_scan(along[:, None])[:, axis]).astype(int) for axis, along in enumerate(cells)]
    return np.asarray(np.ravel_multi_index(np.ix_(*centres), lattice.scan_shape, mode="clip"))


def cropped(lattice: Lattice, box: tuple[slice, ...]) -> Lattice:
    corner_mm = tuple(at + part.start * lattice.step_mm for at, part in zip(lattice.corner_mm, box, strict=True))
    return replace(lattice, shape=tuple(int(part.stop - part.start) for part in box), corner_mm=corner_mm)


def probability_map(proposal: Proposal, name: str, where: tuple) -> np.ndarray:
    """The evidence for "lung" or "effusion" in some cells, from 0 to 1."""
    neutral = np.broadcast_to(np.uint8(_NO_OPINION[name]), proposal.lattice.shape)
    return proposal.evidence.get(name, neutral)[where] / np.float32(255)


def side_of_cells(proposal: Proposal, cells: tuple[np.ndarray, ...]) -> np.ndarray:
    """The nearer lung, or without that evidence the half of the lattice."""
    half = np.where(cells[2] < proposal.lattice.shape[2] / 2, Side.RIGHT, Side.LEFT)
    nearer = proposal.evidence["side"][cells] if "side" in proposal.evidence else half
    return np.where(np.isin(nearer, list(Side)), nearer, half)


def score_chunk(proposal: Proposal, scan: Scan, chunk_id: int, voxels: Runs, source: str, words: str) -> ReviewChunk:
    flat_indices = voxels.flat_indices()
    sample = flat_indices[:: 1 + len(flat_indices) // 100_000]
    cells = cells_of(proposal, sample)
    lung, effusion = (float(probability_map(proposal, name, cells).mean()) for name in ("lung", "effusion"))
    return ReviewChunk(
        id=chunk_id,
        side=Side(int(np.bincount(side_of_cells(proposal, cells)).argmax())),
        source=source,
        description=words,
        volume_ml=len(flat_indices) * proposal.grid.voxel_ml,
        mean_hu=float(scan.hu.reshape(-1)[flat_indices].mean()),
        point_mm=tuple(proposal.grid.point_of(_deep_voxel(proposal, sample, cells)).tolist()),
        probability=lung,
        effusion_probability=effusion,
        decision=Decision.LUNG if lung > 0.5 else Decision.EFFUSION if effusion > 0.5 else Decision.NEITHER,
    )


def _deep_voxel(proposal: Proposal, flat_indices: np.ndarray, cells: tuple[np.ndarray, ...]) -> np.ndarray:
    local = tuple(axis - axis.min() for axis in cells)
    filled = np.zeros([axis.max() + 1 for axis in local], np.float32)
    filled[local] = 1
    depth = ndimage.gaussian_filter(filled, 2, mode="constant")[local]
    return np.array(np.unravel_index(flat_indices[depth.argmax()], proposal.grid.shape))
