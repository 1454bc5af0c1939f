"""A volume whose header has been read, and whose voxels follow on demand, a few slices at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lungseg.io.grid import Grid

if TYPE_CHECKING:
    from lungseg.io.dicom.series import Series

SLAB_VOXELS = 2**20
_WRAPPED_FROM = 2**16 - 4096
"""No CT value is this high. Such numbers are negative ones, mostly padding, that were labelled as unsigned."""


@dataclass(frozen=True)
class Volume:
    name: str
    """What messages call it."""
    grid: Grid
    slabs: Iterable[np.ndarray]
    """The real values, in SimpleITK's array order. Read once; a slab is valid until the next is asked for."""
    heights: np.ndarray | None = None
    """Where the slices are uneven: the true place of each, in steps of `grid`, which then has another slice count."""
    series: "Series | None" = None
    link: dict[str, Any] = field(default_factory=dict)
    acquisition: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    concerns: tuple[str, ...] = ()
    doubt_about_sides: str = ""
    """Why the header's orientation cannot be trusted, if so."""


def slab_starts(shape: tuple[int, ...]) -> range:
    """Slabs that stay in the processor's cache, yet are thick enough to be turned quickly."""
    return range(0, shape[0], max(8, SLAB_VOXELS // (shape[1] * shape[2])))


def slabs_of(array: np.ndarray) -> Iterator[np.ndarray]:
    starts = slab_starts(array.shape)
    return (array[start : start + starts.step] for start in starts)


def rescale(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if stored.dtype == np.uint16 and slope == 1 and intercept >= -1024 and stored.max() >= _WRAPPED_FROM:
        stored = np.where(stored >= _WRAPPED_FROM, stored.view(np.int16), stored)
    if slope == 1 and intercept == 0:
        return stored
    if slope == 1 and stored.dtype.kind in "iu" and float(intercept).is_integer() and abs(intercept) < 2**30:
        return np.add(stored, int(intercept), dtype=np.int32, casting="unsafe")
    return stored * np.float64(slope) + intercept
