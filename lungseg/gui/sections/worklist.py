"""A batch as a worklist: the riskiest case first, a verdict on each, and who reviewed what."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import qt

from lungseg.errors import InputError
from lungseg.gui import dialogs, widgets
from lungseg.gui.desk import Tone
from lungseg.gui.table import Row, Table
from lungseg.gui.volumes import Node
from lungseg.gui.workspace import Workspace

if TYPE_CHECKING:
    from lungseg.cohort.worklist import Item, Worklist

_MOST_ROWS = 200


class WorklistSection:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._list: Worklist | None = None
        self._shown: list[Item] = []
        self._filled_from: tuple[list[Item], str] | None = None
        self._loaded: Node = None
        self._table = Table("Worklist", ("Scan", "Risk", "Status", "Reviewer"), wide=0, numbers=(1,), least_rows=5)
        self._table.widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self._table.widget.connect("cellDoubleClicked(int,int)", workspace.slot(self._open_picked))
        self._find = widgets.named(qt.QLineEdit(), "Find")
        self._find.setPlaceholderText("Find a scan, status or reviewer")
        self._find.connect("textChanged(QString)", self._fill)
        self._count, self._title = widgets.label(), widgets.label(bold=True)
        self._comment = widgets.named(qt.QLineEdit(), "Comment")
        self._comment.setPlaceholderText("Comment")

        def button(text: str, hint: str, action: Callable[[], None]) -> widgets.Widget:
            return widgets.button(text, hint, workspace.slot(action))

        tools = widgets.row(
            self._find,
            button("Open row", "Review the picked case.", self._open_picked),
            button("Reload", "See what other reviewers have done since.", lambda: self._batch.refresh()),
            stretch=0,
        )
        self.widget = widgets.folded("Worklist", tools, self._table.widget, self._count)
        self._verdicts = widgets.row(
            button("Sign off, next", "Approve the case as it is now, and open the next.", self._sign_off),
            button("Unusable, next", "Leave the scan out of the study. Say why in the comment.", self._refuse),
        )
        self._next = button("Next case", "Go on without a verdict. Decisions are kept.", self._open_next)
        self.verdict_widget = widgets.column(
            self._title, widgets.row(self._comment, self._verdicts, self._next, stretch=0)
        )

    @property
    def _batch(self) -> "Worklist":
        assert self._list
        return self._list

    def open_batch(self) -> None:
        from lungseg.cohort.worklist import Worklist

        if folder := dialogs.existing_folder("Open a folder that lungseg batch wrote"):
            opened = Worklist(folder)
            self.leave()
            self._list = opened
            self._open_next()

    def leave(self) -> None:
        if self._list:
            self._list.release()

    def _is_on_screen(self) -> bool:
        session, item = self._workspace.session, self._list and self._list.current
        return bool(session and item and session.review.folder == item.folder.resolve())

    def _put_away(self) -> None:
        """While the case is still ours. A study's scans would fill the memory, so ours leave the scene."""
        if self._is_on_screen():
            self._workspace.close()
        if self._loaded:
            self._workspace.unload(self._loaded)
            self._loaded = None

    def _open_next(self) -> None:
        self._put_away()
        if item := self._batch.next():
            self._open(item)
        else:
            self._workspace.say("No other case is waiting for you.")
            self.widget.collapsed = False

    def _open_picked(self) -> None:
        from lungseg.cohort.worklist import Conflict

        if not (rows := self._table.picked()):
            raise InputError("Pick a row of the worklist first.")
        case = self._shown[rows[0]].case
        try:
            item = self._batch.claim(case)
        except Conflict as conflict:
            if not dialogs.confirm(f"Take the case over?\n\n{conflict}"):
                return
            item = self._batch.claim(case, take_over=True)
        self._workspace.close()
        self._put_away()
        self._open(item)

    def _open(self, item: "Item") -> None:
        workspace, batch = self._workspace, self._batch
        self._comment.clear()
        if workspace.open_case(item.folder):
            self._loaded = workspace.volume
        assert workspace.session
        workspace.session.keeper.check_right_to_write = lambda: batch.claim(item.case)

    def _sign_off(self) -> None:
        session = self._workspace.session
        assert session
        session.take_edits()
        item = self._batch.sign_off(self._comment.text, session.review)
        session.keeper.masks_lag = False
        self._go_on(item)

    def _refuse(self) -> None:
        self._workspace.take_edits()
        self._go_on(self._batch.mark_unusable(self._comment.text))

    def _go_on(self, item: "Item") -> None:
        workspace = self._workspace
        workspace.close()
        self._open_next()
        workspace.say(
            f"{item.scan}: {item.status}. {self._batch.warning} {workspace.message}".replace("  ", " ").strip(),
            Tone.PROBLEM if self._batch.warning else workspace.tone,
        )

    def _fill(self) -> None:
        items, wanted = self._batch.items, self._find.text.casefold()
        if (items, wanted) == self._filled_from:  # searching a large study would slow every decision
            return
        self._filled_from = items, wanted
        found = [item for item in items if not wanted or wanted in " ".join(_row(item).cells).casefold()]
        self._shown = found[:_MOST_ROWS]
        self._table.show(list(map(_row, self._shown)))
        done = sum(map(_has_verdict, items))
        more = f" The first {_MOST_ROWS} of {len(found):,} are listed." if len(found) > _MOST_ROWS else ""
        self._count.setText(f"{done:,} of {len(items):,} cases have a verdict.{more}")

    def refresh(self) -> None:
        for widget in (self.widget, self.verdict_widget):
            widget.setVisible(self._list is not None)
        if not self._list:
            return
        self._fill()
        item, is_on_screen = self._list.current, self._is_on_screen()
        self._verdicts.setEnabled(is_on_screen)
        self._comment.setEnabled(is_on_screen)
        self.verdict_widget.setEnabled(not self._workspace.is_segmenting)
        self.widget.setEnabled(not self._workspace.is_segmenting)
        widgets.say(self._title, f"{item.scan} ({item.case}). {_verdict(item)}" if item and is_on_screen else "")


def _has_verdict(item: "Item") -> bool:
    return item.status in ("signed off", "unusable")


def _verdict(item: "Item") -> str:
    if not _has_verdict(item):
        return ""
    comment = f": {item.comment}" if item.comment else ""
    return f"{item.status.capitalize()} by {item.reviewer}, {widgets.local_time(item.reviewed_at)}{comment}"


def _row(item: "Item") -> Row:
    status = "open now" if item.open_by else "to review" if item.status == "done" else str(item.status)
    name = " · ".join([item.scan, *filter(None, item.columns.values())])
    cells = name, "" if item.risk is None else f"{item.risk:.2f}", status, item.open_by or item.reviewer
    return Row(cells, "\n".join(filter(None, [f"{name} ({item.case})", _verdict(item), *item.reasons])))
