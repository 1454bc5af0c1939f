"""Small random volumes for property tests, the same in every run, and balls."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@st.composite
def label_volumes(draw, labels=2, most_side=8):
    """uint8 from 0 to `labels`, anywhere from empty to full."""
    shape = draw(array_shapes(min_dims=3, max_dims=3, max_side=most_side))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    filled = rng.random(shape) < draw(st.sampled_from([0.5, 0.8, 0.1, 0.3, 0.95, 0.0, 1.0]))
    return rng.integers(1, labels + 1, shape, np.uint8) * filled


def masks(most_side=8):
    return label_volumes(1, most_side).map(lambda volume: volume > 0)


def ball(shape, centre, radii):
    """An ellipsoid if there are three radii."""
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) / radii
    return (offsets**2).sum(-1) <= 1


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def same_regions(first, second):
    """Whether two label volumes differ only in how their regions are numbered."""
    pairs = np.unique(np.stack([first.ravel(), second.ravel()]), axis=1).shape[1]
    return np.array_equal(first > 0, second > 0) and pairs == len(np.unique(first)) == len(np.unique(second))
