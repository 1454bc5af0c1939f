"""The chosen volume and its review: starting, opening, resuming and closing one."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import slicer

from lungseg.errors import InputError
from lungseg.gui import dialogs, nodes, shelf, views, volumes
from lungseg.gui.desk import Desk, Tone
from lungseg.gui.launch import Request
from lungseg.gui.palette import Look
from lungseg.gui.record import Record
from lungseg.gui.shelf import Slot
from lungseg.gui.volumes import Node

if TYPE_CHECKING:
    from lungseg import Review
    from lungseg.gui.session import Session

SEGMENTATION = "Segmentation"


class Workspace(Desk):
    """The engine is imported in the methods, since its packages may not be installed yet."""

    def __init__(self, module: str) -> None:
        super().__init__()
        self.module = module
        self.volume: Node = None
        self.session: Session | None = None
        self.look = Look()
        self.is_on_show = False
        """While another module is, the views are not ours to change."""

    @property
    def is_segmenting(self) -> bool:
        """The chosen volume, which cannot be changed meanwhile."""
        return self.job is not None and self.job.title == SEGMENTATION

    def session_slot(self, action: Callable[["Session"], object]) -> Callable[[], None]:
        return self.slot(lambda: self.session and action(self.session))

    def record_of(self, volume: Node) -> Record | None:
        return next((record for record in Record.all_of(self.module) if volume and record.volume is volume), None)

    def choose(self, volume: Node) -> None:
        """Each volume has its own review, which is resumed when the volume is chosen again."""
        if volume is not self.volume:
            self.close()
            self.volume = volume
            self.show_volume()
        if self.has_packages and not self.session and self.record_of(volume):
            self.resume()

    def show_volume(self) -> None:
        if self.is_on_show and volumes.in_scene(self.volume):
            views.show_volume(self.volume)

    def follow_views(self) -> bool:
        """Go to the scan that has taken ours' place in the views, so that no chunk is drawn over another scan."""
        shown = views.shown_volumes() if self.is_on_show and not self.is_segmenting else []
        if has_moved := bool(shown) and self.volume not in shown:
            if self.session and self.session.review.commands:
                self.say(f"The review of {self.volume.GetName()} is saved. Choose that volume to go on with it.")
            self.choose(shown[0])
        return has_moved

    def earlier_review(self) -> tuple[Slot, str] | None:
        """A review of the chosen volume that is not in the scene, as after a crash."""
        if self.session or not (self.has_packages and self.volume and volumes.has_voxels(self.volume)):
            return None
        return shelf.latest_with_decisions(volumes.fingerprint(self.volume))

    def resume(self) -> None:
        if record := self.record_of(self.volume):
            slot, passed_over = record.find_case()
            try:
                self._open_slot(slot, self.volume, record)
            except InputError:
                if slot.key != record.node.GetParameter("slot"):
                    slot.drop_own_folder()
                raise
            if passed_over:
                self.say(f"These are the scene's decisions. The case {passed_over} has others, and was left as it is.")
        elif earlier := self.earlier_review():
            self._open_slot(earlier[0], self.volume)

    def segment(self, request: Request) -> None:
        volume = self.volume
        if not volumes.in_scene(volume):
            raise InputError("Choose a chest CT first.")
        has_decisions = self.session and self.session.review.commands
        if has_decisions and not dialogs.confirm(
            "Segment this volume again and start a new review?\n\nYour decisions so far do not carry over. "
            "They stay in their own case folder."
        ):
            return
        slot = Slot.new(volumes.fingerprint(volume))
        self.start(
            SEGMENTATION,
            lambda job: job.run("segment", request.arguments(volume, job.scratch, slot.own_folder)),
            lambda _: self._open_slot(slot, volume),
        )
        import_module("lungseg.gui.session")  # while the worker runs, not after it

    def open_case(self, folder: Path) -> bool:
        """Returns whether its scan had to be loaded into the scene."""
        from lungseg.gui import opening

        if self.session:
            self.session.take_edits()
        review = opening.read(folder)
        found = opening.find_volume(review)
        volume, hu_offset = found or (opening.load_volume(review), 0.0)
        self._begin(review, Slot.pointing_to(volumes.fingerprint(volume), folder.resolve()), volume, hu_offset)
        return not found

    def _open_slot(self, slot: Slot, volume: Node, record: Record | None = None) -> None:
        from lungseg.gui import opening

        review = opening.read(slot.folder)
        try:
            hu_offset = opening.link(review, volume)
        except InputError as error:
            raise InputError(
                f"{volume.GetName()} has changed since it was segmented, so its review is closed. {error} "
                "The decisions are kept: load the original scan to resume, or segment this one again."
            ) from error
        self._begin(review, slot, volume, hu_offset, record)

    def _begin(
        self, review: "Review", slot: Slot, volume: Node, hu_offset: float, record: Record | None = None
    ) -> None:
        from lungseg.gui.keeper import Keeper
        from lungseg.gui.session import Session

        before = self.session
        self.close(keep_files=bool(before and before.review.folder == review.folder))
        if before and before.volume is volume and before.review.commands and before.review.folder != review.folder:
            self.say(f"The earlier review of this volume is kept in {before.review.folder}.")
        if not record:
            replaced, record = self.record_of(volume), Record.create(self.module, volume, review)
            if replaced:
                slicer.mrmlScene.RemoveNode(replaced.node)
        session = Session(Keeper(review, slot, record), hu_offset)
        self.volume, self.session = volume, session
        self.show_volume()
        views.set_window(volume, self.look.window, hu_offset)
        self.attempt(self.take_edits)
        session.update_report()

    def take_edits(self) -> None:
        if self.session and (edited_ml := self.session.take_edits()):
            self.say(f"Your edit of {edited_ml:.1f} ml is now part of the review. Later decisions do not undo it.")

    def close(self, keep_files: bool = False) -> None:
        if session := self.session:
            self.session = None
            self.attempt(session.take_edits)
            self.attempt(lambda: session.stage.clear(False) if keep_files else session.close())

    def close_because(self, cause: str) -> None:
        session = self.session
        self.say("")
        self.close()
        if session and self.tone is not Tone.PROBLEM:
            kept = " Your decisions are saved: load the scan again to resume." if session.review.commands else ""
            self.say(cause + kept)

    def unload(self, volume: Node) -> None:
        """Take a volume out of the scene, with its review and its segmentation."""
        if self.session and self.session.volume is volume:
            self.close()
        if record := self.record_of(volume):
            nodes.remove(record.result)
            slicer.mrmlScene.RemoveNode(record.node)
        if self.volume is volume:
            self.volume = None
        nodes.remove(volume)
