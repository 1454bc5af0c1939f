import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage

from lungseg.imaging.pyramid import double, halve, interpolate_axis, repeat_twice, smooth
from Testing.volumes import label_volumes, quick


@quick
@given(label_volumes(200))
def test_smoothing_is_a_binomial_filter_that_leaves_its_input_alone(volume):
    given_volume, expected = volume.astype(np.float32), volume.astype(float)
    for axis in (0, 1, 2) * 2:
        expected = ndimage.convolve1d(expected, [0.25, 0.5, 0.25], axis, mode="nearest")
    assert np.allclose(smooth(given_volume, 2), expected, atol=1e-3)
    assert np.array_equal(given_volume, volume)


@quick
@given(label_volumes(200))
def test_halving_takes_the_mean_of_each_block_even_at_an_odd_end(volume):
    halved = halve(volume)
    blocks = repeat_twice(np.arange(halved.size).reshape(halved.shape), volume.shape)
    assert np.allclose(halved.ravel(), ndimage.mean(volume, blocks, np.arange(halved.size)), atol=1e-3)


def test_doubling_restores_a_halved_ramp_in_place():
    ramp = np.tensordot([3.0, -2.0, 1.0], np.indices((8, 10, 12)), 1)
    assert double(halve(ramp), ramp.shape)[1:-1, 1:-1, 1:-1] == pytest.approx(ramp[1:-1, 1:-1, 1:-1], abs=1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_interpolation_along_an_axis_agrees_with_numpy(axis):
    rng = np.random.default_rng(axis)
    volume, positions = rng.integers(0, 255, (5, 5, 5), np.uint8), rng.uniform(-2, 7, 20)
    expected = np.apply_along_axis(lambda line: np.interp(positions, np.arange(5), line), axis, volume)
    assert interpolate_axis(volume, positions, axis) == pytest.approx(expected, abs=1e-3)
