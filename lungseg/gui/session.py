"""One open review on one volume: everything that a reviewer can do with it."""

from collections.abc import Callable
from typing import Any

from lungseg.gui import result, views
from lungseg.gui.applied import Applied
from lungseg.gui.keeper import Keeper
from lungseg.gui.overlay import BEFORE_CHUNKS
from lungseg.gui.palette import Look
from lungseg.gui.stage import Stage
from lungseg.gui.volumes import from_world, ijk_to_ras, to_world
from lungseg.review.chunk import Decision
from lungseg.review.commands import Command, Decide, MakeChunks
from lungseg.review.state import ReviewChunk


class Session:
    def __init__(self, keeper: Keeper, hu_offset: float) -> None:
        self.keeper, self.review, self.volume = keeper, keeper.review, keeper.record.volume
        self.hu_offset = hu_offset
        """What was added to the volume's values to get HU."""
        self.applied = Applied(self.review, keeper.record)
        self.stage = Stage(self.review, self.volume, self.applied)
        self.picked: list[int] = []
        self.shows_result = self.applied.matches_review()
        self.report: dict[str, Any] = {}
        self.report_lags = True
        self._was_shown = False
        self._as_opened = self._volume_state()

    def _volume_state(self) -> tuple[Any, ...]:
        image = self.volume.GetImageData()
        return image and image.GetMTime(), ijk_to_ras(self.volume).tolist()

    @property
    def volume_has_changed(self) -> bool:
        return self._volume_state() != self._as_opened

    @property
    def listed(self) -> list[ReviewChunk]:
        return [*self.review.chunks, *self.review.groups]

    def show(self, look: Look) -> None:
        """The first time, the 3D view is framed and the first open chunk is picked."""
        self.stage.show(look, self.picked, self.shows_result)
        if not self._was_shown:
            self._was_shown = True
            self.stage.frame()
            if not self.shows_result:
                self.pick_next_open()
                self.stage.show(look, self.picked, False)

    def pick(self, ids: list[int], jump: bool = True) -> None:
        new = [chunk_id for chunk_id in ids if chunk_id not in self.picked]
        self.picked = ids
        if jump and ids:
            views.centre_on(to_world(self.volume, self.review.chunk((new or ids)[0]).point_mm))

    def pick_at(self, world: list[float]) -> None:
        """The views stay where they are: the user is looking at it already."""
        if chunk := self.review.chunk_at(from_world(self.volume, world).tolist()):
            self.pick([chunk.id], jump=False)

    def pick_surface(self, label: int) -> None:
        if label > BEFORE_CHUNKS:
            self.pick([label - BEFORE_CHUNKS])

    def step(self, rows: int) -> None:
        ids = [chunk.id for chunk in self.listed]
        place = ids.index(self.picked[-1]) + rows if self.picked else 0
        if ids:
            self.pick([ids[min(max(place, 0), len(ids) - 1)]])

    def pick_next_open(self) -> None:
        """The next chunk that no person has decided. After the last one, nothing is picked, so its colour shows."""
        chunks = self.review.chunks
        after = max((place + 1 for place, chunk in enumerate(chunks) if chunk.id in self.picked), default=0)
        self.pick([chunk.id for chunk in (*chunks[after:], *chunks[:after]) if not chunk.decided_by][:1])

    def decide(self, decision: Decision) -> None:
        review = self.review
        {Decision.LUNG: review.accept, Decision.NEITHER: review.reject}.get(decision, review.mark_effusion)(
            *self.picked
        )
        self.pick_next_open()
        self._changed()

    def undo(self) -> None:
        self._revisit(self.review.undo)

    def redo(self) -> None:
        self._revisit(self.review.redo)

    def _revisit(self, action: Callable[[], Command | None]) -> None:
        command, ids = action(), []
        if isinstance(command, Decide):
            ids = list(command.ids)
        elif isinstance(command, MakeChunks):
            ids = [command.chunks[0].id, command.chunks[0].parent_id or 0]
        present = {chunk.id for chunk in self.listed}
        self.pick([chunk_id for chunk_id in ids if chunk_id in present])
        self._changed()

    def split(self) -> int:
        parts = self.review.split(self.picked[0])
        self.pick([parts[0].id])
        self._changed()
        return len(parts)

    def add_chunk_at(self, world: list[float]) -> None:
        self.pick([self.review.add_chunk_at(from_world(self.volume, world).tolist()).id], jump=False)
        self._changed()

    def _changed(self) -> None:
        self.report_lags = True
        if self.applied.node:
            result.mark(self.applied.node, is_current=False)
        self.keeper.keep_decisions()

    def take_edits(self) -> float:
        if edited_ml := self.applied.take_edits():
            self.report_lags = True
            self.keeper.keep_decisions()
        return edited_ml

    def update_report(self) -> None:
        if self.report_lags:
            self.report, self.report_lags = self.review.report(), False

    def apply(self) -> None:
        self.take_edits()
        self.applied.write()
        result.mark(self.applied.node, is_current=True)
        self.applied.node.SetAndObserveTransformNodeID(self.volume.GetTransformNodeID())
        self.shows_result = True
        self.keeper.write_masks()

    def close(self) -> None:
        self.stage.clear(show_result=False)  # or it would lie over the next scan
        self.keeper.close()
