from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg import InputError, Review
from lungseg.review.chunk import Decision, Side
from Testing.proposals import (
    BUBBLE,
    CHUNK_BOXES,
    FLUID,
    FLUID_IN_MIXED,
    GRID,
    LUNG_BOXES,
    MASS,
    MISSED,
    MIXED,
    SLIVERS,
    centre_mm,
    small_proposal,
    small_review,
    small_scan,
)


def dice_with(review, chunk, box):
    mask = review.chunk_ids.decode() == chunk.id
    return 2 * mask[box].sum() / (mask.sum() + mask[box].size)


def without_evidence():
    return Review(replace(small_proposal(), evidence={}), small_scan())


def test_a_mass_and_the_fluid_behind_it_are_parted_and_scored():
    review = small_review()
    mass, fluid = review.split(MIXED)
    assert dice_with(review, fluid, FLUID_IN_MIXED) > 0.95
    assert (mass.decision, fluid.decision) == (Decision.LUNG, Decision.EFFUSION)
    assert (mass.probability, fluid.probability) == pytest.approx((0.7, 0.1), abs=0.03)
    assert (mass.parent_id, mass.side, mass.decided_by) == (MIXED, Side.LEFT, None)
    assert [chunk.id for chunk in review.chunks] == [mass.id, fluid.id, MASS, FLUID, BUBBLE]


def test_density_alone_parts_a_mass_from_fluid():
    review = without_evidence()
    fluid = min(review.split(MIXED), key=lambda part: part.mean_hu)
    assert dice_with(review, fluid, FLUID_IN_MIXED) > 0.95


def test_a_homogeneous_chunk_is_halved_across_its_length():
    review = small_review()
    one, other = review.split(FLUID)
    assert one.volume_ml == pytest.approx(other.volume_ml, rel=0.15)
    assert np.linalg.norm(np.subtract(one.point_mm, other.point_mm)) > 15


def test_parts_keep_a_persons_decision_and_name_their_own_parent():
    review = small_review()
    review.accept(MIXED)
    before = review.result().decode()
    parent = review.split(MIXED)[0]
    part = review.split(parent.id)[0]
    assert np.array_equal(review.result().decode(), before)
    assert (part.decided_by, part.description) == ("ada", f"Part of chunk {parent.id}: Only in the shape model")


def test_groups_and_specks_are_not_split():
    review = small_review()
    with pytest.raises(InputError, match="group"):
        review.split(SLIVERS)
    chunk = review.chunk(BUBBLE)
    with pytest.raises(InputError, match="too small"):
        for _ in range(20):
            chunk = review.split(chunk.id)[0]


@pytest.mark.parametrize("make_review", [small_review, without_evidence])
def test_a_click_on_a_missed_mass_grows_as_far_as_the_lung_and_the_fat(make_review):
    review = make_review()
    chunk = review.add_chunk_at(centre_mm(MISSED))
    assert dice_with(review, chunk, MISSED) > 0.9
    assert (review.chunks[0], chunk.side, chunk.decided_by, chunk.parent_id) == (chunk, Side.LEFT, None, None)
    review.accept(chunk.id)
    assert (review.result().decode(MISSED) == 2).mean() > 0.9


def test_a_click_on_a_chunk_returns_it_and_one_on_lung_or_outside_is_refused():
    review = small_review()
    assert review.add_chunk_at(centre_mm(CHUNK_BOXES[MIXED])).id == MIXED
    for point, message in [
        (centre_mm(LUNG_BOXES[Side.RIGHT]), "lung already"),
        (centre_mm(CHUNK_BOXES[SLIVERS]), "group"),
        ((0, 0, 9000), "outside"),
        ((0, float("nan"), -100), "outside"),
        ((0, 0), "three numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            review.add_chunk_at(point)
    assert not review.can_undo


steps = st.one_of(
    st.tuples(st.sampled_from(["split", "accept", "reject"]), st.integers(0, 20)),
    st.tuples(st.just("add"), st.tuples(*(st.integers(0, size - 1) for size in GRID.shape))),
)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(steps, min_size=2, max_size=4))
def test_chunks_stay_apart_are_stored_and_undo_to_the_start(tmp_path_factory, steps):
    review, folder = small_review(), tmp_path_factory.mktemp("case")
    for action, where in steps:
        try:
            if action == "add":
                review.add_chunk_at(GRID.point_of(where))
            else:
                getattr(review, action)(review.chunks[where % len(review.chunks)].id)
        except InputError:
            continue
    ids = review.chunk_ids.decode()
    assert not (ids * review.proposal.core.decode()).any()
    assert ids[review.proposal.chunk_ids.decode() > 0].all()
    for chunk in review.chunks + review.groups:
        assert chunk.volume_ml == pytest.approx((ids == chunk.id).sum() * GRID.voxel_ml)
        assert review.chunk_at(chunk.point_mm) == chunk

    review.save(folder)
    opened = Review.open(folder)
    assert opened.chunks == review.chunks
    assert np.array_equal(opened.chunk_ids.decode(), ids)
    while opened.undo():
        pass
    assert opened.chunks == small_review().chunks
    assert np.array_equal(opened.chunk_ids.decode(), review.proposal.chunk_ids.decode())
