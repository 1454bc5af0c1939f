"""From decisions to a result: islands are dropped, tiny holes filled, and manual edits laid on top.

The core, the chunks and the small gaps between them are cut once into connected pieces. Finishing is then a
computation on the graph of those pieces, so the volumes of the finished result are known after every click.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lungseg.imaging.run_algebra import align, contacts, gaps, merged, paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.review.chunk import Decision, Side
from lungseg.review.proposal import Proposal
from lungseg.review.state import EFFUSION, ERASED, State

SIZEABLE_PART_ML = 5.0
LARGEST_HOLE_ML = 0.1
LONGEST_HOLE_MM = 10.0

# A region is a side of the core (1, 2), the gaps, or a chunk (its id plus _GAP).
_GAP = 3
_AFTER_EDIT = np.array([0, Side.RIGHT, Side.LEFT, EFFUSION, 0], np.uint8)


def _clusters(count: int, one: np.ndarray, other: np.ndarray, linked: np.ndarray) -> np.ndarray:
    links = sparse.csr_array((np.ones(np.count_nonzero(linked)), (one[linked], other[linked])), shape=(count, count))
    return connected_components(links, directed=False)[1]


class Finisher:
    """Serves every state that has these `chunk_ids`."""

    def __init__(self, proposal: Proposal, chunk_ids: Runs) -> None:
        self._voxel_ml = proposal.grid.voxel_ml
        regions = Runs.join([proposal.core, with_labels(chunk_ids, chunk_ids.labels.astype(np.int32) + _GAP)])
        regions = Runs.join([regions, gaps(regions, int(LONGEST_HOLE_MM / proposal.grid.spacing_mm[2]), _GAP)])
        one, other, faces = contacts(regions)
        alike = regions.labels[one] == regions.labels[other]
        piece = _clusters(len(regions.starts), one, other, alike) + 1
        count = int(piece.max(initial=0)) + 1
        one, other = piece[one], piece[other]

        self._pieces = with_labels(regions, piece)
        self._voxels = self._pieces.counts(count)
        self._region = np.zeros(count, np.intp)
        self._region[piece] = regions.labels
        covered_faces = np.bincount(one, faces, count) + np.bincount(other, faces, count)
        self._exposed = covered_faces < 4 * self._voxels + 2 * np.bincount(piece, minlength=count)
        touching = sparse.csr_array((faces[~alike], (one[~alike], other[~alike])), shape=(count, count))
        self._touching = (touching + touching.T).nonzero()
        self._edited: tuple[Runs, np.ndarray] | None = None

    def result(self, state: State) -> Runs:
        return paint(merged(self._pieces.relabel(self._labels(state))), state.edits).relabel(_AFTER_EDIT)

    def volumes_ml(self, state: State) -> dict[str, float]:
        voxels = np.bincount(self._labels(state), self._voxels - self._edited_voxels(state.edits), ERASED + 1)
        _, right, left, effusion, _ = ((voxels + state.edits.counts(ERASED + 1)) * self._voxel_ml).tolist()
        return {"right": right, "left": left, "effusion": effusion}

    def _edited_voxels(self, edits: Runs) -> np.ndarray | int:
        if not len(edits.starts):
            return 0
        if self._edited is None or self._edited[0] is not edits:
            pieces, over = align(self._pieces, edits)
            self._edited = edits, pieces.select((over.labels != 0) & (pieces.labels != 0)).counts(len(self._voxels))
        return self._edited[1]

    def _labels(self, state: State) -> np.ndarray:
        """The label of each piece in the result."""
        label = np.zeros(state.next_id + _GAP, np.uint8)
        label[list(Side)] = list(Side)
        final = np.zeros(len(label), bool)
        for chunk in state.chunks.values():
            label[chunk.id + _GAP] = {Decision.LUNG: chunk.side, Decision.EFFUSION: EFFUSION}.get(chunk.decision, 0)
            final[chunk.id + _GAP] = chunk.decided_by is not None or chunk.decision is Decision.EFFUSION
        label, final = label[self._region], final[self._region]
        return self._fill_holes(self._drop_islands(label, final), final)

    def _parts(self, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each piece, the number and the volume of the connected part of its kind that holds it."""
        one, other = self._touching
        part = _clusters(len(kind), one, other, (one < other) & (kind[one] == kind[other]))
        return part, np.bincount(part, self._voxels)[part] * self._voxel_ml

    def _drop_islands(self, label: np.ndarray, final: np.ndarray) -> np.ndarray:
        part, part_ml = self._parts(label)
        kept = np.bincount(part, final)[part] > 0
        for side in Side:
            on_side = label == side
            kept |= on_side & (part_ml >= min(SIZEABLE_PART_ML, part_ml[on_side].max(initial=0)))
        return label * kept

    def _fill_holes(self, label: np.ndarray, final: np.ndarray) -> np.ndarray:
        is_lung = (label != 0) & (label != EFFUSION)
        part, part_ml = self._parts(is_lung)
        hole = ~is_lung & (part_ml <= LARGEST_HOLE_ML) & (np.bincount(part, final | self._exposed)[part] == 0)
        one, other = self._touching
        wall = hole[one] & is_lung[other]
        walls = np.zeros(len(label), np.uint8)
        np.bitwise_or.at(walls, part[one[wall]], label[other[wall]])
        return np.where(hole & (walls[part] != Side.RIGHT | Side.LEFT), walls[part], label)
