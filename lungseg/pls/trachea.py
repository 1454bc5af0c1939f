"""Section III-F: the trachea as a chunk, removed unless the user keeps it. anatomy/airways.py finds it."""

import numpy as np

from lungseg.pls.stages import Stage
from lungseg.review.assemble import Verdict
from lungseg.review.chunk import Decision, Side


def add_trachea(
    labels: np.ndarray, verdicts: list[Verdict], airways: np.ndarray, sides: np.ndarray, keep: bool
) -> None:
    """Append one chunk for each side that holds some of the airways."""
    for side in Side:
        half = airways & (sides == side.value)
        if half.any():
            decision = Decision.LUNG if keep else Decision.NEITHER
            verdicts.append(Verdict(Stage.TRACHEA.value, "Trachea and main bronchus", float(keep), 0.0, decision))
            labels[half] = len(verdicts)
