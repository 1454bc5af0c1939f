"""A list of scans, as a spreadsheet saves it: one column of paths, and any others to carry into the table."""

import csv
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lungseg.errors import InputError

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_ONE_COLUMN = "\x1f"  # No text holds it, so a comma in the path of a one-column list does not split it.
_DELIMITERS = _ONE_COLUMN + ",;\t|"
_MOST_TITLE_LINES = 50
# Headings of the column of paths, in lower case and letters only. The plainest kind that the list has is taken.
_PATH_HEADINGS = (
    re.compile("paths?"),
    re.compile("(scan|ct|image|volume|dicom|input|file|folder|full)(path|file|filename|folder|dir|directory)"),
    re.compile("file|filename|folder|directory"),
    re.compile("scan|ct|image|input"),
)
Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Listed:
    line: int
    path: Path | None
    """None where the cell is empty. A relative path starts at the list's folder."""
    columns: dict[str, str]


def read_scan_list(path: Path) -> list[Listed]:
    headings, path_column, lines = _find_table(_text_of(path), path)
    names = _distinct_names(headings)
    listed = []
    for number, cells in lines:
        if any(cells[len(headings) :]):
            raise InputError(
                f"{path}, line {number}, has more cells than there are headings ({cells[-1]!r} is the last). "
                "Give every column a heading, and put quotes around a value that holds the separator."
            )
        cells = (cells + [""] * len(headings))[: len(headings)]
        if cells == headings:  # Lists that were joined end to end repeat their headings.
            continue
        columns = {names[i]: cell for i, cell in enumerate(cells) if i != path_column and (headings[i] or cell)}
        listed.append(Listed(number, _scan_path(cells[path_column], path.parent), columns))
    if not any(row.path for row in listed):
        raise InputError(f"{path} lists no scan: there is no path under the heading {headings[path_column]!r}.")
    return listed


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _find_table(text: str, path: Path) -> tuple[list[str], int, list[Line]]:
    """The headings, which of them is the paths', and the lines below. Titles above the headings are passed over."""
    found = [
        (rank, number, -len(cells), choice, cells, columns)
        for choice, delimiter in enumerate(_DELIMITERS)
        for number, cells in islice(_lines(text, delimiter, path, strict=False), _MOST_TITLE_LINES)
        for rank, columns in enumerate(_path_columns(cells))
        if columns
    ]
    if not found:
        return ["path"], 0, _bare_paths(text, path)
    _, heading_line, _, choice, headings, columns = min(found)
    if len(columns) > 1:
        rivals = " and ".join(repr(headings[column]) for column in columns)
        raise InputError(f"In {path}, {rivals} could each hold the scans. Name that column, and no other, 'path'.")
    lines = _lines(text, _DELIMITERS[choice], path, strict=True)
    return headings, columns[0], [line for line in lines if line[0] > heading_line]


def _bare_paths(text: str, path: Path) -> list[Line]:
    """One path a line and no heading, as `ls` or `dir /b` writes it."""
    lines = list(_lines(text, _ONE_COLUMN, path, strict=False))
    if not any(os.path.exists(_scan_path(cells[0], path.parent) or "") for _, cells in lines):  # noqa: PTH110
        raise InputError(f"{path} has no column of scans. Put the heading 'path' above the scans' paths.")
    return lines


def _lines(text: str, delimiter: str, path: Path, *, strict: bool) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {start}, is not valid CSV ({error}). Check its quotes.") from None


def _path_columns(cells: list[str]) -> list[list[int]]:
    """For each kind of heading, the cells that are of it."""
    plain = [re.sub(r"[\s_#:-]", "", cell).casefold() for cell in cells]
    return [[i for i, heading in enumerate(plain) if pattern.fullmatch(heading)] for pattern in _PATH_HEADINGS]


def _distinct_names(headings: list[str]) -> list[str]:
    names: list[str] = []
    for number, heading in enumerate(headings, 1):
        name = heading or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names.append(name)
    return names


def _scan_path(cell: str, folder: Path) -> Path | None:
    # Windows' "Copy as path" adds the quotes, and a list made there has backslashes wherever it is read.
    text = cell.strip('"').replace("\\", "/")
    if not text:
        return None
    return Path.home() / text[2:] if text.startswith("~/") else folder / text
