"""One simulated scan under any model that shares a starting model's analysis, and the scripted reviewer."""

from dataclasses import replace

import numpy as np

from lungseg import Review
from lungseg.imaging import morphology
from lungseg.pipeline.analysis import analyse
from lungseg.pipeline.options import Options
from lungseg.pipeline.propose import propose
from lungseg.review.chunk import Decision
from lungseg.simulation.chest import EFFUSION, STEP_MM, UNKNOWN
from Testing.evaluation.teaching.scans import LESION

DECISIONS = (Decision.NEITHER, Decision.LUNG, Decision.EFFUSION)
FIRST_CHUNKS = 10
NOTICED_ML = 2.0
SPLIT_ML, SPLIT_BELOW = 20.0, 0.8
_VOXEL_ML = STEP_MM**3 / 1000
_OF_RESULT = np.array([0, 1, 1, 2], np.uint8)


class Study:
    def __init__(self, simulated, start, lesions_are_lung=True):
        chest = simulated.chest()
        self.patient, self.scan, self.lesions = simulated.patient, chest.to_scan(), chest.truth == LESION
        classes = np.zeros(256, np.uint8)
        classes[[1, 2, EFFUSION, LESION, UNKNOWN]] = 1, 1, 2, lesions_are_lung, 3
        self.truth = classes[chest.truth]
        self._analysis = analyse(self.scan, start)

    def segmented(self, model, method):
        return Review(propose(replace(self._analysis, model=model), Options(method)), self.scan, "script")

    def truth_ml(self, review):
        """[chunk id, class]"""
        ids = review.chunk_ids
        counts = np.zeros((int(ids.labels.max(initial=0)) + 1, 4))
        np.add.at(counts, (np.repeat(ids.labels, ids.lengths), self.truth.reshape(-1)[ids.flat_indices()]), _VOXEL_ML)
        return counts[:, :3]

    def reviewed(self, model, method):
        """Decides the first chunks of the list and any other that is noticeably wrong. Splits large mixed ones."""
        review = self.segmented(model, method)
        truth_ml = self.truth_ml(review)
        looked_at = []
        for place, chunk in enumerate(review.chunks):
            ml = truth_ml[chunk.id]
            if ml.sum() > SPLIT_ML and ml.max() < SPLIT_BELOW * ml.sum():
                looked_at += review.split(chunk.id)
            elif place < FIRST_CHUNKS or (ml.sum() > NOTICED_ML and DECISIONS[ml.argmax()] is not chunk.decision):
                looked_at.append(chunk)
        truth_ml = self.truth_ml(review)
        for chunk in looked_at:
            if truth_ml[chunk.id].any():
                (review.reject, review.accept, review.mark_effusion)[truth_ml[chunk.id].argmax()](chunk.id)
        return review

    def wrongly_decided_ml(self, review):
        """The chunks whose decision is not what most of them is."""
        ml = self.truth_ml(review)
        return sum(ml[c.id].sum() for c in review.chunks if DECISIONS[ml[c.id].argmax()] is not c.decision)

    def wrong_ml(self, review):
        """All voxels of the wrong class, in a chunk or not, but for the layer on either side of a true boundary."""
        inner = np.logical_or.reduce([morphology.erode(self.truth == kind, 1, 1) for kind in range(3)])
        return np.count_nonzero(inner & (classes_of(review) != self.truth)) * _VOXEL_ML


def classes_of(review):
    return _OF_RESULT[review.result().decode()]


def lung_dice(one, other):
    """Plain Dice of the lungs in two results."""
    one, other = classes_of(one) == 1, classes_of(other) == 1
    return 2 * np.count_nonzero(one & other) / (np.count_nonzero(one) + np.count_nonzero(other))
