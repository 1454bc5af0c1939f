"""One mesh for all lungs of a side, so that a vertex means the same place in each."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from lungseg.learning.shape_surfaces import MaskSurface, surface_of
from lungseg.shape.mesh import adjacency, gaussian_bumps, neighbour_mean, unit, vertex_normals
from lungseg.shape.rasterise import rasterise

MESH_STEP_MM = 6.0
NORMAL_WEIGHT_MM = 8.0
"""What a unit of difference between two normals counts for when the nearest point is sought."""
SMOOTH_RIDGES = (30, 10, 3, 1, 0.5, 0.3, 0.2)
STIFFNESSES = (40, 20, 10, 5, 3, 2, 1)
SHAPES_FOR_TEMPLATE = 10
_FINE_STEP_MM = 2.0


class Template:
    def __init__(self, vertices_mm: np.ndarray, faces: np.ndarray) -> None:
        self.vertices_mm, self.faces = vertices_mm, faces
        centred = (vertices_mm - vertices_mm.mean(0)) / 20
        self._basis = np.c_[np.full(len(centred), 10.0), centred, gaussian_bumps(vertices_mm, 60, 40.0)]
        links = adjacency(faces)
        self._laplacian = sparse.diags_array(links.sum(1)) - links

    def laid_on(self, surface: MaskSurface) -> np.ndarray:
        """The vertices moved onto a surface: by smooth bumps first, then freely under a stiffness that falls."""
        points = np.c_[surface.vertices_mm, NORMAL_WEIGHT_MM * surface.normals]
        tree = KDTree(points)
        start = vertices = _boxed_like(self.vertices_mm, surface.vertices_mm)
        for ridge in SMOOTH_RIDGES:
            weights, targets = self._pulls(vertices, tree, stride=6)
            weighted = self._basis.T * weights
            stiffened = weighted @ self._basis + ridge * np.eye(len(weighted))
            vertices = start + self._basis @ np.linalg.solve(stiffened, weighted @ (targets - start))
        start = vertices
        for stiffness in STIFFNESSES:
            weights, targets = self._pulls(vertices, tree, stride=3)
            system = sparse.csc_array(sparse.diags_array(weights) + stiffness * self._laplacian)
            solver = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            vertices = start + solver.solve(weights[:, None] * (targets - start))
            start = (start + vertices) / 2
        return vertices

    def _pulls(self, vertices: np.ndarray, tree: KDTree, stride: int) -> tuple[np.ndarray, np.ndarray]:
        """Each vertex is drawn to its nearest point, and by the points to which it is nearest."""
        own = np.c_[vertices, NORMAL_WEIGHT_MM * vertex_normals(vertices, self.faces)]
        nearest = tree.data[tree.query(own, eps=0.5)[1]]
        plane = nearest[:, 3:] / NORMAL_WEIGHT_MM
        sums = vertices + plane * ((nearest[:, :3] - vertices) * plane).sum(1, keepdims=True)
        points = tree.data[::stride]
        drawn = KDTree(own).query(points, eps=0.5)[1]
        share = len(vertices) / len(points)
        np.add.at(sums, drawn, share * points[:, :3])
        weights = 1 + share * np.bincount(drawn, minlength=len(vertices))
        return weights, sums / weights[:, None]


def template_for(surfaces: Sequence[MaskSurface]) -> Template:
    """An evenly meshed mean of some of the surfaces."""
    chosen = surfaces[:: max(1, len(surfaces) // SHAPES_FOR_TEMPLATE)]
    box = np.stack([np.zeros(3), np.mean([np.ptp(surface.vertices_mm, axis=0) for surface in chosen], axis=0)])
    rough = _remeshed([(_boxed_like(surface.vertices_mm, box), surface.faces) for surface in chosen])
    # A mean of volumes loses the thin rims of the base; a mean of corresponding points has them.
    return _remeshed([(np.mean([_boxed_like(rough.laid_on(surface), box) for surface in chosen], axis=0), rough.faces)])


def _boxed_like(vertices: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (vertices - vertices.min(0)) / np.ptp(vertices, axis=0) * np.ptp(others, axis=0) + others.min(0)


def _remeshed(meshes: list[tuple[np.ndarray, np.ndarray]]) -> Template:
    shape = tuple((meshes[0][0].max(0) / _FINE_STEP_MM).astype(int) + 12)
    filled = [rasterise(vertices + 5 * _FINE_STEP_MM, faces, shape, _FINE_STEP_MM) for vertices, faces in meshes]
    occupancy = ndimage.gaussian_filter(np.mean(filled, axis=0, dtype=np.float32), 1.5)
    stride = round(MESH_STEP_MM / _FINE_STEP_MM)
    coarse = occupancy[::stride, ::stride, ::stride].copy()
    pieces = ndimage.label(coarse > 0.5)[0]
    coarse[(pieces > 0) & (pieces != np.bincount(pieces[pieces > 0]).argmax())] = 0
    vertices, faces = surface_of(coarse, MESH_STEP_MM)
    averaging = neighbour_mean(faces)
    for _ in range(15):  # Marching cubes leaves slivers, so slide the vertices along the surface until they are even.
        normals = unit(averaging @ vertex_normals(vertices, faces))
        slide = averaging @ vertices - vertices
        vertices = vertices + 0.5 * (slide - 0.8 * normals * (slide * normals).sum(1, keepdims=True))
    return Template(vertices, faces)
