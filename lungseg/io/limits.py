"""What a header alone can rule out, so that the refusal comes before any voxel is read."""

import math
from collections.abc import Sequence

import numpy as np

from lungseg.errors import InputError
from lungseg.io.grid import Grid, axes_of

MOST_VOXELS = 2**30
FEWEST_SLICES = 3
SHORTEST_MM = 10
LONGEST_MM = 3000
WIDEST_MM = 1100
NEEDED = "LungSeg needs a 3-D CT of the chest in Hounsfield units (HU), such as the original DICOM series."


def by(lengths: Sequence[float]) -> str:
    return " x ".join(f"{length:g}" for length in lengths)


def check_corrections(hu_offset: float, orientation: str | None) -> None:
    if orientation is not None:
        axes_of(orientation)
    if not math.isfinite(hu_offset):
        raise InputError(f"--hu-offset must be a number such as -1024, not {hu_offset}.")


def check_size(size: Sequence[int], name: str, fewest_slices: int = FEWEST_SLICES) -> None:
    """`size` has an entry for each dimension of the file, frames included."""
    if (frames := math.prod(size[3:])) > 1:
        raise InputError(
            f"{name} is 4-D, with {frames} frames. LungSeg needs one 3-D volume: save one frame as a file of its own."
        )
    if (slices := min(*size[:3], 1) if len(size) < 3 else min(size[:3])) < fewest_slices:
        what = "one slice or a radiograph" if slices == 1 else f"only {slices} slices"
        raise InputError(f"{name} is {what} ({by(size[:3])} voxels). {NEEDED}")
    if math.prod(size) > MOST_VOXELS:
        raise InputError(
            f"{name} has {by(size[:3])} voxels, more than the limit of 2^30 ({MOST_VOXELS:,}). "
            "Crop it to the chest, or use a series with thicker slices."
        )


def check_spacing(size: Sequence[int], spacing_mm: Sequence[float], name: str) -> None:
    """Only what no scanner can give is refused here. Whether the subject is a human chest is decided on its voxels."""
    extent_mm = [count * step for count, step in zip(size, spacing_mm, strict=True)]
    shortest, middle, longest = sorted(extent_mm)
    if not (
        np.isfinite(extent_mm).all() and shortest > 0 and SHORTEST_MM < longest < LONGEST_MM and middle < WIDEST_MM
    ):
        raise InputError(
            f"{name} has a voxel spacing of {by(spacing_mm)} mm, so it measures {by(extent_mm)} mm. No human lungs "
            "can be found at that size. Correct the spacing, which must be in millimetres (not metres, and not 0)."
        )


def check_placement(grid: Grid, name: str) -> None:
    if not (np.isfinite([*grid.origin, *grid.direction]).all() and abs(np.linalg.det(grid.cosines)) > 0.5):
        raise InputError(f"The header of {name} gives no usable position or axes. Convert the original scan again.")


def damaged(name: object) -> InputError:
    return InputError(f"{name} is truncated or damaged, and cannot be read. Copy or export it again.")


def not_hounsfield(name: object, what: str) -> InputError:
    return InputError(f"{name} is {what}, so the HU are lost. {NEEDED}")
