"""From the files, folders and lists that a user names to the scans in them."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lungseg.cohort.dicom_index import dicom_entries
from lungseg.cohort.folder import BatchFolder, Entry, digest
from lungseg.cohort.scan_list import LIST_SUFFIXES, read_scan_list
from lungseg.cohort.stamps import stamp_of, stamp_of_file
from lungseg.errors import InputError
from lungseg.io.dicom.discover import folders_under
from lungseg.io.sources import FORMATS, VOLUME_SUFFIXES
from lungseg.review.case import PROPOSAL

_ONE_FILE_SCANS = (*VOLUME_SUFFIXES, ".zip")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class Input:
    named: Path
    """Absolute. A link keeps its own name, which may be the pseudonym of its target."""
    columns: dict[str, str]
    problem: str = ""

    @cached_property
    def path(self) -> Path:
        return self.named.resolve() if os.path.isdir(self.named) else self.named  # noqa: PTH112


def expand_lists(paths: Sequence[str | Path]) -> list[Input]:
    """Refuses a path that the user typed wrongly. What is wrong with one row of a list costs that row only."""
    inputs = []
    for path in (Path(path).expanduser() for path in paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if path.is_file() and path.suffix.lower() in _WORKBOOKS:
            raise InputError(f"{path} is a workbook. In the spreadsheet, save the list as 'CSV UTF-8'.")
        if path.is_file() and path.suffix.lower() in LIST_SUFFIXES:
            for row in read_scan_list(path):
                problem = "" if row.path else f"Line {row.line} of {path.name} has no path."
                place = row.path or path.with_name(f"{path.name}, line {row.line}")
                inputs.append(Input(_absolute(place), row.columns, problem))
        else:
            inputs.append(Input(_absolute(path), {}))
    return inputs


def find_scans(
    inputs: Sequence[Input], batch: BatchFolder, series: str | None, on_file: Callable[[], object]
) -> Iterator[Entry]:
    """At least one entry for each input. A scan that two inputs hold comes once, unless their columns differ."""
    depth = _telling_depth({given.named for given in inputs})
    seen = set()
    for given in inputs:
        prefix = given.named.parts[max(1, len(given.named.parts) - depth) :]
        for entry in _scans_in(given, batch, series, on_file):
            if (key := digest([entry.path, entry.dicom_key, given.columns])) not in seen:
                seen.add(key)
                below = filter(None, entry.name.removeprefix(str(given.path)).split(os.sep))  # noqa: PTH206
                yield replace(entry, name="/".join((*prefix, *below)) or given.named.name, columns=given.columns)


def _absolute(path: Path) -> Path:
    try:
        return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
    except (OSError, ValueError):  # Text that cannot be a path, which `_scans_in` reports.
        return path.absolute()


def _telling_depth(paths: set[Path]) -> int:
    """How many of their last parts tell the inputs apart. The folders above that stay out of the table."""
    depth = 0
    while len({path.parts[max(0, len(path.parts) - depth) :] for path in paths}) < len(paths):
        depth += 1
    return depth


def _scans_in(given: Input, batch: BatchFolder, series: str | None, on_file: Callable[[], object]) -> list[Entry]:
    path = given.path
    if given.problem:
        return [_problem(path, given.problem)]
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        on_file()
        return [_file_entry(path)]
    nothing = f"{path} holds no scan: no DICOM files, and no {FORMATS}."
    return _scans_under(path, batch, series, on_file) or [_problem(path, nothing)]


def _scans_under(root: Path, batch: BatchFolder, series: str | None, on_file: Callable[[], object]) -> list[Entry]:
    entries, stamps = [], {}

    def unreadable(error: OSError) -> None:
        entries.append(_problem(error.filename, f"{error.filename} cannot be read: {error.strerror}."))

    def may_be_dicom(folder: str) -> Iterator[Path]:
        for path in sorted(Path(folder).iterdir()):
            on_file()
            if path.is_file() and not path.name.startswith("._") and not _is_one_file_scan(path.name):
                yield path

    for folder, names in folders_under(root, unreadable):
        if PROPOSAL in names or folder.is_relative_to(batch.cases) or folder.is_relative_to(batch.records):
            continue  # Our own masks are no scans.
        for name in filter(_is_one_file_scan, names):
            on_file()
            entries.append(_file_entry(folder / name))
        if others := [f"{folder}{os.sep}{name}" for name in names if not _is_one_file_scan(name)]:
            stamps[str(folder)] = stamp_of(others)
    if stamps:
        entries += dicom_entries(batch, root, stamps, may_be_dicom, series)
    return sorted(entries, key=lambda entry: (entry.name, entry.series))


def _is_one_file_scan(name: str) -> bool:
    return name.lower().endswith(_ONE_FILE_SCANS)


def _file_entry(path: Path) -> Entry:
    try:
        path.stat()
        if _is_one_file_scan(path.name):
            return Entry(str(path), str(path), stamp_of_file(path))
        return Entry(str(path), str(path), stamp_of(sorted(path.parent.iterdir())))  # One slice of a series.
    except (FileNotFoundError, ValueError):
        return _problem(path, f"{path} does not exist. A list's relative paths start at the list's own folder.")
    except OSError as error:
        return _problem(path, f"{path} cannot be read: {error.strerror}.")


def _problem(path: str | Path, problem: str) -> Entry:
    return Entry(str(path), str(path), problem=problem)
