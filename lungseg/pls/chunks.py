"""What the stages add or remove, as a short list of chunks."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pieces import absorb, pieces_of
from lungseg.imaging.pyramid import smooth
from lungseg.pls.cavities import Cavities
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field
from lungseg.pls.stages import Stage
from lungseg.review.assemble import Verdict
from lungseg.review.chunk import Decision, Side

OFFERED_FROM = 0.2
SURE_FROM = 0.8
LEAST_CHUNK_ML = 2.0
LEAST_DOUBT_ML = 4.0
LEAST_POOL_ML = 10.0
MOST_CHUNKS = 16


class Change(IntEnum):
    NONE = 0
    CAVITY = 1
    POSSIBLE_CAVITY = 2
    LUNG = 3
    UNSURE_LUNG = 4
    POSSIBLE_LUNG = 5
    REMOVED = 6
    FLUID = 7
    POSSIBLE_FLUID = 8
    NODULE = 9


@dataclass(frozen=True)
class _Meaning:
    stage: Stage
    decision: Decision
    chunk: str
    group: str = ""
    """What its slivers are called together. With no name they are left out."""


_MEANINGS = {
    Change.CAVITY: _Meaning(Stage.CAVITIES, Decision.LUNG, "Air cut off by disease", "Small pockets of air"),
    Change.POSSIBLE_CAVITY: _Meaning(Stage.CAVITIES, Decision.NEITHER, "Air that is probably outside the lung"),
    Change.LUNG: _Meaning(Stage.TEXTURE, Decision.LUNG, "Dense lung", "Vessels and small patches of dense lung"),
    Change.UNSURE_LUNG: _Meaning(Stage.TEXTURE, Decision.LUNG, "Probably dense lung"),
    Change.POSSIBLE_LUNG: _Meaning(Stage.TEXTURE, Decision.NEITHER, "Left out, but may be dense lung"),
    Change.REMOVED: _Meaning(
        Stage.TEXTURE, Decision.NEITHER, "Joined to the lung's air, but probably not lung", "Specks that are not lung"
    ),
    Change.FLUID: _Meaning(Stage.EFFUSION, Decision.EFFUSION, "Pleural fluid", "Slivers of pleural fluid"),
    Change.POSSIBLE_FLUID: _Meaning(Stage.EFFUSION, Decision.NEITHER, "Left out, but may be pleural fluid"),
    Change.NODULE: _Meaning(Stage.CONNECTEDNESS, Decision.LUNG, "Nodule or large vessel", "Small nodules and vessels"),
}


def nodule_changes(field: Field, parenchyma: np.ndarray) -> np.ndarray:
    """The dense lung that the presence test saw and found too little for the forests. It must not be lost for that."""
    missed = (field.lung > 0.5) & field.open_to_lung & ~parenchyma
    thick = morphology.open_(missed, PLS.sliver_radius_mm, field.step_mm)
    return (missed & morphology.dilate(thick, PLS.sliver_radius_mm, field.step_mm)) * np.uint8(Change.NODULE)


def cavity_changes(cavities: Cavities) -> np.ndarray:
    changes = (cavities.probability > OFFERED_FROM) * np.uint8(Change.POSSIBLE_CAVITY)
    changes[cavities.accepted] = Change.CAVITY
    return changes


def forest_changes(lung: np.ndarray, effusion: np.ndarray, connected: np.ndarray) -> np.ndarray:
    """One label for each candidate cell, from its two probabilities and whether fuzzy connectedness holds it."""
    inside = lung + effusion > 0.5
    is_lung = inside & (lung >= effusion)
    rules = {
        Change.NONE: connected & is_lung,
        Change.LUNG: is_lung & (lung >= SURE_FROM),
        Change.UNSURE_LUNG: is_lung,
        Change.FLUID: inside,
        Change.REMOVED: connected,
        Change.POSSIBLE_LUNG: lung > np.maximum(effusion, OFFERED_FROM),
        Change.POSSIBLE_FLUID: effusion > OFFERED_FROM,
    }
    return np.select(list(rules.values()), [change.value for change in rules])


def doubt_small_pools(changes: np.ndarray, lung: np.ndarray, field: Field) -> None:
    """A small pool is more often a smooth part of a consolidation than an effusion."""
    fluid = changes == Change.FLUID.value
    if fluid.any():
        small = fluid & ~morphology.keep_components(fluid, LEAST_POOL_ML / field.cell_ml)
        changes[small] = np.where(lung[small] > OFFERED_FROM, Change.UNSURE_LUNG, Change.POSSIBLE_FLUID)


def cut_chunks(
    changes: np.ndarray, lung: np.ndarray, effusion: np.ndarray, field: Field
) -> tuple[np.ndarray, list[Verdict]]:
    """Chunk numbers from 1 and their verdicts. The largest pieces are chunks, and the rest are grouped by side."""
    changes = _calmed(changes, LEAST_DOUBT_ML / field.cell_ml)
    pieces = _largest(pieces_of(_by_side(changes, field.sides), LEAST_CHUNK_ML / field.cell_ml))
    changes[(changes == Change.UNSURE_LUNG.value) & (pieces == 0)] = Change.LUNG
    kinds = _by_side(changes, field.sides)
    pieces = absorb(pieces, kinds, steps=2)

    changed = changes > 0
    count = int(pieces.max())
    grouped = np.array([bool(change in _MEANINGS and _MEANINGS[change].group) for change in Change])
    numbers = np.where(
        pieces[changed] > 0, pieces[changed], (count + kinds[changed].astype(int)) * grouped[changes[changed]]
    )
    present, first = np.unique(numbers, return_index=True)
    present, first = present[present > 0], first[present > 0]
    cells = np.bincount(numbers)[present]
    means = [np.bincount(numbers, volume[changed])[present] / cells for volume in (lung, effusion)]
    verdicts = []
    for is_group, change, of_lung, of_fluid in zip(present > count, changes[changed][first], *means, strict=True):
        meaning = _MEANINGS[Change(change)]
        description = meaning.group if is_group else meaning.chunk
        verdicts.append(
            Verdict(meaning.stage.value, description, float(of_lung), float(of_fluid), meaning.decision, bool(is_group))
        )
    labels = np.zeros(changes.shape, np.int16)
    labels[changed] = np.searchsorted(present, numbers, side="right")
    return labels, verdicts


def _calmed(changes: np.ndarray, least_cells: float) -> np.ndarray:
    """Every boundary has a skin of doubt. Only doubt that is thick and sizeable is kept, and no decision changes."""
    sure, unsure = (changes == change.value for change in (Change.LUNG, Change.UNSURE_LUNG))
    offered = (changes == Change.POSSIBLE_LUNG.value) | (changes == Change.POSSIBLE_FLUID.value)
    added = sure | unsure
    unsure = added & (smooth(unsure.view(np.int8) - sure.view(np.int8), 2) > 0)
    thick = morphology.dilate(morphology.erode(unsure | offered, 1, 1), 2, 1)
    calm = changes.copy()
    calm[offered & ~thick] = Change.NONE
    calm[added] = Change.LUNG
    calm[morphology.keep_components(unsure & thick, least_cells)] = Change.UNSURE_LUNG
    return calm


def _by_side(changes: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return (len(Side) * changes + sides) * (changes > 0)


def _largest(pieces: np.ndarray) -> np.ndarray:
    sizes = np.bincount(pieces[pieces > 0], minlength=1)
    kept = np.argsort(-sizes, kind="stable")[: min(MOST_CHUNKS, len(sizes) - 1)]
    table = np.zeros(len(sizes), np.int16)
    table[kept] = np.arange(1, len(kept) + 1)
    return table[pieces]
