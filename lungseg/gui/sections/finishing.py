"""Apply, the way to Segment Editor and back, and saving the case."""

from typing import TYPE_CHECKING

from lungseg.gui import dialogs, widgets
from lungseg.gui.workspace import Workspace

if TYPE_CHECKING:
    from lungseg.gui.session import Session


class Finishing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        slot = workspace.session_slot
        self._apply = widgets.button(
            "Apply", "Make the segmentation. Chunks that you skipped keep their decision.", slot(self._make)
        )
        self._apply.setStyleSheet("font-weight: bold")
        self._back = widgets.button("Back to chunks", "Go on deciding, then Apply again.", slot(_show_chunks))
        edit = widgets.button(
            "Fix in Segment Editor",
            "Paint or erase what no chunk covers. To move a part to the other lung, paint it with that lung. "
            "Your edits come back into this review by themselves.",
            slot(_edit),
        )
        self._save = widgets.button("Save case…", "", slot(self._save_case))
        for button in (self._apply, self._back, edit, self._save):
            button.setMinimumHeight(32)
        self.widget = widgets.row(self._apply, self._back, edit, self._save)

    def _make(self, session: "Session") -> None:
        session.apply()
        self._workspace.say(f"The segmentation “{session.applied.node.GetName()}” is ready.")

    def _save_case(self, session: "Session") -> None:
        from lungseg.review import case

        offered = "lung case" if session.keeper.is_on_shelf else str(session.review.folder)
        if not (folder := dialogs.new_folder("Name the case folder", offered)):
            return
        overwrite = folder != session.review.folder and case.is_case(folder)
        if overwrite and not dialogs.confirm(
            "That folder holds another case. Replace it, with any decisions that it has?"
        ):
            return
        session.take_edits()
        session.keeper.save_as(folder, overwrite)
        self._workspace.say(f"Saved in {folder}. Further decisions go there too.")

    def refresh(self) -> None:
        if session := self._workspace.session:
            self._apply.setVisible(not session.shows_result)
            self._back.setVisible(session.shows_result)
            hint = f"Write masks, report and decisions to a folder. Decisions are saved in {session.review.folder}."
            self._save.setToolTip(widgets.tip(hint))


def _show_chunks(session: "Session") -> None:
    session.take_edits()
    session.shows_result = False


def _edit(session: "Session") -> None:
    from lungseg.gui.result import open_editor

    session.apply()
    open_editor(session.applied.node, session.volume)
