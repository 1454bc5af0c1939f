import numpy as np
from hypothesis import given
from scipy import ndimage
from skimage.measure import label

from lungseg.imaging.pieces import absorb, pieces_of, touching_pairs
from lungseg.imaging.rays import DIRECTIONS, MOST_STEPS, first_hit
from Testing.volumes import label_volumes, quick, same_regions


@quick
@given(label_volumes(most_side=5))
def test_pieces_are_the_thick_and_large_regions_of_one_kind(coarse):
    kinds = ndimage.zoom(coarse, 1.7, order=0)
    thick = sum(kind * ndimage.binary_opening(kinds == kind, np.ones((2, 2, 2))) for kind in (1, 2))
    regions = label(thick, connectivity=1)
    pieces = pieces_of(kinds, least_cells=12)
    assert same_regions(pieces, regions * (np.bincount(regions.ravel())[regions] >= 12))
    assert len(np.unique(pieces[pieces > 0])) == pieces.max()


def test_a_piece_absorbs_only_near_cells_of_its_own_kind():
    kinds, pieces = np.array([[[1, 1, 1, 1, 2, 2, 2, 0, 2]]]), np.array([[[0, 0, 0, 1, 0, 0, 2, 0, 0]]])
    assert absorb(pieces, kinds, steps=2).ravel().tolist() == [0, 1, 1, 1, 2, 2, 2, 0, 0]


@quick
@given(label_volumes(9, most_side=4))
def test_pieces_touch_when_they_share_a_face(pieces):
    around = {one: pieces[ndimage.binary_dilation(pieces == one)].tolist() for one in range(1, 10)}
    expected = {frozenset((one, other)) for one, others in around.items() for other in others if other not in (0, one)}
    assert set(map(frozenset, touching_pairs(pieces).tolist())) == expected


def walk(obstacles, start, direction):
    for steps in range(1, MOST_STEPS):
        at = tuple(place + steps * step for place, step in zip(start, direction, strict=True))
        if not all(0 <= place < size for place, size in zip(at, obstacles.shape, strict=True)):
            break
        if obstacles[at]:
            return 64 * int(obstacles[at]) + MOST_STEPS - steps
    return 0


def test_swept_rays_hit_what_a_walk_from_each_voxel_hits():
    rng = np.random.default_rng(0)
    obstacles = rng.integers(1, 4, (5, 6, 7), np.uint8) * (rng.random((5, 6, 7)) < 0.2)
    for direction in DIRECTIONS:
        expected = [walk(obstacles, start, direction) for start in np.ndindex(obstacles.shape)]
        assert first_hit(obstacles, direction).ravel().tolist() == expected


def test_a_ray_sees_nothing_beyond_its_reach():
    obstacles = np.zeros((1, 1, 200), np.uint8)
    obstacles[..., -1] = 3
    expected = [walk(obstacles, (0, 0, x), (0, 0, 1)) for x in range(200)]
    assert first_hit(obstacles, (0, 0, 1)).ravel().tolist() == expected
