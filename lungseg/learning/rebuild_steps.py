"""The work that `rebuild` does on each case of the corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from joblib import Memory

from lungseg.anatomy.thorax import Thorax
from lungseg.errors import InputError
from lungseg.fusion.chunks import find_difference
from lungseg.fusion.constants import FUSION
from lungseg.fusion.features import Opinions, describe_pieces
from lungseg.fusion.region_growing import grow_lungs
from lungseg.imaging import morphology
from lungseg.learning.corpus import Case
from lungseg.learning.pls_training import pls_examples
from lungseg.learning.tissue_fitting import tissue_classes, tissue_examples
from lungseg.models.model import Model
from lungseg.pipeline.analysis import Analysis
from lungseg.shape.segmenter import ShapeResult, segment_by_shape
from lungseg.simulation.chest import STEP_MM, UNKNOWN, random_field
from lungseg.storage import Arrays
from lungseg.tissue.classify import TissueFeatures

Key = TypeVar("Key")
_MOST_UNKNOWN_SHARE = 0.1


@dataclass(frozen=True)
class Prepared:
    thorax: Thorax
    shape: ShapeResult
    truth: np.ndarray


def prepare(case: Case, shape_part: Arrays) -> Prepared | None:
    """None for a case with so little air left that LungSeg refuses it."""
    try:
        thorax, truth = case.load()
    except InputError:
        if not case.number:
            raise
        return None
    return Prepared(thorax, segment_by_shape(thorax, shape_part), truth)


@dataclass(frozen=True)
class Steps:
    shape_part: Arrays
    cache: Path | None

    def prepared(self, case: Case) -> Prepared | None:
        return Memory(self.cache, verbose=0).cache(prepare)(case, self.shape_part)

    def tissue_examples(self, case: Case) -> Arrays | None:
        if (ready := self.prepared(case)) is None:
            return None
        return tissue_examples(TissueFeatures(ready.thorax, ready.shape), ready.truth, case.rng())

    def region_examples(self, case: Case, networks: dict[Key, Arrays]) -> dict[Key, tuple[Arrays, Arrays]]:
        """Fusion's examples and those of PLS, once with each tissue network."""
        if (ready := self.prepared(case)) is None:
            return {}
        features = TissueFeatures(ready.thorax, ready.shape)
        examples = {}
        for key, network in networks.items():
            analysis = Analysis(ready.thorax, ready.shape, features.classify(network), Model())
            examples[key] = piece_examples(case, analysis, ready.truth), pls_examples(analysis, ready.truth)
        return examples


def piece_examples(
    case: Case, analysis: Analysis, truth: np.ndarray, small_ml: float = FUSION.small_chunk_ml
) -> Arrays:
    """Every large piece, with the share of its volume in each class. Every third case has an outside mask too."""
    thorax, shape, tissue = analysis.thorax, analysis.shape, analysis.tissue
    grown = grow_lungs(thorax)
    outside = (_imperfect_mask(truth, grown, shape, case.rng()),) if case.number % 3 == 2 else ()
    difference = find_difference([grown, shape.lungs > 0, *outside], thorax, tissue, small_ml)
    examples = describe_pieces(difference.pieces, difference.box, thorax, shape, tissue, Opinions(grown, outside))
    inside = difference.pieces > 0
    cells = truth[difference.box][inside]
    counts = np.zeros((len(examples["context"]), 4))
    np.add.at(counts, (difference.pieces[inside] - 1, np.where(cells == UNKNOWN, 3, tissue_classes(cells))), 1)
    known = counts[:, 3] <= _MOST_UNKNOWN_SHARE * counts.sum(1)
    shares = (counts[known, :3] / counts[known, :3].sum(1, keepdims=True)).astype(np.float32)
    labels = {"shares": shares, "patient": np.full(len(shares), case.patient)}
    return {name: array[known] for name, array in examples.items()} | labels


def _imperfect_mask(truth: np.ndarray, grown: np.ndarray, shape: ShapeResult, rng: np.random.Generator) -> np.ndarray:
    """Like another tool's result: right in most places, and in patches blind to disease or taking in too much."""
    patches = random_field(rng, truth.shape, 70)
    generous = morphology.close(shape.matched > 0, 12, STEP_MM)
    return np.select([patches > 0.8, patches < -1.2], [grown, generous], (truth == 1) | (truth == 2))
