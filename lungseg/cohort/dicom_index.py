"""The DICOM studies under a folder, remembered, so that a later run reads the headers of changed folders only."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lungseg.cohort.folder import BatchFolder, Entry, digest, read_lines, write_lines
from lungseg.cohort.stamps import stamp_of
from lungseg.errors import InputError
from lungseg.io.dicom.choice import ALL
from lungseg.io.dicom.discover import Study, find_studies
from lungseg.io.dicom.series import Series
from lungseg.version import __version__

_INDEX, _FILES = "DICOM index", "DICOM series"


@dataclass
class _Known:
    uid: str
    folders: list[str]
    entries: list[dict[str, Any]]
    """Named by one of their files."""


def dicom_entries(
    batch: BatchFolder,
    root: Path,
    stamps: dict[str, str],
    files_in: Callable[[str], Iterator[Path]],
    series: str | None,
) -> list[Entry]:
    """`stamps` has each folder that may hold DICOM. An entry's name is its folder or, where that is shared, a file."""
    path = batch.records / "series" / f"index-{digest([str(root), series, __version__])}.jsonl"
    old_stamps, known = _read_index(path)
    changed = {folder for folder in stamps.keys() | old_stamps.keys() if stamps.get(folder) != old_stamps.get(folder)}
    while changed:
        # A study is always read whole, and so is a folder.
        while stale := [study for study in known if not changed.isdisjoint(study.folders)]:
            known = [study for study in known if changed.isdisjoint(study.folders)]
            changed.update(folder for study in stale for folder in study.folders)
        files = (file for folder in stamps if folder in changed for file in files_in(folder))
        found = [_remember(batch, study) for study in find_studies(files, series)]
        uids = {study.uid for study in found}
        if not (grown := {folder for study in known if study.uid in uids for folder in study.folders}):
            known += found
            write_lines(path, _INDEX, [stamps, *map(vars, known)])
            break
        changed |= grown
    studies_in = Counter(path for study in known for path in {fields["path"] for fields in study.entries})
    entries = (Entry(**fields) for study in known for fields in study.entries)
    return [entry if studies_in[entry.path] > 1 else replace(entry, name=entry.path) for entry in entries]


def series_of(batch: BatchFolder, entry: Entry) -> Series:
    """The entry's series, with its headers as they are now."""
    [stored] = read_lines(batch.series_path(entry), _FILES)
    files = (Path(entry.path, name) for name in stored["files"])
    found = [series for study in find_studies(files, ALL) for series in study.chosen]
    own = [series for series in found if len(found) == 1 or series.selector == stored["selector"]]
    if len(own) != 1 or own[0].uid != stored["uid"]:
        raise InputError(f"The files in {entry.path} changed while the batch ran. Run it again.")
    broken = (*own[0].broken_files, *stored["broken"])
    return replace(own[0], part=stored["part"], broken_files=broken, unreadable_neighbours=stored["unreadable"])


def _read_index(path: Path) -> tuple[dict[str, str], list[_Known]]:
    with suppress(InputError, TypeError, ValueError):  # Absent or damaged: it only saves time.
        stamps, *studies = read_lines(path, _INDEX)
        return stamps, [_Known(**fields) for fields in studies]
    return {}, []


def _remember(batch: BatchFolder, study: Study) -> _Known:
    passed_over = "; ".join(study.passed_over)
    entries = [_series_entry(batch, series, passed_over) for series in study.chosen]
    if not entries:
        folder = str(study.folder)
        entries = [Entry(folder, folder, dicom_key=digest(study.uid), passed_over=passed_over, problem=study.problem)]
    return _Known(study.uid, sorted(map(str, study.folders)), list(map(vars, entries)))


def _series_entry(batch: BatchFolder, series: Series, passed_over: str) -> Entry:
    files, folder = series.files, series.folder
    entry = Entry(
        name=str(files[0]),
        path=str(folder),
        stamp=stamp_of([*files, *series.broken_files]),
        dicom_key=digest([series.study_uid, series.slices[0].patient, series.selector]),
        series=series.label,
        passed_over=passed_over,
    )
    stored = {
        "files": [str(file.relative_to(folder)) for file in files],
        "uid": series.uid,
        "selector": series.selector,
        "part": series.part,
        "broken": series.broken_files,
        "unreadable": series.unreadable_neighbours,
    }
    write_lines(batch.series_path(entry), _FILES, [stored])
    return entry
