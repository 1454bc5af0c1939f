"""A training set: a plain folder with one file for each scan, reviewer and method.

A file is written whole under another name and then renamed, and no two reviewers share one, so adding needs no lock.
"""

import hmac
import json
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lungseg.errors import InputError
from lungseg.learning.examples import Examples
from lungseg.learning.places import cases_under, data_folder
from lungseg.learning.wording import counted
from lungseg.review import case
from lungseg.review.transaction import locked
from lungseg.storage import check_format, read_archive, refusing_damage, replacing, write_archive

if TYPE_CHECKING:
    from lungseg.models.model import Model
    from lungseg.review.review import Review

FORMAT_VERSION = 1
SETTINGS = "training-set.json"
SUFFIX = ".examples"
_SET, _ENTRY = "training set", "file of examples"
_SALT_BYTES = 32


class NothingDecided(InputError):
    """A review gives no example."""


@dataclass(frozen=True)
class Entry:
    path: Path
    patient: str
    scan: str
    """Both are salted keys."""
    reviewer: str
    added_at: str
    examples: Examples

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def method(self) -> str:
        return self.examples.method

    @property
    def decisions(self) -> int:
        return sum(self.examples.decisions_by_class())

    @property
    def neither(self) -> int:
        return self.examples.decisions_by_class()[0]

    @property
    def lung(self) -> int:
        return self.examples.decisions_by_class()[1]

    @property
    def effusion(self) -> int:
        return self.examples.decisions_by_class()[2]


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    """The newest first."""
    refused: list[str]


@dataclass(frozen=True)
class Added:
    entries: list[Entry]
    text: str


def is_training_set(folder: Path) -> bool:
    return (folder / SETTINGS).exists() or any(folder.glob(f"*{SUFFIX}"))


def read_entry(path: Path) -> Entry:
    header, arrays = read_archive(path, _ENTRY, FORMAT_VERSION)
    with refusing_damage(path, _ENTRY):
        facts = {name: str(header[name]) for name in ("patient", "scan", "reviewer", "added_at")}
        return Entry(path, examples=Examples.from_arrays(arrays), **facts)


class TrainingSet:
    def __init__(self, folder: str | Path | None = None) -> None:
        """By default in the user's data directory. The folder is made when the first examples are added."""
        self.folder = data_folder() / "training-set" if folder is None else Path(folder).expanduser()

    def add(
        self,
        review: "Review | str | Path",
        patient: str | None = None,
        *,
        model: "Model | str | Path | None" = None,
        progress: Callable[[float, str], None] | None = None,
    ) -> Added:
        """Store what people decided in a review or a case folder, in place of what they said of that scan before.

        `patient` is any text that is the same for all scans of one patient. DICOM scans need none. `model` analyses
        the scan where there are edits; it matters only if it has a shape model of its own.
        """
        from lungseg.learning.example_cache import ExampleCache
        from lungseg.learning.harvest import harvest
        from lungseg.models.model import load_model

        found = harvest(review, ExampleCache(load_model(model)), patient, progress)
        if not found.examples:
            raise NothingDecided(" ".join([*found.notes, found.why_empty]))
        self._create()
        scan, now = self.key(found.identity.scan), datetime.now(UTC).isoformat(timespec="seconds")
        facts = {"patient": self.key(found.identity.patient), "scan": scan, "added_at": now}
        entries, replaced = [], False
        for reviewer in found.reviewers:
            path = self.folder / (self.key(json.dumps([scan, reviewer, found.method])) + SUFFIX)
            replaced |= path.exists()
            if examples := found.examples.get(reviewer):
                write_archive(path, _ENTRY, FORMAT_VERSION, facts | {"reviewer": reviewer}, examples.to_arrays())
                entries.append(Entry(path, reviewer=reviewer, examples=examples, **facts))
            else:  # Someone else has since overruled all that they said.
                path.unlink(missing_ok=True)
        text = f"Added {counted(sum(entry.decisions for entry in entries), 'decision')} to the training set"
        text += ", in place of the earlier ones on this scan." if replaced else "."
        return Added(entries, " ".join([text, *found.notes]))

    def list(self) -> Listing:
        """A file that cannot be used is named in `refused`, and does no harm to the others."""
        entries, refused = [], []
        for path in self._files().values():
            try:
                entries.append(read_entry(path))
            except InputError as error:
                if path.exists():  # Or someone withdrew it just now.
                    refused.append(str(error))
        return Listing(sorted(entries, key=lambda entry: entry.added_at, reverse=True), refused)

    def withdraw(self, *ids: str) -> None:
        """Delete entries. Models trained from now on know nothing of them."""
        files = self._files()
        if unknown := [name for name in ids if name not in files]:
            raise InputError(f"{self.folder} has no entry {unknown[0]!r}, so nothing was withdrawn. List its entries.")
        for name in ids:
            files[name].unlink(missing_ok=True)

    def find_cases(self, folders: Iterable[str | Path]) -> dict[str, Path]:
        """The cases in or under `folders`, by the key that entries have as their `scan`."""
        hashes = {}
        for path in (path for folder in folders for path in cases_under(Path(folder))):
            with suppress(InputError):
                hashes[path] = case.read_source(path)["voxel_hash"]
        return {self.key(voxel_hash): path for path, voxel_hash in hashes.items()}

    def key(self, text: str) -> str:
        return hmac.digest(self._salt, text.encode(), "sha256").hex()[:16]

    @cached_property
    def _salt(self) -> bytes:
        path = self.folder / SETTINGS
        with refusing_damage(path, _SET):
            settings = json.loads(path.read_bytes())
            check_format(settings, path, _SET, FORMAT_VERSION)
            if len(salt := bytes.fromhex(settings["salt"])) != _SALT_BYTES:
                raise ValueError("its salt has the wrong length")
            return salt

    def _files(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.folder.glob(f"[!.]*{SUFFIX}"))}

    def _create(self) -> None:
        # A new salt beside old entries would part each patient from their earlier examples.
        if is_training_set(self.folder):
            return
        if self.folder.is_file() or case.is_case(self.folder):
            raise InputError(f"{self.folder} is a file or a case. Choose a folder of its own for the training set.")
        self.folder.mkdir(parents=True, exist_ok=True)
        salt = secrets.token_hex(_SALT_BYTES)
        settings = {"format": f"lungseg {_SET}", "format_version": FORMAT_VERSION, "salt": salt}
        with locked(self.folder):
            if not (self.folder / SETTINGS).exists():
                with replacing(self.folder / SETTINGS) as draft:
                    draft.write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
