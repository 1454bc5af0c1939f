import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from lungseg.imaging.runs import Runs
from Testing.volumes import label_volumes, quick, same_regions


@quick
@given(label_volumes())
def test_runs_hold_the_volume_and_count_its_voxels(volume):
    runs = Runs.encode(volume)
    assert np.array_equal(runs.decode(), volume)
    assert np.array_equal(runs.flat_indices(), np.flatnonzero(volume))
    assert runs.counts(3).tolist() == [0, (volume == 1).sum(), (volume == 2).sum()]


@quick
@given(label_volumes(), st.data())
def test_a_box_is_decoded_and_encoded_in_its_place(volume, data):
    ends = [data.draw(st.lists(st.integers(0, size), min_size=2, max_size=2, unique=True)) for size in volume.shape]
    box = tuple(slice(*sorted(pair)) for pair in ends)
    assert np.array_equal(Runs.encode(volume).decode(box), volume[box])
    alone = np.zeros_like(volume)
    alone[box] = volume[box]
    assert np.array_equal(Runs.encode(volume[box], tuple(part.start for part in box), volume.shape).decode(), alone)


@quick
@given(label_volumes())
def test_components_are_those_of_scikit_image(volume):
    assert same_regions(Runs.encode(volume).components().decode(), label(volume, connectivity=1))


@quick
@given(label_volumes())
def test_labels_can_be_taken_apart_and_joined(volume):
    runs = Runs.encode(volume)
    ones, twos = runs.relabel(np.array([0, 1, 0])), runs.relabel(np.array([0, 0, 7]))
    assert np.array_equal(Runs.join([twos, ones]).decode(), np.where(volume == 2, 7, volume))
    assert [twos.box()] == ndimage.find_objects(volume // 2) if len(twos.starts) else 2 not in volume


def test_a_volume_of_many_slabs_is_encoded_whole():
    volume = np.random.default_rng(0).integers(0, 3, (19, 512, 8), np.uint8).repeat(64, 2)
    assert np.array_equal(Runs.encode(volume).decode(), volume)
