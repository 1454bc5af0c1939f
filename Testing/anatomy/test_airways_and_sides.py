import numpy as np
import pytest

from lungseg.anatomy.airways import find_airways
from lungseg.anatomy.sides import junction_sheets, separate_sides
from lungseg.imaging.hough import disc_votes, rim_of_disc
from lungseg.imaging.morphology import dilate
from lungseg.imaging.pyramid import smooth

STEP_MM, MIDLINE = 2.0, 60
Z, Y, X = STEP_MM * (np.indices((90, 50, 121)) - np.reshape([35, 25, MIDLINE], (3, 1, 1, 1)))
LUNGS = (np.abs(X) > 38) & (np.abs(X) < 110) & (np.abs(Y) < 40) & (Z < 70)
TRACHEA = (np.hypot(Y, X) < 9) & (Z >= 0)
BRONCHI = (np.hypot(Y, (np.abs(X) + Z) / np.sqrt(2)) < 6) & (Z < 0) & (Z > -48)


def chest(lung_hu, *air):
    hu = np.where(LUNGS, lung_hu, 40.0)
    hu[LUNGS & dilate(BRONCHI, 2, STEP_MM)] = -200
    hu[np.logical_or.reduce(air)] = -1000
    return smooth(hu) + np.random.default_rng(0).normal(0, 10, hu.shape).astype(np.float32)


def airways_of(hu):
    return find_airways(hu, np.ones(hu.shape, bool), MIDLINE, STEP_MM)


@pytest.mark.parametrize("lung_hu", [-700, -860, -985])
def test_the_airways_are_found_without_a_leak_however_dark_the_lung(lung_hu):
    airways, carina = airways_of(chest(lung_hu, TRACHEA, BRONCHI))
    assert airways[TRACHEA].mean() > 0.9
    assert airways[BRONCHI & (Z > -24)].mean() > 0.85
    assert (airways & LUNGS & ~dilate(BRONCHI, 2, STEP_MM)).sum() * STEP_MM**3 < 500
    assert np.abs(np.subtract(carina, (35, 25, MIDLINE))).max() * STEP_MM <= 14


def test_a_flat_oesophagus_with_more_air_is_not_taken_for_the_trachea():
    oesophagus = (np.abs(Y - 28) < 5) & (np.abs(X) < 26)
    airways, _ = airways_of(chest(-860, TRACHEA, BRONCHI, oesophagus))
    assert airways[TRACHEA].mean() > 0.9
    assert not airways[oesophagus].any()


def test_a_scan_without_a_trachea_has_no_airways():
    airways, carina = airways_of(chest(-860, np.zeros_like(LUNGS)))
    assert not airways.any()
    assert carina is None


def test_the_hough_votes_peak_at_the_centre_of_a_disc():
    hu = chest(40, TRACHEA)[60:61]
    votes = np.zeros(hu.shape)
    votes[hu < -500] = disc_votes(hu, hu < -500, [3, 4, 5]) / rim_of_disc((hu < -500).sum())
    assert votes[0, 25, MIDLINE] > 0.9
    assert votes[0, 25, MIDLINE + 4] < 0.5


def touching_lungs(junction_mm):
    mask = (np.abs(X) < 110) & (np.abs(Y) < 44) & ~((np.abs(X) < 30) & (Y > -10))
    sheet = np.abs(X - junction_mm - 0.3 * (Y + 25)) < 1.2
    return mask, np.where(mask, np.where(sheet & (Y <= -10), -650, -880), 40).astype(np.float32), sheet


@pytest.mark.parametrize("midline_error_mm", [0, -40, 40])
@pytest.mark.parametrize("junction_mm", [0, 14])
def test_touching_lungs_part_at_the_sheet_between_them(junction_mm, midline_error_mm):
    mask, hu, sheet = touching_lungs(junction_mm)
    expected = np.where(junction_mm + 0.3 * (Y + 25) * (Y <= -10) > X, 1, 2) * mask
    sides = separate_sides(mask, hu, MIDLINE + midline_error_mm / STEP_MM, STEP_MM)
    assert ((sides != expected) & ~sheet).sum() < 0.002 * mask.sum()


def test_a_vessel_is_no_junction():
    mask, hu, sheet = touching_lungs(0)
    vessel = np.hypot(Y, X - 70) < 3
    found = junction_sheets(np.where(vessel, 0, hu), mask, STEP_MM)
    assert found[sheet & (np.abs(Y + 26) < 10)].mean() > 0.7
    assert not found[:, 25, MIDLINE + 35].any()


def test_a_single_lung_that_crosses_the_midline_keeps_one_label():
    mask = (X > -110) & (np.abs(Y) < 44) & ((X < -20) | (Y < -15) & (X < 80))
    assert (separate_sides(mask, np.where(mask, -850.0, 40), MIDLINE, STEP_MM)[mask] == 1).all()
