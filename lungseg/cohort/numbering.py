"""Give each scan its case: the one that it had, or a number that has never been used."""

import os
import re
from collections.abc import Iterable
from itertools import count

from lungseg.cohort.folder import BatchFolder, Entry, case_name, case_number
from lungseg.review.case import is_case

EARLIER = "From an earlier run: it was not among the inputs of the latest."
SHARED = "Another row of the list names the same scan."


def number_cases(batch: BatchFolder, found: Iterable[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The entries with their cases, and the entries of earlier runs that have a case and are not among them."""
    old = list(batch.entries())
    by_place = {(entry.path, entry.dicom_key): entry.case for entry in old}
    by_content = {(entry.name, entry.stamp, entry.dicom_key): entry for entry in old if entry.stamp}
    numbers = count(1 + max(_numbers_in_use(batch, old), default=0))
    entries: list[Entry] = []
    first_with: dict[str, Entry] = {}
    for entry in found:
        place = entry.path, entry.dicom_key
        if place not in by_place:
            twin = by_content.pop((entry.name, entry.stamp, entry.dicom_key), None)
            if twin and twin.case not in first_with and not os.path.exists(twin.path):  # noqa: PTH110
                by_place[place] = by_place.pop((twin.path, twin.dicom_key))  # The scans have moved.
            else:
                by_place[place] = case_name(next(numbers))
        entry.case = by_place[place]
        if (first := first_with.setdefault(entry.case, entry)) is not entry:
            first.note = entry.note = SHARED
        entries.append(entry)
    earlier = [entry for entry in old if entry.case not in first_with and is_case(batch.case(entry.case))]
    for entry in earlier:
        entry.note = EARLIER
    return entries, earlier


def _numbers_in_use(batch: BatchFolder, old: list[Entry]) -> Iterable[int]:
    yield from (case_number(entry.case) for entry in old)
    for folder in (batch.cases, batch.records / "outcomes"):
        yield from (int(named[1]) for path in folder.iterdir() if (named := re.match(r"case-(\d+)", path.name)))
