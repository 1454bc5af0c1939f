"""Adding a review to the training set, and looking after that set."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import qt

from lungseg.errors import InputError
from lungseg.gui import dialogs, volumes, widgets
from lungseg.gui.table import Row, Table
from lungseg.gui.workspace import Workspace

if TYPE_CHECKING:
    from lungseg.gui.session import Session
    from lungseg.learning.training_set import Entry, TrainingSet

_FOLDER_SETTING = "LungSeg/TrainingSet"
_TITLES = "Added", "Reviewer", "Method", "Lung", "Effusion", "Neither"
_MOST_ROWS = 200


def training_set() -> "TrainingSet":
    from lungseg.learning.training_set import TrainingSet

    folder = qt.QSettings().value(_FOLDER_SETTING)
    return TrainingSet(Path(folder) if folder else None)


class Teaching:
    def __init__(self, workspace: Workspace, retrain: Callable[[], None]) -> None:
        self._workspace = workspace
        self._entries: list[Entry] = []
        self._add = widgets.button(
            "Add to training set",
            "Stores what people decided or edited in this review, with no image and no name.",
            workspace.session_slot(self._add_review),
        )
        self._retrain = widgets.button(
            "Retrain", "Makes a new model and compares it with the one in use. You choose.", workspace.slot(retrain)
        )
        self._summary = widgets.label()
        self._table = Table("Training set", _TITLES, wide=1, numbers=(3, 4, 5), least_rows=3)
        self._table.widget.setMaximumHeight(self._table.widget.minimumHeight)
        tools = widgets.row(
            widgets.button("Withdraw", "Take the picked reviews out of the set.", workspace.slot(self._withdraw)),
            widgets.button("Change folder…", "It can be on a shared drive.", workspace.slot(self._change_folder)),
        )
        self.widget = widgets.column(widgets.row(self._add, self._retrain), self._summary, self._table.widget, tools)

    def _add_review(self, session: "Session") -> None:
        session.take_edits()
        arguments = {
            "folder": str(training_set().folder),
            "case": str(session.keeper.write_whole_case()),
            "patient": volumes.patient_of(session.volume),
        }
        self._workspace.start("Adding to the training set", lambda job: job.run("teach", arguments), self._added)

    def _added(self, text: str) -> None:
        self._workspace.say(text)
        self.reload()

    def _withdraw(self) -> None:
        if not (picked := [self._entries[row].id for row in self._table.picked()]):
            raise InputError("Pick the reviews to withdraw in the table first.")
        if dialogs.confirm("Withdraw the picked reviews from the training set? Their cases are not changed."):
            training_set().withdraw(*picked)
            self._workspace.say("Withdrawn. Models that learnt from them stay as they are until you retrain.")
            self.reload()

    def _change_folder(self) -> None:
        from lungseg.learning.training_set import TrainingSet

        if folder := dialogs.existing_folder("Choose a training set, or an empty folder for a new one"):
            TrainingSet(folder).list()  # a folder that is refused is not remembered
            qt.QSettings().setValue(_FOLDER_SETTING, str(folder))
            self.reload()

    def reload(self) -> None:
        examples = training_set()
        listing = examples.list()
        entries = self._entries = list(listing.entries)
        self._table.pick([])
        self._table.show([_row(entry) for entry in entries[:_MOST_ROWS]])
        patients = len({entry.patient for entry in entries})
        count = f"Reviews: {len(entries)}. Patients: {patients}. Folder: {examples.folder}"
        self._summary.setText("\n".join([count, *listing.refused[:3]]))

    def refresh(self) -> None:
        session, is_idle = self._workspace.session, not self._workspace.job
        self._add.setEnabled(is_idle and bool(session and session.review.commands))
        self._retrain.setEnabled(is_idle and bool(self._entries))


def _row(entry: "Entry") -> Row:
    counts = (str(count) for count in (entry.lung, entry.effusion, entry.neither))
    return Row((widgets.local_time(entry.added_at), entry.reviewer, entry.method, *counts))
