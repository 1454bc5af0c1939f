"""One input's row, from its case as it is now."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lungseg.cohort.folder import BatchFolder, Entry, Outcome
from lungseg.cohort.verdicts import Status, is_spoken_for, read_verdicts
from lungseg.errors import InputError
from lungseg.review import case
from lungseg.storage import refusing_damage

SCAN_CHANGED = "The scan has changed since this case was reviewed. To segment it again, move the case's folder away."
OTHER_RECIPE = "Made with another model or other options than the latest run's."
DECIDED_LATER = "Decisions were changed after it was signed off."
NOT_MEASURED = "A review is under way, so there are no measurements until the case is saved."


@dataclass
class Row:
    case: str
    scan: str
    columns: dict[str, str]
    series: str
    passed_over: str
    status: Status = Status.PENDING
    risk: float | None = None
    """None where there is no result."""
    needs_review: bool | None = None
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    reviewer: str = ""
    reviewed_at: str = ""
    comment: str = ""
    figures: dict[str, Any] = field(default_factory=dict)
    """Measurements, acquisition and provenance, by the table's headings."""


def read_row(folder: BatchFolder, entry: Entry, finish: bool = False) -> Row:
    """With `finish`, results that lag behind a reviewer's decisions are first written again, which takes seconds."""
    row = Row(entry.case, entry.name, entry.columns, entry.series, entry.passed_over)
    home, outcome = folder.case(entry.case), folder.outcome(entry.case)
    # A finished case outlives its scan, which may only be on a drive that is not mounted.
    is_current = entry.problem or (outcome.stamp, outcome.recipe) == (entry.stamp, entry.recipe)
    is_current = is_current and outcome.recipe and not outcome.error and not outcome.scan_changed
    try:
        if case.is_case(home) and (is_current or is_spoken_for(folder, entry.case)):
            _add_report(row, home, finish)
            _add_verdict(row, home)
            _add_doubts(row, entry, outcome)
        elif error := entry.problem or outcome.error:
            row.status, row.reasons = Status.FAILED, [error]
    except (InputError, OSError) as damage:
        row = Row(entry.case, entry.name, entry.columns, entry.series, entry.passed_over, Status.FAILED)
        row.reasons = [str(damage)]
    row.reasons = [_without_paths(reason, folder, entry) for reason in row.reasons]
    if entry.problem and row.risk is not None:
        row.warnings.append("The scan was not found in the latest run.")
    row.warnings += filter(None, [entry.note])
    return row


def _add_report(row: Row, home: Path, finish: bool) -> None:
    report = case.read_report(home, refresh=finish)
    with refusing_damage(home / case.REPORT, "report"):
        row.status, row.risk, row.needs_review = Status.DONE, float(report["risk"]), report["needs_review"]
        row.reasons, row.warnings = list(map(str, report["reasons"])), list(map(str, report["warnings"]))
        row.reviewer, row.reviewed_at = ", ".join(report["review"]["reviewers"]), report["review"]["last_change"] or ""
        if report["out_of_date"]:
            row.warnings.append(NOT_MEASURED)
        else:
            for part in ("both", "right", "left"):
                row.figures |= {f"{part}_{name}": value for name, value in dict(report["measurements"][part]).items()}
        acquisition, provenance = dict(report["acquisition"]), dict(report["provenance"])
        model = dict(provenance.get("model") or {})
        row.figures |= {name: acquisition.get(name) for name in ("slice_thickness_mm", "kernel")}
        row.figures |= {"model": model.get("name"), "model_fingerprint": model.get("fingerprint")}
        row.figures |= {name: provenance.get(name) for name in ("method", "version")}


def _add_verdict(row: Row, home: Path) -> None:
    if not (verdicts := read_verdicts(home)):
        return
    last = verdicts[-1]
    if last.status is Status.SIGNED_OFF and last.revision != case.revision_of(case.read_decisions(home)):
        row.needs_review = True
        row.reasons.insert(0, DECIDED_LATER)
    else:
        row.status, row.needs_review = last.status, False
        row.reviewer, row.reviewed_at, row.comment = last.reviewer, last.time, last.comment


def _add_doubts(row: Row, entry: Entry, outcome: Outcome) -> None:
    if outcome.scan_changed:
        row.needs_review, row.risk = True, 1.0
        row.reasons.insert(0, SCAN_CHANGED)
    elif outcome.stamp != entry.stamp and not entry.problem:
        row.warnings.append("The scan's files have changed, and have not yet been compared with this case.")
    if outcome.recipe and outcome.recipe != entry.recipe:
        row.warnings.append(OTHER_RECIPE)


def _without_paths(message: str, folder: BatchFolder, entry: Entry) -> str:
    """The folders above an input can name a patient, and the table is passed around."""
    message = message.replace(f"{folder.cases}{os.sep}", "")
    above = os.path.dirname(entry.path)  # noqa: PTH120 (a Path costs more than the rest of this function)
    return message.replace(above + os.sep, "") if len(above) > len("C:/") else message
