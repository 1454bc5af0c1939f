"""A multilayer perceptron, predicted from its stored weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lungseg.storage import Arrays


@dataclass(frozen=True)
class Network:
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    @classmethod
    def from_fitted(cls, classifier: Any, mean: np.ndarray, scale: np.ndarray) -> "Network":
        """From a scikit-learn MLPClassifier that was fitted on standardised features; this one takes them raw."""
        first = classifier.coefs_[0] / scale[:, None]
        weights = (first, *classifier.coefs_[1:])
        biases = (classifier.intercepts_[0] - mean @ first, *classifier.intercepts_[1:])
        return cls(*(tuple(array.astype(np.float32) for array in arrays) for arrays in (weights, biases)))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Network":
        layers = range(sum(name.startswith("weights_") for name in arrays))
        return cls(tuple(arrays[f"weights_{n}"] for n in layers), tuple(arrays[f"biases_{n}"] for n in layers))

    def to_arrays(self) -> Arrays:
        weights = {f"weights_{n}": array for n, array in enumerate(self.weights)}
        return weights | {f"biases_{n}": array for n, array in enumerate(self.biases)}

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Class probabilities, a row for each row of features."""
        return self.predict_from_first_layer(features @ self.weights[0])

    def predict_from_first_layer(self, weighted: np.ndarray) -> np.ndarray:
        """For callers that share part of the first product between rows."""
        values = weighted + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0, out=values) @ weights
            values += biases
        odds = np.exp(np.ascontiguousarray(values.T).clip(-40, 40))
        return (odds / odds.sum(0)).T
