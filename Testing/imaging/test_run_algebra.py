import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from lungseg.imaging.run_algebra import contacts, gaps, labels_at, merged, paint
from lungseg.imaging.runs import Runs
from Testing.volumes import quick

pairs = array_shapes(min_dims=3, max_dims=3, max_side=5).flatmap(
    lambda shape: st.tuples(*[arrays(np.uint8, shape, elements=st.integers(0, 2), fill=st.nothing())] * 2)
)


@quick
@given(pairs)
def test_painting_runs_is_painting_voxels_in_the_fewest_runs(pair):
    under, over = pair
    painted, expected = paint(Runs.encode(under), Runs.encode(over)), np.where(over, over, under)
    assert np.array_equal(labels_at(painted, np.arange(under.size)), expected.reshape(-1))
    assert np.array_equal(painted.lengths, Runs.encode(expected).lengths)


@quick
@given(pairs)
def test_contacts_count_every_shared_face_once(pair):
    filled = pair[0] > 0
    voxels = np.flatnonzero(filled)
    single = Runs(filled.shape, voxels, np.ones(len(voxels), np.int32), np.ones(len(voxels), np.uint8))
    faces = [
        (np.diff(filled.astype(int).cumsum(axis), axis=axis) * np.delete(filled, -1, axis)).sum() for axis in range(3)
    ]
    assert contacts(single)[2].sum() == sum(faces)
    assert contacts(merged(single))[2].sum() == faces[0] + faces[1]


def test_gaps_are_short_and_within_a_row():
    rows = np.array([[[0, 1, 0, 2, 0, 0, 0, 1, 0], [0, 1, 0, 0, 1, 1, 0, 0, 0]]], np.uint8)
    assert np.argwhere(gaps(Runs.encode(rows), 2, 7).decode() == 7).tolist() == [[0, 0, 2], [0, 1, 2], [0, 1, 3]]
