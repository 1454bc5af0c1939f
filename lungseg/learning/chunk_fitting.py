"""Fit fusion's classifier of large pieces: bins by decision trees, the classifier, and its calibration."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.tree import DecisionTreeClassifier

from lungseg.fusion.classifier import PAPER_MOMENTS, calibration_inputs, descriptors
from lungseg.fusion.constants import FUSION
from lungseg.fusion.features import CONTEXT, FEATURES_VERSION, QUANTILES
from lungseg.models.forest import Forest
from lungseg.storage import Arrays, nest
from lungseg.tissue.classify import EFFUSION, LUNG

DEFAULT_CLASSIFIER = "logistic"
NEIGHBOURS = 15
MOST_BINS = 7


def select(examples: Arrays, which: np.ndarray) -> Arrays:
    return {name: array[which] for name, array in examples.items()}


def join(many: list[Arrays]) -> Arrays:
    return {name: np.concatenate([examples[name] for examples in many]) for name in many[0]}


def volumes_ml(examples: Arrays) -> np.ndarray:
    return np.exp(examples["context"][:, CONTEXT.index("log_volume")].astype(float))


def fit_chunk_part(
    examples: Arrays, kind: str = DEFAULT_CLASSIFIER, neighbours: int = NEIGHBOURS, paper_features: bool = False
) -> Arrays:
    """`examples` holds the features of pieces, `shares` [piece, class] of their volume, and `patient`."""
    folds = GroupKFold(min(3, len(np.unique(examples["patient"]))))
    inputs, shares = [], []
    for fitted, held in folds.split(examples["patient"], groups=examples["patient"]):
        part = _fit_classifier(select(examples, fitted), kind, neighbours, paper_features)
        inputs.append(calibration_inputs(select(examples, held), part))
        shares.append(examples["shares"][held] * _weights(select(examples, held))[:, None])
    part = _fit_classifier(examples, kind, neighbours, paper_features)
    return part | {"calibration": _calibration(np.concatenate(inputs), np.concatenate(shares), kind != "knn")}


def learn_bins(examples: Arrays) -> np.ndarray:
    """Section 3.2.2: a tree per feature volume parts cells by their piece's class and source; its splits are edges."""
    from_region_growing = examples["context"][:, CONTEXT.index("in_region_growing")] > 0.5
    labels = np.repeat(2 * (examples["shares"].argmax(1) == LUNG) + from_region_growing, QUANTILES)
    edges = np.full((examples["quantiles"].shape[1], MOST_BINS - 1), np.inf, np.float32)
    for volume, row in enumerate(edges):
        tree = DecisionTreeClassifier(
            max_depth=FUSION.bin_tree_depth, max_leaf_nodes=MOST_BINS, min_samples_leaf=0.03, random_state=0
        )
        nodes = tree.fit(examples["quantiles"][:, volume].reshape(-1, 1)[::5], labels[::5]).tree_
        splits = np.sort(nodes.threshold[nodes.feature >= 0])
        row[: len(splits)] = splits
    return edges


def _weights(examples: Arrays) -> np.ndarray:
    """Large pieces matter more, but there are too few of them to count by volume."""
    return np.sqrt(volumes_ml(examples))


def _fit_classifier(examples: Arrays, kind: str, neighbours: int, paper_features: bool) -> Arrays:
    pure = select(examples, examples["shares"].max(1) >= FUSION.purity)
    bin_edges = learn_bins(pure)
    rows, classes = descriptors(pure, bin_edges), pure["shares"].argmax(1)
    # Histograms are shares already. The rest is scaled to about their spread, or HU would decide every distance.
    weight = np.ones(rows.shape[1], np.float32)
    weight[-len(CONTEXT) :] = 0.3 / (pure["context"].std(0) + 1e-3)
    if paper_features:
        weight[PAPER_MOMENTS - len(CONTEXT) :] = 0
    mean = rows.mean(0)
    rows = (rows - mean) * weight
    if kind == "knn":
        arrays = {"rows": rows.astype(np.float16), "classes": classes.astype(np.uint8), "k": np.array(neighbours)}
    elif kind == "logistic":
        # Lighter examples make the penalty stronger; its own parameter differs between scikit-learn's versions.
        absent = np.setdiff1d(range(3), classes)  # A small corpus may have no effusion; it then gets a token example.
        rows, classes = np.pad(rows, ((0, len(absent)), (0, 0))), np.append(classes, absent)
        weights = np.pad(0.3 * _weights(pure), (0, len(absent)), constant_values=1e-3)
        fitted = LogisticRegression(max_iter=500).fit(rows, classes, weights)
        arrays = {"weights": fitted.coef_.T, "biases": fitted.intercept_}
    else:
        rest = classes != LUNG
        arrays = nest("lung", _forest(kind, rows, ~rest, _weights(pure)))
        arrays |= nest("fluid", _forest(kind, rows[rest], classes[rest] == EFFUSION, _weights(pure)[rest]))
    facts = {"kind": np.array(kind), "features_version": np.array(FEATURES_VERSION)}
    return facts | {"bin_edges": bin_edges, "mean": mean, "weight": weight} | nest("classifier", arrays)


def _forest(kind: str, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Arrays:
    trees = RandomForestClassifier if kind == "forest" else ExtraTreesClassifier
    forest = trees(80, min_samples_leaf=3, max_features=0.25, random_state=0).fit(rows, labels, weights)
    return Forest.from_estimator(forest).to_arrays()


def _calibration(inputs: np.ndarray, weighted_shares: np.ndarray, with_tissue: bool) -> np.ndarray:
    """A logistic model of the share of a piece's volume in each class, fitted on patients the classifier lacked."""
    if not with_tissue:
        inputs[:, 3:-1] = 0
    classes = np.repeat(np.arange(3), len(inputs))
    model = LogisticRegression(fit_intercept=False, max_iter=500)
    return model.fit(np.tile(inputs, (3, 1)), classes, weighted_shares.T.reshape(-1)).coef_.T
