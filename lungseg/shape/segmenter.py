"""The model-based segmenter (fusion paper, section 2.3)."""

from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.shape import deformation
from lungseg.shape.distribution import PointDistribution, lung_models
from lungseg.shape.edges import Evidence, evidence_by_side
from lungseg.shape.matching import ALONE, CLEAR_EDGE, TOGETHER, Lung, match
from lungseg.shape.mesh import adjacency, neighbour_mean, unit, vertex_normals
from lungseg.shape.optimal_surface import optimal_surface
from lungseg.shape.pose import find_pose
from lungseg.shape.rasterise import rasterise
from lungseg.shape.texture import split_texture
from lungseg.storage import Arrays
from lungseg.threads import thread_map, together

COLUMN_REACH_MM, NODE_PITCH_MM, MOST_STEP_NODES = 12.0, 1.5, 2
COST_PER_MM = 0.02


@dataclass(frozen=True)
class Surface:
    vertices_mm: np.ndarray
    """(z, y, x): the cell index times the lattice's step. They lie beyond the lattice where the scan cuts the lung."""
    normals: np.ndarray
    template_mm: np.ndarray
    """The same vertices on the mean shape, whose origin is the middle of the chest."""
    faces: np.ndarray
    support: np.ndarray
    """From 0 to 1 for each vertex: an edge was found there."""
    costal: np.ndarray
    """The vertices that face the ribs."""


@dataclass(frozen=True)
class ShapeResult:
    matched: np.ndarray
    """Labelled by side, after robust matching."""
    lungs: np.ndarray
    """Labelled by side, after the optimal surface."""
    structure_hu: np.ndarray
    texture: np.ndarray
    """From 0 to 1."""
    surfaces: dict[int, Surface]


def segment_by_shape(thorax: Thorax, part: Arrays) -> ShapeResult:
    models = lung_models(part)
    (structure_hu, texture), pose = together(
        lambda: split_texture(thorax), lambda: find_pose(thorax, list(models.values()))
    )
    evidence = evidence_by_side(thorax, texture)
    pair = [Lung(model, deformation.with_other_lung(model, pose), evidence[side]) for side, model in models.items()]
    rough_mm = dict(zip(models, match(pair, TOGETHER), strict=True))

    def finish(side: int) -> tuple[np.ndarray, np.ndarray, Surface]:
        model = models[side]
        lung = Lung(model, deformation.alone(model, rough_mm[side], pose.scales), evidence[side])
        (matched_mm,) = match([lung], ALONE)
        surface = _refined(model, matched_mm, evidence[side])
        lattice = thorax.lattice
        matched, final = (
            rasterise(vertices_mm, model.faces, lattice.shape, lattice.step_mm)
            for vertices_mm in (matched_mm, surface.vertices_mm)
        )
        return matched, final, surface

    matched, final, surfaces = zip(*thread_map(finish, models), strict=True)
    return ShapeResult(
        _by_side(thorax, *matched),
        _by_side(thorax, *final),
        structure_hu,
        texture,
        dict(zip(models, surfaces, strict=True)),
    )


def _refined(model: PointDistribution, matched_mm: np.ndarray, evidence: Evidence) -> Surface:
    averaging = neighbour_mean(model.faces)
    normals = unit(averaging @ vertex_normals(matched_mm, model.faces))
    profiles = evidence.along(matched_mm, normals, COLUMN_REACH_MM, NODE_PITCH_MM)
    costs = COST_PER_MM * np.abs(profiles.offsets_mm) - profiles.edge
    nodes = optimal_surface(np.rint(100 * costs).astype(int), adjacency(model.faces), MOST_STEP_NODES)
    vertices_mm = matched_mm + normals * profiles.offsets_mm[nodes, None]
    support = np.minimum(profiles.edge[np.arange(len(nodes)), nodes] / CLEAR_EDGE, 1)
    return Surface(
        vertices_mm, vertex_normals(vertices_mm, model.faces), model.mean_mm, model.faces, support, model.costal
    )


def _by_side(thorax: Thorax, right: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Where both surfaces claim a cell, it goes to the side of its air, or else to its side of the midline."""
    sides = right + 2 * left.view(np.uint8)
    both = np.nonzero(sides == 3)
    sides[both] = np.where(thorax.aerated[both] > 0, thorax.aerated[both], 1 + (both[2] > thorax.midline))
    return sides * (thorax.body & ~thorax.airways)
