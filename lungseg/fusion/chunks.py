"""Section 3.1: where the inputs differ, cut into large pieces, small pieces and boundary bias.

Beyond the paper, a piece is also cut wherever the tissue in it changes, and pieces are offered where the inputs
agree with each other but not with the tissue network.
"""

from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.fusion.constants import FUSION
from lungseg.imaging import morphology
from lungseg.imaging.pieces import absorb, pieces_of
from lungseg.imaging.pyramid import smooth
from lungseg.tissue.classify import Tissue

OFFERED_FROM = 0.15
SURE_FROM = 0.85


@dataclass(frozen=True)
class Difference:
    """All on one box of the lattice."""

    box: tuple[slice, ...]
    votes: np.ndarray
    """Bit n is set where input n holds the cell."""
    common: np.ndarray
    pieces: np.ndarray
    """The large pieces, numbered from 1. Each lies on one side."""
    small: np.ndarray
    bias: np.ndarray


def find_difference(
    inputs: list[np.ndarray], thorax: Thorax, tissue: Tissue, small_ml: float = FUSION.small_chunk_ml
) -> Difference:
    offered = (tissue.lung > OFFERED_FROM) | (tissue.effusion > 0.5)
    box = morphology.bounding_box(np.logical_or.reduce([offered, thorax.aerated > 0, *inputs]), margin=2)
    lung, effusion, hu = tissue.lung[box], tissue.effusion[box], thorax.hu[box]
    votes = np.zeros(lung.shape, np.uint8)
    for bit, mask in enumerate(inputs):
        votes |= mask[box].view(np.uint8) << bit
    airy = smooth(hu) < FUSION.sliver_lung_hu
    # Solid lesions are always chunks, even where all inputs hold them, so that a site can decide otherwise.
    solid = morphology.dilate(morphology.open_(hu > -100, 4, thorax.lattice.step_mm), 1, 1)
    common = (votes == 2 ** len(inputs) - 1) & (lung > 0.5) & ~solid
    disputed = ((votes > 0) | offered[box]) & ~common & ~thorax.airways[box]

    is_lung = lung > np.maximum(effusion, 1 - lung - effusion)
    is_fluid = ~is_lung & (effusion > 1 - lung - effusion)
    kinds = (tissue.sides[box] + 2 * is_lung.view(np.uint8) + 4 * is_fluid.view(np.uint8)) * disputed
    least_cells = small_ml / thorax.lattice.cell_ml
    thick = pieces_of(kinds, 1)
    large = absorb((np.bincount(thick.reshape(-1)) >= least_cells)[thick] * thick, kinds, steps=2)

    unsure = (lung > OFFERED_FROM) & (lung < SURE_FROM)
    source = (votes > 0).view(np.uint8) + (votes & 1) + (votes == 2 ** len(inputs) - 1)
    finer = kinds + 8 * (source + 4 * unsure.view(np.uint8) + 8 * airy.view(np.uint8) + 16 * solid.view(np.uint8))
    pieces = _subdivide(large, pieces_of(finer * (large > 0), 4 * least_cells), kinds)
    left_over = disputed & (pieces == 0)
    return Difference(box, votes, common, pieces, left_over & (thick > 0), left_over & (thick == 0))


def _subdivide(large: np.ndarray, seeds: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Share each large piece out among the homogeneous seeds in it. What no seed reaches stays together."""
    grown = absorb(seeds, kinds * (large > 0), steps=8)
    rest = pieces_of(kinds * ((large > 0) & (grown == 0)), 8)
    return absorb(np.where(rest > 0, rest + grown.max(), grown), kinds * (large > 0), steps=3)
