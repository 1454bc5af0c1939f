"""The buttons that decide, move through the list and reshape chunks, and what a click in a view does."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import qt

from lungseg.gui import palette, widgets
from lungseg.gui.keys import Keys
from lungseg.gui.workspace import Workspace
from lungseg.review.chunk import Decision

if TYPE_CHECKING:
    from lungseg.gui.session import Session


class Deciding:
    def __init__(self, workspace: Workspace, keys: Keys) -> None:
        self._workspace = workspace

        def button(text: str, key: str, hint: str, action: Callable[["Session"], object]) -> widgets.Widget:
            return keys.bind(key, widgets.button(f"{text} ({key})", hint, workspace.session_slot(action)))

        def decision(text: str, key: str, hint: str, what: Decision) -> widgets.Widget:
            made = button(text, key, f"{hint} Works on all picked rows.", lambda session: session.decide(what))
            made.setIcon(qt.QIcon(widgets.swatch(palette.COLOURS[what], 1.0)))
            made.setMinimumHeight(32)
            return made

        self._decisions = widgets.row(
            decision("Accept as lung", "A", "It is lung, diseased or not.", Decision.LUNG),
            decision("Reject", "X", "It is neither lung nor pleural fluid.", Decision.NEITHER),
            decision("Effusion", "E", "It is pleural fluid.", Decision.EFFUSION),
        )
        self._undo = button("Undo", "Z", "Take back the last decision, split or edit.", lambda session: session.undo())
        self._redo = button("Redo", "Y", "Do it again.", lambda session: session.redo())
        self._split = button("Split chunk", "D", "Divide a mixed chunk, to decide its parts apart.", self._divide)
        self._add = button("Add missed lung", "M", "Then click on it in a slice view, to get a chunk.", self._prompt)
        self._add.setCheckable(True)
        moves = widgets.row(
            button("Previous", "P", "Go to the row above.", lambda session: session.step(-1)),
            button("Next", "N", "Go to the row below, without deciding.", lambda session: session.step(1)),
            self._undo,
            self._redo,
        )
        self.widget = widgets.column(self._decisions, moves, widgets.row(self._split, self._add))

    def _divide(self, session: "Session") -> None:
        self._workspace.say(f"Split into {session.split()} parts. Decide each of them.")

    def _prompt(self, session: "Session") -> None:
        if self._add.checked:
            self._workspace.say("Click on the missed lung in a slice view.")

    def slice_clicked(self, world: list[float]) -> None:
        if (session := self._workspace.session) and not session.shows_result:
            adding = self._add.checked
            self._add.setChecked(False)
            self._workspace.do(lambda: (session.add_chunk_at if adding else session.pick_at)(world), not adding)

    def surface_clicked(self, label: int) -> None:
        if (session := self._workspace.session) and not session.shows_result:
            self._workspace.do(lambda: session.pick_surface(label), keep_message=True)

    def refresh(self) -> None:
        session = self._workspace.session
        if not session or session.shows_result:
            self._add.setChecked(False)
            return
        self._decisions.setEnabled(bool(session.picked))
        self._split.setEnabled(len(session.picked) == 1)
        self._undo.setEnabled(session.review.can_undo)
        self._redo.setEnabled(session.review.can_redo)
