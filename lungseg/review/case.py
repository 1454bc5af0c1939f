"""The case folder: its files, and what can be asked of it without loading the engine."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lungseg.errors import InputError
from lungseg.review.transaction import PENDING, recover
from lungseg.storage import check_format, read_archive, refusing_damage, replacing

FORMAT_VERSION = 1
LUNGS = "lungs.nii.gz"
EFFUSION = "effusion.nii.gz"
OVERVIEW = "overview.png"
REPORT = "report.json"
SOURCE = "source.json"
DECISIONS = "decisions.json"
PROPOSAL = "proposal.lungseg"
SCAN = "scan.nii.gz"
SIGN_OFF = "sign-off.json"
OUT_OF_DATE = "OUT-OF-DATE.txt"
_MOST_JSON_BYTES = 64 * 2**20
_CLUTTER = {"thumbs.db", "desktop.ini", ".ds_store", ".lock"}


class ConflictError(InputError):
    """Someone else has changed the case since this review read it."""


def write_json(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    stored = {"format": f"lungseg {kind}", "format_version": FORMAT_VERSION, **content}
    with replacing(path) as draft:
        draft.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path, kind: str, needs: Mapping[str, type]) -> dict[str, Any]:
    recover(path.parent)
    with refusing_damage(path, kind):
        try:
            text = _read_bounded(path)
        except FileNotFoundError:  # A writer may have begun to replace it just now.
            recover(path.parent)
            text = _read_bounded(path)
        try:
            content = json.loads(text)
        except RecursionError:
            raise ValueError("nested too deeply") from None
        check_format(content, path, kind, FORMAT_VERSION)
        for name, expected in needs.items():
            if not isinstance(content[name], expected):
                raise ValueError(f"{name} is no {expected.__name__}")
        return content


def _read_bounded(path: Path) -> bytes:
    if path.stat().st_size > _MOST_JSON_BYTES:
        raise InputError(f"{path} is larger than {_MOST_JSON_BYTES >> 20} MB, the limit for a case's JSON files.")
    return path.read_bytes()


def is_case(folder: str | Path) -> bool:
    return any(Path(folder, *inside, PROPOSAL).is_file() for inside in ((), (PENDING,)))


def read_source(folder: str | Path) -> dict[str, Any]:
    """The file can identify a patient, so it may have been deleted. The case then knows its scan by the hash alone."""
    recover(Path(folder))
    if not Path(folder, SOURCE).exists() and is_case(folder):
        header, _ = read_archive(Path(folder, PROPOSAL), "proposal", FORMAT_VERSION, prefix="no arrays")
        with refusing_damage(Path(folder, PROPOSAL), "proposal"):
            known = {"voxel_hash": header["voxel_hash"], "orientation": header["grid"]["orientation"]}
        return known | {"scan_in_case": Path(folder, SCAN).is_file()}
    return read_json(Path(folder, SOURCE), "scan link", {"voxel_hash": str})


def read_decisions(folder: str | Path) -> dict[str, Any]:
    return read_json(Path(folder, DECISIONS), "list of decisions", {"proposal": str, "commands": list})


def revision_of(decisions: Mapping[str, Any]) -> str:
    """Equal for the same decisions on the same proposal."""
    return hashlib.sha256(json.dumps([decisions["proposal"], decisions["commands"]]).encode()).hexdigest()[:16]


def has_decisions(folder: str | Path) -> bool:
    """Whether a person has decided, edited or signed off anything. Decisions that cannot be read count too."""
    recover(Path(folder))
    if Path(folder, SIGN_OFF).exists():
        return True
    try:
        return Path(folder, DECISIONS).exists() and bool(read_decisions(folder)["commands"])
    except InputError:
        return True


def read_report(folder: str | Path, refresh: bool = True) -> dict[str, Any]:
    """The report. If it is older than the saved decisions, the results are first written again, which takes seconds.

    Without `refresh` such a report is returned at once, and says `"out_of_date": true`.
    """
    needs = {"needs_review": bool, "out_of_date": bool, "reasons": list, "measurements": dict}
    report = read_json(Path(folder, REPORT), "report", needs)
    if refresh and report["out_of_date"]:
        from lungseg.review.review import Review

        return Review.open(folder).report()
    return report


def results_are_current(folder: str | Path) -> bool:
    try:
        out_of_date = read_report(folder, refresh=False)["out_of_date"]
    except InputError:
        return False
    return not out_of_date and all(Path(folder, name).is_file() for name in (LUNGS, EFFUSION, OVERVIEW))


def result_path(folder: str | Path, name: str = LUNGS) -> Path:
    """The path of `LUNGS`, `EFFUSION`, `OVERVIEW` or `REPORT`, written again first if it lags behind the decisions."""
    if not results_are_current(folder):
        from lungseg.review.review import Review

        Review.open(folder, refresh=False).save(folder)
    return Path(folder, name)


def check_destination(folder: str | Path, overwrite: bool = False) -> None:
    """Refuse a place where a new case cannot be written, or may not be without `overwrite`."""
    folder = Path(folder)
    remedy = "Choose another folder, or ask for it with --overwrite (in Python, overwrite=True)."
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, and a case is a folder. Choose another name.")
        tempfile.TemporaryFile(dir=nearest).close()
        if overwrite or nearest != folder:
            return
        if is_case(folder) or (folder / DECISIONS).exists():
            if has_decisions(folder):
                raise InputError(f"{folder} holds a reviewer's decisions, which a new result would erase. {remedy}")
        elif any(p.name.lower() not in _CLUTTER and not p.name.startswith(".draft-") for p in folder.iterdir()):
            raise InputError(f"{folder} holds other files and is not a LungSeg case, so it is not written to. {remedy}")
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}). Choose another folder.") from None
