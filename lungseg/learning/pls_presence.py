"""Calibrate the pathology presence test of PLS on the near-normal scans of a training set."""

from dataclasses import replace

import numpy as np

from lungseg.pls.presence import PresenceTest, Signs

NEAR_NORMAL_ML = 3.0
LEAST_CONTROLS = 3
MARGIN = 1.1
QUIET_SHARE = 0.85
DISPUTED_LIMITS_ML = (1.0, 8.0)


def calibrate_presence(signs: list[Signs], missed_ml: np.ndarray) -> PresenceTest:
    """`missed_ml` is each scan's thick lung and fluid that fuzzy connectedness missed: the controls have next to none.

    As in the paper, its two signs fire beyond the controls' extreme. The third is the sensitive one: it may fire on
    some controls, and its limit is never so high that a lesion 25 mm across would pass.
    """
    most_missed_ml = max(NEAR_NORMAL_ML, np.sort(missed_ml)[:LEAST_CONTROLS].max())
    controls = [scan for scan, missed in zip(signs, missed_ml, strict=True) if missed <= most_missed_ml]
    cage_ml, lung_ml = np.array([(scan.rib_cage_ml, scan.lung_ml) for scan in controls]).T
    slope, intercept_ml = np.linalg.lstsq(np.column_stack([cage_ml, np.ones_like(cage_ml)]), lung_ml)[0]
    disputed_ml = np.quantile([scan.disputed_ml for scan in controls], QUIET_SHARE)
    test = PresenceTest(
        slope=float(slope),
        intercept_ml=float(intercept_ml),
        most_area_change=MARGIN * max(scan.area_change for scan in controls),
        most_volume_deficit=0.0,
        most_disputed_ml=float(np.clip(disputed_ml, *DISPUTED_LIMITS_ML)),
    )
    return replace(test, most_volume_deficit=MARGIN * max(map(test.volume_deficit, controls)))
