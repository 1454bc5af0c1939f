"""Examples from labelled regions of an analysed scan: edits, split and clicked chunks, and reference masks."""

import numpy as np

from lungseg.fusion.chunks import find_difference
from lungseg.fusion.constants import FUSION
from lungseg.fusion.features import Opinions, describe_pieces
from lungseg.fusion.region_growing import grow_lungs
from lungseg.imaging import morphology
from lungseg.imaging.pieces import absorb, pieces_of
from lungseg.learning.chunk_fitting import volumes_ml
from lungseg.learning.examples import Examples
from lungseg.learning.statements import pure_regions
from lungseg.learning.teachable import FUSION_PIECES, PLS_SUPERVOXELS
from lungseg.pipeline.analysis import Analysis
from lungseg.pls.candidates import find_candidates
from lungseg.pls.cavities import find_cavities
from lungseg.pls.field import Field
from lungseg.pls.method import ROWS_PER_CHUNK
from lungseg.pls.parenchyma import segment_parenchyma


def piece_examples(
    analysis: Analysis,
    numbers: np.ndarray,
    kinds: np.ndarray,
    outside: tuple[np.ndarray, ...] = (),
    with_rest: bool = True,
) -> Examples:
    """`numbers` has a statement's number in each cell of the lattice, or 0, and `kinds` the class of each number.

    Fusion's own pieces are examples where they are pure. `with_rest` cuts what is left of each statement into more.
    """
    thorax, shape, tissue = analysis.thorax, analysis.shape, analysis.tissue
    grown = grow_lungs(thorax)
    difference = find_difference([grown, shape.lungs > 0, *outside], thorax, tissue)
    pieces = np.zeros(numbers.shape, np.int32)
    pieces[difference.box] = difference.pieces
    pieces *= _statement_of(pieces, numbers, kinds)[pieces] > 0
    if with_rest:
        rest = (2 * numbers.astype(np.int32) + tissue.sides) * ((numbers > 0) & (pieces == 0))
        own = absorb(pieces_of(rest, FUSION.small_chunk_ml / thorax.lattice.cell_ml), rest, steps=2)
        pieces = np.where(own > 0, own + pieces.max(), pieces)
    used = np.bincount(pieces[pieces > 0], minlength=1) > 0
    pieces = (np.cumsum(used) * used).astype(np.int32)[pieces]

    box = morphology.bounding_box(pieces > 0) if used.any() else difference.box
    features = describe_pieces(pieces[box], box, thorax, shape, tissue, Opinions(grown, outside))
    decisions = _statement_of(pieces, numbers, kinds)[1:]
    return FUSION_PIECES.examples(FUSION_PIECES.rows_of(features), kinds[decisions], decisions, volumes_ml(features))


def supervoxel_examples(analysis: Analysis, numbers: np.ndarray, kinds: np.ndarray) -> Examples:
    """The same for PLS: some pure supervoxels of each statement, which stand for all of them."""
    field = Field.of(analysis.thorax, analysis.tissue)
    parenchyma = segment_parenchyma(field)
    candidates = find_candidates(field, parenchyma, find_cavities(field, parenchyma).found)
    members = candidates.supervoxels.numbers
    decisions = _statement_of(members + 1, numbers[field.box][candidates.region], kinds)[1:]
    volumes = np.bincount(members) * field.cell_ml
    chosen = np.zeros(len(decisions), bool)
    for number in np.unique(decisions[decisions > 0]):
        inside = np.flatnonzero(decisions == number)
        drawn = np.unique(inside[np.linspace(0, len(inside) - 1, ROWS_PER_CHUNK).astype(int)])
        chosen[drawn], volumes[drawn] = True, volumes[inside].sum() / len(drawn)
    decisions = decisions[chosen]
    return PLS_SUPERVOXELS.examples(candidates.rows[chosen], kinds[decisions], decisions, volumes[chosen])


def _statement_of(regions: np.ndarray, numbers: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    inside = regions > 0
    return pure_regions(regions[inside], numbers[inside], kinds, np.ones(np.count_nonzero(inside)))
