"""A two-class random forest as plain arrays, so that predicting needs neither scikit-learn nor pickle."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lungseg.errors import InputError
from lungseg.storage import Arrays

_ROWS_AT_ONCE = 1024
_LEVELS_BETWEEN_CHECKS = 3


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in one list. A child comes after its parent, and a leaf is its own child."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    """[node, 2]: where to go if the feature is at most the threshold, and if it is above."""
    probability: np.ndarray

    @classmethod
    def from_estimator(cls, estimator: Any) -> "Forest":
        """From a scikit-learn forest classifier that was fitted on boolean labels."""
        trees = [member.tree_ for member in estimator.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        children = np.where(children < 0, np.arange(sizes.sum())[:, None], children + np.repeat(roots, sizes)[:, None])
        exact = np.concatenate([tree.threshold for tree in trees])
        threshold = exact.astype(np.float32)
        # Rounded down, a threshold parts float32 features exactly as it did before.
        threshold = np.where(threshold > exact, np.nextafter(threshold, np.float32(-np.inf)), threshold)
        votes = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots.astype(np.int32),
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int16),
            threshold,
            children.astype(np.int32),
            (votes @ estimator.classes_.astype(float) / votes.sum(1)).astype(np.float32),
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int) -> "Forest":
        """Refuses arrays that are no forest on so many features: prediction from them might never end."""
        try:
            forest = cls(**arrays)
            sound = forest._is_sound(feature_count)
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise InputError("A random forest in the model is damaged. Train the model again, or use the shipped one.")
        return forest

    def to_arrays(self) -> Arrays:
        return asdict(self)

    def _is_sound(self, feature_count: int) -> bool:
        count = len(self.feature)
        own = np.arange(count)[:, None]
        return bool(
            all(array.dtype.kind == "i" for array in (self.roots, self.feature, self.children))
            and self.feature.shape == self.threshold.shape == self.probability.shape == (count,)
            and self.children.shape == (count, 2)
            and self.roots.ndim == 1
            and 0 <= self.roots.min() <= self.roots.max() < count
            and 0 <= self.feature.min() <= self.feature.max() < feature_count
            and self.children.max() < count
            and ((self.children > own).all(1) | (self.children == own).all(1)).all()
            and np.isfinite(self.threshold).all()
            and 0 <= self.probability.min() <= self.probability.max() <= 1
        )

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Each row's probability of the positive class."""
        batches = np.array_split(np.asarray(rows, np.float32), 1 + len(rows) // _ROWS_AT_ONCE)
        return np.concatenate([self.probability[self._leaves(batch)].mean(1) for batch in batches])

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        """[row, tree]. All rows go down all trees together."""
        values, children = rows.reshape(-1), self.children.reshape(-1).astype(np.intp)
        leaves = np.tile(self.roots.astype(np.intp), len(rows))
        moving = np.arange(len(leaves))
        node, row_start = leaves, moving // len(self.roots) * rows.shape[1]
        while len(moving):
            for _ in range(_LEVELS_BETWEEN_CHECKS):
                above = values.take(row_start + self.feature.take(node)) > self.threshold.take(node)
                node = children.take(2 * node + above)
            leaves[moving] = node
            inner = np.flatnonzero(children.take(2 * node) != node)
            moving, node, row_start = moving.take(inner), node.take(inner), row_start.take(inner)
        return leaves.reshape(len(rows), len(self.roots))
