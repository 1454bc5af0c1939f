"""All examples of the sources, each once, and grouped by patient."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lungseg.errors import InputError
from lungseg.learning.example_cache import ExampleCache
from lungseg.learning.examples import Examples
from lungseg.learning.harvest import harvest
from lungseg.learning.identity import Identity
from lungseg.learning.reference_masks import reference_examples
from lungseg.learning.sources import Sources
from lungseg.learning.teachable import TEACHABLE
from lungseg.learning.training_set import Entry, TrainingSet, read_entry
from lungseg.learning.wording import counted
from lungseg.pipeline.analysis import Progress

LEAST_SHARE_OF_FEATURES = 0.5


@dataclass(frozen=True)
class Lesson:
    """The examples of one scan from one reviewer or mask. Scans and patients are numbered from 0."""

    examples: Examples
    scan: int
    patient: int


@dataclass(frozen=True)
class _Found:
    examples: Examples
    reviewer: str | None
    scans: list[str]
    patients: list[str]
    """Every key by which another source may know them."""

    @cached_property
    def content(self) -> str:
        return hashlib.sha256(self.examples.rows.tobytes()).hexdigest()


@dataclass
class Gathered:
    lessons: list[Lesson] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.refused.append(str(error))


def gather(sources: Sources, cache: ExampleCache, progress: Progress) -> Gathered:
    """Where a case and a training set hold one reviewer's examples of one scan, the case's are taken."""
    gathered = Gathered(refused=list(sources.refused))
    found = list(_from_scans(sources, cache, progress, gathered))
    entries: list[Entry] = []
    for listing in (training_set.list() for training_set in sources.sets):
        entries += listing.entries
        gathered.refused += listing.refused
    for path in sources.entries:
        with gathered.going_on():
            entries.append(read_entry(path))
    for entry in sorted(entries, key=lambda entry: (entry.added_at, entry.id), reverse=True):
        with gathered.going_on():
            _check_features(entry)
            found.append(_Found(entry.examples, entry.reviewer, [entry.scan], [entry.patient]))
    gathered.lessons = _each_once(found)

    outdated = [lesson for lesson in gathered.lessons if not TEACHABLE[lesson.examples.method].made(lesson.examples)]
    if outdated:
        gathered.notes.append(
            f"The examples of {counted(len(outdated), 'scan')} have older features, and were used for those that they "
            "have. To compute them anew, add their cases to the training set again."
        )
    return gathered


def _from_scans(sources: Sources, cache: ExampleCache, progress: Progress, gathered: Gathered) -> Iterator[_Found]:
    def found(examples: Examples, reviewer: str | None, identity: Identity) -> _Found:
        return _Found(examples, reviewer, _keys(identity.scan, sources.sets), _keys(identity.patient, sources.sets))

    total, unreviewed = len(sources.reviews) + len(sources.references), 0
    for done, review in enumerate(sources.reviews):
        progress(done / total, "Reading the reviews")
        with gathered.going_on():
            result = harvest(review, cache)
            gathered.notes += result.notes
            unreviewed += not result.reviewers
            yield from (found(examples, reviewer, result.identity) for reviewer, examples in result.examples.items())
    if unreviewed:
        gathered.notes.append(f"Left out {counted(unreviewed, 'case')} that nobody has reviewed.")
    for done, reference in enumerate(sources.references, start=len(sources.reviews)):
        progress(done / total, f"Analysing scan {done + 1 - len(sources.reviews)} of {len(sources.references)}")
        with gathered.going_on():
            identity, both = reference_examples(reference, cache)
            yield from (found(examples, None, identity) for examples in both if len(examples))


def _keys(text: str, sets: list[TrainingSet]) -> list[str]:
    keys = [text]
    for training_set in sets:
        with suppress(InputError):  # A set without its salt is still good for training.
            keys.append(training_set.key(text))
    return keys


def _check_features(entry: Entry) -> None:
    teachable, name = TEACHABLE[entry.method], entry.path
    if entry.examples.features_version > teachable.features_version:
        raise InputError(f"{name} has the features of a newer LungSeg. Upgrade LungSeg.")
    if np.isin(teachable.feature_names, entry.examples.feature_names).mean() < LEAST_SHARE_OF_FEATURES:
        raise InputError(f"{name} has too few of today's features. Add its case to the training set again.")


def _each_once(found: list[_Found]) -> list[Lesson]:
    """Sets have salts of their own, so equal features are taken for the same scan too."""
    scans, patients = DisjointSet(), DisjointSet()
    for each in found:
        for groups, keys in ((scans, each.scans), (patients, [*each.scans, *each.patients])):
            for key in (each.content, *keys):
                groups.add(key)
                groups.merge(each.content, key)
    chosen: dict[tuple[str, str | None, str], _Found] = {}
    for each in found:
        chosen.setdefault((scans[each.content], each.reviewer, each.examples.method), each)
    # In the order of their content, so that the model does not depend on the order of the sources.
    kept = sorted(chosen.values(), key=lambda each: (each.content, each.examples.classes.tobytes()))
    scan_order, patient_order = ([groups[each.content] for each in kept] for groups in (scans, patients))
    scan_numbers, patient_numbers = (
        {key: number for number, key in enumerate(dict.fromkeys(order))} for order in (scan_order, patient_order)
    )
    return [
        Lesson(each.examples, scan_numbers[scan], patient_numbers[patient])
        for each, scan, patient in zip(kept, scan_order, patient_order, strict=True)
    ]
