"""Old against new on the site's own examples, each patient decided by a model that was not taught with them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lungseg.learning.teaching import Taught, Teacher, digest_of
from lungseg.storage import Arrays

MOST_FOLDS = 5
CLEAR_SHARE, CLEAR_ML = 0.1, 1.0
"""A smaller difference in wrongly decided volume is called none."""


@dataclass(frozen=True)
class Comparison:
    title: str
    scans: int
    patients: int
    decisions: int
    standing_alone: int
    changed_share: float
    """Of the shipped examples, those that the new model decides otherwise than the old."""
    wrong_ml: np.ndarray | None = None
    """[patient, old or new]. None with one patient, for then nobody is left to test on."""
    wrong_decisions: tuple[int, ...] = ()

    @property
    def is_better(self) -> bool | None:
        if self.wrong_ml is None:
            return None
        old, new = self.wrong_ml.sum(0)
        return bool(new < old) if abs(old - new) > max(CLEAR_SHARE * old, CLEAR_ML) else None


def compare(
    teacher: Teacher, old: Arrays, old_lessons: Collection[str], new: Taught, classifier: str | None
) -> Comparison:
    """`old_lessons` are the digests of what the old part was taught."""
    classify = teacher.teachable.classify
    patients = np.unique(teacher.patients, return_inverse=True)[1]
    before, after = (classify(teacher.shipped_rows, part).argmax(1) for part in (old, new.part))
    facts = (
        teacher.teachable.title,
        len({lesson.scan for lesson in teacher.lessons}),
        int(patients.max()) + 1,
        int(teacher.decisions.max()) + 1,
        new.standing_alone,
        float((before != after).mean()),
    )
    if not patients.any():
        return Comparison(*facts)

    known = np.array([digest_of(lesson) in old_lessons for lesson in teacher.lessons])[teacher.lesson_of]
    wrong = np.zeros((2, len(patients)), bool)
    for fold in np.unique(patients % MOST_FOLDS):
        held = patients % MOST_FOLDS == fold
        unseen_old = teacher.fit(known & ~held).part if known[held].any() else old
        for row, part in enumerate((unseen_old, teacher.fit(~held, classifier).part)):
            wrong[row, held] = classify(teacher.rows[held], part).argmax(1) != teacher.classes[held]
    wrong_ml = wrong * teacher.volumes_ml
    half_ml = np.bincount(teacher.decisions, teacher.volumes_ml) / 2
    return Comparison(
        *facts,
        np.column_stack([np.bincount(patients, each) for each in wrong_ml]),
        tuple(int((np.bincount(teacher.decisions, each) > half_ml).sum()) for each in wrong_ml),
    )


def overall(comparisons: list[Comparison]) -> bool | None:
    """Better if some method is and none is worse."""
    verdicts = {comparison.is_better for comparison in comparisons}
    return False if False in verdicts else True if True in verdicts else None
