"""Find the studies in a tree of folders, however their files are spread over it."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from lungseg.errors import InputError
from lungseg.io.dicom.choice import ALL, choose
from lungseg.io.dicom.header import Slice, read_slices
from lungseg.io.dicom.series import Series, sort_into_series
from lungseg.io.limits import NEEDED, damaged

OnFile = Callable[[Path], None]
_MOST_LISTED = 12
_RESOURCE_FORK = "._"


@dataclass(frozen=True)
class Study:
    uid: str
    folder: Path
    chosen: tuple[Series, ...]
    """The best first."""
    passed_over: tuple[str, ...]
    """Each other series and the reason, in words that identify nobody."""
    problem: str = ""
    """Why nothing was chosen."""
    folders: frozenset[Path] = frozenset()
    """Every folder that holds a file of the study."""


def find_studies(
    root: Path | Iterable[Path], series: str | None = None, on_other_file: OnFile | None = None
) -> Iterator[Study]:
    """Every study under a folder or among files, with its best series, or those that `series` names ("all": all).

    `on_other_file` is told of each file that is not DICOM, so that one walk finds every kind of scan.
    """
    files = files_under(Path(root).resolve()) if isinstance(root, str | Path) else (Path(f).absolute() for f in root)
    for found in _series_by_study(files, on_other_file):
        yield _study(found, series)


def series_of_folder(folder: Path, wanted: str | None, on_other_file: OnFile) -> tuple[Series, tuple[str, ...]] | None:
    """The one series to segment, and those passed over; None if there is no DICOM."""
    return _only_series(_series_by_study(files_under(folder), on_other_file), wanted, folder)


def series_of_file(path: Path, wanted: str | None) -> tuple[Series, tuple[str, ...]] | None:
    """The series that a file belongs to, gathered from the files beside it; None if it is not DICOM."""
    if not read_slices(path):
        return None
    beside = (other for other in sorted(path.parent.iterdir()) if other == path or _is_plain_file(other))
    for found in _series_by_study(beside, None):
        if own := [series for series in found if path in series.files]:
            return _only_series([own if wanted is None else found], wanted, path)
    raise damaged(path)


def files_under(root: Path) -> Iterator[Path]:
    for folder, names in folders_under(root):
        yield from filter(_is_plain_file, (folder / name for name in names))


def folders_under(root: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names, in a fixed order, following links but not in circles, and without litter."""
    linked = {root}
    for folder, folders, names in os.walk(root, onerror=on_error, followlinks=True):
        kept = []
        for name in sorted(folders):
            path = Path(folder, name)
            if path.is_symlink():
                target = path.resolve()
                if target in linked or target.is_relative_to(root) or root.is_relative_to(target):
                    continue
                linked.add(target)
            if not name.startswith((".", "__MACOSX")):
                kept.append(name)
        folders[:] = kept
        yield Path(folder), sorted(name for name in names if not name.startswith(_RESOURCE_FORK))


def _is_plain_file(path: Path) -> bool:
    return not path.name.startswith(_RESOURCE_FORK) and path.is_file()


def _series_by_study(files: Iterable[Path], on_other_file: OnFile | None) -> Iterator[list[Series]]:
    """The headers wait in a temporary database, which spills to disk, so memory holds one study at a time."""
    unreadable: Counter[Path] = Counter()
    examples: dict[Path, Slice] = {}
    with closing(sqlite3.connect("", check_same_thread=False)) as index:
        index.execute("CREATE TABLE slices (study TEXT, facts TEXT)")
        for path in files:
            slices = read_slices(path)
            if not slices and on_other_file:
                on_other_file(path)
            elif slices and slices[0].damaged and not slices[0].series_uid:
                unreadable[path.parent] += 1
                examples.setdefault(path.parent, slices[0])
            else:
                rows = [(ascii((piece.study_uid, piece.patient)), json.dumps(piece)) for piece in slices]
                index.executemany("INSERT INTO slices VALUES (?, ?)", rows)
        for _, study in groupby(index.execute("SELECT * FROM slices ORDER BY study, rowid"), key=lambda row: row[0]):
            found = sort_into_series((_restored(facts) for _, facts in study), unreadable.__getitem__)
            for series in found:
                examples.pop(Path(series.slices[0].path).parent, None)
            yield found
    yield from ([Series((piece,))] for piece in examples.values())


def _restored(facts: str) -> Slice:
    return Slice._make(tuple(value) if isinstance(value, list) else value for value in json.loads(facts))


def _study(found: list[Series], wanted: str | None) -> Study:
    chosen, passed_over = choose(found, wanted)
    problem = ""
    if not chosen and all(series.flaw for series in found):
        problem = f"There is no CT volume ({_listed(passed_over)}). {NEEDED}"
    elif not chosen:
        offered = [f"{series.label}: {series.flaw}" if series.flaw else series.label for series in found]
        problem = f"No CT volume matches --series. Give the number of one of these: {_listed(offered)}."
    folders = frozenset(path.parent for series in found for path in series.files)
    folder = Path(os.path.commonpath(list(folders)))
    return Study(found[0].study_uid, folder, tuple(chosen), tuple(passed_over), problem, folders)


def _only_series(
    studies: Iterable[list[Series]], wanted: str | None, name: Path
) -> tuple[Series, tuple[str, ...]] | None:
    """A number or pattern must not decide between patients; only a UID can. Studies without CT do not count."""
    kept, with_ct = None, 0
    for found in studies:
        if wanted and any(wanted in (series.selector, series.uid) for series in found):
            kept, with_ct = found, 1
            break
        has_ct = any(not series.flaw for series in found)
        with_ct += has_ct
        kept = found if has_ct or kept is None else kept
        if with_ct > 1 and not wanted:
            break
    if kept is None:
        return None
    if with_ct > 1 or (wanted == ALL and sum(not series.flaw for series in kept) > 1):
        what = "CT of several studies or patients" if with_ct > 1 else "several CT series"
        raise InputError(f"{name} holds {what}. Give the folder of one, or use `lungseg batch` for all.")
    if not with_ct and (broken := [piece.path for series in kept for piece in series.slices if piece.damaged]):
        raise damaged(broken[0])
    study = _study(kept, wanted)
    if not study.chosen:
        raise InputError(f"{name}: {study.problem}")
    return study.chosen[0], (*(f"{series.label}: a poorer match" for series in study.chosen[1:]), *study.passed_over)


def _listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "; ".join(lines[:_MOST_LISTED] + more)
