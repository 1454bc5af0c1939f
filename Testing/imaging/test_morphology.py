import numpy as np
import pytest
from hypothesis import assume, given
from scipy import ndimage

from lungseg.imaging import morphology
from lungseg.imaging.distance import signed_distance_mm
from Testing.volumes import ball, dice, label_volumes, masks, quick


def dilated_point(steps):
    return morphology.dilate(np.pad(np.ones((1, 1, 1), bool), steps), 2.0 * steps, 2.0)


@pytest.mark.parametrize("steps", [3, 5, 6, 10])
def test_a_dilated_point_is_close_to_a_ball_of_the_radius(steps):
    element = dilated_point(steps)
    assert element[:, steps, steps].all()
    assert dice(element, ball(element.shape, steps, steps)) > 0.8


@quick
@given(masks(12))
def test_dilation_and_erosion_agree_with_scipy(mask):
    for steps in (0, 1, 3):
        element = dilated_point(steps)
        grown = ndimage.binary_dilation(np.pad(mask, 4), element)[4:-4, 4:-4, 4:-4]
        shrunk = ndimage.binary_erosion(np.pad(mask, 4, constant_values=True), element)[4:-4, 4:-4, 4:-4]
        assert np.array_equal(morphology.dilate(mask, 2.0 * steps, 2.0), grown)
        assert np.array_equal(morphology.erode(mask, 2.0 * steps, 2.0), shrunk)


@quick
@given(masks())
def test_opening_only_removes_and_closing_only_adds_and_neither_does_more_a_second_time(mask):
    opened, closed = morphology.open_(mask, 4, 2), morphology.close(mask, 4, 2)
    assert (opened <= mask).all() and (mask <= closed).all()
    assert np.array_equal(morphology.open_(opened, 4, 2), opened)
    assert np.array_equal(morphology.close(closed, 4, 2), closed)


@quick
@given(masks())
def test_opening_by_a_cube_and_filling_slices_agree_with_scipy(mask):
    assert np.array_equal(morphology.open_by_cube(mask), ndimage.binary_opening(mask, np.ones((2, 2, 2))))
    assert np.array_equal(morphology.fill_slices(mask), [ndimage.binary_fill_holes(plane) for plane in mask])


@quick
@given(label_volumes(6))
def test_components_are_kept_by_size_or_by_seed(volume):
    mask, seeds = volume > 1, volume % 5 == 1
    labels = ndimage.label(mask)[0]
    sizes = np.bincount(labels.ravel())[labels] * mask
    assert np.array_equal(morphology.keep_components(mask, 3), sizes >= 3)
    assert morphology.largest_component(mask).sum() == sizes.max()
    assert np.array_equal(
        morphology.components_touching(mask, seeds), ndimage.binary_propagation(seeds & mask, mask=mask)
    )


@quick
@given(label_volumes(9))
def test_labels_extend_one_step_at_a_time_and_only_where_they_may(volume):
    labels, into = volume * (volume <= 2), volume > 2
    extended = morphology.extend_labels(labels, into, steps=2)
    assert np.array_equal(extended[~into], labels[~into])
    assert np.array_equal(extended > 0, ndimage.binary_dilation(labels, iterations=2, mask=into))
    for number in (1, 2):
        assert ((extended == number) <= ndimage.binary_dilation(labels == number, iterations=2, mask=into)).all()


@quick
@given(masks())
def test_a_bounding_box_is_tight_and_its_margin_stays_in_the_array(mask):
    assume(mask.any())
    for margin, grown in ((0, mask), (1, ndimage.maximum_filter(mask, 3))):
        assert [morphology.bounding_box(mask, margin)] == ndimage.find_objects(grown.view(np.uint8))


def test_signed_distance_is_negative_inside_and_changes_sign_between_voxels():
    mask = np.zeros((5, 5, 12), bool)
    mask[:, :, 3:8] = True
    assert signed_distance_mm(mask, 2.0)[2, 2].tolist() == [5, 3, 1, -1, -3, -5, -3, -1, 1, 3, 5, 7]


def test_signed_distance_outside_is_euclidean_up_to_its_limit():
    mask = ball((20, 24, 28), (8, 9, 10), (4, 6, 5))
    expected = np.minimum(ndimage.distance_transform_edt(~mask) * 2 - 1, 15)
    assert signed_distance_mm(mask, 2.0, limit_mm=15)[~mask] == pytest.approx(expected[~mask], abs=1e-4)
    assert (signed_distance_mm(np.zeros_like(mask), 2.0, limit_mm=15) == 15).all()
