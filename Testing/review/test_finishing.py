import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from lungseg import Review
from lungseg.io.scan import Scan
from lungseg.review.chunk import Decision, Side
from lungseg.review.finishing import LARGEST_HOLE_ML, SIZEABLE_PART_ML
from Testing.proposals import proposal_from

SHAPE = (20, 20, 30)
LUNG, NEITHER = (Side.RIGHT, Decision.LUNG), (Side.RIGHT, Decision.NEITHER)


def review_of(core, ids, decisions):
    proposal = proposal_from(core * (ids == 0), ids, decisions)
    return Review(proposal, Scan(np.zeros(core.shape, np.int16), proposal.grid))


@pytest.fixture
def core():
    core = np.zeros(SHAPE, np.uint8)
    core[1:19, 1:19, 1:19] = 1
    return core


@pytest.fixture
def ids():
    return np.zeros(SHAPE, np.int32)


def test_an_island_is_dropped_unless_a_person_accepted_it(core, ids):
    ids[5:8, 5:8, 24:27] = 1
    review = review_of(core, ids, {1: LUNG})
    assert not review.result().decode()[ids == 1].any()
    review.accept(1)
    assert review.result().decode()[ids == 1].all()


@pytest.mark.parametrize(("cut_at", "kept"), [(2, False), (6, True)])
def test_a_part_that_a_rejection_cuts_off_stays_if_it_is_sizeable(core, ids, cut_at, kept):
    ids[cut_at] = core[cut_at]
    review = review_of(core, ids, {1: LUNG})
    review.reject(1)
    assert review.result().decode()[:cut_at].any() == kept


def test_a_tiny_hole_is_filled_unless_a_person_rejected_it(core, ids):
    ids[5, 5, 5:7], core[9, 9, 9], core[12:16, 12:16, 12:16] = 1, 0, 0
    review = review_of(core, ids, {1: NEITHER})
    assert review.result().decode()[[5, 9, 13], [5, 9, 13], [5, 9, 13]].tolist() == [1, 1, 0]
    review.reject(1)
    assert not review.result().decode()[ids == 1].any()


def test_a_hole_made_by_hand_stays(core, ids):
    review = review_of(core, ids, {})
    core[9, 9, 9] = 0
    review.edit(core)
    assert np.array_equal(review.result().decode(), core)


def test_an_empty_proposal_finishes_reports_and_saves(ids, tmp_path):
    review_of(ids.astype(np.uint8), ids, {}).save(tmp_path / "case")
    review = Review.open(tmp_path / "case")
    assert review.volumes_ml() == {"right": 0, "left": 0, "effusion": 0}
    assert review.report()["needs_review"]


def finish_voxel_by_voxel(core, ids, chunks):
    labels, final = core * (ids == 0), np.zeros(SHAPE, bool)
    for chunk in chunks:
        labels[ids == chunk.id] = {"lung": chunk.side, "effusion": 3, "neither": 0}[chunk.decision]
        final[ids == chunk.id] = bool(chunk.decided_by) or chunk.decision == "effusion"
    for side in Side:
        parts = ndimage.label(labels == side)[0]
        sizes_ml = np.bincount(parts[parts > 0], minlength=1) * 0.008
        kept = (sizes_ml >= min(SIZEABLE_PART_ML, sizes_ml.max())) | np.isin(range(len(sizes_ml)), parts[final])
        labels[(parts > 0) & ~kept[parts]] = 0
    padded, final = np.pad(labels, 1), np.pad(final, 1)
    holes = ndimage.label(~np.isin(padded, list(Side)))[0]
    for number in np.flatnonzero(np.bincount(holes.reshape(-1)) * 0.008 <= LARGEST_HOLE_ML):
        hole = holes == number
        walls = np.unique(padded[ndimage.binary_dilation(hole) & ~hole])
        if len(walls) == 1 and not final[hole].any():
            padded[hole] = walls[0]
    return padded[1:-1, 1:-1, 1:-1]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**16),
    st.lists(st.tuples(st.sampled_from(["accept", "reject", "mark_effusion", "edit"]), st.integers(1, 6)), max_size=5),
)
def test_any_review_finishes_as_defined_and_keeps_what_people_decided(seed, actions):
    random = np.random.default_rng(seed)

    def blobs(share):
        noise = ndimage.gaussian_filter(random.random(SHAPE), 0.9)
        return noise < np.quantile(noise, share)

    core = (blobs(0.85) * (1 + (np.arange(SHAPE[2]) > 14))).astype(np.uint8)
    ids = np.max([blobs(0.04) * number for number in range(1, 7)], axis=0)
    review = review_of(core, ids, {n: (Side(1 + n % 2), list(Decision)[n % 3]) for n in range(1, 7)})
    by_hand = np.full(SHAPE, -1)
    for action, number in actions:
        if action == "edit":
            before = review.result().decode()
            after = np.where(blobs(0.05), number % 4, before)
            by_hand[after != before] = after[after != before]
            review.edit(after)
        else:
            getattr(review, action)(number)
    result = review.result().decode()
    assert np.array_equal(result, np.where(by_hand < 0, finish_voxel_by_voxel(core, ids, review.chunks), by_hand))
    assert list(review.volumes_ml().values()) == pytest.approx([(result == n).sum() * 0.008 for n in (1, 2, 3)])
    for chunk in review.chunks:
        if chunk.decided_by:
            assert (np.isin(result[(ids == chunk.id) & (by_hand < 0)], list(Side)) == chunk.accepted).all()
