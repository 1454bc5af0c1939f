"""Keeps a review's decisions safe: in its case folder and in the scene, as they are made."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lungseg.errors import InputError
from lungseg.gui.record import Record
from lungseg.gui.shelf import Slot
from lungseg.review.review import Review


class Keeper:
    def __init__(self, review: Review, slot: Slot, record: Record) -> None:
        self.review, self.slot, self.record = review, slot, record
        self.check_right_to_write: Callable[[], object] | None = None
        """Raises InputError if the case has become someone else's."""
        self.masks_lag = False
        record.keep_decisions(review, slot)

    @property
    def is_on_shelf(self) -> bool:
        """It has no folder of the user's choosing yet."""
        return self.review.folder == self.slot.own_folder

    def keep_decisions(self) -> None:
        """If the case refuses them, the review moves to a copy of its own, and the user is told."""
        self.record.keep_decisions(self.review, self.slot)
        self.masks_lag = True
        try:
            if self.check_right_to_write:
                self.check_right_to_write()
            self.review.save_decisions()
        except (InputError, OSError) as refusal:
            left, slot = self.review.folder, Slot.new(self.slot.scan)
            try:
                self.review.save(slot.own_folder)
            except (InputError, OSError) as error:
                raise InputError(f"Your decision is NOT saved: {error} Use Save case to save it elsewhere.") from error
            self._move_to(slot)
            raise InputError(
                f"{refusal}\nYour decisions are safe in a separate copy, and no longer go to {left}."
            ) from refusal

    def write_masks(self) -> None:
        """For other programs, which do not look on the shelf."""
        if self.masks_lag and not self.is_on_shelf:
            self.write_whole_case()

    def write_whole_case(self) -> Path:
        """With the scan, if no file holds it, so that another process can open the case."""
        assert self.review.folder
        self.review.save(self.review.folder)
        self.masks_lag = False
        return self.review.folder

    def save_as(self, folder: Path, overwrite: bool) -> None:
        before, was_on_shelf, folder = self.slot, self.is_on_shelf, folder.resolve()
        if folder.is_relative_to(before.own_folder):
            raise InputError(f"{folder} is LungSeg's own working copy. Choose a folder of yours.")
        if not (is_same_folder := folder == self.review.folder):
            with suppress(InputError, OSError):  # a folder that fails is a reason to save elsewhere
                self.write_masks()
        self.review.save(folder, overwrite)
        if not is_same_folder:
            self._move_to(before if was_on_shelf else Slot.new(before.scan))
            self.slot.point_to(folder)
            before.drop_own_folder()

    def _move_to(self, slot: Slot) -> None:
        self.slot, self.check_right_to_write, self.masks_lag = slot, None, False
        self.record.keep_decisions(self.review, slot)

    def close(self) -> None:
        if self.is_on_shelf and not self.review.commands:
            self.slot.drop_own_folder()
        else:
            self.write_masks()
