from itertools import groupby

import numpy as np
import pytest
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from lungseg.pls.texture import NAMES, texture_features


def by_scikit_image(patch):
    levels = np.clip((patch + 1000) // 80, 0, 15).astype(np.uint8)
    straight, slanted = ([2], [0, np.pi / 2]), ([2 * np.sqrt(2)], [np.pi / 4, 3 * np.pi / 4])
    counts = sum(
        graycomatrix(plane, *offsets, levels=16, symmetric=True).sum(3, keepdims=True)
        for plane in levels
        for offsets in (straight, slanted)
    )
    p = counts[..., 0, 0] / counts.sum()
    i, j = np.indices(p.shape)
    cluster = i + j - (i * p).sum() - (j * p).sum()
    correlation, homogeneity, contrast, energy = (
        graycoprops(counts, name).item() for name in ("correlation", "homogeneity", "contrast", "ASM")
    )
    entropy = stats.entropy(p.ravel(), base=2)
    return [energy, entropy, correlation, homogeneity, contrast, (cluster**3 * p).sum(), (cluster**4 * p).sum()]


def by_walking_the_runs(patch):
    runs = []
    for plane in np.clip((patch + 1000) // 160, 0, 7) + 1:
        for line_of in (lambda y, x: y, lambda y, x: x, lambda y, x: y + x, lambda y, x: y - x):
            lines = {}
            for y, x in np.ndindex(plane.shape):
                lines.setdefault(line_of(y, x), []).append(plane[y, x])
            runs += [(level, len(list(run))) for line in lines.values() for level, run in groupby(line)]
    grey, length = np.array(runs, float).T
    non_uniformities = [(np.unique(values, return_counts=True)[1] ** 2).sum() / len(runs) for values in (grey, length)]
    powers = (0, -2), (0, 2), (-2, 0), (2, 0), (-2, -2), (2, -2), (-2, 2), (2, 2)
    emphases = [np.mean(grey**a * length**b) for a, b in powers]
    return [*emphases[:2], *non_uniformities, len(runs) / (4 * patch.size), *emphases[2:]]


def by_scipy(patch):
    values = patch.ravel()
    shape = stats.skew(values), stats.kurtosis(values, fisher=False)
    return [values.mean(), values.var(), *shape, values.min(), values.max()]


@pytest.mark.parametrize("depth", [1, 7])
def test_all_24_features_equal_independent_implementations(depth):
    random = np.random.default_rng(depth)
    patches = random.normal(random.uniform(-900, 100, (600, 1, 1, 1)), 170, (600, depth, 7, 7))
    features = texture_features(patches)
    assert features.shape == (600, 24) == (600, len(set(NAMES)))
    for number in (0, 1, 2, 511, 512, 599):
        expected = [
            *by_scikit_image(patches[number]),
            *by_walking_the_runs(patches[number]),
            *by_scipy(patches[number]),
        ]
        np.testing.assert_allclose(features[number], expected, rtol=1e-3, atol=1e-4)


def test_a_flat_patch_has_the_values_of_the_definitions():
    found = dict(zip(NAMES, texture_features(np.full((1, 1, 7, 7), 40.0))[0], strict=True))
    expected = {"energy": 1, "entropy": 0, "correlation": 1, "inertia": 0, "run_percentage": 40 / 196, "skewness": 0}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
