"""Where this user's reviews lie, by scan. A new review is a case here, until it is saved somewhere else."""

import hashlib
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

from lungseg.errors import InputError
from lungseg.learning.places import data_folder
from lungseg.review.case import read_decisions
from lungseg.storage import replacing


def _root() -> Path:
    return (data_folder() / "reviews").resolve()


@dataclass(frozen=True)
class Slot:
    """Holds a case, or a note of where it is. A scene names the slot, since a path can identify a patient."""

    scan: str
    key: str

    @classmethod
    def new(cls, scan: str) -> "Slot":
        return cls(scan, uuid.uuid4().hex[:16])

    @classmethod
    def pointing_to(cls, scan: str, folder: Path) -> "Slot":
        if folder.parent == _root() / scan:
            return cls(scan, folder.name)
        slot = cls(scan, hashlib.sha256(bytes(folder)).hexdigest()[:16])
        slot.point_to(folder)
        return slot

    @property
    def own_folder(self) -> Path:
        return _root() / self.scan / self.key

    @property
    def _note(self) -> Path:
        return self.own_folder.with_suffix(".txt")

    @property
    def folder(self) -> Path:
        return Path(self._note.read_text(encoding="utf-8")) if self._note.is_file() else self.own_folder

    def point_to(self, folder: Path) -> None:
        self._note.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._note) as draft:
            draft.write_text(str(folder), encoding="utf-8")

    def drop_own_folder(self) -> None:
        shutil.rmtree(self.own_folder, ignore_errors=True)


def latest_with_decisions(scan: str) -> tuple[Slot, str] | None:
    """The review of this scan that was worked on last, and when that was, in ISO 8601."""
    found = []
    for slot in {Slot(scan, path.stem) for path in (_root() / scan).glob("[!.]*")}:
        try:
            found += [(slot, str(command["at"])) for command in read_decisions(slot.folder)["commands"][-1:]]
        except (InputError, LookupError, TypeError):  # moved, deleted or damaged: nothing to offer
            continue
    return max(found, key=lambda entry: entry[1], default=None)
