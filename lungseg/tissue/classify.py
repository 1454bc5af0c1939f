"""The probability of lung and of pleural fluid in every cell."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import repeat_twice
from lungseg.models.network import Network
from lungseg.shape.segmenter import ShapeResult
from lungseg.storage import Arrays
from lungseg.threads import thread_map
from lungseg.tissue.blocks import find_blocks
from lungseg.tissue.context import Context
from lungseg.tissue.detail import Detail
from lungseg.tissue.tidying import tidied

OTHER, LUNG, EFFUSION = range(3)
FEATURES_VERSION = 1
_CORNERS = np.array(list(product((0, 1), repeat=3)))[:, :, None]
_BLOCKS_AT_ONCE = 4096


@dataclass(frozen=True)
class Tissue:
    lung: np.ndarray
    effusion: np.ndarray
    sides: np.ndarray
    """The nearer lung, in every cell."""
    depth: np.ndarray
    """On blocks of two cells: the signed distance to the matched model, over the model's greatest depth."""


class TissueFeatures:
    """All that the network looks at, prepared once."""

    def __init__(self, thorax: Thorax, shape: ShapeResult) -> None:
        self._thorax, self._shape = thorax, shape
        self.blocks = find_blocks(thorax, shape)
        self.context = Context(thorax, shape, self.blocks)
        self.detail = Detail(thorax, shape, self.context)

    def rows(self, flat_blocks: np.ndarray, corner: np.ndarray) -> np.ndarray:
        return np.concatenate([self.context.describe(flat_blocks), self.detail.describe(flat_blocks, corner)]).T

    def classify(self, part: Arrays) -> Tissue:
        """One cell speaks for its block, except near a boundary or where the network is unsure."""
        network, blocks, size = Network.from_arrays(part), self.blocks, self._thorax.hu.shape
        coarse = np.zeros((2, *blocks.sides.shape), np.float32)
        coarse[0] = blocks.sure_lung
        searched = np.flatnonzero(blocks.searched)
        coarse.reshape(2, -1)[:, searched] = self._predict(network, searched, _CORNERS[:1])[0]
        held = coarse.sum(0)
        near_lung = morphology.dilate((held > 0.1) | blocks.aerated, 1, 1)
        settled = morphology.erode(coarse[0] > 0.9, 1, 1) | morphology.erode(coarse[1] > 0.9, 1, 1)
        closer = np.flatnonzero(near_lung & ~settled & blocks.searched)
        fine = np.stack([repeat_twice(volume, size) for volume in coarse])
        for corner, probabilities in zip(_CORNERS, self._predict(network, closer, _CORNERS), strict=True):
            fine[:, *self.detail.cells(closer, corner)] = probabilities
        lung, effusion = tidied(fine, self.context.calm_hu, self._thorax.lattice.cell_ml)
        to_matched_mm = blocks.to_matched_mm
        return Tissue(
            lung * ~self._thorax.airways, effusion, self._sides(), to_matched_mm / max(-to_matched_mm.min(), 1)
        )

    def _predict(self, network: Network, flat_blocks: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """[corner, lung or effusion, block]. The cells of a block share the costly part of the first layer."""

        def predict_batch(batch: np.ndarray) -> np.ndarray:
            context = self.context.describe(batch)
            of_context, of_detail = np.split(network.weights[0], [len(context)])
            shared = context.T @ of_context
            weighted = (shared + self.detail.describe(batch, corner).T @ of_detail for corner in corners)
            return np.stack([network.predict_from_first_layer(first).T[[LUNG, EFFUSION]] for first in weighted])

        if not len(flat_blocks):
            return np.zeros((len(corners), 2, 0), np.float32)
        batches = np.array_split(flat_blocks, 1 + len(flat_blocks) // _BLOCKS_AT_ONCE)
        return np.concatenate(thread_map(predict_batch, batches), axis=2)

    def _sides(self) -> np.ndarray:
        """The air knows its side best, then the model."""
        aerated, modelled = self._thorax.aerated, self._shape.lungs
        known = morphology.extend_labels(aerated, morphology.dilate(aerated > 0, 2, 1), steps=2)
        known = np.where(known > 0, known, modelled)
        return np.where(known > 0, known, repeat_twice(self.blocks.sides, known.shape))
