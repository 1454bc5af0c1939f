"""A batch folder: the cases, and the bookkeeping that ties each to its input."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lungseg.errors import InputError
from lungseg.storage import check_format, refusing_damage, replacing

FORMAT_VERSION = 1


@dataclass
class Entry:
    """One input, and one row of the table."""

    name: str
    """The path below the folder or list that the user named."""
    path: str
    stamp: str = ""
    """Changes with the size or time of any of its files."""
    dicom_key: str = ""
    """Tells the DICOM series and studies of one folder apart."""
    series: str = ""
    passed_over: str = ""
    problem: str = ""
    """Why there is nothing to segment."""
    columns: dict[str, str] = field(default_factory=dict)
    case: str = ""
    """A serial number, since a file's name may be a patient's, and is seldom unique."""
    recipe: str = ""
    """A digest of the model and options that were last asked for."""
    note: str = ""


@dataclass(frozen=True)
class Outcome:
    """What the last run did with a case."""

    stamp: str = ""
    path: str = ""
    """Both of the scan when it was last compared with the case."""
    recipe: str = ""
    """The one that made the case; empty while the case is being replaced."""
    scan_changed: bool = False
    error: str = ""
    details: str = ""


class BatchFolder:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).resolve()
        self.cases = self.root / "cases"
        self.table = self.root / "cohort.csv"
        self.page = self.root / "cohort.html"
        self.records = self.root / "records"
        self._inputs = self.records / "inputs.jsonl"

    @classmethod
    def open(cls, root: str | Path) -> "BatchFolder":
        folder = cls(root)
        if not folder._inputs.is_file():
            raise InputError(f"{root} is not a batch folder. Choose the folder that `lungseg batch -o` wrote.")
        return folder

    @classmethod
    def create(cls, root: str | Path) -> "BatchFolder":
        folder = cls(root)
        if not (folder.records / "outcomes").is_dir():
            for taken in filter(Path.exists, (folder.cases, folder.records, folder.table, folder.page)):
                raise InputError(f"{taken} exists and is no part of a batch. Choose a new or empty output folder.")
        try:
            for part in ("outcomes", "claims", "series"):
                (folder.records / part).mkdir(parents=True, exist_ok=True)
            folder.cases.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=folder.cases).close()
        except OSError as error:
            raise InputError(f"{root} cannot be written ({error.strerror}). Choose another output folder.") from None
        return folder

    def case(self, name: str) -> Path:
        return self.cases / name

    def entries(self) -> Iterator[Entry]:
        if self._inputs.exists():
            with refusing_damage(self._inputs, "batch inputs"):
                for fields in read_lines(self._inputs, "batch inputs"):
                    entry = Entry(**fields)
                    case_number(entry.case)  # The name becomes part of paths, so nothing else will do.
                    yield entry

    def save_entries(self, entries: Iterable[Entry]) -> None:
        write_lines(self._inputs, "batch inputs", map(vars, entries))

    def outcome(self, case: str) -> Outcome:
        try:
            return Outcome(**next(read_lines(self._outcome_path(case), "batch outcome")))
        except (InputError, StopIteration, TypeError):
            return Outcome()  # It only saves work: without it the case is checked or made again.

    def save_outcome(self, case: str, outcome: Outcome) -> None:
        write_lines(self._outcome_path(case), "batch outcome", [vars(outcome)])

    def series_path(self, entry: Entry) -> Path:
        """Where the files of a DICOM series are listed, so that no worker has to search for them."""
        return self.records / "series" / f"{digest([entry.path, entry.dicom_key])}.jsonl"

    def _outcome_path(self, case: str) -> Path:
        return self.records / "outcomes" / f"{case}.jsonl"

    @contextmanager
    def locked(self, name: str, wait_s: float, refusal: str) -> Iterator[None]:
        """The system frees the lock when its holder dies. Other users of a shared drive can take it too."""
        lock = FileLock(self.records / f"{name}.lock", mode=0o666)
        try:
            lock.acquire(timeout=wait_s)
        except Timeout:
            raise InputError(f"{self.root}: {refusal}") from None
        except OSError as error:
            raise InputError(f"{self.root} cannot be written, or its drive has no file locks ({error}).") from None
        try:
            yield
        finally:
            lock.release()


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


def case_name(number: int) -> str:
    return f"case-{number:05d}"


def case_number(name: str) -> int:
    return int(name.removeprefix("case-"))


def write_lines(path: Path, kind: str, records: Iterable[Mapping[str, Any]]) -> None:
    """A line that names the format, then a line of JSON per record, so that no list is ever held whole."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(json.dumps({"format": f"lungseg {kind}", "format_version": FORMAT_VERSION}) + "\n")
        file.writelines(json.dumps(record) + "\n" for record in records)


def read_lines(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    with refusing_damage(path, kind), path.open(encoding="utf-8") as file:
        check_format(json.loads(file.readline()), path, kind, FORMAT_VERSION)
        yield from map(json.loads, file)
