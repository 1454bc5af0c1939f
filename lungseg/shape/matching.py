"""Robust active shape matching (fusion paper, section 2.3): fit the edges that agree, and outvote the rest."""

from dataclasses import dataclass

import numpy as np

from lungseg.shape.deformation import Deformation
from lungseg.shape.distribution import PointDistribution
from lungseg.shape.edges import Evidence
from lungseg.shape.mesh import vertex_normals
from lungseg.shape.skeleton import Skeleton
from lungseg.shape.targets import Search, find_targets

RIDGE_PER_MM = 20.0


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


def match(lungs: list[Lung], skeleton: Skeleton, schedule: Schedule) -> list[np.ndarray]:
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
            search = Search(
                vertices_mm, normals, lung.model.costal[some], lung.model.on_bone[some], reach_mm, tolerance_mm
            )
            moves_mm, weights = find_targets(search, lung.evidence, skeleton)
            targets_mm = vertices_mm + normals * moves_mm[:, None]
            own_matrix, own_vector = deformation.normal_equations(
                targets_mm, normals, weights * schedule.every_nth_vertex
            )
            matrix += own_matrix
            vector += own_vector
        coefficients = np.linalg.solve(matrix, vector)
    return [lung.deformation.vertices_mm(coefficients) for lung in lungs]
