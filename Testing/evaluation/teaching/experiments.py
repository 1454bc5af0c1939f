"""The three experiments. Each goes through a training set and `lungseg.train`, and tests on patients that are new."""

import tempfile
from dataclasses import dataclass

import numpy as np

import lungseg
from lungseg.learning.training_set import NothingDecided
from lungseg.review.chunk import Decision
from Testing.evaluation.teaching.scans import Simulated
from Testing.evaluation.teaching.study import Study, classes_of, lung_dice

METHODS = ("fusion", "pls")
PATIENTS = ("lctsc_101", "lctsc_103", "lidc_0001", "lctsc_203", "lidc_0028", "lidc_0002", "lctsc_202")
"""Those with thin enough slices and a whole outline, the nearest to normal first."""
CURVE = (0, 2, 4, 6, 8, 10)
TEST_PATIENTS, TEST_SCANS_EACH = 3, 3


def patients_for(start):
    """Those that teach, and those that are tested, whom the starting model was not fitted on."""
    fitted = start.card.get("patients") or PATIENTS
    tested = [patient for patient in PATIENTS if patient not in fitted][:TEST_PATIENTS]
    if not tested:
        raise SystemExit(f"The model {start.name!r} may have been fitted on every patient, so none is left to test on.")
    return [patient for patient in PATIENTS if patient not in tested], tested


class Site:
    """Reviews scans with both methods, retrains after each, and segments the next with the new model."""

    def __init__(self, start):
        self._start, self._folder = start, tempfile.TemporaryDirectory()
        self._set = lungseg.TrainingSet(self._folder.name)
        self.model, self.reviews, self.decisions = start, [], dict.fromkeys(METHODS, 0)

    def review(self, study):
        for method in METHODS:
            review = study.reviewed(self.model, method)
            self.reviews.append((study.patient, review))
            self.decisions[method] += self._add(study.patient, review)
        self.model = self._trained()

    def _add(self, patient, review):
        try:
            return sum(entry.decisions for entry in self._set.add(review, patient, model=self._start).entries)
        except NothingDecided:
            return 0

    def _trained(self):
        return lungseg.train(self._set, model=self._start).model

    def model_after_slip(self, rank):
        """For each method, the largest (rank 0), or a later, of the chunks decided as lung is rejected by mistake."""
        slipped = []
        for first in range(len(METHODS)):
            lungs = [
                (chunk, patient, review)
                for patient, review in self.reviews[first :: len(METHODS)]
                for chunk in review.chunks
                if chunk.decided_by and chunk.decision is Decision.LUNG
            ]
            chunk, patient, review = sorted(lungs, key=lambda each: -each[0].volume_ml)[rank]
            review.reject(chunk.id)
            self._add(patient, review)
            slipped.append((patient, review, chunk.volume_ml))
        model = self._trained()
        for patient, review, _ in slipped:
            review.undo()
            self._add(patient, review)
        return model, [volume_ml for *_, volume_ml in slipped]


@dataclass
class Convention:
    patients: tuple
    decisions: dict
    lesion_in_lung: dict
    """By method: for the old and the new model, the share of each test scan's lesions that is in the lung."""
    lesion_ml: np.ndarray
    dice: dict
    """By method and kind of scan: of new against old, for each test patient."""


def convention(start):
    teachers, tested = patients_for(start)
    site = Site(start)
    for patient in teachers[:2]:
        for number in range(3):
            site.review(Study(Simulated(patient, "lesions", number), start, lesions_are_lung=False))
    models = start, site.model
    shares, lesion_ml, dice = {method: [] for method in METHODS}, [], {}
    for patient in tested:
        for number in range(TEST_SCANS_EACH):
            study = Study(Simulated(patient, "lesions", number), start, lesions_are_lung=False)
            lesion_ml.append(study.lesions.sum() * study.scan.grid.voxel_ml)
            for method in METHODS:
                results = (classes_of(study.segmented(model, method)) for model in models)
                shares[method].append([(result[study.lesions] == 1).mean() for result in results])
        for kind in ("healthy", "ground glass"):
            study = Study(Simulated(patient, kind, 1), start)
            for method in METHODS:
                reviews = (study.segmented(model, method) for model in models)
                dice.setdefault((method, kind), []).append(lung_dice(*reviews))
    by_model = {method: np.transpose(each) for method, each in shares.items()}
    return Convention((teachers[:2], tested), site.decisions, by_model, np.array(lesion_ml), dice)


@dataclass
class Withheld:
    patients: tuple
    decisions: dict
    curve: dict
    """By method: [reviewed scans as in CURVE, test scan, wrongly decided or all wrong ml]."""
    slips: dict
    """By method, for each wrong click: its ml, the wrongly decided ml after it, and the least Dice against none."""


def withheld(start, slips=2):
    teachers, tested = patients_for(start)
    site, models = Site(start), [start]
    for count in range(1, CURVE[-1] + 1):
        site.review(Study(Simulated(teachers[count % len(teachers)], "consolidation", count), start))
        if count in CURVE:
            models.append(site.model)
    slipped = [site.model_after_slip(rank) for rank in range(slips)]
    curve, after_slips = ({method: [] for method in METHODS} for _ in range(2))
    for patient in tested:
        for number in range(TEST_SCANS_EACH):
            study = Study(Simulated(patient, "consolidation", number), start)
            for method in METHODS:
                reviews = [study.segmented(model, method) for model in models]
                curve[method].append([(study.wrongly_decided_ml(each), study.wrong_ml(each)) for each in reviews])
                others = [study.segmented(model, method) for model, _ in slipped]
                after_slips[method].append([(study.wrongly_decided_ml(r), lung_dice(r, reviews[-1])) for r in others])
    summary = {
        method: [
            (volumes[column], np.mean(scans[:, 0]), np.min(scans[:, 1]))
            for (_, volumes), scans in zip(slipped, np.swapaxes(after_slips[method], 0, 1), strict=True)
        ]
        for column, method in enumerate(METHODS)
    }
    return Withheld((teachers, tested), site.decisions, {m: np.swapaxes(c, 0, 1) for m, c in curve.items()}, summary)
