"""From a label image to the surface of each lung, in millimetres."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from skimage.measure import marching_cubes

from lungseg.imaging.lattice import Lattice
from lungseg.imaging.morphology import bounding_box
from lungseg.io.grid import Grid
from lungseg.io.read import read_mask
from lungseg.pipeline.outside_masks import MaskSource
from lungseg.shape.mesh import enclosed_ml, vertex_normals

STEP_MM = 3.0
_MARGIN_CELLS = 3


@dataclass(frozen=True)
class MaskSurface:
    vertices_mm: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    volume_ml: float
    stray_share: float
    """Of the label's volume, what lies apart from its largest piece."""
    cut_cm2: float
    """The area in which the label meets the faces of its image."""


def surface_of(occupancy: np.ndarray, step_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of the half level of a volume of values from 0 to 1."""
    vertices, faces, _, _ = marching_cubes(np.pad(occupancy, 1), 0.4999, allow_degenerate=False)
    vertices = (vertices.astype(float) - 1) * step_mm
    return vertices, faces if enclosed_ml(vertices, faces) > 0 else faces[:, ::-1]


def lung_surfaces(source: MaskSource) -> list[MaskSurface]:
    """The surfaces of label 1 (right) and label 2 (left), of those that the image has."""
    image = source if isinstance(source, sitk.Image) else sitk.ReadImage(source)
    grid = Grid.of(image)
    labels = read_mask(image, grid)
    surfaces = (_surface(labels == side, grid.spacing_mm) for side in (1, 2))
    return [surface for surface in surfaces if surface]


def _surface(lung: np.ndarray, spacing_mm: tuple[float, ...]) -> MaskSurface | None:
    if not lung.any():
        return None
    box = bounding_box(lung)
    face_mm2 = np.prod(spacing_mm) / np.array(spacing_mm)
    cut_mm2 = sum(lung.swapaxes(0, axis)[[0, -1]].sum() * face_mm2[axis] for axis in range(3))
    padding = np.ceil(_MARGIN_CELLS * STEP_MM / np.array(spacing_mm)).astype(int)
    lung = np.pad(lung[box], np.c_[padding, padding])
    cells = np.ceil(np.multiply(lung.shape, spacing_mm) / STEP_MM).astype(int)
    occupancy = Lattice(tuple(cells), STEP_MM, (0.0,) * 3, lung.shape, spacing_mm).average(lung)
    occupancy = ndimage.gaussian_filter(occupancy, 0.5)

    pieces, count = ndimage.label(occupancy > 0.5)
    if not count:
        return None
    sizes = np.bincount(pieces.ravel())[1:]
    main = pieces == sizes.argmax() + 1
    solid = ndimage.binary_fill_holes(main)
    occupancy[solid & ~main] = 1
    occupancy[~solid & (pieces > 0)] = 0
    vertices, faces = surface_of(occupancy, STEP_MM)
    vertices += (np.array([part.start for part in box]) - padding - 0.5) * spacing_mm + STEP_MM / 2
    stray_share = float(1 - sizes.max() / sizes.sum())
    normals = vertex_normals(vertices, faces)
    return MaskSurface(vertices, faces, normals, enclosed_ml(vertices, faces), stray_share, float(cut_mm2) / 100)
