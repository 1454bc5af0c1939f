"""Chunks that any method's draft can be given: pleural fluid, and air that may not be lung."""

from dataclasses import replace

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pieces import absorb, pieces_of
from lungseg.imaging.pyramid import halve, repeat_twice
from lungseg.review.assemble import Draft, Verdict
from lungseg.review.chunk import Decision
from lungseg.tissue.classify import Tissue

LEAST_POCKET_ML = 2.0
LEAST_FREE_AIR_ML = 12.0
FREE_AIR_HU = -965
FREE_AIR = "free-air"


def offer_effusion(draft: Draft, thorax: Thorax, tissue: Tissue) -> Draft:
    """For a method with no chunks of its own: the fluid outside its lungs."""
    kinds = tissue.sides * ((tissue.effusion > 0.5) & ~draft.core)
    pieces = absorb(pieces_of(kinds, LEAST_POCKET_ML / thorax.lattice.cell_ml), kinds, steps=3)
    verdicts = [
        Verdict("effusion", "Pleural fluid", lung, effusion, Decision.EFFUSION)
        for lung, effusion in zip(_means(tissue.lung, pieces), _means(tissue.effusion, pieces), strict=True)
    ]
    return _with_chunks(draft, pieces, verdicts)


def offer_air(draft: Draft, thorax: Thorax, tissue: Tissue) -> Draft:
    """Offering changes no decision: air that the method took as lung stays accepted until a person says otherwise."""
    step_mm = 2 * thorax.lattice.step_mm
    lung = draft.lung()
    blocks = halve(lung) > 0.5
    sides = tissue.sides[::2, ::2, ::2]
    block_ml = step_mm**3 / 1000

    # A pneumothorax has no vessels, so it stays as dark as the air outside over whole blocks.
    empty = morphology.open_(blocks & (halve(thorax.hu) < FREE_AIR_HU), step_mm, step_mm)
    on_pleura = empty & ~morphology.erode(blocks, 2 * step_mm, step_mm)
    free = pieces_of(sides * morphology.components_touching(empty, on_pleura), LEAST_FREE_AIR_ML / block_ml)
    # In emphysema the lung around such air is nearly as dark, and it is a bulla.
    if free.any() and _stands_out(free > 0, blocks, halve(thorax.hu), step_mm):
        pieces = morphology.extend_labels(repeat_twice(free, lung.shape), lung & (thorax.hu < -900), steps=4) * lung
        verdict = Verdict(FREE_AIR, "Air with no vessels: a bulla or a pneumothorax", 0.6, 0.0, Decision.LUNG)
        draft = _with_chunks(draft, pieces, [verdict] * int(free.max()))

    lateral = np.abs(np.arange(lung.shape[2]) - thorax.midline) * thorax.lattice.step_mm > 40
    near = repeat_twice(morphology.dilate(blocks, 20, step_mm), lung.shape) & lateral
    kinds = tissue.sides * (thorax.gas & near & ~lung & (draft.labels == 0))
    pockets = absorb(pieces_of(kinds, LEAST_POCKET_ML / thorax.lattice.cell_ml), kinds, steps=2)
    words = "Air beside the lung: in the bowel or the chest wall"
    verdicts = [
        Verdict("air", words, min(share, 0.49), 0.0, Decision.NEITHER) for share in _means(tissue.lung, pockets)
    ]
    return _with_chunks(draft, pockets, verdicts)


def _stands_out(free: np.ndarray, lung: np.ndarray, hu: np.ndarray, step_mm: float) -> bool:
    around = lung & morphology.dilate(free, 20, step_mm) & ~morphology.dilate(free, 8, step_mm)
    return not around.any() or bool(np.median(hu[around]) > -915)


def _means(values: np.ndarray, pieces: np.ndarray) -> list[float]:
    inside = pieces > 0
    return (np.bincount(pieces[inside], values[inside])[1:] / np.bincount(pieces[inside])[1:]).tolist()


def _with_chunks(draft: Draft, pieces: np.ndarray, verdicts: list[Verdict]) -> Draft:
    if not verdicts:
        return draft
    labels = np.where(pieces > 0, pieces + len(draft.verdicts), draft.labels)
    return replace(draft, labels=labels, verdicts=[*draft.verdicts, *verdicts])
