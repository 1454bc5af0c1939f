"""One simulated patient: a varied chest with a random mix of diseases."""

import numpy as np

from lungseg.simulation.chest import LabelledChest
from lungseg.simulation.disease import DISEASES, paint_disease
from lungseg.simulation.neighbours import paint_bowel_gas, paint_effusion, paint_oesophagus, paint_wide_aorta
from lungseg.simulation.variation import vary_acquisition, vary_anatomy, vary_tissues

_FREQUENCY = {
    "mass": 3.5,
    "hilar mass": 1.5,
    "patchy consolidation": 2.0,
    "lobar consolidation": 2.0,
    "dependent consolidation": 2.0,
}
_OFTEN_BILATERAL = ("dependent consolidation", "ground glass", "fibrosis", "whole lung")


def simulate_case(
    chest: LabelledChest, rng: np.random.Generator, kinds: tuple[str, ...] = tuple(DISEASES)
) -> LabelledChest:
    chest = vary_anatomy(chest, rng)
    if rng.random() < 0.3:
        chest = paint_wide_aorta(chest, rng)
    chest = vary_tissues(chest, rng)
    if rng.random() < 0.3:
        chest = paint_oesophagus(chest, rng)
    odds = np.array([_FREQUENCY.get(kind, 1.0) for kind in kinds])
    for kind in rng.choice(kinds, rng.choice(5, p=(0.08, 0.22, 0.3, 0.25, 0.15)), p=odds / odds.sum()):
        both = kind in _OFTEN_BILATERAL and rng.random() < 0.4
        for side in (1, 2) if both else (int(rng.integers(1, 3)),):
            chest = paint_disease(chest, kind, side, rng)
    for side in (1, 2):
        if rng.random() < 0.28:
            chest = paint_effusion(chest, side, rng)
        if rng.random() < 0.15 * side:
            chest = paint_bowel_gas(chest, side, rng)
    return vary_acquisition(chest, rng)
