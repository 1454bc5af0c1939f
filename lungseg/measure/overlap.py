"""How two masks overlap, from counts of voxels."""

from dataclasses import dataclass

import numpy as np

from lungseg.imaging.morphology import grow

ALL_AXES = (0, 1, 2)


@dataclass(frozen=True)
class Overlap:
    """A ratio is NaN when there is nothing to take it over."""

    shared: int
    extra: int
    missed: int

    @classmethod
    def of(cls, result: np.ndarray, reference: np.ndarray, scored: np.ndarray | bool = True) -> "Overlap":
        result, reference = result & scored, reference & scored
        shared, found, expected = (int(np.count_nonzero(mask)) for mask in (result & reference, result, reference))
        return cls(shared, found - shared, expected - shared)

    @property
    def dice(self) -> float:
        return ratio(2 * self.shared, 2 * self.shared + self.extra + self.missed)

    @property
    def jaccard(self) -> float:
        return ratio(self.shared, self.shared + self.extra + self.missed)

    @property
    def sensitivity(self) -> float:
        return ratio(self.shared, self.shared + self.missed)

    def specificity(self, scored_voxels: int) -> float:
        background = scored_voxels - self.shared - self.missed
        return ratio(background - self.extra, background)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")


def outer_layer(mask: np.ndarray, axes: tuple[int, ...] = ALL_AXES) -> np.ndarray:
    """The mask's voxels that have a face neighbour outside it along `axes`, or lie at the array's edge."""
    return mask & grow(np.pad(~mask, 1, constant_values=True), axes)[1:-1, 1:-1, 1:-1]


def boundary_band(mask: np.ndarray, axes: tuple[int, ...] = ALL_AXES) -> np.ndarray:
    """The voxels on either side of the boundary: the face-connected dilation minus the erosion."""
    return (grow(mask, axes) & ~mask) | outer_layer(mask, axes)
