"""Section 3.3: decide every piece of the difference, and combine them with what the inputs have in common."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lungseg.anatomy.thorax import Thorax
from lungseg.fusion.chunks import Difference, find_difference
from lungseg.fusion.classifier import as_taught, classify_pieces
from lungseg.fusion.constants import FUSION
from lungseg.fusion.features import CONTEXT, FEATURES_VERSION, Opinions, describe_pieces
from lungseg.fusion.rules import apply_effusion_rule, classify_slivers
from lungseg.imaging.pieces import touching_pairs
from lungseg.models.model import Model
from lungseg.review.assemble import Draft, Verdict
from lungseg.review.chunk import Decision
from lungseg.shape.segmenter import ShapeResult
from lungseg.storage import Arrays, nest
from lungseg.tissue.classify import EFFUSION, LUNG, Tissue

APPEARANCES = ((-600, "Air"), (-150, "Hazy"), (np.inf, "Dense"))
DECISIONS = (Decision.NEITHER, Decision.LUNG, Decision.EFFUSION)
MERGED_WITHIN = 0.1


def fuse(inputs: Arrays, opinions: Opinions, thorax: Thorax, shape: ShapeResult, tissue: Tissue, model: Model) -> Draft:
    """`inputs` are boolean masks on the lattice, by name."""
    difference = find_difference(list(inputs.values()), thorax, tissue)
    box, pieces = difference.box, difference.pieces
    features = describe_pieces(pieces, box, thorax, shape, tissue, opinions)
    in_piece = pieces > 0
    rows = pieces[in_piece] - 1
    sides = np.zeros(pieces.max(), int)
    sides[rows] = tissue.sides[box][in_piece]
    model_lung_ml = np.array([np.count_nonzero(shape.lungs == side) for side in (1, 2)]) * thorax.lattice.cell_ml
    part = model.part("chunks")
    probabilities = apply_effusion_rule(classify_pieces(features, part), features, model_lung_ml[sides - 1])
    probabilities = as_taught(probabilities, features, part)

    chunk_of = _merge_agreeing(pieces, sides, probabilities, features)
    cells = np.bincount(rows, minlength=len(sides))
    chunk_of_cell, votes = chunk_of[rows], difference.votes[in_piece]
    densities_hu = features["context"][:, CONTEXT.index("density_mean")]
    verdicts = []
    for chunk in range(chunk_of.max(initial=-1) + 1):
        mean = np.average(probabilities[chunk_of == chunk], 0, cells[chunk_of == chunk])
        density_hu = float(np.average(densities_hu[chunk_of == chunk], 0, cells[chunk_of == chunk]))
        source, origin = _origin(int(np.bincount(votes[chunk_of_cell == chunk]).argmax()), list(inputs))
        description = f"{_appearance(density_hu, mean[EFFUSION])}, {origin}"
        verdicts.append(
            Verdict(source, description, float(mean[LUNG]), float(mean[EFFUSION]), DECISIONS[mean.argmax()])
        )

    labels, core = np.zeros(thorax.hu.shape, np.int32), np.zeros(thorax.hu.shape, bool)
    labels[box][in_piece], core[box] = chunk_of_cell + 1, difference.common
    _group_slivers(labels[box], verdicts, difference, thorax, tissue)
    kept = features | {"chunk_ids": chunk_of + 1, "version": np.array(FEATURES_VERSION)}
    return Draft(core, labels, verdicts, layers=inputs, features=nest("fusion", kept))


def _merge_agreeing(pieces: np.ndarray, sides: np.ndarray, probabilities: np.ndarray, features: Arrays) -> np.ndarray:
    """Each piece's chunk, from 0. Neighbours join if they are alike in side, aeration, decision and confidence."""
    if not len(sides):
        return np.zeros(0, int)
    first, second = (touching_pairs(pieces) - 1).T
    airy = features["context"][:, CONTEXT.index("density_mean")] < FUSION.sliver_lung_hu
    traits = np.column_stack([sides, airy, probabilities.argmax(1)])
    agree = (traits[first] == traits[second]).all(1)
    agree &= np.abs(probabilities[first] - probabilities[second]).max(1) < MERGED_WITHIN
    links = sparse.csr_array((np.ones(agree.sum()), (first[agree], second[agree])), shape=(len(sides),) * 2)
    return connected_components(links, directed=False)[1]


def _origin(votes: int, names: list[str]) -> tuple[str, str]:
    holders = [name for bit, name in enumerate(names) if votes >> bit & 1]
    if not holders:
        return "none", "in no input"
    if len(holders) == len(names):
        return "all", "in every input"
    words = " + ".join(name.replace("-", " ").replace("pls", "PLS") for name in holders)
    return "+".join(holders), words if len(holders) > 1 else f"{words} only"


def _appearance(density_hu: float, effusion_probability: float) -> str:
    if effusion_probability > 0.5:
        return "Fluid"
    return next(words for below_hu, words in APPEARANCES if density_hu < below_hu)


def _group_slivers(
    labels: np.ndarray, verdicts: list[Verdict], difference: Difference, thorax: Thorax, tissue: Tissue
) -> None:
    """Add one chunk per kind of sliver, side and decision."""
    box = difference.box
    for source, words, mask in (
        ("small", "Small pieces", difference.small),
        ("boundary", "Thin boundary layer", difference.bias),
    ):
        cells = np.nonzero(mask)
        lung, effusion = tissue.lung[box][cells], tissue.effusion[box][cells]
        groups = classify_slivers(thorax.hu[box][cells], lung, effusion) + 3 * tissue.sides[box][cells]
        numbers = np.zeros(len(groups), labels.dtype)
        for group in np.unique(groups):
            members, decision = groups == group, DECISIONS[group % 3]
            description = f"{words}: {'not lung' if decision is Decision.NEITHER else decision} by rule"
            verdicts.append(
                Verdict(
                    source, description, float(lung[members].mean()), float(effusion[members].mean()), decision, True
                )
            )
            numbers[members] = len(verdicts)
        labels[cells] = numbers
