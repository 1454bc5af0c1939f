import numpy as np
import pytest

from lungseg.imaging.hessian import eigenvalues_at, plateness, ribness
from lungseg.imaging.patches import patches_at

OFFSETS_MM = 2.0 * np.moveaxis(np.indices((25, 25, 25)) - 12, 0, -1)
CENTRE = np.array([[12, 12, 12]])


def turned(seed):
    return OFFSETS_MM @ np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]


@pytest.mark.parametrize("seed", range(3))
def test_eigenvalues_of_a_turned_quadratic_are_its_curvatures_times_sigma_squared(seed):
    volume = (0.5 * turned(seed) ** 2 @ [-3.0, 0.5, 2.0] + 40).astype(np.float32)
    found = eigenvalues_at(volume, np.array([[12, 12, 12], [9, 14, 11]]), (2.0, 4.0), 2.0)
    np.testing.assert_allclose(found, [np.outer([4, 16], [0.5, 2, -3])] * 2, rtol=1e-3)


@pytest.mark.parametrize(
    ("narrow_axes", "brightness", "is_rib", "is_plate"),
    [
        (2, 600, True, False),
        (1, 600, False, True),
        (3, 600, False, False),
        (2, -600, False, False),
        (1, -600, False, False),
    ],
)
def test_only_a_bright_tube_is_a_rib_and_only_a_bright_sheet_a_plate(narrow_axes, brightness, is_rib, is_plate):
    volume = brightness * np.exp(-(turned(1)[..., :narrow_axes] ** 2).sum(-1) / 18)
    eigenvalues = eigenvalues_at(volume, CENTRE, (2.0, 4.0), 2.0)
    assert (ribness(eigenvalues, 60)[0] > 0.5) == is_rib
    assert (plateness(eigenvalues, 60)[0] > 0.5) == is_plate


def test_no_points_give_no_eigenvalues():
    assert eigenvalues_at(np.zeros((4, 4, 4)), np.empty((0, 3), int), (2.0,), 2.0).shape == (0, 1, 3)


def test_patches_repeat_the_border():
    volume = np.arange(60).reshape(3, 4, 5)
    points = np.array([[0, 0, 4], [2, 1, 2]])
    padded = np.pad(volume, [(1, 1), (0, 0), (2, 2)], mode="edge")
    expected = [padded[z : z + 3, y : y + 1, x : x + 5] for z, y, x in points]
    np.testing.assert_array_equal(patches_at(volume, points, (1, 0, 2)), expected)
