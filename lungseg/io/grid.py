"""The voxel grid of a scan, and the anatomical view of it that the engine works in.

In the anatomical view an array is indexed [z, y, x], and the indices grow towards the patient's head, back and left,
however the file stores them. Only axes are swapped and reversed, so no voxel is resampled.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from lungseg.errors import InputError

_TOWARDS = ("SI", "PA", "LR")
"""For z, y and x: the letter of an axis that runs forwards, and of one that runs backwards."""


def axes_of(orientation: str) -> tuple[list[int], list[bool]]:
    """For z, y and x: the place of its letter in a code such as "RAS", and whether that axis runs backwards."""
    places = [[place for place, letter in enumerate(orientation) if letter in pair] for pair in _TOWARDS]
    if len(orientation) != 3 or any(len(found) != 1 for found in places):
        raise InputError(
            f"--orientation {orientation!r} is not an orientation. Give three letters that say where the scan's "
            "columns, rows and slices run to: one of L or R, one of P or A and one of S or I, such as LPS or RAS."
        )
    axes = [found[0] for found in places]
    return axes, [orientation[axis] == pair[1] for axis, pair in zip(axes, _TOWARDS, strict=True)]


@dataclass(frozen=True)
class Grid:
    """The fields are SimpleITK's, in the file's axis order. The properties describe the anatomical view."""

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...]
    orientation: str | None = None
    """Where the file's axes really run, if the header is wrong. It turns the view; positions stay the header's."""

    @classmethod
    def of(cls, image: sitk.Image | sitk.ImageFileReader) -> "Grid":
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Grid":
        """The inverse of `dataclasses.asdict`, also after a trip through JSON."""
        size, spacing, origin, direction = (tuple(fields[name]) for name in ("size", "spacing", "origin", "direction"))
        return cls(size, spacing, origin, direction, fields.get("orientation"))

    def orientation_code(self, reverse: str = "") -> str:
        """The value for --orientation that reverses the named axes of the view: "xy" turns supine to prone."""
        letters = {
            axis: pair[backwards != (name in reverse)]
            for name, pair, axis, backwards in zip("zyx", _TOWARDS, *self._axes, strict=True)
        }
        return "".join(letters[axis] for axis in range(3))

    @cached_property
    def _axes(self) -> tuple[list[int], list[bool]]:
        """For z, y and x: the file axis that runs most nearly along it, and whether it runs backwards."""
        if self.orientation:
            return axes_of(self.orientation)
        cosines = self.cosines[::-1]
        axes = list(max(permutations(range(3)), key=lambda order: np.abs(cosines[range(3), order]).sum()))
        return axes, [bool(cosine < 0) for cosine in cosines[range(3), axes]]

    @property
    def cosines(self) -> np.ndarray:
        """The direction as a matrix, with a column for each of the file's axes."""
        return np.reshape(self.direction, (3, 3))

    @property
    def skew(self) -> float:
        """The largest cosine between two axes: 0 if all are at right angles."""
        unit = self.cosines / np.linalg.norm(self.cosines, axis=0)
        return float(np.abs(np.triu(unit.T @ unit, 1)).max())

    @property
    def file_axes(self) -> tuple[int, ...]:
        """The file axes that serve as z, y and x."""
        return tuple(self._axes[0])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.size[axis] for axis in self._axes[0])

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        return tuple(self.spacing[axis] for axis in self._axes[0])

    @property
    def voxel_ml(self) -> float:
        return float(np.prod(self.spacing)) / 1000

    def to_anatomical(self, stored: np.ndarray) -> np.ndarray:
        """A view of an array that is ordered as SimpleITK gives it."""
        axes, backwards = self._axes
        return np.flip(stored.transpose([2 - axis for axis in axes]), tuple(np.flatnonzero(backwards)))

    def to_stored(self, anatomical: np.ndarray) -> np.ndarray:
        axes, backwards = self._axes
        return np.flip(anatomical, tuple(np.flatnonzero(backwards))).transpose(np.argsort([2 - a for a in axes]))

    def to_image(self, anatomical: np.ndarray) -> sitk.Image:
        image = sitk.GetImageFromArray(self.to_stored(anatomical))
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image

    @cached_property
    def _index_to_point(self) -> tuple[np.ndarray, np.ndarray]:
        axes, backwards = self._axes
        steps = (self.cosines * self.spacing)[:, axes]
        first = np.add(self.origin, steps @ np.where(backwards, np.subtract(self.shape, 1), 0))
        return steps * np.where(backwards, -1, 1), first

    def point_of(self, index: ArrayLike) -> np.ndarray:
        """LPS millimetres (x, y, z) of anatomical indices (z, y, x), which may be fractional."""
        steps, first = self._index_to_point
        return np.asarray(index) @ steps.T + first

    def index_of(self, point_mm: ArrayLike) -> np.ndarray:
        steps, first = self._index_to_point
        return (np.asarray(point_mm) - first) @ np.linalg.inv(steps).T
