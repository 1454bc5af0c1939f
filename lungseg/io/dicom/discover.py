"""Find the studies in a tree of folders."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lungseg.io.dicom.header import read_slices
from lungseg.io.dicom.series import Series


@dataclass(frozen=True)
class Study:
    uid: str
    folder: Path
    chosen: tuple[Series, ...]
    passed_over: tuple[str, ...]
    problem: str = ""


def find_studies(
    root: Path, series: str | None = None, on_other_file: Callable[[Path], None] | None = None
) -> Iterator[Study]:
    studies: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(root.rglob("*")):
        slices = read_slices(path) if path.is_file() else []
        if path.is_file() and not slices and on_other_file:
            on_other_file(path)
        for piece in slices:
            studies[piece.study_uid][piece.series_uid].append(piece)
    for uid, found in studies.items():
        best, *others = sorted((Series(tuple(s)) for s in found.values()), key=lambda s: -len(s.slices))
        yield Study(uid, best.folder, (best,), tuple(f"{other.label}: fewer slices" for other in others))
