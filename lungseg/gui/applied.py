"""The tie between a review and its segmentation in the scene: Apply one way, manual edits the other."""

from pathlib import Path

import numpy as np

from lungseg.errors import InputError
from lungseg.gui import result
from lungseg.gui.record import Record
from lungseg.gui.volumes import Node
from lungseg.imaging.run_algebra import align
from lungseg.imaging.runs import Runs
from lungseg.review.review import Review
from lungseg.review.stored_runs import runs_from_text, runs_to_text
from lungseg.storage import refusing_damage


class Applied:
    def __init__(self, review: Review, record: Record) -> None:
        self._review, self._record = review, record
        self.voxels: Runs | None = None
        """As last written or read."""
        self.may_have_edits = record.result is not None
        if self.node:
            with refusing_damage(Path(record.node.GetName()), "review in a scene"):
                self.voxels = runs_from_text(record.result_as_read, review.proposal.grid.shape, (1, 2, 3))

    @property
    def node(self) -> Node:
        return self._record.result

    def matches_review(self) -> bool:
        return bool(self.node and self.voxels and not _differing_voxels(self.voxels, self._review.result()))

    def write(self) -> None:
        node = self.node or result.create(self._record.volume)
        result.write(node, self._review.result(), self._review.scan.grid)
        self._keep(node, self._review.result())

    def take_edits(self) -> float:
        """Make what was changed in the segmentation one manual edit of the review. Returns its volume in ml."""
        if not (self.may_have_edits and self.node and self.voxels):
            return 0.0
        grid = self._review.proposal.grid
        try:
            edited = result.read(self.node, grid, self.voxels)
        except InputError:
            self._keep(None, None)
            raise
        if count := _differing_voxels(self.voxels, edited):
            self._review.edit(edited, self.voxels)
            self._keep(self.node, edited)
        self.may_have_edits = False
        return count * grid.voxel_ml

    def _keep(self, node: Node, voxels: Runs | None) -> None:
        self.voxels, self.may_have_edits = voxels, False
        self._record.keep_result(node, runs_to_text(voxels) if voxels else "")


def _differing_voxels(one: Runs, other: Runs) -> int:
    one, other = align(one, other)
    return int(np.sum(one.lengths[one.labels != other.labels]))
