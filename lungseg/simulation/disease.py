"""Lung disease, as the share of each cell's air that it replaces. A negative share empties the cell."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungseg.imaging import morphology
from lungseg.imaging.noise import tissue_noise_hu
from lungseg.imaging.pyramid import double, halve, smooth
from lungseg.simulation.chest import (
    STEP_MM,
    LabelledChest,
    blob_depth_mm,
    coordinates_mm,
    ramp,
    random_field,
    random_point_mm,
)
from lungseg.simulation.painting import filled_with, tissue_like


@dataclass
class _Lung:
    mask: np.ndarray
    inwards: int
    """The direction of the mediastinum along x."""
    rng: np.random.Generator

    @cached_property
    def depth_mm(self) -> np.ndarray:
        solid = np.pad(halve(self.mask) > 0.5, 1)
        return double(ndimage.distance_transform_edt(solid)[1:-1, 1:-1, 1:-1], self.mask.shape) * 2 * STEP_MM

    def field(self, low_mm: float, high_mm: float) -> np.ndarray:
        return random_field(self.rng, self.mask.shape, self.rng.uniform(low_mm, high_mm))

    def blob(self, low_mm: float, high_mm: float, within_mm: float) -> np.ndarray:
        centre_mm = random_point_mm(self.rng, self.mask & (self.depth_mm < within_mm))
        return blob_depth_mm(self.rng, self.mask.shape, centre_mm, self.rng.uniform(low_mm, high_mm))

    def beyond_plane(self, direction: np.ndarray, share: float) -> np.ndarray:
        """The distance past a plane that cuts off `share` of the lung."""
        unit = (direction / np.linalg.norm(direction)).tolist()
        along = sum(axis * part for axis, part in zip(coordinates_mm(self.mask.shape), unit, strict=True))
        return np.asarray(along) - float(np.quantile(np.asarray(along)[self.mask][::20], 1 - share))

    def solid(self) -> np.ndarray | float:
        """Consolidation: airless, or with air bronchograms, or with patches of air left."""
        fill: np.ndarray | float = 1.0
        if self.rng.random() < 0.4:
            tubes = np.hypot(self.field(14, 24), self.field(14, 24)) < self.rng.uniform(0.05, 0.18)
            fill = 1 - smooth(tubes & (self.depth_mm > 6)) * self.rng.uniform(0.6, 1.4)
        if self.rng.random() < 0.4:
            fill = fill - np.clip(self.field(4, 14) - self.rng.uniform(-0.8, 1.4), 0, 2) * self.rng.uniform(0.05, 0.3)
        return np.clip(fill, 0, 1)


def _mass(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    depth_mm = lung.blob(8, 50, within_mm=rng.choice([8, 16, 60]))
    depth_mm += lung.field(4, 8) * rng.uniform(0, 2)
    halo = ramp(depth_mm + rng.uniform(0, 12), 14) * rng.uniform(0, 0.5) * (rng.random() < 0.4)
    return np.maximum(ramp(depth_mm, rng.uniform(2.5, 5)), halo)


def _cavity(lung: _Lung) -> np.ndarray:
    depth_mm = lung.blob(14, 46, within_mm=30)
    wall_mm = depth_mm.max() * lung.rng.uniform(0.15, 0.8) + lung.field(8, 20) * lung.rng.uniform(0, 4)
    hollow = ramp(np.minimum(depth_mm - np.maximum(wall_mm, 3), lung.depth_mm - 7), 3)
    if lung.rng.random() < 0.3:
        _, back_mm, _ = coordinates_mm(hollow.shape)
        hollow = hollow * ramp(float((hollow * back_mm).sum() / (hollow.sum() + 1)) - back_mm, 2)  # a fluid level
    return ramp(depth_mm, 3) * (1 - hollow) - (hollow == 1)


def _bullae(lung: _Lung) -> np.ndarray:
    depth_mm = np.minimum(lung.blob(15, 60, within_mm=20), (lung.field(15, 40) + lung.rng.uniform(0, 2)) * 8)
    return -ramp(depth_mm, 4) * morphology.erode(lung.mask, STEP_MM, STEP_MM)


def _hilar_mass(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    centre_mm = np.array(ndimage.center_of_mass(lung.mask[::2, ::2, ::2])) * 2 * STEP_MM + rng.normal(0, [22, 12, 0])
    centre_mm[2] += lung.inwards * rng.uniform(5, 35)
    depth_mm = blob_depth_mm(rng, lung.mask.shape, centre_mm, rng.uniform(20, 50)) + lung.field(5, 12) * rng.uniform(
        0, 4
    )
    return ramp(depth_mm, rng.uniform(2.5, 7)) * lung.solid()


def _patches(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    depth_mm = lung.blob(25, 75, within_mm=20) + lung.field(8, 25) * rng.uniform(3, 14)
    return ramp(depth_mm, rng.uniform(3, 25)) * lung.solid()


def _lobe(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    # Lower lobes lie behind and below an oblique fissure, and upper lobes above it.
    direction = rng.normal([(-1, 0.8, 0), (1, -0.2, 0), (0, 0, 0)][rng.choice(3, p=(0.45, 0.3, 0.25))], 0.35)
    depth_mm = lung.beyond_plane(direction, rng.uniform(0.06, 0.5)) + lung.field(50, 90) * 4
    if rng.random() < 0.5:
        return ramp(depth_mm + lung.field(6, 20) * rng.uniform(2, 9), rng.uniform(4, 25)) * lung.solid()
    return ramp(depth_mm, 3) * lung.solid()


def _dependent(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    depth_mm = lung.beyond_plane(np.array([rng.uniform(-0.7, 0), 1, rng.normal(0, 0.2)]), rng.uniform(0.04, 0.45))
    depth_mm = depth_mm - (lung.depth_mm - 10) * rng.uniform(0, 1) + lung.field(6, 25) * rng.uniform(2, 9)
    return ramp(depth_mm, rng.uniform(4, 35)) * lung.solid()


def _ground_glass(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    extent = ramp(lung.field(20, 70) - rng.uniform(-1, 1) - (lung.depth_mm - 12) * rng.uniform(0, 0.08), 0.8)
    return extent * np.clip(rng.uniform(0.3, 0.85) + lung.field(4, 20) * rng.uniform(0.04, 0.2), 0, 1)


def _fibrosis(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    rind_mm = rng.uniform(3, 25) + lung.beyond_plane(np.array([-1, 0.6, 0]), 0.5) * rng.uniform(0.05, 0.3)
    cysts = ramp(lung.field(4, 8) - rng.uniform(-0.2, 1.2), 1.2) * rng.uniform(0.4, 1)
    return ramp(rind_mm - lung.depth_mm + lung.field(15, 40) * 5, 8) * (1 - cysts) * rng.uniform(0.65, 1)


def _whole_lung(lung: _Lung) -> np.ndarray:
    rng = lung.rng
    return np.clip(rng.uniform(0.5, 1.2) + lung.field(8, 40) * rng.uniform(0.02, 0.25), 0, 1) * lung.solid()


DISEASES: dict[str, Callable[[_Lung], np.ndarray]] = {
    "mass": _mass,
    "hilar mass": _hilar_mass,
    "cavity": _cavity,
    "bullae": _bullae,
    "patchy consolidation": _patches,
    "lobar consolidation": _lobe,
    "dependent consolidation": _dependent,
    "ground glass": _ground_glass,
    "fibrosis": _fibrosis,
    "whole lung": _whole_lung,
}


def paint_disease(chest: LabelledChest, kind: str, side: int, rng: np.random.Generator) -> LabelledChest:
    """The truth does not change: diseased lung is lung."""
    box = morphology.bounding_box(chest.truth == side, margin=6)
    hu, lung = chest.hu[box], chest.truth[box] == side
    tissue_hu = rng.uniform(22, 55) if rng.random() < 0.7 else rng.uniform(15, 105)
    tissue = tissue_like(rng, hu.shape, tissue_hu, tissue_noise_hu(hu) * rng.uniform(0.7, 1.3), rng.uniform(2, 16))
    fill = DISEASES[kind](_Lung(lung, 1 if side == 1 else -1, rng)) * np.isin(
        chest.truth[box], (3 - side, 3), invert=True
    )
    painted = chest.hu.copy()
    air = tissue_like(rng, hu.shape, rng.uniform(-1000, -950), 10, 3) if fill.min() < 0 else hu
    painted[box] = hu + np.abs(fill) * (np.where(fill < 0, air, filled_with(hu, lung, tissue, rng)) - hu)
    return LabelledChest(painted, chest.truth)
