"""Where the mean lungs lie in a scan, and how large they are, from what disease does not move."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import halve, smooth
from lungseg.shape.distribution import PointDistribution
from lungseg.shape.mesh import vertex_normals
from lungseg.shape.rasterise import rasterise
from lungseg.shape.sampling import sample, within
from lungseg.shape.skeleton import RIB_GAP_MM, Skeleton

FAR_FROM_BONE_MM = 20.0
CARINA_MM = np.array([38.0, 4.0, -6.0])
"""In the model's frame."""
CARINA_SPREAD_MM = 12.0
SIZE_SPREAD, PROPORTION_SPREAD = 0.3, 0.12
FAT_HU = (-150, -50)
START_EVERY_MM = 40.0
_ATLAS_STEP_MM = 6.0
_POINTS = 320


@dataclass(frozen=True)
class Pose:
    centre_mm: np.ndarray
    scales: np.ndarray

    def place(self, model_mm: np.ndarray) -> np.ndarray:
        return model_mm * self.scales + self.centre_mm


def find_pose(thorax: Thorax, skeleton: Skeleton, models: Sequence[PointDistribution]) -> Pose:
    misfit = _Misfit(thorax, skeleton, models)
    step_mm = thorax.lattice.step_mm
    depth = np.average(np.arange(thorax.body.shape[1]), weights=thorax.body[::4, :, ::4].sum((0, 2)))
    heights_mm = np.median(misfit.aerated_mm[:, 0]) + START_EVERY_MM * np.arange(-2, 3)
    trials = np.array(
        [[z, depth * step_mm, thorax.midline * step_mm, *[size] * 3] for z in heights_mm for size in (-0.6, 0.0)]
    )
    for stride_mm, kept in ((16, 5), (8, 2), (4, 1), (2, 1)):
        trials, costs = _descend(misfit, trials, stride_mm)
        trials = trials[np.argsort(costs, kind="stable")[:kept]]
    return Pose(trials[0, :3], np.exp(trials[0, 3:]))


class _Misfit:
    """Aerated lung must lie inside the model, but the model need not be aerated: disease costs next to nothing."""

    def __init__(self, thorax: Thorax, skeleton: Skeleton, models: Sequence[PointDistribution]) -> None:
        step_mm = thorax.lattice.step_mm
        self._step_mm = 2 * step_mm
        self._carina_mm = None if thorax.carina is None else np.multiply(thorax.carina, step_mm)
        self._skeleton = skeleton
        fat = (thorax.hu > FAT_HU[0]) & (thorax.hu < FAT_HU[1])
        never_lung = fat | thorax.bone | thorax.gas | ~thorax.body
        self._foreign = smooth(halve(never_lung - np.float32(0.25) * (thorax.hu < -250) * ~never_lung), 2)
        hazy = morphology.open_((thorax.hu < -200) & ~never_lung & ~thorax.airways, 2 * step_mm, step_mm)
        airy = next(mask for mask in (hazy, thorax.body) if mask[::2, ::2, ::2].any())
        self.aerated_mm = _spread(np.argwhere(airy[::2, ::2, ::2])) * self._step_mm

        ribs = [(lung.mean_mm + RIB_GAP_MM * vertex_normals(lung.mean_mm, lung.faces))[lung.costal] for lung in models]
        self._ribs_mm = _spread(np.concatenate(ribs))
        vertices = np.concatenate([lung.mean_mm for lung in models])
        self._atlas_corner_mm = vertices.min(0) - 60
        shape = tuple(((np.ptp(vertices, axis=0) + 120) / _ATLAS_STEP_MM).astype(int))
        inside = np.any(
            [rasterise(lung.mean_mm - self._atlas_corner_mm, lung.faces, shape, _ATLAS_STEP_MM) for lung in models], 0
        )
        self._inner_mm = _spread(np.argwhere(inside)) * _ATLAS_STEP_MM + self._atlas_corner_mm
        self._astray = np.minimum(ndimage.distance_transform_edt(~inside) * _ATLAS_STEP_MM / 20, 3)

    def __call__(self, trials: np.ndarray) -> np.ndarray:
        """The cost of each row of centre (3) and logarithm of scale (3)."""
        centre, scales = trials[:, None, :3], np.exp(trials[:, None, 3:])
        ribs_mm, inner_mm = self._ribs_mm * scales + centre, self._inner_mm * scales + centre - self._step_mm / 4
        cost = self._mean(np.minimum(self._skeleton.distance_mm(ribs_mm) / FAR_FROM_BONE_MM, 1), ribs_mm, unseen=0.5)
        cost += 1.5 * self._mean(sample(self._foreign, inner_mm, self._step_mm), inner_mm, unseen=0.0)
        in_atlas_mm = (self.aerated_mm - centre) / scales - self._atlas_corner_mm
        cost += 1.5 * sample(self._astray, in_atlas_mm, _ATLAS_STEP_MM).mean(1)
        size = trials[:, 3:].mean(1, keepdims=True)
        surprise = (size[:, 0] / SIZE_SPREAD) ** 2 + (((trials[:, 3:] - size) / PROPORTION_SPREAD) ** 2).sum(1)
        if self._carina_mm is not None:
            off = ((self._carina_mm - centre) / scales - CARINA_MM)[:, 0] / CARINA_SPREAD_MM
            surprise += 3 * np.log1p((off**2).sum(1))
        return cost + 0.01 * surprise

    def _mean(self, values: np.ndarray, points_mm: np.ndarray, unseen: float) -> np.ndarray:
        return np.where(within(self._foreign.shape, points_mm, self._step_mm), values, unseen).mean(1, dtype=float)


def _spread(points: np.ndarray) -> np.ndarray:
    """Some of the points, by steps of the golden ratio, which fall in with no row or slice."""
    return points[np.sort((np.arange(_POINTS) * 0.6180339887 % 1 * len(points)).astype(int))]


def _descend(misfit: _Misfit, trials: np.ndarray, stride_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Compass search. Beside the six parameters it moves the apex, base, front or back alone."""
    shift, stretch = np.eye(6)[:3] * stride_mm, np.eye(6)[3:] * stride_mm / 120
    moves = np.r_[shift, stretch, (shift[:2] + stretch[:2]) / 2, (shift[:2] - stretch[:2]) / 2]
    moves = np.r_[moves, -moves]
    trials, costs = trials.copy(), misfit(trials)
    moving = np.arange(len(trials))
    for _ in range(8):
        tried = misfit((trials[moving, None] + moves).reshape(-1, 6)).reshape(len(moving), -1)
        better = tried.min(1) < costs[moving]
        moving, tried = moving[better], tried[better]
        if not len(moving):
            break
        trials[moving] += moves[tried.argmin(1)]
        costs[moving] = tried.min(1)
    return trials, costs
