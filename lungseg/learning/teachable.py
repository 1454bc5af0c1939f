"""What training needs to know of each method's classifier."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lungseg.errors import InputError
from lungseg.fusion import features as fusion
from lungseg.fusion.classifier import as_taught, classify_pieces, piece_rows
from lungseg.fusion.rules import apply_effusion_rule
from lungseg.learning.examples import Examples
from lungseg.models.model import Model
from lungseg.pls import candidates as pls
from lungseg.pls.forests import Forests
from lungseg.storage import Arrays, unnest

_TYPICAL_LUNG_ML = 2000
"""For the effusion rule: an example does not know the size of its lung."""
_QUANTILE_NAMES = tuple(f"{name}_quantile_{n}" for name in fusion.VOLUMES for n in range(fusion.QUANTILES))


@dataclass(frozen=True)
class Teachable:
    method: str
    title: str
    part: str
    features_version: int
    feature_names: tuple[str, ...]
    emphasis: dict[str, float]
    """The features by which examples are alike, and how much each counts."""
    rows_of: Callable[[Arrays], np.ndarray]
    """From the features as a proposal or a model keeps them."""
    classify: Callable[[np.ndarray, Arrays], np.ndarray]
    """[row, class] from rows and the model's part."""

    def examples(self, rows: np.ndarray, classes: np.ndarray, decisions: np.ndarray, ml: np.ndarray) -> Examples:
        columns = rows.astype(np.float32), classes.astype(np.uint8), decisions.astype(np.int32), ml.astype(np.float32)
        return Examples(self.method, self.features_version, self.feature_names, *columns)

    def made(self, examples: Examples) -> bool:
        """Whether they have exactly today's features."""
        return (examples.features_version, examples.feature_names) == (self.features_version, self.feature_names)

    def shipped_rows(self, model: Model) -> np.ndarray:
        """Those that the model keeps of the examples it was fitted on."""
        try:
            rows = self.rows_of(unnest("examples", model.part(self.part)))
        except (KeyError, ValueError):
            rows = np.zeros(0)
        if rows.shape[1:] != (len(self.feature_names),) or not rows.size or not np.isfinite(rows).all():
            raise InputError(
                f"The model {model.name!r} keeps no examples with today's features for {self.title}, so it cannot be "
                "taught. Start from the shipped one."
            )
        return rows


def piece_features(rows: np.ndarray) -> Arrays:
    context, quantiles = np.split(rows, [len(fusion.CONTEXT)], axis=1)
    return {"context": context, "quantiles": quantiles.reshape(len(rows), len(fusion.VOLUMES), fusion.QUANTILES)}


def _classify_pieces(rows: np.ndarray, part: Arrays) -> np.ndarray:
    features = piece_features(rows)
    ruled = apply_effusion_rule(classify_pieces(features, part), features, np.full(len(rows), _TYPICAL_LUNG_ML))
    return as_taught(ruled, features, part)


def _classify_supervoxels(rows: np.ndarray, part: Arrays) -> np.ndarray:
    lung, effusion = Forests.from_arrays(part).predict(rows)
    return np.column_stack([1 - lung - effusion, lung, effusion])


FUSION_PIECES = Teachable(
    "fusion",
    "Fusion",
    "chunks",
    fusion.FEATURES_VERSION,
    (*fusion.CONTEXT, *_QUANTILE_NAMES),
    dict.fromkeys((*fusion.CONTEXT, *(name for name in _QUANTILE_NAMES if name.endswith(("_2", "_12", "_21")))), 1),
    piece_rows,
    _classify_pieces,
)
PLS_SUPERVOXELS = Teachable(
    "pls",
    "PLS",
    "pls",
    pls.FEATURES_VERSION,
    pls.FEATURE_NAMES,
    # The texture of one small patch is mostly noise, and only density tells a solid patch from ground glass.
    dict.fromkeys(("mean", "variance", *pls.POSITION_NAMES, *pls.CONTEXT_NAMES), 1) | {"supervoxel_hu": 8},
    lambda features: features["rows"].astype(np.float32),
    _classify_supervoxels,
)
TEACHABLE = {teachable.method: teachable for teachable in (FUSION_PIECES, PLS_SUPERVOXELS)}
