import numpy as np
import pytest

from lungseg.imaging.runs import Runs
from lungseg.measure.densitometry import AERATION_BANDS_HU, HU, densitometry, histogram


def measures(voxels_by_hu, voxel_ml=0.5):
    return densitometry(np.array([voxels_by_hu.get(hu, 0) for hu in HU]), voxel_ml)


def test_a_histogram_worked_out_by_hand():
    assert measures({-1000: 10, -920: 10, -800: 50, -400: 20, 0: 8, 200: 2}) == {
        "mass_g": 16.6,
        "mean_hu": -668.0,
        "median_hu": -800,
        "sd_hu": round(np.sqrt(537440 - 668**2), 2),
        "perc15_hu": -920,
        "laa_950_percent": 10.0,
        "laa_910_percent": 20.0,
        "haa_percent": 20.0,
        "hyperinflated_ml": 10.0,
        "normally_aerated_ml": 25.0,
        "poorly_aerated_ml": 10.0,
        "non_aerated_ml": 4.0,
        "above_100_hu_ml": 1.0,
    }


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("laa_950_percent", -951, -950),
        ("laa_910_percent", -911, -910),
        ("haa_percent", -600, -601),
        ("haa_percent", -250, -249),
    ],
)
def test_thresholds_fall_on_the_documented_side(name, inside, outside):
    assert measures({inside: 1, outside: 3})[name] == 25


def test_the_aeration_bands_hold_each_voxel_once():
    found = densitometry(np.ones(len(HU), int), 1.0)
    assert sum(found[band] for band in AERATION_BANDS_HU) == len(HU)


def test_measures_of_a_region_equal_numpy_on_its_voxels():
    random = np.random.default_rng(0)
    hu = random.normal(-820, 110, (20, 40, 40)).clip(-1024, 3071).astype(np.int16)
    mask = random.random(hu.shape) < 0.5
    found, values = densitometry(histogram(hu, Runs.encode(mask)), 0.001), hu[mask]
    assert [found["mean_hu"], found["sd_hu"]] == pytest.approx([values.mean(), values.std()], abs=0.005)
    assert [found["perc15_hu"], found["median_hu"]] == np.percentile(values, [15, 50], method="inverted_cdf").tolist()


def test_an_absent_lung_has_no_mass_and_no_density():
    found = measures({})
    assert (found["mass_g"], found["mean_hu"], found["laa_950_percent"]) == (0, None, None)
