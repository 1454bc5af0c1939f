import numpy as np
import pytest

from lungseg.errors import InputError
from lungseg.pls.parenchyma import segment_parenchyma
from lungseg.pls.seeds import automatic_seeds, user_seeds
from Testing.pls.chests import IN_LIVER, IN_RIGHT_LUNG, IN_STOMACH_GAS, IN_TRACHEA, chest
from Testing.volumes import dice


def parenchyma_of(scan):
    field = scan.field
    return field.on_lattice(segment_parenchyma(field))


def test_automatic_seeds_lie_in_the_air_of_both_lungs():
    scan = chest(disease=True)
    field = scan.field
    seeds = tuple(automatic_seeds(field).T)
    assert set(scan.truth[field.box][seeds]) == {1, 2}
    assert field.hu[seeds].max() < -700


def test_a_lung_without_air_gets_no_seed_and_the_other_is_still_found():
    healthy = chest(disease=False)
    scan = healthy.painted((healthy.truth == 2) | (healthy.thorax.aerated == 2), 30)
    assert dice(parenchyma_of(scan), scan.truth == 1) > 0.96


def test_fuzzy_connectedness_takes_aerated_lung_and_leaves_disease_airways_and_bowel():
    scan = chest(disease=True)
    found = parenchyma_of(scan)
    assert dice(found, scan.lungs & ~scan.lesions) > 0.96
    assert found[scan.lesions].mean() < 0.1
    assert not found[scan.thorax.airways | scan.ball(IN_STOMACH_GAS, 12)].any()


@pytest.mark.parametrize(
    ("hu", "radius_mm", "included"), [(-1000, 22, True), (-500, 22, True), (30, 12, True), (30, 22, False)]
)
def test_emphysema_faint_ground_glass_and_a_nodule_are_included_and_a_mass_is_not(hu, radius_mm, included):
    healthy = chest(disease=False)
    lesion = healthy.ball(IN_RIGHT_LUNG, radius_mm)
    assert parenchyma_of(healthy.painted(lesion, hu))[lesion].mean() == pytest.approx(float(included), abs=0.05)


def test_a_seed_on_a_vessel_moves_to_the_darkest_cell_beside_it():
    healthy = chest(disease=False)
    scan = healthy.painted(healthy.ball(IN_RIGHT_LUNG, 6), -800).painted(healthy.ball(IN_RIGHT_LUNG, 1.8), 40)
    field = scan.field
    (seed,) = user_seeds(field, [IN_RIGHT_LUNG])
    assert field.hu[*seed] == -800


def test_a_seed_adds_walled_off_lung_and_no_later_stage_removes_it():
    scan, pocket = chest(disease=False).walled_off(-750)
    scan = scan.believing(scan.ball(IN_RIGHT_LUNG, 24), 0.1)
    without, seeded = (scan.propose(refine=True, seeds_mm=seeds).lung() for seeds in ([], [IN_RIGHT_LUNG]))
    assert without[pocket].mean() < 0.1
    assert seeded[pocket].all()
    assert dice(seeded & ~pocket, without & ~pocket) > 0.99


def test_a_seed_in_lung_that_is_found_anyway_changes_nothing():
    scan = chest(disease=False)
    np.testing.assert_array_equal(scan.propose(seeds_mm=[IN_RIGHT_LUNG]).lung(), scan.propose().lung())


@pytest.mark.parametrize(
    ("point_mm", "fault"),
    [
        ((0, 0), "not three finite numbers"),
        ((np.nan, 0, 0), "not three finite numbers"),
        ((0, np.inf, 0), "not three finite numbers"),
        ((0, 0, 900), "outside the scan"),
        ((-1e300, 0, 0), "outside the scan"),
        ((-185, -125, -100), "outside the rib cage"),
        (IN_TRACHEA, "in the trachea"),
        (IN_LIVER, r"in tissue of \d+ HU"),
        (IN_STOMACH_GAS, "gas outside the lungs"),
    ],
)
def test_a_seed_that_is_not_in_aerated_lung_is_refused_with_the_reason(point_mm, fault):
    with pytest.raises(InputError, match=f"{fault}.*LPS millimetres"):
        user_seeds(chest(disease=False).field, [IN_RIGHT_LUNG, point_mm])
