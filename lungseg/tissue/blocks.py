"""The chest in blocks of 2 x 2 x 2 cells, placed relative to the shape model."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from lungseg.anatomy.air import BOWEL_HU
from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.distance import signed_distance_mm
from lungseg.imaging.pyramid import halve, repeat_twice
from lungseg.shape.segmenter import ShapeResult
from lungseg.threads import together

OPEN_AIR_HU = -700
REACH_MM = 20
REACH_BELOW_MM = 72
REACH_BEHIND_MM = 32


@dataclass(frozen=True)
class Blocks:
    step_mm: float
    aerated: np.ndarray
    to_shape_mm: np.ndarray
    """Signed, to the optimal surface."""
    to_matched_mm: np.ndarray
    to_aerated_mm: np.ndarray
    sure_lung: np.ndarray
    """Deep inside both the air and the model, or open to such air."""
    searched: np.ndarray
    """Where lung or fluid could be, and it is not sure."""
    vertex: np.ndarray
    """The nearest vertex, counted through the right surface and then the left."""
    sides: np.ndarray


def find_blocks(thorax: Thorax, shape: ShapeResult) -> Blocks:
    step_mm = 2 * thorax.lattice.step_mm
    aerated, modelled, matched = (halve(mask > 0) >= 0.5 for mask in (thorax.aerated, shape.lungs, shape.matched))
    vertex, *distances = together(
        lambda: _nearest_vertices(shape, aerated.shape, step_mm),
        *(lambda mask=mask: signed_distance_mm(mask, step_mm) for mask in (modelled, matched, aerated)),
    )
    sure_lung = (distances[0] < -12) & morphology.erode(morphology.close(aerated, step_mm, step_mm), 8, step_mm)
    sure_lung |= _open_air(thorax, sure_lung) & ((distances[0] < 0) | (halve(thorax.hu) > BOWEL_HU))
    searched = _within_reach(aerated | modelled, step_mm) & thorax.body[::2, ::2, ::2] & ~sure_lung
    sides = (1 + (vertex >= len(shape.surfaces[1].vertices_mm))).astype(np.uint8)
    return Blocks(step_mm, aerated, distances[0], distances[1], distances[2], sure_lung, searched, vertex, sides)


def _open_air(thorax: Thorax, deep: np.ndarray) -> np.ndarray:
    """Air that no wall parts from the bulk of a lung. Inside the model it is emphysema, however dark."""
    air = halve((thorax.aerated > 0) & (thorax.hu < OPEN_AIR_HU)) == 1
    parts, count = ndimage.label(air)
    held = np.bincount(parts[air & deep], minlength=count + 1)
    return (held > held.max() / 5)[parts]


def _within_reach(lungs: np.ndarray, step_mm: float) -> np.ndarray:
    """A solid base or a deep effusion can lie well below or behind all that was found."""
    swept = lungs.copy()
    for _ in range(round(REACH_BELOW_MM / step_mm)):
        swept[:-1] |= swept[1:].copy()
    for _ in range(round(REACH_BEHIND_MM / step_mm)):
        swept[:, 1:] |= swept[:, :-1].copy()
    return swept | morphology.dilate(lungs, REACH_MM, step_mm)


def _nearest_vertices(shape: ShapeResult, size: tuple[int, ...], step_mm: float) -> np.ndarray:
    """Looked up for every second block, which is as fine as the mesh."""
    tree = cKDTree(np.concatenate([surface.vertices_mm for surface in shape.surfaces.values()]))
    centres_mm = (np.moveaxis(np.mgrid[tuple(slice(0, count, 2) for count in size)], 0, -1) + 0.75) * step_mm
    return repeat_twice(tree.query(centres_mm, eps=0.2)[1].astype(np.int32), size)
