"""cohort.csv and cohort.html. Rows stream from the cases to a file and from there to both, one at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from lungseg.cohort.folder import BatchFolder, read_lines, write_lines
from lungseg.cohort.page import write_page
from lungseg.cohort.rows import Row, read_row
from lungseg.cohort.verdicts import Status
from lungseg.errors import InputError
from lungseg.measure.densitometry import DENSITY_MEASURES
from lungseg.spreadsheet import write_csv

_FIRST = ("case", "scan")
_REST = (
    *("status", "risk", "needs_review", "reasons"),
    *(
        f"{part}_{name}"
        for part in ("both", "right", "left")
        for name in ("volume_ml", "partial", "effusion_ml", *DENSITY_MEASURES)
    ),
    *("slice_thickness_mm", "kernel", "method", "model", "model_fingerprint", "version"),
    *("series", "passed_over", "warnings", "reviewer", "reviewed_at", "comment"),
)
_KIND = "batch rows"


@dataclass
class Summary:
    counts: Counter[Status] = field(default_factory=Counter)
    flagged: int = 0
    warning: str = ""
    """Why cohort.csv is out of date, if it is."""


def tabulate(folder: BatchFolder, only: str | None = None, finish: bool = False) -> Summary:
    """Write the table and the page. With `only`, the other cases' rows are taken as they were last time."""
    with folder.locked("table", 300, "someone else has been writing its table for five minutes. Try again."):
        _store_rows(folder, only, finish)
        summary = Summary()
        carried: dict[str, str] = {}
        for row in _stored_rows(folder):
            summary.counts[row.status] += 1
            summary.flagged += bool(row.needs_review)
            carried |= row.columns
        headings = _carried_headings(list(carried))
        write_page(folder, partial(_stored_rows, folder))
        try:
            cells = (_cells(row, headings) for row in _stored_rows(folder))
            write_csv(folder.table, [*_FIRST, *headings.values(), *_REST], cells)
        except PermissionError:  # Windows does not replace a file that a spreadsheet has open.
            summary.warning = (
                f"{folder.table.name} is out of date: it is open in another program, or read-only. "
                f'Close it, then run: lungseg tabulate "{folder.root}"'
            )
        return summary


def _store_rows(folder: BatchFolder, only: str | None, finish: bool) -> None:
    pairs = zip(folder.entries(), _stored_rows(folder), strict=True)
    if only:
        try:
            rows = [read_row(folder, e) if e.case == only or e.case != row.case else row for e, row in pairs]
            return write_lines(_rows_path(folder), _KIND, map(vars, rows))
        except (InputError, TypeError, ValueError):
            pass  # The stored rows are damaged, or from before a run that added inputs.
    write_lines(_rows_path(folder), _KIND, (vars(read_row(folder, entry, finish)) for entry in folder.entries()))


def _stored_rows(folder: BatchFolder) -> Iterator[Row]:
    for fields in read_lines(_rows_path(folder), _KIND):
        fields["status"] = Status(fields["status"])
        yield Row(**fields)


def _rows_path(folder: BatchFolder) -> Path:
    return folder.records / "rows.jsonl"


def _carried_headings(names: list[str]) -> dict[str, str]:
    """A list's own column never hides one of ours."""
    headings: dict[str, str] = {}
    for name in names:
        heading = name
        while heading.casefold() in (*_FIRST, *_REST) or heading in headings.values():
            heading = f"list_{heading}"
        headings[name] = heading
    return headings


def _cells(row: Row, headings: dict[str, str]) -> dict[str, Any]:
    sentences = {"reasons": " | ".join(row.reasons), "warnings": " | ".join(row.warnings)}
    return vars(row) | row.figures | sentences | {headings[name]: value for name, value in row.columns.items()}
