"""Volume, mass and density of lung, from histograms with one bin for each HU."""

import numpy as np

from lungseg.imaging.runs import Runs
from lungseg.threads import thread_map

HU = np.arange(-1024, 3072)
AERATION_BANDS_HU = {
    "hyperinflated_ml": (-1024, -901),
    "normally_aerated_ml": (-900, -501),
    "poorly_aerated_ml": (-500, -101),
    "non_aerated_ml": (-100, 100),
    "above_100_hu_ml": (101, 3071),
}
SHARES_HU = {"laa_950_percent": (-1024, -951), "laa_910_percent": (-1024, -911), "haa_percent": (-600, -250)}
DENSITY_MEASURES = ("mass_g", "mean_hu", "median_hu", "sd_hu", "perc15_hu", *SHARES_HU, *AERATION_BANDS_HU)
_RUNS_AT_ONCE = 4096


def histogram(hu: np.ndarray, region: Runs) -> np.ndarray:
    """How many of the region's voxels have each value of `HU`."""
    flat = hu.reshape(-1)

    def count(first: int) -> np.ndarray:
        values = flat.take(region.select(slice(first, first + _RUNS_AT_ONCE)).flat_indices())
        return np.bincount(values - np.int16(HU[0]), minlength=len(HU))

    return sum(thread_map(count, range(0, len(region.starts), _RUNS_AT_ONCE)), np.zeros(len(HU), np.int64))


def densitometry(counts: np.ndarray, voxel_ml: float) -> dict[str, float | None]:
    """The `DENSITY_MEASURES` of a histogram. Averages and shares of no voxels are None."""
    total = int(counts.sum())

    def within(low_hu: int, high_hu: int) -> int:
        return int(counts[low_hu - HU[0] : high_hu - HU[0] + 1].sum())

    # Tissue is taken as a mixture of air (-1000 HU, no mass) and water (0 HU, 1 g/ml). Noise below -1000 HU counts
    # negatively, so that it cancels the noise above.
    found = {"mass_g": float(counts @ (1 + HU / 1000)) * voxel_ml}
    found |= {name: within(*band) * voxel_ml for name, band in AERATION_BANDS_HU.items()}
    if total:
        mean = float(counts @ HU) / total
        perc15, median = HU[np.searchsorted(np.cumsum(counts) * 100, [15 * total, 50 * total])].tolist()
        found |= {"mean_hu": mean, "median_hu": median, "perc15_hu": perc15}
        found["sd_hu"] = float(np.sqrt(counts @ (HU - mean) ** 2 / total))
        found |= {name: 100 * within(*band) / total for name, band in SHARES_HU.items()}
    return {name: round(found[name], 2) if name in found else None for name in DENSITY_MEASURES}
