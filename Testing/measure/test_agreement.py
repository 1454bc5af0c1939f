import math
from dataclasses import asdict

import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.spatial.distance import cdist

from lungseg.measure.agreement import agreement
from lungseg.measure.coverage import sparse_coverage, stops_abruptly
from lungseg.measure.distance import nearest_labels
from lungseg.measure.statistics import failure_rates, paired_permutation_p

SPACING_MM = (3.0, 1.0, 0.5)


def cube(x=5):
    mask = np.zeros((20, 20, 25), bool)
    mask[5:15, 5:15, x : x + 10] = True
    return mask


def blob(rng):
    return ndimage.gaussian_filter(rng.standard_normal((12, 14, 16)), 2) > 0


def test_a_cube_moved_by_two_voxels_has_the_worked_figures():
    found = agreement(cube(7), cube(5), SPACING_MM)
    assert (found.dice, found.sensitivity, found.hausdorff_mm) == (0.8, 0.8, 1.0)
    assert found.jaccard == pytest.approx(800 / 1200)
    assert found.specificity == pytest.approx(8800 / 9000)
    # The 8 x 8 x 8 interior loses one layer of 64, and one layer of 100 lies beyond the band.
    assert found.tolerant_dice == pytest.approx(2 * 448 / (2 * 448 + 64 + 100))


def test_one_voxel_of_boundary_costs_plain_dice_only():
    found = agreement(ndimage.binary_dilation(cube()), cube(), SPACING_MM)
    assert found.tolerant_dice == 1
    assert found.dice == pytest.approx(2000 / 2600)


@pytest.mark.parametrize("seed", range(4))
def test_random_masks_agree_with_the_definitions(seed):
    rng = np.random.default_rng(seed)
    result, reference = blob(rng), blob(rng)
    found = agreement(result, reference, SPACING_MM)
    distances = cdist(*(np.argwhere(m & ~ndimage.binary_erosion(m)) * SPACING_MM for m in (result, reference)))
    there, back = distances.min(1), distances.min(0)
    assert found.hausdorff_mm == pytest.approx(max(there.max(), back.max()))
    assert found.hausdorff95_mm == pytest.approx(max(np.percentile(there, 95), np.percentile(back, 95)))
    assert found.mean_surface_distance_mm == pytest.approx(np.concatenate([there, back]).mean())
    scored = ~ndimage.binary_dilation(reference) | ndimage.binary_erosion(reference)
    a, b = result[scored], reference[scored]
    assert found.tolerant_dice == pytest.approx(2 * (a & b).sum() / (a.sum() + b.sum()))


def test_ignored_voxels_count_in_no_figure():
    tumour = cube(9) & ~cube(5)
    found = agreement(cube(5) | tumour, cube(5), SPACING_MM, ignored=tumour)
    assert found == agreement(cube(5), cube(5), SPACING_MM)


def test_a_missed_lung_scores_zero_and_has_no_distance():
    found = agreement(np.zeros_like(cube()), cube(), SPACING_MM)
    assert (found.dice, found.tolerant_dice, found.sensitivity, found.specificity) == (0, 0, 0, 1)
    assert math.isnan(found.hausdorff_mm)


@pytest.mark.parametrize("axis", range(3))
def test_a_reference_on_every_third_slice_is_scored_there_alone(axis):
    reference = cube() & (np.indices(cube().shape)[axis] % 3 == 0)
    coverage = sparse_coverage(reference)
    assert (coverage.axis, coverage.labelled.sum()) == (axis, 3)
    perfect = asdict(agreement(cube(), reference, SPACING_MM, coverage=coverage))
    assert all(value == (0 if name.endswith("_mm") else 1) for name, value in perfect.items())


def test_errors_on_labelled_slices_are_measured_within_them():
    reference = cube() & (np.arange(20) % 3 == 0)[:, None, None]
    found = agreement(cube(7), reference, SPACING_MM, coverage=sparse_coverage(reference))
    assert (found.dice, found.hausdorff_mm) == (0.8, 1.0)
    assert found.tolerant_dice == pytest.approx(2 * 56 / (2 * 56 + 8 + 10))
    assert found.specificity == pytest.approx(380 / 400)


def test_two_whole_lungs_far_apart_are_not_taken_for_a_sparse_reference():
    z, y, x = np.indices((20, 20, 60))
    lungs = (z - 10) ** 2 + (y - 10) ** 2 + (np.abs(x - 30) - 22) ** 2 < 49
    assert sparse_coverage(lungs) is None
    assert not stops_abruptly(lungs)
    assert stops_abruptly(lungs & (z > 9))


def test_a_binary_mask_takes_the_side_that_is_nearer_in_millimetres():
    labels = np.zeros((3, 1, 5), np.uint8)
    labels[1, 0, 0], labels[0, 0, 4] = 1, 2
    mask = np.zeros(labels.shape, bool)
    mask[0, 0, 0] = mask[1, 0, 0] = True
    assert nearest_labels(mask, labels, SPACING_MM)[:, 0, 0].tolist() == [2, 1, 0]


def test_a_dice_at_the_limit_is_a_failure():
    rates = failure_rates([0.91, 0.97, 0.975, 0.995])
    assert [rates[limit] for limit in (0.92, 0.96, 0.97, 0.98, 0.99)] == [0.25, 0.25, 0.5, 0.75, 0.75]


def test_five_wins_out_of_five_have_the_worked_p_value():
    assert paired_permutation_p([0.9, 0.8, 0.7, 0.95, 0.99], [0.8, 0.6, 0.65, 0.9, 0.98]) == 2 / 32
    assert paired_permutation_p([0.9] * 30, [0.9] * 30) == 1


@pytest.mark.parametrize(("pairs", "tolerance"), [(9, 1e-12), (40, 0.02)])
def test_the_permutation_test_agrees_with_scipy(pairs, tolerance):
    first, second = np.random.default_rng(pairs).normal([[0.3], [0]], 1, (2, pairs))
    expected = stats.permutation_test(
        (first - second,), np.mean, permutation_type="samples", random_state=np.random.default_rng(1)
    )
    assert paired_permutation_p(first, second) == pytest.approx(expected.pvalue, abs=tolerance)
