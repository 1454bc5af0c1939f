"""Robust active shape matching (fusion paper, section 2.3): fit the edges that agree, and outvote the rest."""

from dataclasses import dataclass

import numpy as np

from lungseg.shape.deformation import Deformation
from lungseg.shape.distribution import PointDistribution
from lungseg.shape.edges import Evidence
from lungseg.shape.mesh import vertex_normals
from lungseg.shape.pose import RIB_GAP_MM

PITCH_MM = 2.0
CLEAR_EDGE = 0.3
AERATED_BELOW_HU = -450
RIB_WEIGHT = 0.3
RIDGE_PER_MM = 10.0


@dataclass(frozen=True)
class Schedule:
    """Each pair is the value in the first round and in the last."""

    rounds: int
    reach_mm: tuple[float, float]
    tolerance_mm: tuple[float, float]
    every_nth_vertex: int


TOGETHER = Schedule(10, (30, 16), (20, 8), 3)
ALONE = Schedule(10, (24, 12), (8, 4), 2)


@dataclass(frozen=True)
class Lung:
    model: PointDistribution
    deformation: Deformation
    evidence: Evidence


def match(lungs: list[Lung], schedule: Schedule) -> list[np.ndarray]:
    """The vertices of each lung, when one set of coefficients moves them all."""
    coefficients = np.zeros(lungs[0].deformation.size)
    chosen = [np.arange(0, len(lung.model.mean_mm), schedule.every_nth_vertex) for lung in lungs]
    thinned = [lung.deformation.at(some) for lung, some in zip(lungs, chosen, strict=True)]
    reaches_mm = np.linspace(*schedule.reach_mm, schedule.rounds)
    for reach_mm, tolerance_mm in zip(reaches_mm, np.geomspace(*schedule.tolerance_mm, schedule.rounds), strict=True):
        matrix = np.eye(len(coefficients)) * RIDGE_PER_MM * tolerance_mm
        vector = np.zeros_like(coefficients)
        for lung, some, deformation in zip(lungs, chosen, thinned, strict=True):
            vertices_mm = lung.deformation.vertices_mm(coefficients)
            vertices_mm, normals = vertices_mm[some], vertex_normals(vertices_mm, lung.model.faces)[some]
            moves_mm, weights = _targets(
                lung.evidence, vertices_mm, normals, lung.model.costal[some], reach_mm, tolerance_mm
            )
            targets_mm = vertices_mm + normals * moves_mm[:, None]
            own_matrix, own_vector = deformation.normal_equations(
                targets_mm, normals, weights * schedule.every_nth_vertex
            )
            matrix += own_matrix
            vector += own_vector
        coefficients = np.linalg.solve(matrix, vector)
    return [lung.deformation.vertices_mm(coefficients) for lung in lungs]


def _targets(
    evidence: Evidence,
    vertices_mm: np.ndarray,
    normals: np.ndarray,
    costal: np.ndarray,
    reach_mm: float,
    tolerance_mm: float,
) -> tuple[np.ndarray, np.ndarray]:
    """How far out along its normal each vertex should move, and how much that counts."""
    profiles = evidence.along(vertices_mm, normals, reach_mm, PITCH_MM)
    offsets_mm, rows = profiles.offsets_mm, np.arange(len(normals))
    appeal = profiles.edge / (1 + (np.where(offsets_mm > 0, 0.5, 1) * offsets_mm / reach_mm) ** 2)
    best = appeal.argmax(1)
    around = np.clip(best[:, None] + [-1, 0, 1], 0, len(offsets_mm) - 1)
    strengths = profiles.edge[rows[:, None], around]
    moves_mm = (strengths * offsets_mm[around]).sum(1) / np.maximum(strengths.sum(1), 1e-6)
    found = np.minimum(strengths[:, 1] / CLEAR_EDGE, 1)

    outer = slice(len(offsets_mm) // 2, None)
    submerged = (profiles.hu[:, outer].mean(1) < AERATED_BELOW_HU) & (profiles.hu[:, -1] < AERATED_BELOW_HU)
    submerged &= profiles.seen[:, outer].all(1)
    moves_mm[submerged], found[submerged] = reach_mm, 1
    weights = found * trust(moves_mm / tolerance_mm, costal)

    blind = np.flatnonzero(costal & (weights < RIB_WEIGHT / 2) & (moves_mm <= 0))
    to_rib_mm = evidence.to_bone_mm(vertices_mm[blind], normals[blind], reach_mm) - RIB_GAP_MM
    blind, to_rib_mm = blind[np.isfinite(to_rib_mm)], to_rib_mm[np.isfinite(to_rib_mm)]
    moves_mm[blind], weights[blind] = to_rib_mm, RIB_WEIGHT / (1 + (to_rib_mm / (2 * tolerance_mm)) ** 2)
    return moves_mm, weights


def trust(misfit: np.ndarray, costal: np.ndarray) -> np.ndarray:
    """Disease moves an edge inwards and never outwards. Under the ribs an inward edge is most likely disease;
    elsewhere it may as well be the heart or the diaphragm."""
    inward = np.where(costal, (1 + misfit**2) ** -2, 1 / (1 + (misfit / 3) ** 2))
    return np.where(misfit > 0, (1 + (misfit / 2) ** 2) ** -0.5, inward)
