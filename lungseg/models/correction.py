"""What a site has taught: a shift of a classifier's log odds that fades with the distance from the site's examples."""

from dataclasses import asdict, dataclass

import numpy as np

from lungseg.errors import InputError
from lungseg.storage import Arrays, nest, unnest

TAUGHT = "taught"
FLOOR = 0.02
"""Added to probabilities before their logarithm is taken, so that a classifier that is certain can be overruled."""


def closeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[point, centre]: a Gaussian of unit width."""
    squares = (points**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * points @ centres.T
    return np.exp(-0.5 * squares.clip(0, 60))


@dataclass(frozen=True)
class Correction:
    scale: np.ndarray
    """Of each feature, and then of the classifier's three probabilities; 0 for those that are not looked at."""
    centres: np.ndarray
    """[centre, feature]: some of the site's examples."""
    shifts: np.ndarray
    """[centre, class]"""

    @classmethod
    def in_part(cls, part: Arrays, feature_count: int) -> "Correction | None":
        if not (arrays := unnest(TAUGHT, part)):
            return None
        count = np.size(arrays.get("shifts", ())) // 3
        shapes = {"scale": (feature_count + 3,), "centres": (count, feature_count + 3), "shifts": (count, 3)}
        if {name: array.shape for name, array in arrays.items()} != shapes or not all(
            array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays.values()
        ):
            raise InputError("What the model was taught is damaged. Train the model again, or use the shipped one.")
        return cls(**arrays)

    def to_arrays(self) -> Arrays:
        return nest(TAUGHT, asdict(self))

    def apply(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, class]. Far from every centre the probabilities stay as they are."""
        used, described = self.scale > 0, np.hstack([rows, probabilities])
        points, centres = (each[:, used] * self.scale[used] for each in (described, self.centres))
        odds = (probabilities + FLOOR) * np.exp((closeness(points, centres) @ self.shifts).clip(-30, 30))
        shifted = (odds / odds.sum(1, keepdims=True) * (1 + 3 * FLOOR) - FLOOR).clip(0)
        return shifted / shifted.sum(1, keepdims=True)


def without_teaching(part: Arrays) -> Arrays:
    return {name: array for name, array in part.items() if not name.startswith(f"{TAUGHT}/")}
