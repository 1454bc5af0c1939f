"""References that outline the lungs on some slices only, such as every tenth."""

from dataclasses import dataclass

import numpy as np

PLANES = ("axial", "coronal", "sagittal")
_MOST_LABELLED_SHARE = 0.7
_CUT_AREA_SHARE = 0.5


@dataclass(frozen=True)
class Coverage:
    axis: int
    labelled: np.ndarray
    """For each slice along the axis, whether the reference has a label there."""

    @classmethod
    def along(cls, axis: int, reference: np.ndarray) -> "Coverage":
        return cls(axis, np.asarray(reference.any(tuple({0, 1, 2} - {axis}))))

    @property
    def in_plane(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(3) if axis != self.axis)

    @property
    def mask(self) -> np.ndarray:
        """Broadcasts over the volume."""
        return np.expand_dims(self.labelled, self.in_plane)

    @property
    def is_sparse(self) -> bool:
        slices = np.flatnonzero(self.labelled)
        gaps = np.count_nonzero(np.diff(slices) > 1)
        # Two whole lungs can have one gap between them, but not from head to foot.
        interrupted = gaps > (self.axis > 0) and len(slices) < _MOST_LABELLED_SHARE * (slices[-1] - slices[0] + 1)
        return bool(interrupted) or len(slices) == 1


def sparse_coverage(reference: np.ndarray) -> Coverage | None:
    """The labelled slices of a reference that skips slices; None for one that is drawn throughout."""
    planes = (Coverage.along(axis, reference) for axis in range(3))
    return next((coverage for coverage in planes if coverage.is_sparse), None)


def stops_abruptly(reference: np.ndarray) -> bool:
    """Whether a wide axial outline is next to an empty slice. Whole lungs taper."""
    areas = np.array([np.count_nonzero(plane) for plane in reference])
    beside_empty = (areas[:-1] == 0) | (areas[1:] == 0)
    return bool((np.abs(np.diff(areas))[beside_empty] > _CUT_AREA_SHARE * areas.max()).any())
