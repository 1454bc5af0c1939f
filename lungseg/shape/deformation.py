"""The shapes that a lung's model can take, as a linear function of coefficients with a standard normal prior."""

from dataclasses import dataclass

import numpy as np

from lungseg.shape.distribution import PointDistribution
from lungseg.shape.mesh import gaussian_bumps
from lungseg.shape.pose import Pose

SHIFT_SPREAD_MM = 15.0
STRETCH_SPREAD, SHEAR_SPREAD = 0.08, 0.04
BUMP_COUNT, BUMP_SIGMA_MM, BUMP_SPREAD_MM = 40, 35.0, 2.0


@dataclass(frozen=True)
class Deformation:
    rest_mm: np.ndarray
    modes_mm: np.ndarray
    """(modes, vertices, 3)."""
    fields_mm: np.ndarray
    """(3, fields, vertices): functions that move the vertices along one axis each."""

    @property
    def size(self) -> int:
        return len(self.modes_mm) + 3 * self.fields_mm.shape[1]

    def vertices_mm(self, coefficients: np.ndarray) -> np.ndarray:
        of_modes, of_fields = np.split(coefficients, [len(self.modes_mm)])
        moved_mm = (of_fields.reshape(3, 1, -1) @ self.fields_mm)[:, 0].T
        return self.rest_mm + np.tensordot(of_modes, self.modes_mm, 1) + moved_mm

    def at(self, chosen: np.ndarray) -> "Deformation":
        return Deformation(self.rest_mm[chosen], self.modes_mm.take(chosen, 1), self.fields_mm.take(chosen, 2))

    def normal_equations(
        self, targets_mm: np.ndarray, directions: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For the least weighted squares of each vertex's distance from its target, measured along its direction."""
        scaled = directions * np.sqrt(weights)[:, None]
        by_modes = sum(self.modes_mm[:, :, axis] * scaled[:, axis] for axis in range(3))
        design = np.concatenate([by_modes, *(self.fields_mm * scaled.T[:, None])])
        return design @ design.T, design @ ((targets_mm - self.rest_mm) * scaled).sum(1)


def with_other_lung(lung: PointDistribution, pose: Pose) -> Deformation:
    """The same coefficients move both lungs: the modes of the whole chest, and an affine map."""
    modes_mm = np.tensordot(lung.coupling.T, lung.modes_mm, 1) * pose.scales
    return Deformation(pose.place(lung.mean_mm), modes_mm, _affine_fields(lung.mean_mm * pose.scales))


def alone(lung: PointDistribution, rest_mm: np.ndarray, scales: np.ndarray) -> Deformation:
    """This lung's own modes, an affine map, and smooth bumps for what no training shape showed."""
    bumps_mm = BUMP_SPREAD_MM * gaussian_bumps(lung.mean_mm, BUMP_COUNT, BUMP_SIGMA_MM).T
    affine_mm = _affine_fields(rest_mm - rest_mm.mean(0)) / 2
    return Deformation(rest_mm, lung.modes_mm * scales, np.concatenate([affine_mm, [bumps_mm] * 3], axis=1))


def _affine_fields(centred_mm: np.ndarray) -> np.ndarray:
    spreads = np.where(np.eye(3), STRETCH_SPREAD, SHEAR_SPREAD)
    return np.concatenate(
        [np.full((3, 1, len(centred_mm)), SHIFT_SPREAD_MM), spreads[..., None] * centred_mm.T], axis=1
    )
