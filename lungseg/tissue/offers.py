"""Chunks that any method's draft can be given: pleural fluid, and air that may not be lung."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pieces import absorb, pieces_of
from lungseg.imaging.pyramid import halve, repeat_twice
from lungseg.review.assemble import Draft, Verdict
from lungseg.review.chunk import Decision
from lungseg.tissue.classify import Tissue

LEAST_POCKET_ML = 2.0
LEAST_FREE_AIR_ML = 12.0
FREE_AIR_HU = (-965, -935)
PLAIN_PNEUMOTHORAX_ML = 150
LEAST_CONTRAST_HU = 80
LEAST_BULLA_ROUNDNESS = 0.4
"""The radius of the largest ball inside, over that of a ball of the same volume."""
FREE_AIR = "free-air"
_PNEUMOTHORAX = Verdict(FREE_AIR, "Air with no vessels: most likely a pneumothorax", 0.2, 0.0, Decision.NEITHER)
_EITHER = Verdict(FREE_AIR, "Air with no vessels: a pneumothorax or a bulla", 0.6, 0.0, Decision.LUNG)
_BULLA = Verdict("bulla", "Rounded air with no vessels: most likely a bulla", 0.95, 0.0, Decision.LUNG)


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
    """The method's decision on air stands until a person says otherwise, unless it is plainly a pneumothorax."""
    lung = draft.lung()
    if not lung.any():
        return draft
    return _offer_pockets(_offer_empty_air(draft, lung, thorax, tissue), lung, thorax, tissue)


def _offer_empty_air(draft: Draft, lung: np.ndarray, thorax: Thorax, tissue: Tissue) -> Draft:
    """A pneumothorax has no vessels, so it is as dark throughout as the air in the trachea."""
    step_mm, empty_hu = thorax.lattice.step_mm, _empty_hu(thorax)
    box = morphology.bounding_box(lung, margin=1)
    lung, hu, sides = lung[box], thorax.hu[box], tissue.sides[box]
    # Cells show a thin layer, and blocks of them see through noise.
    dark = (hu < empty_hu) | repeat_twice(morphology.open_by_cube(halve(hu) < empty_hu), hu.shape)
    rim = lung & ~morphology.erode(lung, 2 * step_mm, step_mm)
    empty = morphology.open_by_cube(lung & dark)
    cores = pieces_of(sides * empty, LEAST_FREE_AIR_ML / thorax.lattice.cell_ml)
    pieces, verdicts = np.zeros_like(draft.labels), []
    for number, extent in enumerate(ndimage.find_objects(cores), start=1):
        near = tuple(slice(max(part.start - 8, 0), part.stop + 8) for part in extent)
        air = cores[near] == number
        on_pleura = (morphology.dilate(air, 2 * step_mm, step_mm) & rim[near]).any()
        if on_pleura and _stands_out(air, lung[near], hu[near], step_mm):
            verdicts.append(_judge(air, extent[1], lung & (sides == sides[near][air][0]), thorax.lattice.cell_ml))
            pieces[box][near][air] = len(verdicts)
    if verdicts:
        grown = morphology.extend_labels(pieces[box], lung & (hu < empty_hu + 40), steps=3)
        pieces[box] = morphology.extend_labels(grown, rim, steps=2)
    return _with_chunks(draft, pieces, verdicts)


def _offer_pockets(draft: Draft, lung: np.ndarray, thorax: Thorax, tissue: Tissue) -> Draft:
    step_mm = thorax.lattice.step_mm
    lateral = np.abs(np.arange(lung.shape[2]) - thorax.midline) * step_mm > 40
    near = repeat_twice(morphology.dilate(lung[::2, ::2, ::2], 28, 2 * step_mm), lung.shape) & lateral
    kinds = tissue.sides * (thorax.gas & near & ~lung & (draft.labels == 0))
    pockets = absorb(pieces_of(kinds, LEAST_POCKET_ML / thorax.lattice.cell_ml), kinds, steps=2)
    words = "Air beside the lung: in the bowel or the chest wall"
    verdicts = [
        Verdict("air", words, min(share, 0.49), 0.0, Decision.NEITHER) for share in _means(tissue.lung, pockets)
    ]
    return _with_chunks(draft, pockets, verdicts)


def _empty_hu(thorax: Thorax) -> float:
    """Noise and scatter brighten all air inside the body."""
    lumen = thorax.hu[morphology.erode(thorax.airways, 4, thorax.lattice.step_mm)]
    return float(np.clip(np.median(lumen) + 15, *FREE_AIR_HU)) if lumen.size else FREE_AIR_HU[0]


def _judge(air: np.ndarray, depth: slice, lung: np.ndarray, cell_ml: float) -> Verdict:
    """Pleural air spreads into a crescent, and rises to the front or, in a prone patient, the back."""
    cells, depths = np.count_nonzero(air), np.flatnonzero(lung.any((0, 2)))
    inner_radius = ndimage.distance_transform_edt(np.pad(air, 1)).max()
    is_round = inner_radius > LEAST_BULLA_ROUNDNESS * (3 * cells / 4 / np.pi) ** (1 / 3)
    has_risen = depth.start <= depths[0] + 3 or depth.stop >= depths[-1] - 2
    if not has_risen:
        return _BULLA if is_round else _EITHER
    is_plain = cells > np.count_nonzero(lung) / 2 or (not is_round and cells * cell_ml >= PLAIN_PNEUMOTHORAX_ML)
    return _PNEUMOTHORAX if is_plain else _EITHER


def _stands_out(air: np.ndarray, lung: np.ndarray, hu: np.ndarray, step_mm: float) -> bool:
    """In emphysema the lung around such air is nearly as dark."""
    around = lung & morphology.dilate(air, 16, step_mm) & ~morphology.dilate(air, 6, step_mm)
    return not around.any() or bool(np.median(hu[around]) > np.median(hu[air]) + LEAST_CONTRAST_HU)


def _means(values: np.ndarray, pieces: np.ndarray) -> list[float]:
    inside = pieces > 0
    return (np.bincount(pieces[inside], values[inside])[1:] / np.bincount(pieces[inside])[1:]).tolist()


def _with_chunks(draft: Draft, pieces: np.ndarray, verdicts: list[Verdict]) -> Draft:
    if not verdicts:
        return draft
    labels = np.where(pieces > 0, pieces + len(draft.verdicts), draft.labels)
    return replace(draft, labels=labels, verdicts=[*draft.verdicts, *verdicts])
