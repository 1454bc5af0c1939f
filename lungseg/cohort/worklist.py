"""The cases of a batch in the order to review them, for any number of reviewers on a shared drive."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lungseg.cohort.folder import BatchFolder, Entry
from lungseg.cohort.rows import read_row
from lungseg.cohort.table import tabulate
from lungseg.cohort.verdicts import Claim, Status, Verdict, add_verdict, now, read_claim, read_verdicts, save_claim
from lungseg.errors import InputError
from lungseg.review.case import ConflictError as Conflict
from lungseg.review.case import read_decisions, result_path, revision_of
from lungseg.review.commands import login_name
from lungseg.review.transaction import locked

if TYPE_CHECKING:
    from lungseg.review.review import Review

__all__ = ["Conflict", "Item", "Status", "Verdict", "Worklist"]


@dataclass(frozen=True)
class Item:
    case: str
    folder: Path
    scan: str
    columns: dict[str, str]
    status: Status
    risk: float | None
    needs_review: bool
    reasons: tuple[str, ...]
    reviewer: str
    reviewed_at: str
    comment: str
    open_by: str


class Worklist:
    def __init__(self, folder: str | Path, reviewer: str | None = None) -> None:
        self._folder = BatchFolder.open(folder)
        self.reviewer = reviewer or login_name()
        self.warning = ""
        """Why the last verdict, which is saved, has not reached the table."""
        self._current: str | None = None
        self._as_claimed: tuple[str, int] = ("", 0)
        self._skipped: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        """Read every case again, and sort."""
        self._entries: dict[str, Entry] = {}
        for entry in self._folder.entries():
            self._entries.setdefault(entry.case, entry)
        items = sorted(map(self._item, self._entries), key=lambda item: (item.risk is None, -(item.risk or 0)))
        self._items = {item.case: item for item in items}
        self._skipped.clear()

    @property
    def items(self) -> list[Item]:
        """The riskiest first, and those without a result last. Only `refresh` changes the order."""
        return list(self._items.values())

    @property
    def current(self) -> Item | None:
        return self._items.get(self._current or "")

    def history(self, case: str) -> list[Verdict]:
        return read_verdicts(self._reread(case).folder)

    def next(self) -> Item | None:
        """Skip the current case, and reserve the riskiest that has no verdict and that nobody has open."""
        self._skipped.add(self._current or "")
        self.release()
        for item in self.items:
            if item.status is Status.DONE and item.case not in self._skipped and self._is_waiting(item.case):
                with suppress(Conflict):
                    if (claimed := self.claim(item.case)).status is Status.DONE:
                        return claimed
                    self.release()
        self._skipped.clear()  # Asked once more, it offers the skipped ones again.
        return None

    def claim(self, case: str, take_over: bool = False) -> Item:
        """Reserve a case in place of the current one, or renew the reservation."""
        item = self._reread(case)
        if item.risk is None:
            raise InputError(f"{case} has no result to review: it is {item.status}. {' '.join(item.reasons)}".strip())
        with self._writing(case):
            if not take_over:
                self._check_free(case)
            seen = self._as_claimed if case == self._current and not take_over else self._state_of(case)
            save_claim(self._folder, case, Claim(self.reviewer, platform.node(), now()))
        if case != self._current:
            self.release()
        self._current, self._as_claimed = case, seen
        return self._reread(case)

    def release(self) -> None:
        if case := self._current:
            self._current = None
            with suppress(InputError), self._writing(case):  # It was taken over, or else it will lapse.
                self._check_free(case)
                save_claim(self._folder, case, None)
            if case in self._entries:
                self._reread(case)

    def sign_off(self, comment: str = "", review: "Review | None" = None) -> Item:
        """Approve the current case: as it is saved or, given the `review` that was opened from it, as that is."""
        item = self._current_item()
        self._check_free(item.case)
        if review and review.folder != item.folder.resolve():
            raise InputError(f"The review that is open is not that of {item.case}. Open the case, then sign it off.")
        if review:
            review.save(item.folder)
        else:
            result_path(item.folder)
        return self._conclude(item, Status.SIGNED_OFF, comment)

    def mark_unusable(self, comment: str) -> Item:
        if not comment.strip():
            raise InputError("Say in the comment why the scan is unusable.")
        return self._conclude(self._current_item(), Status.UNUSABLE, comment)

    def _conclude(self, item: Item, status: Status, comment: str) -> Item:
        with self._writing(item.case):
            self._check_free(item.case)
            if self._state_of(item.case) != self._as_claimed:
                self._current = None
                save_claim(self._folder, item.case, None)
                raise Conflict(f"{item.case} was reviewed or segmented again while you had it open. Open it again.")
            revision = revision_of(read_decisions(item.folder))
            add_verdict(item.folder, Verdict(status, self.reviewer, now(), comment.strip(), revision))
        self.release()
        try:
            self.warning = tabulate(self._folder, only=item.case).warning
        except (InputError, OSError) as error:
            self.warning = f"Your verdict is saved, but the table and the page are out of date. {error}"
        return self._items[item.case]

    def _current_item(self) -> Item:
        if self.current is None:
            raise InputError("No case of the worklist is open. Open one first.")
        return self.current

    def _is_waiting(self, case: str) -> bool:
        return self._reread(case).status is Status.DONE

    def _state_of(self, case: str) -> tuple[str, int]:
        home = self._folder.case(case)
        return read_decisions(home)["proposal"], len(read_verdicts(home))

    def _check_free(self, case: str) -> None:
        claim = read_claim(self._folder, case)
        if claim and (claim.reviewer, claim.computer) != (self.reviewer, platform.node()):
            raise Conflict(f"{claim.reviewer} has {case} open on {claim.computer}. Choose another, or take it over.")

    @contextmanager
    def _writing(self, case: str) -> Iterator[None]:
        try:
            with locked(self._folder.case(case)):
                yield
        except OSError as error:
            raise InputError(f"{case} cannot be written to ({error}). Check the drive and your rights.") from None

    def _reread(self, case: str) -> Item:
        if case not in self._entries:
            raise InputError(f"{self._folder.root} has no case {case!r}.")
        self._items[case] = self._item(case)
        return self._items[case]

    def _item(self, case: str) -> Item:
        row, claim = read_row(self._folder, self._entries[case]), read_claim(self._folder, case)
        return Item(
            *(case, self._folder.case(case), row.scan, row.columns),
            *(row.status, row.risk, bool(row.needs_review), tuple(row.reasons)),
            *(row.reviewer, row.reviewed_at, row.comment, claim.reviewer if claim else ""),
        )
