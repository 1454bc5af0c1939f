"""Section 3.2.1: the seven feature volumes, read at the cells of each piece, and features of its context.

A piece keeps quantiles of each volume, not a histogram, so that new bins can be learned from stored examples.
"""

from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.fusion.constants import FUSION
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import smooth
from lungseg.shape.segmenter import ShapeResult
from lungseg.storage import Arrays
from lungseg.tissue.classify import Tissue

FEATURES_VERSION = 1
VOLUMES = ("density", "gradient", "curvature", "boundary_distance", "texture", "y_location", "z_location")
QUANTILES = 24
CONTACTS = ("aerated", "rib", "fat", "mediastinum", "airway", "gas", "likely_lung", "likely_effusion")
CONTEXT = (
    "density_mean",
    "density_sd",
    "gradient_mean",
    "gradient_sd",
    "log_volume",
    "surface_share",
    "lateral",
    "fluid_share",
    "gas_share",
    "in_region_growing",
    "in_shape_model",
    "outside_masks",
    "lung_logit",
    "effusion_logit",
    "lung_sd",
    *(f"touches_{name}" for name in CONTACTS),
)
_MOST_CELLS = 3000


@dataclass(frozen=True)
class Opinions:
    """Masks on the lattice that features rest on, whichever of them are inputs."""

    region_growing: np.ndarray
    outside: tuple[np.ndarray, ...] = ()


def describe_pieces(
    pieces: np.ndarray, box: tuple[slice, ...], thorax: Thorax, shape: ShapeResult, tissue: Tissue, opinions: Opinions
) -> Arrays:
    """`quantiles` [piece, volume, quantile] and `context` [piece, feature], for pieces numbered 1..n in `box`."""
    count = int(pieces.max())
    flat = np.flatnonzero(pieces)
    numbers = pieces.reshape(-1)[flat]
    members = np.split(flat[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers))[1:-1])
    quantiles = np.zeros((count, len(VOLUMES), QUANTILES), np.float32)
    context = np.zeros((count, len(CONTEXT)), np.float32)
    reader = _Reader(pieces, box, thorax, shape, tissue, opinions)
    for row, cells in enumerate(members[:count]):
        quantiles[row], context[row] = reader.describe(row + 1, cells)
    return {"quantiles": quantiles, "context": context}


class _Reader:
    def __init__(
        self,
        pieces: np.ndarray,
        box: tuple[slice, ...],
        thorax: Thorax,
        shape: ShapeResult,
        tissue: Tissue,
        opinions: Opinions,
    ) -> None:
        self.thorax, self.shape, self.tissue, self.opinions = thorax, shape, tissue, opinions
        self.box_shape, self.corner = pieces.shape, np.array([[part.start] for part in box])
        self.pieces = np.zeros(thorax.hu.shape, pieces.dtype)
        self.pieces[box] = pieces
        self.low_density = smooth(thorax.hu < FUSION.curvature_threshold_hu, 2)
        self.model_box = morphology.bounding_box(shape.matched > 0) if shape.matched.any() else box

    def describe(self, number: int, members: np.ndarray) -> tuple[np.ndarray, list[float]]:
        thorax, tissue = self.thorax, self.tissue
        index = np.stack(np.unravel_index(members[:: 1 + len(members) // _MOST_CELLS], self.box_shape)) + self.corner
        cells, ring = self._flat(index), self._ring(index, 1)
        density = self.shape.structure_hu.take(cells)
        around = self.shape.structure_hu.take(ring)
        gradient = np.linalg.norm(around[:3] - around[3:], axis=0) / (2 * thorax.lattice.step_mm)
        height, back = (
            (index[a] - self.model_box[a].start) / (self.model_box[a].stop - self.model_box[a].start) for a in (0, 1)
        )
        volumes = [
            density,
            gradient,
            np.abs(self.low_density.take(ring).sum(0) - 6 * self.low_density.take(cells)),
            tissue.depth[tuple(index // 2)],
            self.shape.texture.take(cells),
            back,
            height,
        ]
        on_surface = self.pieces.take(ring) != number
        lung = tissue.lung.take(cells)
        outside = [2 * mask.take(cells).mean() - 1 for mask in self.opinions.outside]
        context = [
            density.mean(),
            density.std(),
            gradient.mean(),
            gradient.std(),
            np.log(len(members) * thorax.lattice.cell_ml),
            on_surface.mean(),
            np.abs(index[2] - thorax.midline).mean() * thorax.lattice.step_mm / 100,
            ((density >= FUSION.fluid_hu[0]) & (density <= FUSION.fluid_hu[1])).mean(),
            thorax.gas.take(cells).mean(),
            self.opinions.region_growing.take(cells).mean(),
            (self.shape.lungs.take(cells) > 0).mean(),
            np.mean(outside) if outside else 0.0,
            _logit(lung.mean()),
            _logit(tissue.effusion.take(cells).mean()),
            lung.std(),
            *self._contacts(self._ring(index, 2)[on_surface] if on_surface.any() else cells),
        ]
        return np.quantile(volumes, (np.arange(QUANTILES) + 0.5) / QUANTILES, axis=1).T, context

    def _contacts(self, beyond: np.ndarray) -> list[float]:
        """The share of the piece's surface that faces each of CONTACTS."""
        thorax = self.thorax
        hu, lung = thorax.hu.take(beyond), self.tissue.lung.take(beyond)
        central = np.abs(beyond % thorax.hu.shape[2] - thorax.midline) * thorax.lattice.step_mm < 50
        faces = [
            thorax.aerated.take(beyond) > 0,
            thorax.bone.take(beyond),
            (hu > -160) & (hu < -30) & (lung < 0.5),
            central & (hu > -160) & (lung < 0.5),
            thorax.airways.take(beyond),
            thorax.gas.take(beyond),
            lung,
            self.tissue.effusion.take(beyond),
        ]
        return [face.mean() for face in faces]

    def _ring(self, index: np.ndarray, steps: int) -> np.ndarray:
        """[6, cell]: the cells so many steps away along each axis, forwards and then backwards."""
        offsets = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)]) * steps
        return np.stack([self._flat(index + offset[:, None]) for offset in offsets])

    def _flat(self, index: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(index), self.thorax.hu.shape, mode="clip")


def _logit(probability: float) -> float:
    return float(np.log((probability + 0.003) / (1.003 - probability)))
