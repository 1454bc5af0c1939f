from itertools import product

import numpy as np
import pytest

from lungseg.imaging.fuzzy import Affinity, connectedness, fuzzy_object, grow_until_leak


def brute_force(hu, seeds, affinity, within, spacing_mm):
    """Equations 1 to 6 as printed: max-min paths between all pairs of voxels, by Floyd and Warshall."""
    values = np.maximum(hu, affinity.mean_hu) if affinity.one_sided else hu
    voxels = list(np.ndindex(hu.shape))
    strength = np.eye(len(voxels))
    for (i, p), (j, q) in product(enumerate(voxels), repeat=2):
        apart = np.abs(np.subtract(p, q))
        if apart.sum() == 1 and within[p] and within[q]:
            homogeneity = np.exp(-((values[p] - values[q]) ** 2) / (2 * affinity.homogeneity_sigma_hu**2))
            likeness = min(
                np.exp(-((values[v] - affinity.mean_hu) ** 2) / (2 * affinity.object_sigma_hu**2)) for v in (p, q)
            )
            strength[i, j] = min(spacing_mm) / (apart @ spacing_mm) * np.sqrt(homogeneity * likeness)
    for via in range(len(voxels)):
        strength = np.maximum(strength, np.minimum(strength[:, [via]], strength[[via]]))
    return strength[seeds.ravel()].max(0).reshape(hu.shape)


@pytest.mark.parametrize("seed", range(8))
def test_the_map_and_the_object_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.permutation([1 + seed % 4, 4, 6]))
    hu = random.normal(-550, 220, shape)
    seeds = np.zeros(shape, bool)
    seeds.flat[random.choice(seeds.size, 1 + seed % 3)] = True
    within = (random.random(shape) < 0.85) | seeds
    affinity, spacing_mm = Affinity(-550, 150, 110, one_sided=seed % 2 == 0), (1.0 + seed // 4 / 2, 1.0, 1.0)
    expected = brute_force(hu, seeds, affinity, within, spacing_mm)
    links = affinity.links(hu, within, spacing_mm)

    np.testing.assert_allclose(connectedness(links, seeds), expected, rtol=1e-4, atol=1e-12)
    np.testing.assert_allclose(connectedness(links, seeds, 0.3), expected * (expected >= 0.3), rtol=1e-4)
    for threshold in (0.05, 0.3, 0.6, 0.9):
        np.testing.assert_array_equal(fuzzy_object(links, seeds, threshold), expected >= threshold)


def test_a_sharp_step_stops_the_object_where_a_ramp_to_the_same_value_does_not():
    affinity = Affinity(-800, 1000, 50)
    seeds = np.array([[[True, False, False, False, False]]])
    ramp, step = np.array([[[-800, -750, -700, -650, -600]]]), np.array([[[-800, -800, -800, -800, -600]]])
    assert fuzzy_object(affinity.links(ramp), seeds, 0.5).all()
    assert fuzzy_object(affinity.links(step), seeds, 0.5).tolist() == [[[True, True, True, True, False]]]


def test_without_seeds_nothing_is_connected():
    links = Affinity(-550, 150, 150).links(np.full((3, 3, 3), -800))
    assert not connectedness(links, np.zeros((3, 3, 3), bool)).any()


@pytest.mark.parametrize(
    ("most_voxels", "leak_voxels", "expected"), [(99, 99, 26), (99, 5, 6), (10, 99, 6), (4, 99, 4), (1, 99, 1)]
)
def test_growth_stops_before_a_sudden_rise_or_too_large_a_volume(most_voxels, leak_voxels, expected):
    along_x = np.array([0.95, 0.85, 0.85, 0.75, 0.65, 0.55, *[0.99] * 19], np.float32).reshape(1, 1, -1)
    links = [np.empty((0, 1, 26)), np.empty((1, 0, 26)), along_x]
    seeds = np.arange(26).reshape(1, 1, -1) == 0
    assert grow_until_leak(links, seeds, np.linspace(0.9, 0.5, 5), most_voxels, leak_voxels).sum() == expected
