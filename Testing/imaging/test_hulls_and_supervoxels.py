import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import convex_hull_image

from lungseg.imaging.hull import slice_hulls
from lungseg.imaging.supervoxels import supervoxels


@pytest.mark.parametrize("seed", range(4))
def test_slice_hulls_hold_the_exact_hull_and_little_more(seed):
    mask = np.random.default_rng(seed).random((3, 50, 70)) < 0.004
    for found, points in zip(slice_hulls(mask), mask, strict=True):
        exact = convex_hull_image(points, offset_coordinates=False)
        assert found[exact].all()
        assert not (found & ~ndimage.binary_dilation(exact, iterations=3)).any()


def test_a_hull_borrows_from_the_slices_nearby_and_no_further():
    mask = np.zeros((6, 5, 9), bool)
    mask[0, 2, 1] = mask[2, 2, 7] = True
    assert slice_hulls(mask, 1).sum((1, 2)).tolist() == [1, 7, 1, 1, 0, 0]


def test_supervoxels_are_small_follow_an_edge_and_hold_their_points():
    z, y, x = np.indices((20, 22, 25))
    mask, bright = np.hypot(z - 10, y - 11) < 9, x + 0.4 * y > 15
    found = supervoxels(mask, [3.0 * bright[mask]], size=3)
    labels = np.full(mask.shape, -1)
    labels[mask] = found.numbers
    np.testing.assert_array_equal(labels[*found.points.T], np.arange(found.numbers.max() + 1))
    assert 15 < np.bincount(found.numbers).mean() < 35
    assert (np.rint(found.means(bright[mask]))[found.numbers] == bright[mask]).mean() > 0.995


def test_an_empty_mask_has_no_supervoxels():
    assert supervoxels(np.zeros((4, 4, 4), bool), [np.zeros(0)], size=3).points.shape == (0, 3)
