from datetime import UTC, datetime

import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import InputError, Review
from lungseg.io.grid import Grid
from lungseg.io.read import read_scan
from Testing.proposals import (
    BUBBLE,
    CHUNK_BOXES,
    FLUID,
    GRID,
    MASS,
    MIXED,
    SLIVERS,
    centre_mm,
    small_proposal,
    small_review,
    small_scan,
)


@pytest.fixture
def review():
    return small_review()


def labels_in(review, chunk_id):
    return np.unique(review.result().decode(CHUNK_BOXES[chunk_id])).tolist()


def test_with_no_reviewer_the_classifiers_decisions_stand(review):
    assert [labels_in(review, n) for n in (MASS, FLUID, MIXED, BUBBLE, SLIVERS)] == [[1], [3], [0], [0], [2]]
    assert not any(chunk.decided_by for chunk in review.chunks)


def test_the_most_expected_wrong_volume_comes_first_and_deciding_keeps_the_order(review):
    assert [chunk.id for chunk in review.chunks] == [MIXED, MASS, FLUID, BUBBLE]
    review.accept(MIXED)
    review.accept(FLUID)
    assert [chunk.id for chunk in review.chunks] == [MIXED, MASS, FLUID, BUBBLE]
    assert [group.id for group in review.groups] == [SLIVERS]


def test_each_decision_reaches_the_result(review):
    review.accept(FLUID)
    review.reject(MASS, SLIVERS)
    review.mark_effusion(MIXED)
    assert [labels_in(review, n) for n in (MASS, FLUID, MIXED, SLIVERS)] == [[0], [1], [3], [0]]
    assert sitk.GetArrayFromImage(review.effusion()).sum() * GRID.voxel_ml == pytest.approx(
        review.chunk(MIXED).volume_ml
    )
    assert sitk.GetArrayFromImage(review.finish()).max() == 2


def test_confirming_the_classifier_is_a_decision_with_a_name_and_a_time(review):
    before = datetime.now(UTC).replace(microsecond=0)
    review.accept(MASS)
    assert review.chunk(MASS).decided_by == "ada"
    assert before <= datetime.fromisoformat(review.chunk(MASS).decided_at) <= datetime.now(UTC)
    assert review.report()["review"]["decided_by"] == {"ada": 1}


def test_undo_and_redo_take_a_whole_command(review):
    untouched = review.chunks
    review.reject(MASS, FLUID)
    decided = review.chunks
    review.reject(MASS)  # says nothing new, so it is no step
    assert review.undo().ids == (MASS, FLUID)
    assert (review.chunks, review.can_undo, review.undo()) == (untouched, False, None)
    review.redo()
    assert (review.chunks, review.can_redo, review.redo()) == (decided, False, None)
    review.undo()
    review.accept(BUBBLE)
    assert not review.can_redo


def test_an_unknown_chunk_is_refused_and_nothing_is_decided(review):
    with pytest.raises(InputError, match="no chunk 99"):
        review.reject(MASS, 99)
    assert review.chunk(MASS).accepted


def test_chunk_labels_and_points_agree(review):
    labels = review.chunk_labels
    for chunk in review.chunks + review.groups:
        assert labels[labels.TransformPhysicalPointToIndex(chunk.point_mm)] == chunk.id
        assert review.chunk_at(chunk.point_mm) == chunk
    assert review.chunk_at((0, 0, 9000)) is None


@pytest.mark.parametrize("code", ["LPS", "RAI", "ASL", "IRP"])
def test_images_lie_where_the_scan_does_in_any_axis_order(code):
    image = sitk.DICOMOrient(GRID.to_image(small_scan().hu), code)
    scan = read_scan(image)
    review = Review(small_proposal(scan), scan)
    lungs, layer = review.finish(), review.layer("region-growing")
    assert Grid.of(lungs) == Grid.of(image)
    assert lungs[lungs.TransformPhysicalPointToIndex(centre_mm(CHUNK_BOXES[MASS]))] == 1
    placed = sitk.GetArrayFromImage(sitk.Resample(layer, image, interpolator=sitk.sitkNearestNeighbor))
    assert np.mean(placed != (sitk.GetArrayFromImage(image) < -400)) < 0.01
    with pytest.raises(InputError, match="region-growing, shape-model"):
        review.layer("other")


def test_manual_edits_survive_later_decisions_and_can_be_undone(review):
    labels = review.result().decode()
    labels[22:24, 26:30, 14:20] = 0
    labels[10:12, 44:48, 90:94] = 3
    labels[40:50, 14:62, 46:52] = 2
    assert review.edit(GRID.to_image(labels))
    assert np.array_equal(review.result().decode(), labels)
    review.accept(MASS, MIXED)
    edited = review.edits.decode() > 0
    assert np.array_equal(review.result().decode()[edited], labels[edited])
    review.undo()
    review.undo()
    assert np.array_equal(review.result().decode(), small_review().result().decode())


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("orientation", ["LPS", "RAS", "PIR"])
def test_an_edit_of_the_finished_lungs_changes_only_what_was_drawn(orientation, as_array):
    scan = read_scan(sitk.DICOMOrient(GRID.to_image(small_scan().hu), orientation))
    review = Review(small_proposal(scan), scan)
    lungs, before = review.finish(), review.volumes_ml()
    lungs[lungs.TransformPhysicalPointToIndex(centre_mm(CHUNK_BOXES[FLUID], scan.grid))] = 1
    assert review.edit(sitk.GetArrayFromImage(lungs) if as_array else lungs)
    assert review.edits.lengths.sum() == 1
    assert review.volumes_ml()["effusion"] == pytest.approx(before["effusion"] - GRID.voxel_ml)


def test_an_edit_of_an_older_result_does_not_take_back_newer_decisions(review):
    since = review.result()
    labels = since.decode()
    review.accept(MIXED)
    assert not review.edit(labels, since)
    labels[0, 0, 0] = 1
    review.edit(labels, since)
    assert labels_in(review, MIXED) == [2]
    assert review.edits.lengths.sum() == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.zeros((2, 2, 2)), "shape"), (np.full(GRID.shape, 4), "4 was found"), (np.full(GRID.shape, 0.5), "0.5")],
)
def test_edited_labels_that_make_no_sense_are_refused(review, labels, message):
    with pytest.raises(InputError, match=message):
        review.edit(labels)
