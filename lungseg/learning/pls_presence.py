"""Calibrate the pathology presence test of PLS on the near-normal scans of a training set."""

from dataclasses import replace

import numpy as np

from lungseg.pls.constants import PLS
from lungseg.pls.presence import PresenceTest, Signs

MOST_MISSED_ML = 40.0
"""The vessels at the hila and one nodule."""
LEAST_CONTROLS = 3
MARGIN = 1.25
DISPUTED_LIMITS_ML = (25.0, MOST_MISSED_ML)


def calibrate_presence(signs: list[Signs], missed_ml: np.ndarray) -> PresenceTest:
    """`missed_ml` has a row for each scan: `thick_volumes_ml` of the true lung and fluid that its mask lacks.

    Each sign fires beyond the controls' extreme, as in the paper. The limit of the disputed volume is capped: a
    control on which the tissue step errs must not blunt the test.
    """
    lesion_ml = np.maximum(missed_ml[:, 1], [scan.lesion_ml for scan in signs])
    severity = np.maximum(missed_ml[:, 0] / MOST_MISSED_ML, lesion_ml / PLS.nodule_ml)
    most_severity = max(1.0, np.sort(severity)[:LEAST_CONTROLS].max())
    controls = [signs[index] for index in np.flatnonzero(severity <= most_severity)]
    cage_ml, lung_ml = np.array([(scan.rib_cage_ml, scan.lung_ml) for scan in controls]).T
    test = PresenceTest(
        # Through the origin: a free line would follow how deeply the few controls breathed in.
        slope=float(cage_ml @ lung_ml / (cage_ml @ cage_ml)),
        most_area_change=MARGIN * max(scan.area_change for scan in controls),
        most_volume_deficit=0.0,
        most_disputed_ml=float(np.clip(MARGIN * max(scan.disputed_ml for scan in controls), *DISPUTED_LIMITS_ML)),
    )
    return replace(test, most_volume_deficit=MARGIN * max(map(test.volume_deficit, controls)))
