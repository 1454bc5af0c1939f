"""Examples for the tissue network, and fitting it."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import halve
from lungseg.models.network import Network
from lungseg.simulation import chest
from lungseg.storage import Arrays
from lungseg.tissue.classify import EFFUSION, FEATURES_VERSION, LUNG, OTHER, TissueFeatures

EXAMPLES_PER_SCAN = 8000
HIDDEN_UNITS = (128, 48)
EPOCHS = 6
LEANING = np.array([0, 0.3, 0.18], np.float32)
"""Added to the log odds of other, lung and effusion: missing disease is the costlier error."""


def tissue_classes(truth: np.ndarray) -> np.ndarray:
    return np.select([truth == chest.EFFUSION, (truth == 1) | (truth == 2)], [EFFUSION, LUNG], OTHER).astype(np.uint8)


def tissue_examples(features: TissueFeatures, truth: np.ndarray, rng: np.random.Generator) -> Arrays:
    """Cells drawn mostly from where the answer is not obvious: boundaries, and both sides of dense disease."""
    blocks = features.blocks
    classes = tissue_classes(truth)
    dense_inside = halve((classes != OTHER) & (features.context.calm_hu > -200)) > 0.9
    near_disease = morphology.dilate(morphology.open_(dense_inside, 1, 1), 12, blocks.step_mm)
    dense_in_model = morphology.dilate((blocks.to_shape_mm < 0) & (blocks.to_aerated_mm > 6), 8, blocks.step_mm)
    odds = 1 + 1.5 * (np.abs(blocks.to_shape_mm) < 8) + 4 * (near_disease | dense_in_model)
    other_air = halve((features.context.calm_hu < -500) & (classes == OTHER)) > 0.5
    odds = np.where(blocks.to_aerated_mm < -4, 0.5, odds) + 6 * other_air * (blocks.to_shape_mm < 16)
    odds *= blocks.searched
    flat = rng.choice(odds.size, EXAMPLES_PER_SCAN, p=odds.reshape(-1) / odds.sum())
    corner = rng.integers(0, 2, (3, len(flat)))
    cells = tuple(features.detail.cells(flat, corner))
    known = truth[cells] != chest.UNKNOWN
    return {
        "rows": features.rows(flat, corner)[known].astype(np.float16),
        "classes": classes[cells][known].astype(np.uint8),
    }


def fit_tissue_part(examples: list[Arrays]) -> Arrays:
    from sklearn.neural_network import MLPClassifier

    rows = np.concatenate([scan["rows"] for scan in examples], dtype=np.float32)
    classes = np.concatenate([scan["classes"] for scan in examples])
    mean, scale = rows[::10].mean(0, dtype=float), rows[::10].std(0, dtype=float) + 0.02
    rows -= mean
    rows /= scale
    network = MLPClassifier(
        HIDDEN_UNITS, alpha=0.12, batch_size=512, learning_rate_init=0.002, shuffle=False, random_state=0
    )
    rng = np.random.default_rng(0)
    history = []
    for epoch in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(rows)), 1 + len(rows) // 100_000):
            network.partial_fit(rows[batch], classes[batch], classes=[OTHER, LUNG, EFFUSION])
            if epoch >= EPOCHS * 0.7:
                history.append(Network.from_fitted(network, mean, scale).to_arrays())
    # The mean of the last steps' weights is steadier than any one of them.
    part = {name: np.mean([step[name] for step in history], 0) for name in history[0]}
    part[f"biases_{len(HIDDEN_UNITS)}"] += LEANING
    return part | {"features_version": np.array(FEATURES_VERSION)}
