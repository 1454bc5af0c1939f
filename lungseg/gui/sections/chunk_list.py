"""The table of chunks, the one most worth a look first."""

from typing import TYPE_CHECKING

from lungseg.gui import palette, widgets
from lungseg.gui.table import Row, Table
from lungseg.gui.workspace import Workspace

if TYPE_CHECKING:
    from lungseg.review.state import ReviewChunk

_TITLES = "#", "Side", "ml", "HU", "Where it came from", "Sure", "Decision"


class ChunkList:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._table = Table("Chunks", _TITLES, wide=4, numbers=(0, 2, 3, 5), least_rows=5)
        self._table.on_pick(lambda rows: workspace.do(lambda: self._pick(rows)))
        self._progress, self._detail = widgets.label(), widgets.label()
        widgets.reserve_lines(self._detail, 2)
        self.widget = widgets.column(self._progress, self._table.widget, self._detail, stretch=1)

    def _pick(self, rows: list[int]) -> None:
        if session := self._workspace.session:
            listed = session.listed
            session.pick([listed[row].id for row in rows])

    def refresh(self) -> None:
        if not (session := self._workspace.session):
            return
        listed, chunks = session.listed, session.review.chunks
        self._table.show([_row(chunk) for chunk in listed])
        self._table.pick([row for row, chunk in enumerate(listed) if chunk.id in session.picked])
        decided, unsure = sum(bool(chunk.decided_by) for chunk in chunks), sum(chunk.is_unsure for chunk in chunks)
        self._progress.setText(
            f"Chunks that may or may not be lung: {decided} of {len(chunks)} decided, {unsure} unsure"
        )
        picked = [session.review.chunk(chunk_id) for chunk_id in session.picked]
        if len(picked) == 1:
            self._detail.setText(_story(picked[0]))
        elif picked:
            self._detail.setText(f"{len(picked)} chunks, {sum(chunk.volume_ml for chunk in picked):.1f} ml in all.")
        elif decided == len(chunks):
            self._detail.setText("Nothing is left to decide. Scroll through the lungs, then press Apply.")
        else:
            self._detail.setText("Pick a row, or click a chunk in any view.")


def _story(chunk: "ReviewChunk") -> str:
    word = "Marked as effusion" if chunk.decision == "effusion" else palette.WORDS[chunk.decision]
    by = chunk.decided_by or ("a rule" if chunk.is_group else f"the classifier, {palette.confidence(chunk):.0%} sure")
    return f"#{chunk.id}: {chunk.description.rstrip('.')}. {word} by {by}."


def _row(chunk: "ReviewChunk") -> Row:
    decision = palette.WORDS[chunk.decision] + (" ✓" if chunk.decided_by else "?" if chunk.is_unsure else "")
    cells = (
        str(chunk.id),
        chunk.side.name.capitalize(),
        f"{chunk.volume_ml:.{int(chunk.volume_ml < 9.95)}f}",
        str(round(chunk.mean_hu)),
        ("Group: " if chunk.is_group else "") + chunk.description,
        "" if chunk.decided_by or chunk.is_group else f"{palette.confidence(chunk):.0%}",
        decision,
    )
    paint = palette.paint_of(chunk)
    return Row(cells, _story(chunk), (paint.colour, paint.fill))
