"""Section III-B: the pathology presence test, which decides whether a segmentation is refined."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from lungseg.errors import InputError
from lungseg.imaging import morphology
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field
from lungseg.review.chunk import Side
from lungseg.storage import Arrays


@dataclass(frozen=True)
class Signs:
    """What the test measures on a mask."""

    area_change: float
    lung_ml: float
    rib_cage_ml: float
    disputed_ml: float
    """Where the mask and the tissue step disagree by more than slivers. Fluid counts as missing from the mask."""
    lesion_ml: float
    """The part of that which is thicker than any vessel."""

    @classmethod
    def of(cls, mask: np.ndarray, field: Field) -> "Signs":
        disputed = ((field.lung + field.effusion > 0.5) != mask) & field.open_to_lung
        return cls(
            max(area_change(mask & (field.sides == side.value), field.step_mm) for side in Side),
            int(np.count_nonzero(mask)) * field.cell_ml,
            field.hull_ml,
            *thick_volumes_ml(disputed, field),
        )


def thick_volumes_ml(mask: np.ndarray, field: Field) -> list[float]:
    """Without its slivers, and without its vessels too."""
    radii_mm = (PLS.sliver_radius_mm, PLS.lesion_radius_mm)
    return [int(morphology.open_(mask, radius, field.step_mm).sum()) * field.cell_ml for radius in radii_mm]


def area_change(lung: np.ndarray, step_mm: float) -> float:
    """The greatest change of axial area per length, over the cube root of the volume: the same at any size."""
    areas = lung.sum((1, 2))
    slices = round(PLS.area_step_mm / step_mm)
    if len(areas) < 2 * slices or not areas.any():
        return 0.0
    slabs = np.convolve(areas, np.ones(slices) / slices, "valid")
    return float(np.abs(slabs[slices:] - slabs[:-slices]).max() / slices / np.cbrt(areas.sum()))


@dataclass(frozen=True)
class PresenceTest:
    """Calibrated on near-normal scans. Any one sign beyond its limit means pathology."""

    slope: float
    """Of the lungs' volume against the rib cage's."""
    most_area_change: float
    most_volume_deficit: float
    most_disputed_ml: float

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PresenceTest":
        try:
            return cls(*(float(arrays[limit.name].item()) for limit in fields(cls)))
        except (KeyError, TypeError, ValueError):
            raise InputError("The model's presence test is damaged. Train it again, or use the shipped one.") from None

    def to_arrays(self) -> Arrays:
        return {name: np.array([value]) for name, value in asdict(self).items()}

    def expected_ml(self, signs: Signs) -> float:
        return max(self.slope * signs.rib_cage_ml, 1.0)

    def volume_deficit(self, signs: Signs) -> float:
        return 1 - signs.lung_ml / self.expected_ml(signs)

    def judge(self, signs: Signs) -> dict[str, Any]:
        """The verdict and its figures, as they go in the report."""
        tests = {
            "area_change": (signs.area_change, self.most_area_change),
            "volume_deficit": (self.volume_deficit(signs), self.most_volume_deficit),
            "disputed_ml": (signs.disputed_ml, self.most_disputed_ml),
            "lesion_ml": (signs.lesion_ml, PLS.nodule_ml),
        }
        fired = [name for name, (value, limit) in tests.items() if not value <= limit]
        return {
            "pathology": bool(fired),
            "fired": fired,
            **{name: {"value": round(value, 3), "limit": round(limit, 3)} for name, (value, limit) in tests.items()},
            "lung_ml": round(signs.lung_ml),
            "expected_lung_ml": round(self.expected_ml(signs)),
            "rib_cage_ml": round(signs.rib_cage_ml),
        }
