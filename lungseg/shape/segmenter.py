"""The model-based segmenter (fusion paper, section 2.3)."""

from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging.total_variation import tv_l1
from lungseg.shape import deformation
from lungseg.shape.distribution import PointDistribution, lung_models
from lungseg.shape.edges import Evidence, evidence_by_side
from lungseg.shape.matching import ALONE, TOGETHER, Lung, match
from lungseg.shape.mesh import adjacency, neighbour_mean, unit, vertex_normals
from lungseg.shape.optimal_surface import optimal_surface
from lungseg.shape.other_air import other_air
from lungseg.shape.pose import Pose, find_pose
from lungseg.shape.rasterise import rasterise
from lungseg.shape.skeleton import Skeleton
from lungseg.shape.targets import CLEAR_EDGE
from lungseg.shape.texture import texture_strength
from lungseg.storage import Arrays
from lungseg.threads import thread_map, together

COLUMN_REACH_MM, NODE_PITCH_MM, MOST_STEP_NODES = 12.0, 1.5, 2
COST_PER_MM = 0.02
FOREIGN_COST_PER_MM, AIR_GAIN_PER_MM = 0.08, 0.04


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
    lattice = thorax.lattice

    def place() -> tuple[Skeleton, Pose]:
        skeleton = Skeleton(thorax)
        return skeleton, find_pose(thorax, skeleton, list(models.values()))

    structure_hu, (skeleton, pose) = together(lambda: tv_l1(thorax.hu), place)
    posed = [
        rasterise(pose.place(lung.mean_mm), lung.faces, lattice.shape, lattice.step_mm) for lung in models.values()
    ]
    air = other_air(thorax, posed[0] | posed[1])
    texture = texture_strength(thorax.hu, structure_hu, air)
    evidence = evidence_by_side(thorax, structure_hu, texture, air)
    pair = [Lung(model, deformation.with_other_lung(model, pose), evidence[side]) for side, model in models.items()]
    rough_mm = dict(zip(models, match(pair, skeleton, TOGETHER), strict=True))

    def finish(side: int) -> tuple[np.ndarray, np.ndarray, Surface]:
        model = models[side]
        lung = Lung(model, deformation.alone(model, rough_mm[side], pose.scales), evidence[side])
        (matched_mm,) = match([lung], skeleton, ALONE)
        surface = _refined(model, matched_mm, evidence[side])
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
    costs += NODE_PITCH_MM * np.cumsum(FOREIGN_COST_PER_MM * profiles.foreign - AIR_GAIN_PER_MM * profiles.airy, axis=1)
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
