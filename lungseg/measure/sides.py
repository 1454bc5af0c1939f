"""Which lung is which in masks of other programs, so that each can be scored alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungseg.errors import InputError
from lungseg.imaging.runs import Runs
from lungseg.measure.distance import nearest_labels

SIDE_LABELS = {"right": 1, "left": 2}
SideLabels = tuple[tuple[int, ...], ...]
"""The labels that make up the right lung, and those of the left."""
OWN_LABELS: SideLabels = ((1,), (2,))


def parse_side_labels(text: str) -> SideLabels:
    """From RIGHT/LEFT, such as 2/1 or 3,4,5/1,2."""
    if re.fullmatch(r"[1-9]\d{0,8}(,[1-9]\d{0,8})*/[1-9]\d{0,8}(,[1-9]\d{0,8})*", compact := text.replace(" ", "")):
        right, left = (tuple(map(int, side.split(","))) for side in compact.split("/"))
        if not set(right) & set(left):
            return right, left
    raise InputError(f"{text!r} does not name the labels of the right and left lung. Write 2/1, or 3,4,5/1,2.")


@dataclass(frozen=True)
class LungMask:
    labels: np.ndarray
    """1 right and 2 left or, if it is not `sided`, 1 for any lung."""
    sided: bool

    @classmethod
    def of(cls, labels: np.ndarray, sides: SideLabels | None, name: str, option: str) -> "LungMask":
        """Without `sides`, a mask must be binary or hold 1 and 2. `name` and `option` are for the refusal."""
        if sides not in (None, OWN_LABELS) or labels.max() > 2:
            if sides is not None:
                return cls(np.isin(labels, sides[0]) + np.uint8(2) * np.isin(labels, sides[1]), True)
            if len(values := np.unique(Runs.encode(labels).labels)) > 1:
                raise InputError(
                    f"{name} holds the labels {', '.join(map(str, values[:8]))}{'...' * (len(values) > 8)}. "
                    f"Say which are the right and the left lung with {option}, such as 1/2 or 3,4,5/1,2."
                )
        elif sides is not None or all((labels == label).any() for label in SIDE_LABELS.values()):
            return cls(labels.astype(np.uint8, copy=False), True)
        return cls((labels > 0).view(np.uint8), False)

    @property
    def is_mirrored(self) -> bool:
        """Whether what it calls the right lung lies on the patient's left."""
        widths = [(self.labels == label).any(0).sum(0) for label in SIDE_LABELS.values()]
        if not all(width.any() for width in widths):
            return False
        right_x, left_x = (np.average(np.arange(len(width)), weights=width) for width in widths)
        return bool(right_x > left_x)

    def sided_like(self, other: "LungMask", spacing_mm: Sequence[float]) -> "LungMask":
        """A binary mask takes each voxel's side from the nearer lung of the other mask, if that has sides."""
        if self.sided or not other.sided or not other.labels.any():
            return self
        return LungMask(nearest_labels(self.labels > 0, other.labels, spacing_mm), True)
