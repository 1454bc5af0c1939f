"""What reviewers have said of a case, and who has it open."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path

from lungseg.cohort.folder import BatchFolder, read_lines, write_lines
from lungseg.errors import InputError
from lungseg.review import case
from lungseg.storage import refusing_damage

CLAIM_LASTS = timedelta(hours=2)  # So that a reviewer's crash does not hold a case for ever.


class Status(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    DONE = "done"
    SIGNED_OFF = "signed off"
    UNUSABLE = "unusable"


@dataclass(frozen=True)
class Verdict:
    status: Status
    reviewer: str
    time: str
    comment: str
    revision: str
    """Of the decisions that it was given on."""


@dataclass(frozen=True)
class Claim:
    reviewer: str
    computer: str
    time: str


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_verdicts(case_folder: Path) -> list[Verdict]:
    """Oldest first."""
    path = case_folder / case.SIGN_OFF
    if not path.exists():
        return []
    stored = case.read_json(path, "sign-off", {"verdicts": list})["verdicts"]
    with refusing_damage(path, "sign-off"):
        return [Verdict(**fields | {"status": Status(fields["status"])}) for fields in stored]


def add_verdict(case_folder: Path, verdict: Verdict) -> None:
    """Under the case's lock. No verdict is ever removed."""
    verdicts = [vars(given) for given in (*read_verdicts(case_folder), verdict)]
    case.write_json(case_folder / case.SIGN_OFF, "sign-off", {"verdicts": verdicts})


def read_claim(folder: BatchFolder, name: str) -> Claim | None:
    """None once it has lapsed, or if it cannot be read: a claim guards no data, the case's own checks do."""
    try:
        [claim] = (Claim(**fields) for fields in read_lines(_claim_path(folder, name), "claim"))
        return claim if datetime.now(UTC) - datetime.fromisoformat(claim.time) < CLAIM_LASTS else None
    except (InputError, TypeError, ValueError):
        return None


def is_spoken_for(folder: BatchFolder, name: str) -> bool:
    """Whether a person has worked on the case or has it open, so that no run may replace it."""
    home = folder.case(name)
    return case.has_decisions(home) or (case.is_case(home) and read_claim(folder, name) is not None)


def save_claim(folder: BatchFolder, name: str, claim: Claim | None) -> None:
    """Under the case's lock."""
    if claim:
        write_lines(_claim_path(folder, name), "claim", [vars(claim)])
    else:
        _claim_path(folder, name).unlink(missing_ok=True)


def _claim_path(folder: BatchFolder, name: str) -> Path:
    return folder.records / "claims" / f"{name}.jsonl"
