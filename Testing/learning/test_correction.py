"""The learner alone, on a classifier that calls all three clusters of points lung."""

import numpy as np
import pytest

from lungseg import InputError
from lungseg.learning.correction_fitting import Rows, SiteRows, fit_correction
from lungseg.models.correction import Correction
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER

CENTRES = np.tile(4 * np.eye(3), 2)


def around(cluster, count, seed=0):
    return CENTRES[cluster] + np.random.default_rng([seed, cluster]).normal(0, 0.3, (count, 6))


def sure_of_lung(rows):
    return np.tile([0.01, 0.98, 0.01], (len(rows), 1))


def taught(*clicks, rows_per_click=1):
    """Each click is a cluster and a class. There are a thousand shipped examples for every few."""
    rows = np.concatenate([around(cluster, rows_per_click, seed) for seed, (cluster, _) in enumerate(clicks, start=1)])
    classes, decisions = (
        np.repeat(each, rows_per_click) for each in ([kind for _, kind in clicks], range(len(clicks)))
    )
    shipped = np.concatenate([around(cluster, 1000) for cluster in range(3)])
    site = SiteRows(rows, sure_of_lung(rows), classes, decisions, np.full(len(rows), 50.0))
    return fit_correction(site, Rows(shipped, sure_of_lung(shipped)), np.ones(6))


def decided(correction, cluster):
    """The classes that more than a tenth of new points in the cluster are given."""
    rows = around(cluster, 200, seed=99)
    return set(np.flatnonzero(np.bincount(correction.apply(sure_of_lung(rows), rows).argmax(1)) > 20).tolist())


@pytest.mark.parametrize("kind", [OTHER, EFFUSION])
def test_a_few_decisions_outweigh_the_shipped_examples_only_where_they_are(kind):
    correction, alone = taught(*[(0, kind)] * 8)
    assert [decided(correction, cluster) for cluster in range(3)] == [{kind}, {LUNG}, {LUNG}]
    assert alone == 0


def test_confirmations_alone_change_nothing():
    assert taught(*[(0, LUNG)] * 5) == (None, 0)


@pytest.mark.parametrize("rows_per_click", [1, 48])
def test_a_correction_that_stands_alone_is_set_aside_however_large(rows_per_click):
    assert taught((0, OTHER), (1, LUNG), rows_per_click=rows_per_click) == (None, 1)


@pytest.mark.parametrize("slip", [(0, LUNG), (0, EFFUSION), (1, OTHER), (2, OTHER)])
def test_one_wrong_click_among_correct_ones_flips_nothing(slip):
    correction, _ = taught(*[(0, OTHER)] * 8, (1, LUNG), (1, LUNG), slip)
    assert [decided(correction, cluster) for cluster in range(3)] == [{OTHER}, {LUNG}, {LUNG}]


def test_far_from_every_example_the_probabilities_stay_as_they_are():
    correction, _ = taught(*[(0, OTHER)] * 8)
    probabilities = np.array([[0.2, 0.5, 0.3], [0, 1, 0]])
    np.testing.assert_allclose(correction.apply(probabilities, np.full((2, 6), -50.0)), probabilities, atol=1e-6)


@pytest.mark.parametrize("damage", [{"shifts": np.full((8, 3), np.nan)}, {"scale": np.ones(5)}, {"more": np.ones(1)}])
def test_a_damaged_correction_is_refused(damage):
    arrays = taught(*[(0, OTHER)] * 8)[0].to_arrays()
    assert Correction.in_part(arrays, 6)
    with pytest.raises(InputError, match="damaged"):
        Correction.in_part(arrays | {f"taught/{name}": array for name, array in damage.items()}, 6)
