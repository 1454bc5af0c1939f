"""A case's reference masks as one volume of flags, so that any result is scored from a small table of counts."""

import numpy as np

from lungseg.imaging.morphology import bounding_box
from lungseg.measure.overlap import Overlap, boundary_band, ratio
from lungseg.measure.sides import SIDE_LABELS

LUNG = {1: 1, 2: 2}
BAND = {1: 4, 2: 8}
TUMOUR, LESION, EFFUSION = 16, 32, 64
ANY_LUNG = LUNG[1] | LUNG[2] | TUMOUR
_ZONES = np.arange(128)


def having(flags):
    """Selects the columns of a table of counts whose voxels have one of the flags."""
    return (_ZONES & flags) > 0


class Truth:
    def __init__(self, shape, lungs=None, tumour=None, lesions=None, effusion=None):
        self.lungs, self.zones = lungs, np.zeros(shape, np.uint8)
        for flag, mask in ((TUMOUR, tumour), (LESION, lesions), (EFFUSION, effusion)):
            if mask is not None:
                self.zones[mask > 0] |= flag
        if lungs is not None:
            box = bounding_box(lungs > 0, margin=1)
            for side in LUNG:
                lung = lungs[box] == side
                self.zones[box] |= lung * np.uint8(LUNG[side]) | boundary_band(lung) * np.uint8(BAND[side])
        self._totals = np.bincount(self.zones[self.zones > 0], minlength=len(_ZONES))

    def counts(self, runs, labels=4):
        """Voxels by the label of `runs` (rows) and by their flags (columns)."""
        cells = np.repeat(runs.labels.astype(np.int64) * len(_ZONES), runs.lengths)
        cells += self.zones.reshape(-1)[runs.flat_indices()]
        return np.bincount(cells, minlength=labels * len(_ZONES)).reshape(-1, len(_ZONES))

    def overlap(self, found, flag, unscored=0):
        """Of a row of counts with the voxels that have `flag`."""
        expected, scored = having(flag), ~having(unscored)
        shared = int(found[expected & scored].sum())
        return Overlap(
            shared, int(found[~expected & scored].sum()), int(self._totals[expected & scored].sum()) - shared
        )

    def dice(self, counts):
        """For each lung, its plain and tolerant Dice; nothing for a case without contours."""
        return [
            {
                "lung": name,
                "dice": self.overlap(counts[side], LUNG[side]).dice,
                "tolerant_dice": self.overlap(counts[side], LUNG[side], BAND[side] | TUMOUR).dice,
            }
            for name, side in SIDE_LABELS.items()
            if self.lungs is not None
        ]

    def share_in_lung(self, counts, flag):
        """Of the voxels with the flag. NaN if there are none."""
        return self.overlap(counts[1] + counts[2], flag).sensitivity


def share_of(row, flags):
    """Of the voxels in a row of counts, those that have one of the flags."""
    return ratio(int(row[having(flags)].sum()), int(row.sum()))
