"""The review of one scan: the logic that the Slicer panels and the command line drive."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.imaging.run_algebra import labels_at
from lungseg.imaging.runs import Runs
from lungseg.io.scan import Scan
from lungseg.review import case
from lungseg.review.chunk import Decision
from lungseg.review.commands import Command, Decide, Edit, MakeChunks, login_name
from lungseg.review.finishing import Finisher
from lungseg.review.growing import grow_chunk
from lungseg.review.history import History
from lungseg.review.images import EFFUSION_MASK, LUNG_MASK, edited_labels, layer_image, voxel_at
from lungseg.review.opening import read_case
from lungseg.review.outcome import Outcome
from lungseg.review.proposal import Proposal
from lungseg.review.saving import CaseWriter
from lungseg.review.scan_link import ScanFacts, ScanLink
from lungseg.review.splitting import split_chunk
from lungseg.review.state import ReviewChunk, State


class Review:
    """A proposal and what people have decided about it. With no decision, the result is the automatic one."""

    def __init__(self, proposal: Proposal, scan: Scan | ScanLink, reviewer: str | None = None) -> None:
        self.proposal = proposal
        self.reviewer = reviewer or login_name()
        self._link = (
            scan if isinstance(scan, ScanLink) else ScanLink(proposal.grid, ScanFacts.of(scan), scan.source, scan)
        )
        self._history = History(State.proposed(proposal))
        self._writer = CaseWriter(proposal, self._link)
        self._last_outcome: Outcome | None = None

    @classmethod
    def open(
        cls,
        folder: str | Path,
        scan: Scan | str | Path | sitk.Image | None = None,
        *,
        reviewer: str | None = None,
        refresh: bool = True,
    ) -> "Review":
        """Resume a case, with its undo history. `scan` is for one that has moved or is in memory already.

        With `refresh`, masks and report that lag behind the saved decisions are written again, if that is possible.
        """
        folder = Path(folder).resolve()
        proposal, link, history, decisions = read_case(folder)
        review = cls(proposal, link, reviewer)
        review._history = history
        review._writer.resume(folder, decisions)
        if scan is not None:
            review.link(scan)
        if refresh and not case.results_are_current(folder):
            with suppress(OSError, InputError):  # A case that cannot be written to can still be looked at.
                review.save(folder)
        return review

    @property
    def chunks(self) -> list[ReviewChunk]:
        """The one most worth a look first. Deciding does not change the order."""
        return [chunk for chunk in self._history.state.chunks.values() if not chunk.is_group]

    @property
    def groups(self) -> list[ReviewChunk]:
        """Slivers that a rule decided. Each group is decided as a whole, by its id."""
        return [chunk for chunk in self._history.state.chunks.values() if chunk.is_group]

    def chunk(self, chunk_id: int) -> ReviewChunk:
        return self._history.state.chunk(chunk_id)

    def chunk_at(self, point_mm: Sequence[float]) -> ReviewChunk | None:
        """The chunk or group at a point in LPS, if there is one."""
        voxel = voxel_at(self.proposal.grid, point_mm)
        return None if voxel is None else self._history.state.chunks.get(int(labels_at(self.chunk_ids, voxel)))

    @property
    def chunk_ids(self) -> Runs:
        """The present chunks and groups. The same object until a chunk is split or added."""
        return self._history.state.chunk_ids

    @property
    def chunk_labels(self) -> sitk.Image:
        ids = np.arange(self._history.state.next_id, dtype=np.uint16)
        return self.proposal.grid.to_image(self.chunk_ids.relabel(ids).decode())

    @property
    def edits(self) -> Runs:
        """All manual edits: 1 right, 2 left, 3 effusion, 4 erased."""
        return self._history.state.edits

    @property
    def commands(self) -> tuple[Command, ...]:
        """What was done and not undone, in order, each with `by` and `at`."""
        return tuple(self._history.commands)

    def accept(self, *ids: int) -> None:
        self._decide(ids, Decision.LUNG)

    def reject(self, *ids: int) -> None:
        self._decide(ids, Decision.NEITHER)

    def mark_effusion(self, *ids: int) -> None:
        self._decide(ids, Decision.EFFUSION)

    def _decide(self, ids: Sequence[int], decision: Decision) -> None:
        chunks = [self.chunk(chunk_id) for chunk_id in ids]
        changed = [chunk.id for chunk in chunks if (chunk.decision, chunk.decided_by) != (decision, self.reviewer)]
        if changed:
            self._history.do(Decide(self.reviewer, tuple(changed), decision))

    def split(self, chunk_id: int) -> list[ReviewChunk]:
        """Replace a chunk by its homogeneous parts or, if it has none, by two halves."""
        parts, voxels = split_chunk(self.proposal, self.scan, self._history.state, self.chunk(chunk_id))
        self._history.do(MakeChunks(self.reviewer, parts, voxels))
        return list(parts)

    def add_chunk_at(self, point_mm: Sequence[float]) -> ReviewChunk:
        """Grow an undecided chunk from a point in LPS. If a chunk is there already, that one is returned."""
        if (found := self.chunk_at(point_mm)) and not found.is_group:
            return found
        chunk, voxels = grow_chunk(self.proposal, self.scan, self._history.state, point_mm)
        self._history.do(MakeChunks(self.reviewer, (chunk,), voxels))
        return chunk

    def edit(self, labels: sitk.Image | np.ndarray | Runs, since: Runs | None = None) -> bool:
        """Keep how `labels` (0, 1 right, 2 left, 3 effusion) differ from the `result()` that they were made from.

        That result is `since`, or else the present one. An image or array with no 3, such as that of `finish()`, leaves
        the effusion as it is. An array is ordered as SimpleITK gives it. Returns whether anything differed.
        """
        before = since or self.result()
        edit = Edit.between(self.reviewer, before, edited_labels(labels, self.proposal.grid, before))
        if changed := bool(len(edit.voxels.starts)):
            self._history.do(edit)
        return changed

    @property
    def can_undo(self) -> bool:
        return bool(self._history.commands)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.undone)

    def undo(self) -> Command | None:
        """Take back the last command and return it, if there is one."""
        return self._history.undo()

    def redo(self) -> Command | None:
        return self._history.redo()

    @property
    def _outcome(self) -> Outcome:
        state, last = self._history.state, self._last_outcome
        if last and last.state is state:
            return last
        # No reference leads back to the review, so its scan is freed as soon as the review is dropped.
        if last and last.state.chunk_ids is state.chunk_ids:
            finisher = last.finisher
        else:
            finisher = cache(partial(Finisher, self.proposal, state.chunk_ids))
        self._last_outcome = Outcome(self.proposal, self._link, state, self.commands, finisher)
        return self._last_outcome

    def volumes_ml(self) -> dict[str, float]:
        """Of "right", "left" and "effusion" in the finished result. Quick enough for every click."""
        return dict(self._outcome.volumes_ml)

    def result(self) -> Runs:
        """1 right lung, 2 left lung, 3 effusion, in the anatomical view."""
        return self._outcome.result

    def finish(self) -> sitk.Image:
        """1 right lung, 2 left lung, on the scan's grid. The review can go on afterwards."""
        return self.proposal.grid.to_image(self.result().relabel(LUNG_MASK).decode())

    def effusion(self) -> sitk.Image:
        return self.proposal.grid.to_image(self.result().relabel(EFFUSION_MASK).decode())

    def layer(self, name: str) -> sitk.Image:
        """An input or a stage, named in `proposal.layers`, on the coarse grid that it was computed on."""
        return layer_image(self.proposal, name)

    def report(self) -> dict[str, Any]:
        return self._outcome.report()

    @property
    def scan(self) -> Scan:
        """Read when it is first needed. Refuses if the scan is gone or has changed."""
        return self._link.scan()

    @property
    def source(self) -> dict[str, Any]:
        """The scan's path and DICOM UIDs, which can identify a patient."""
        return dict(self._link.source)

    @property
    def voxel_hash(self) -> str:
        return self._link.voxel_hash

    def link(self, scan: Scan | str | Path | sitk.Image) -> None:
        """Give the review its scan again. Any other scan is refused. The case remembers a new path."""
        before = self._link.source
        self._link.attach(scan)
        if self.folder and self._link.source != before:
            with suppress(OSError, InputError):  # A case that cannot be written to can still be looked at.
                self._writer.save_link()

    @property
    def folder(self) -> Path | None:
        """Where the review was last saved or opened."""
        return self._writer.folder

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the whole case. Others' decisions, or a folder that is no case, need `overwrite`."""
        self._writer.save(self._outcome, Path(folder).resolve(), overwrite)

    def save_decisions(self) -> None:
        """Store the decisions alone, in milliseconds. The case has no masks until it is next saved or opened."""
        self._writer.save_decisions(self._outcome)
