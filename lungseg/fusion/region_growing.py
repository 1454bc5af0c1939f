"""Section 2.2: region growing below -500 HU, without the large airways."""

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.fusion.constants import FUSION
from lungseg.imaging import morphology
from lungseg.review.chunk import Side


def grow_lungs(thorax: Thorax) -> np.ndarray:
    """The air that the seeds reach, with the gaps of vessels closed. Each side is closed apart."""
    step_mm = thorax.lattice.step_mm
    lungs = np.zeros(thorax.hu.shape, bool)
    for side in Side:
        air = thorax.aerated == side
        if air.any():
            box = morphology.bounding_box(air, margin=4)
            grown = morphology.components_touching(air[box], _seeds(air[box], thorax.hu[box], side, step_mm))
            lungs[box] |= morphology.close(grown, FUSION.vessel_closing_mm, step_mm)
    return lungs & ~thorax.airways


def _seeds(air: np.ndarray, hu: np.ndarray, side: Side, step_mm: float) -> np.ndarray:
    """The darkest cell on each of several lines that run outwards from the middle of this side's air."""
    seeds = np.zeros_like(air)
    length = round(FUSION.seed_line_mm / step_mm)
    cells = np.stack(np.nonzero(air), axis=1)
    # The paper's two lines miss a lobe that disease has cut off, so there is one in each tenth of the air.
    for z, y, _ in cells[np.linspace(0, len(cells) - 1, 21).astype(int)[1::2]]:
        row = np.flatnonzero(air[z, y])
        middle = len(row) // 2
        line = (row[middle::-1] if side is Side.RIGHT else row[middle:])[:length]
        seeds[z, y, line[hu[z, y, line].argmin()]] = True
    return seeds
