"""Teach one method's part of a model a site's lessons."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lungseg.learning import chunk_fitting
from lungseg.learning.correction_fitting import Rows, SiteRows, fit_correction
from lungseg.learning.gathering import Lesson
from lungseg.learning.teachable import Teachable, piece_features
from lungseg.models.correction import closeness, without_teaching
from lungseg.models.model import Model
from lungseg.storage import Arrays, nest, unnest

MOST_ROWS = 12_000
MOST_SHIPPED_ROWS = 1500


def digest_of(lesson: Lesson) -> str:
    """A model's card lists these, so that it is never scored on what it was taught."""
    return hashlib.sha256(lesson.examples.rows.tobytes() + lesson.examples.classes.tobytes()).hexdigest()[:12]


@dataclass(frozen=True)
class Taught:
    part: Arrays
    standing_alone: int
    """Corrections that no other decision supports, and that were therefore set aside."""


class Teacher:
    """Holds the lessons of one method as one table, and fits any selection of its rows."""

    def __init__(self, teachable: Teachable, model: Model, lessons: list[Lesson]) -> None:
        self.teachable, self.lessons = teachable, lessons
        self._base = without_teaching(model.part(teachable.part))
        shipped = teachable.shipped_rows(model)
        self.shipped_rows = shipped[:: 1 + len(shipped) // MOST_SHIPPED_ROWS]
        self._emphasis = np.array([teachable.emphasis.get(name, 0) for name in teachable.feature_names])
        self._shipped_probabilities = teachable.classify(self.shipped_rows, self._base)

        every = [lesson.examples for lesson in lessons]
        lesson_of = np.repeat(np.arange(len(every)), list(map(len, every)))
        said = np.column_stack([lesson_of, np.concatenate([examples.decisions for examples in every])])
        decisions = np.unique(said, axis=0, return_inverse=True)[1].reshape(-1)
        volumes = np.concatenate([examples.volumes_ml for examples in every]).astype(float)
        kept = _thinned(decisions, volumes)
        self.lesson_of, self.decisions = lesson_of[kept], decisions[kept]
        shares = np.bincount(self.decisions, volumes[kept]) / np.bincount(decisions, volumes)
        self.volumes_ml = volumes[kept] / shares[self.decisions]
        self.classes = np.concatenate([examples.classes for examples in every])[kept].astype(int)
        self.patients = np.array([lesson.patient for lesson in lessons])[self.lesson_of]
        self.rows = self._completed(np.concatenate([each.rows_with(teachable.feature_names) for each in every])[kept])

    def _completed(self, rows: np.ndarray) -> np.ndarray:
        """A feature that an older example lacks is taken from the shipped example that is most like it otherwise."""
        scale = 0.1 / (self.shipped_rows.std(0, dtype=float) + 1e-3)
        lacking = np.isnan(rows)
        for pattern in np.unique(lacking[lacking.any(1)], axis=0):
            which = (lacking == pattern).all(1)
            nearest = closeness(*((each * scale)[:, ~pattern] for each in (rows[which], self.shipped_rows))).argmax(1)
            rows[which] = np.where(pattern, self.shipped_rows[nearest], rows[which])
        return rows

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return self.teachable.classify(self.rows, self._base)

    def fit(self, which: np.ndarray, classifier: str | None = None) -> Taught:
        """With `classifier`, fusion's bins and classifier are fitted anew first, on the shipped examples and these."""
        base, probabilities, shipped = self._base, self._probabilities[which], self._shipped_probabilities
        if classifier:
            base = self._refitted(which, classifier)
            probabilities, shipped = (self.teachable.classify(r, base) for r in (self.rows[which], self.shipped_rows))
        decisions = np.unique(self.decisions[which], return_inverse=True)[1]
        site = SiteRows(self.rows[which], probabilities, self.classes[which], decisions, self.volumes_ml[which])
        correction, alone = fit_correction(site, Rows(self.shipped_rows, shipped), self._emphasis)
        return Taught(base | (correction.to_arrays() if correction else {}), alone)

    def _refitted(self, which: np.ndarray, classifier: str) -> Arrays:
        """Only the site's confirmations join in: its corrections must pass the test for a wrong click."""
        which = which & (self._probabilities.argmax(1) == self.classes)
        shipped = unnest("examples", self._base)
        labels = {"shares": np.eye(3)[self.classes[which]], "patient": self.patients[which].astype(str)}
        examples = chunk_fitting.join([piece_features(self.rows[which]) | labels, shipped])
        return chunk_fitting.fit_chunk_part(examples, classifier) | nest("examples", shipped)


def _thinned(decisions: np.ndarray, volumes_ml: np.ndarray) -> np.ndarray:
    """With very many rows each decision keeps only some, the large ones first."""
    order = np.lexsort((-volumes_ml * np.random.default_rng(0).uniform(0.5, 1, len(decisions)), decisions))
    rank = np.empty(len(order), int)
    rank[order] = np.arange(len(order)) - np.searchsorted(decisions[order], decisions[order])
    return rank < max(1, np.searchsorted(np.cumsum(np.bincount(rank)), MOST_ROWS, side="right"))
