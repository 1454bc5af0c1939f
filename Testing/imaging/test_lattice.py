import numpy as np
import pytest

from lungseg.imaging.lattice import Lattice

SCAN_SHAPE = (14, 40, 50)
SPACINGS_MM = [(3.0, 0.7, 0.7), (1.5, 1.0, 0.8), (8.0, 2.0, 2.5)]


def lattice_on(spacing_mm):
    return Lattice((5, 6, 7), 2.0, (5.1, 4.3, 6.2), SCAN_SHAPE, spacing_mm)


def centres_mm(shape, spacing_mm, corner_mm=0):
    return (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * spacing_mm + corner_mm


def test_averaging_over_whole_voxels_gives_block_means():
    volume = np.random.default_rng(0).integers(-1000, 1000, (12, 16, 20), np.int16)
    lattice = Lattice((6, 3, 4), 2.0, (0.0, 2.0, 1.0), volume.shape, (1.0, 0.5, 0.5))
    expected = volume[:, 4:, 2:18].reshape(6, 2, 3, 4, 4, 4).mean((1, 3, 5))
    assert lattice.average(volume) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("spacing_mm", SPACINGS_MM)
def test_resampling_shifts_nothing(spacing_mm):
    lattice = lattice_on(spacing_mm)
    voxels_mm, cells_mm = centres_mm(SCAN_SHAPE, spacing_mm), centres_mm(lattice.shape, 2.0, lattice.corner_mm)
    for axis in range(3):
        assert lattice.average(voxels_mm[..., axis]) == pytest.approx(cells_mm[..., axis], abs=0.15)
        assert lattice.nearest(voxels_mm[..., axis]) == pytest.approx(cells_mm[..., axis], abs=spacing_mm[axis] / 2)
        assert lattice.spread(cells_mm[..., axis]) == pytest.approx(voxels_mm[lattice.scan_box][..., axis], abs=1.0)


@pytest.mark.parametrize("spacing_mm", SPACINGS_MM)
def test_the_scan_box_holds_the_voxels_whose_centres_lie_in_a_cell(spacing_mm):
    lattice = lattice_on(spacing_mm)
    cells = (centres_mm(SCAN_SHAPE, spacing_mm) - lattice.corner_mm) // 2
    boxed = np.zeros(SCAN_SHAPE, bool)
    boxed[lattice.scan_box] = True
    assert np.array_equal(boxed, ((cells >= 0) & (cells < lattice.shape)).all(-1))


def test_cell_and_scan_indices_convert_both_ways():
    lattice = lattice_on((3.0, 1.0, 0.5))
    assert lattice.to_scan((0, 0, 0)) == pytest.approx((6.1 / 3 - 0.5, 4.8, 13.9))
    assert lattice.from_scan(lattice.to_scan((1, 2.5, 4))) == pytest.approx((1, 2.5, 4))


def test_cells_beyond_the_scan_repeat_its_edge():
    lattice = Lattice((6, 6, 6), 2.0, (-3.0, -3.0, -3.0), (4, 4, 4), (1.0, 1.0, 1.0))
    assert lattice.average(np.full((4, 4, 4), -800, np.int16)) == pytest.approx(np.full((6, 6, 6), -800))
