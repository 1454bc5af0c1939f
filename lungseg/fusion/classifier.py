"""Sections 3.2.1 and 3.2.2: a piece's descriptor, and the classifier of large pieces, from stored arrays."""

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import softmax

from lungseg.errors import InputError
from lungseg.fusion.features import CONTEXT, FEATURES_VERSION, QUANTILES, VOLUMES
from lungseg.models.correction import Correction
from lungseg.models.forest import Forest
from lungseg.storage import Arrays, unnest

PAPER_MOMENTS = 4
"""The first features of CONTEXT are the paper's: mean and deviation of density and of gradient."""
_PRIOR_COLUMNS = [CONTEXT.index("lung_logit"), CONTEXT.index("effusion_logit")]


def descriptors(features: Arrays, bin_edges: np.ndarray) -> np.ndarray:
    """Normalised histograms, then the context. `bin_edges` is [volume, edge], padded with infinity."""
    histograms = []
    for quantiles, edges in zip(features["quantiles"].transpose(1, 0, 2), bin_edges, strict=True):
        below = (quantiles[:, :, None] <= edges[np.isfinite(edges)]).mean(1)
        histograms.append(np.diff(below, axis=1, prepend=0, append=1))
    return np.column_stack([*histograms, features["context"]]).astype(np.float32)


def classify_pieces(features: Arrays, part: Arrays) -> np.ndarray:
    """[piece, class]: calibrated probabilities of other, lung and effusion."""
    if part["features_version"] != FEATURES_VERSION:
        raise InputError("The model was trained on other features than this LungSeg computes. Train it again.")
    if str(part["kind"]) not in CLASSIFIERS:
        raise InputError(f"The model has a classifier that this LungSeg lacks, {part['kind']}. Upgrade LungSeg.")
    if not len(features["context"]):
        return np.zeros((0, 3))
    return softmax(calibration_inputs(features, part) @ part["calibration"], axis=1)


def piece_rows(features: Arrays) -> np.ndarray:
    """[piece, feature]: the context, then the quantiles of each volume."""
    quantiles = features["quantiles"].reshape(-1, len(VOLUMES) * QUANTILES)
    return np.concatenate([features["context"], quantiles], axis=1, dtype=np.float32)


def as_taught(probabilities: np.ndarray, features: Arrays, part: Arrays) -> np.ndarray:
    """The probabilities once what a site has taught the model is taken into account."""
    rows = piece_rows(features)
    correction = Correction.in_part(part, rows.shape[1])
    return correction.apply(probabilities, rows) if correction else probabilities


def calibration_inputs(features: Arrays, part: Arrays) -> np.ndarray:
    """The classifier's log probabilities, the tissue network's log odds, and 1."""
    rows = (descriptors(features, part["bin_edges"]) - part["mean"]) * part["weight"]
    shares = _SCORERS[str(part["kind"])](rows, unnest("classifier", part))
    return np.column_stack([np.log(shares + 0.01), features["context"][:, _PRIOR_COLUMNS], np.ones(len(rows))])


def _nearest_neighbours(rows: np.ndarray, arrays: Arrays) -> np.ndarray:
    _, nearest = cKDTree(arrays["rows"]).query(rows, list(range(1, int(arrays["k"]) + 1)))
    return np.eye(3)[arrays["classes"][nearest]].mean(1)


def _forests(rows: np.ndarray, arrays: Arrays) -> np.ndarray:
    lung, fluid = (Forest.from_arrays(unnest(name, arrays), rows.shape[1]).predict(rows) for name in ("lung", "fluid"))
    return np.column_stack([(1 - lung) * (1 - fluid), lung, (1 - lung) * fluid])


def _logistic(rows: np.ndarray, arrays: Arrays) -> np.ndarray:
    return softmax(rows @ arrays["weights"] + arrays["biases"], axis=1)


_SCORERS = {"knn": _nearest_neighbours, "forest": _forests, "extra-trees": _forests, "logistic": _logistic}
CLASSIFIERS = tuple(_SCORERS)
