"""A chest on an isotropic grid whose every cell has a known label."""

from dataclasses import dataclass

import numpy as np

from lungseg.imaging.pyramid import interpolate_axis, smooth
from lungseg.io.grid import Grid
from lungseg.io.scan import Scan

STEP_MM = 2.0
EFFUSION = 3
UNKNOWN = 255


@dataclass(frozen=True)
class LabelledChest:
    hu: np.ndarray
    truth: np.ndarray
    """0 other, 1 right lung, 2 left lung, EFFUSION, or UNKNOWN."""

    @property
    def lungs(self) -> np.ndarray:
        return (self.truth == 1) | (self.truth == 2)

    def to_scan(self) -> Scan:
        grid = Grid(self.hu.shape[::-1], (STEP_MM,) * 3, (0.0,) * 3, tuple(np.eye(3).ravel().tolist()))
        return Scan(np.ascontiguousarray(np.rint(self.hu).clip(-1024, 3071), dtype=np.int16), grid)


def mediastinum(chest: LabelledChest) -> np.ndarray:
    """What has the right lung on one side and the left on the other."""
    past_right = np.logical_or.accumulate(chest.truth == 1, axis=2)
    before_left = np.logical_or.accumulate(chest.truth[..., ::-1] == 2, axis=2)[..., ::-1]
    return past_right & before_left & (chest.truth == 0)


def random_field(rng: np.random.Generator, shape: tuple[int, ...], scale_mm: float) -> np.ndarray:
    """Smooth noise of about unit variance, with features about `scale_mm` across."""
    stretch = max(scale_mm / STEP_MM / 2, 1.0)
    field = smooth(rng.standard_normal([int(size / stretch) + 4 for size in shape], dtype=np.float32)) / 0.23
    for axis in (2, 1, 0):
        field = interpolate_axis(field, np.arange(shape[axis]) / stretch + 1, axis)
    return field


def coordinates_mm(shape: tuple[int, ...]) -> list[np.ndarray]:
    return [axis.astype(np.float32) * STEP_MM for axis in np.ogrid[tuple(map(slice, shape))]]


def random_point_mm(rng: np.random.Generator, mask: np.ndarray) -> np.ndarray:
    return np.array(np.unravel_index(rng.choice(np.flatnonzero(mask)), mask.shape)) * STEP_MM


def blob_depth_mm(
    rng: np.random.Generator, shape: tuple[int, ...], centre_mm: np.ndarray, radius_mm: float
) -> np.ndarray:
    """Roughly the depth below the surface of a lumpy ellipsoid; negative outside it."""
    squares = sum(
        ((axis - float(at)) * rng.uniform(0.7, 1.4)) ** 2
        for axis, at in zip(coordinates_mm(shape), centre_mm, strict=True)
    )
    lumps = random_field(rng, shape, rng.uniform(0.4, 1) * radius_mm) * rng.uniform(0.02, 0.18)
    return radius_mm * (1 + lumps) - np.sqrt(squares)


def ramp(depth: np.ndarray, width: float) -> np.ndarray:
    """0 outside and 1 inside, with an edge of `width` centred on depth 0."""
    return np.clip(depth / width + 0.5, 0, 1)
