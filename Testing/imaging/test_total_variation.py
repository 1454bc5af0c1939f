import numpy as np
import pytest
from scipy import optimize, sparse

from lungseg.imaging.total_variation import tv_l1


def energy(image, hu, fidelity):
    return sum(np.abs(np.diff(image, axis=axis)).sum() for axis in range(3)) + fidelity * np.abs(image - hu).sum()


def least_energy(hu, fidelity):
    """By linear programming, with one bound for each absolute value."""
    voxels = np.eye(hu.size).reshape(*hu.shape, -1)
    differences = np.concatenate([np.diff(voxels, axis=axis).reshape(-1, hu.size) for axis in range(3)])
    terms = sparse.csr_array(np.concatenate([differences, fidelity * np.eye(hu.size)]))
    wanted, bound = np.r_[np.zeros(len(differences)), fidelity * hu.ravel()], -sparse.eye_array(terms.shape[0])
    limits = sparse.block_array([[terms, bound], [-terms, bound]])
    costs = np.r_[np.zeros(hu.size), np.ones(len(wanted))]
    return optimize.linprog(costs, limits, np.r_[wanted, -wanted], bounds=(None, None)).fun


@pytest.mark.parametrize("fidelity", [1.5, 3.0])
def test_the_filter_approaches_the_least_l1_energy(fidelity):
    hu = np.random.default_rng(0).integers(-900, 100, (4, 5, 6)).astype(np.float32)
    assert energy(tv_l1(hu, fidelity, rounds=100), hu, fidelity) == pytest.approx(least_energy(hu, fidelity), rel=0.01)


@pytest.mark.parametrize("contrast_hu", [100, 900])
def test_size_and_not_contrast_decides_what_vanishes(contrast_hu):
    """An L2 filter would dim both cubes by an amount that does not depend on their contrast."""
    hu = np.full((16, 16, 28), -850, np.float32)
    hu[7:9, 7:9, 4:6] += contrast_hu
    hu[3:13, 3:13, 14:24] += contrast_hu
    structure = tv_l1(hu, rounds=100)
    assert structure[7:9, 7:9, 4:6] == pytest.approx(np.full((2, 2, 2), -850), abs=3)
    assert structure[8, 8, 10:] == pytest.approx(hu[8, 8, 10:], abs=3)


def test_the_default_rounds_remove_specks_and_leave_the_pleura_sharp():
    hu = np.full((12, 12, 20), -850, np.float32)
    hu[:, :, 12:] = 40
    specked = hu.copy()
    specked[2::4, 2::4, 2:10:4] = 0
    assert tv_l1(specked) == pytest.approx(hu, abs=40)


def test_the_slabs_of_a_large_volume_leave_no_seam():
    line = np.random.default_rng(0).integers(-900, 100, (24, 1, 1)).astype(np.float32)
    large, small = (tv_l1(np.tile(line, (1, side, side)), rounds=6) for side in (150, 2))
    assert np.array_equal(large, np.tile(small[:, :1, :1], (1, 150, 150)))
