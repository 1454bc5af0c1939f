"""Writing a review to its case folder, without harm to anyone's decisions."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from lungseg.errors import InputError
from lungseg.io.write import write_mask, write_scan
from lungseg.review import case
from lungseg.review.images import EFFUSION_MASK, LUNG_MASK
from lungseg.review.outcome import Outcome
from lungseg.review.overview import write_overview
from lungseg.review.proposal import Proposal
from lungseg.review.proposal_file import StoredProposal, fingerprint_of, write_proposal
from lungseg.review.report import review_summary
from lungseg.review.scan_link import ScanLink
from lungseg.review.transaction import commit, create, drafting, locked
from lungseg.threads import together

_RESULTS = (case.LUNGS, case.EFFUSION, case.OVERVIEW)
_NOTE = """A reviewer has made decisions since the masks were last written, so the old masks were removed.
Nothing is lost. To write them again, save or open the case in Slicer or Python, or run:

    lungseg finish THIS_FOLDER
"""


class CaseWriter:
    """Remembers what it last saw in each folder, so that it never writes over what someone else has decided since."""

    def __init__(self, proposal: Proposal, link: ScanLink) -> None:
        self.folder: Path | None = None
        self._proposal, self._link = proposal, link
        self._seen: dict[Path, set[str]] = {}
        self._came_with_scan = False

    def resume(self, folder: Path, decisions: dict[str, Any]) -> None:
        self.folder, self._fingerprint = folder, decisions["proposal"]
        self._seen[folder] = {case.revision_of(decisions)}
        self._came_with_scan = _holds_scan(folder)

    @property
    def _with_scan(self) -> bool:
        """The case keeps a copy of a scan that no file holds."""
        return self._came_with_scan or self._link.facts.regridded or not self._link.source.get("path")

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint_of(self._proposal, self._link.voxel_hash)

    def save(self, outcome: Outcome, folder: Path, overwrite: bool) -> None:
        if not (is_own := self._is_own(folder)):
            self._check_replaceable(folder, overwrite)
        scan = self._link.scan_if_found()
        if is_own and scan is None and self._is_saved(outcome, folder):
            self.folder = folder
            return  # Writing it again without the scan would only lose the densities and the picture.
        has_copy = (is_own or self._was_read_from(folder)) and _holds_scan(folder)
        write_copy = self._with_scan and scan is not None and not has_copy
        if write_copy and (folder / case.SCAN).exists() and not _holds_scan(folder):
            raise InputError(
                f"{folder / case.SCAN} would be replaced by the case's own copy of the scan. "
                "Rename that file, or choose another folder."
            )
        with drafting(folder) as draft:
            steps: list[Callable[[], object]] = [lambda: self._write_results(outcome, draft)]
            if not is_own:
                steps.append(lambda: self._write_proposal(draft))
            if scan and write_copy:
                steps.append(lambda: write_scan(scan, draft / case.SCAN))
            together(*steps)
            case.write_json(draft / case.SOURCE, "scan link", self._link.stored(folder, has_copy or write_copy))
            revision = self._write_decisions(outcome, draft, folder)
            if not create(draft, folder):
                with locked(folder):
                    commit(draft, folder, self._outdated_files(folder, is_own, overwrite))
        self.folder, self._seen[folder] = folder, {revision}

    def save_decisions(self, outcome: Outcome) -> None:
        """Masks that no longer follow the decisions are removed, so that no program can read them by mistake."""
        folder = self._existing_folder()
        with locked(folder), drafting(folder) as draft:
            if (found := _revision_in(folder)) not in self._seen[folder]:
                raise _conflict(folder)
            revision = self._write_decisions(outcome, draft, folder)
            if revision != found:
                with suppress(InputError):  # The report is made from the rest, so a damaged one is no loss.
                    report = case.read_report(folder, refresh=False)
                    report |= {"out_of_date": True, "review": review_summary(outcome.state, outcome.commands)}
                    case.write_json(draft / case.REPORT, "report", report)
                (draft / case.OUT_OF_DATE).write_text(_NOTE, encoding="utf-8")
                commit(draft, folder, (case.LUNGS, case.EFFUSION, case.REPORT))
        self._seen[folder] = {revision}

    def save_link(self) -> None:
        folder = self._existing_folder()
        with locked(folder):
            if case.read_source(folder)["voxel_hash"] == self._link.voxel_hash:
                case.write_json(folder / case.SOURCE, "scan link", self._link.stored(folder, _holds_scan(folder)))

    def _existing_folder(self) -> Path:
        if self.folder is None:
            raise InputError("This review has no case folder yet. Save it with save(folder) first.")
        if not case.is_case(self.folder):
            raise InputError(f"The case {self.folder} is gone. Save the review again, there or in another folder.")
        return self.folder

    def _is_own(self, folder: Path) -> bool:
        return folder in self._seen and case.is_case(folder) and _revision_in(folder) in self._seen[folder]

    def _is_saved(self, outcome: Outcome, folder: Path) -> bool:
        return _revision_in(folder) == case.revision_of(self._decisions(outcome)) and case.results_are_current(folder)

    def _check_replaceable(self, folder: Path, overwrite: bool) -> None:
        # Another run's result may be another scan's, so a review that was here before does not replace it unasked.
        if folder in self._seen and not overwrite and case.is_case(folder):
            raise _conflict(folder)
        case.check_destination(folder, overwrite)

    def _outdated_files(self, folder: Path, was_own: bool, overwrite: bool) -> list[str]:
        """Judges the folder again under the lock, since someone may have saved while the draft was written."""
        outdated = [case.REPORT, *_RESULTS, case.OUT_OF_DATE]
        if self._is_own(folder):
            return outdated
        if was_own:
            raise _conflict(folder)
        self._check_replaceable(folder, overwrite)
        outdated += [case.SOURCE, case.PROPOSAL, case.DECISIONS, case.SIGN_OFF]
        return [*outdated, *([case.SCAN] if _holds_scan(folder) and not self._was_read_from(folder) else [])]

    def _was_read_from(self, folder: Path) -> bool:
        return self._link.source.get("path") == str(folder / case.SCAN)

    def _decisions(self, outcome: Outcome) -> dict[str, Any]:
        return {"proposal": self._fingerprint, "commands": [command.stored for command in outcome.commands]}

    def _write_decisions(self, outcome: Outcome, draft: Path, folder: Path) -> str:
        decisions = self._decisions(outcome)
        case.write_json(draft / case.DECISIONS, "list of decisions", decisions)
        revision = case.revision_of(decisions)
        if folder in self._seen:
            self._seen[folder].add(revision)  # If the save is interrupted, the folder may hold either.
        return revision

    def _write_proposal(self, draft: Path) -> None:
        stored = StoredProposal(self._proposal, self._link.facts, self._link.voxel_hash, self._fingerprint)
        write_proposal(draft / case.PROPOSAL, stored)

    def _write_results(self, outcome: Outcome, draft: Path) -> None:
        result, grid, scan = outcome.result, self._proposal.grid, self._link.scan_if_found()
        together(
            lambda: write_mask(result.relabel(LUNG_MASK).decode(), grid, draft / case.LUNGS),
            lambda: case.write_json(draft / case.REPORT, "report", outcome.report()),
            lambda: write_mask(result.relabel(EFFUSION_MASK).decode(), grid, draft / case.EFFUSION),
            lambda: write_overview(draft / case.OVERVIEW, grid, scan, result, outcome.state),
        )


def _revision_in(folder: Path) -> str | None:
    try:
        return case.revision_of(case.read_decisions(folder))
    except InputError:
        return None


def _holds_scan(folder: Path) -> bool:
    """Whether scan.nii.gz is the case's own copy, and not a user's file of that name."""
    try:
        return bool(case.read_source(folder).get("scan_in_case")) and (folder / case.SCAN).is_file()
    except InputError:
        return False


def _conflict(folder: Path) -> case.ConflictError:
    return case.ConflictError(
        f"Someone else has changed {folder} since this review read it, so nothing was written. "
        "Save this review in another folder, or open the case again to continue from their decisions."
    )
