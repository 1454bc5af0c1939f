"""What one person said about one scan, as rows of features. It holds no image and no position in one."""

from dataclasses import dataclass, replace

import numpy as np

from lungseg.review.chunk import Decision
from lungseg.storage import Arrays

METHODS = ("fusion", "pls")
CLASSES = (Decision.NEITHER, Decision.LUNG, Decision.EFFUSION)
"""In the order of the classifiers' outputs."""
_COLUMNS = ("rows", "classes", "decisions", "volumes_ml")


@dataclass(frozen=True)
class Examples:
    method: str
    features_version: int
    feature_names: tuple[str, ...]
    rows: np.ndarray
    """[example, feature]: a piece for fusion, a supervoxel for PLS."""
    classes: np.ndarray
    decisions: np.ndarray
    """Rows that rest on the same click or edit have the same number."""
    volumes_ml: np.ndarray

    def __post_init__(self) -> None:
        count = len(self.rows)
        if not (
            self.method in METHODS
            and self.rows.shape == (count, len(self.feature_names))
            and self.classes.shape == self.decisions.shape == self.volumes_ml.shape == (count,)
            and self.rows.dtype.kind == self.volumes_ml.dtype.kind == "f"
            and {self.classes.dtype.kind, self.decisions.dtype.kind} <= {"i", "u"}
            and np.isfinite(self.rows).all()
            and np.isin(self.classes, range(len(CLASSES))).all()
            and (np.isfinite(self.volumes_ml) & (self.volumes_ml > 0)).all()
        ):
            raise ValueError("its examples do not fit together")

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, which: np.ndarray) -> "Examples":
        return replace(self, **{name: getattr(self, name)[which] for name in _COLUMNS})

    def followed_by(self, other: "Examples") -> "Examples":
        columns = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in _COLUMNS)
        return Examples(self.method, self.features_version, self.feature_names, *columns)

    def rows_with(self, names: tuple[str, ...]) -> np.ndarray:
        """The rows in the order of `names`, with NaN for a feature that they lack."""
        own = {name: column for column, name in enumerate(self.feature_names)}
        padded = np.column_stack([self.rows, np.full(len(self), np.nan)]).astype(np.float32)
        return padded[:, [own.get(name, -1) for name in names]]

    def decisions_by_class(self) -> list[int]:
        return [len(np.unique(self.decisions[self.classes == kind])) for kind in range(len(CLASSES))]

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Examples":
        names = tuple(map(str, arrays["feature_names"]))
        return cls(str(arrays["method"]), int(arrays["features_version"]), names, *(arrays[name] for name in _COLUMNS))
