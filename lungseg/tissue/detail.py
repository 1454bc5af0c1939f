"""What is at and right beside a cell: the features that place a boundary within its block."""

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging.pyramid import smooth
from lungseg.shape.segmenter import ShapeResult
from lungseg.tissue.context import Context, soft_window

_ALONG_NORMAL_MM = (-4.5, -2.2, 2.2, 4.5, 7.0)


class Detail:
    def __init__(self, thorax: Thorax, shape: ShapeResult, context: Context) -> None:
        self._thorax, self._context = thorax, context
        self._densities = (thorax.hu, context.calm_hu, shape.structure_hu)
        self._shares = (smooth(shape.lungs > 0), thorax.aerated > 0, thorax.gas, thorax.airways)

    def describe(self, flat_blocks: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """[feature, cell] for the cell at `corner` ([axis, cell], each 0 or 1) of each block."""
        blocks, hu = self._context.blocks, self._thorax.hu
        index = self.cells(flat_blocks, corner)
        flat = np.ravel_multi_index(tuple(index), hu.shape)
        normals = self._context.normals.take(blocks.vertex.take(flat_blocks), 1)
        densities = [volume.take(flat) for volume in self._densities]
        for offset_mm in _ALONG_NORMAL_MM:
            at = np.rint(index + offset_mm / self._thorax.lattice.step_mm * normals).astype(int)
            densities.append(hu.take(np.ravel_multi_index(tuple(at), hu.shape, mode="clip")))
        stacked = np.array(densities)
        others = [share.take(flat) for share in self._shares] + [((corner - 0.5) * normals).sum(0)]
        return np.concatenate([soft_window(stacked), np.minimum(stacked, 0) / 500, np.array(others, np.float32)])

    def cells(self, flat_blocks: np.ndarray, corner: np.ndarray) -> np.ndarray:
        return 2 * np.stack(np.unravel_index(flat_blocks, self._context.blocks.sides.shape)) + corner
