from dataclasses import replace

import numpy as np
import pytest

from lungseg.errors import InputError
from lungseg.learning.pls_presence import calibrate_presence
from lungseg.pls.presence import PresenceTest, Signs, area_change
from Testing.pls.chests import IN_RIGHT_LUNG, ON_RIGHT_PLEURA, chest
from Testing.volumes import ball

TEST = PresenceTest(slope=0.4, most_area_change=5, most_volume_deficit=0.2, most_disputed_ml=40)
NORMAL = Signs(area_change=3, lung_ml=4000, rib_cage_ml=10_000, disputed_ml=15, lesion_ml=0)
ALL_STAGES = ["fuzzy-connectedness", "cavities", "texture", "effusion", "trachea"]


@pytest.mark.parametrize(
    ("change", "fired"),
    [
        ({}, []),
        ({"lung_ml": 6000}, []),
        ({"area_change": 6}, ["area_change"]),
        ({"area_change": np.nan}, ["area_change"]),
        ({"lung_ml": 3000}, ["volume_deficit"]),
        ({"disputed_ml": 50}, ["disputed_ml"]),
        ({"lesion_ml": 15}, ["lesion_ml"]),
    ],
)
def test_any_one_sign_means_pathology(change, fired):
    verdict = TEST.judge(replace(NORMAL, **change))
    assert (verdict["pathology"], verdict["fired"]) == (bool(fired), fired)


def test_the_change_of_area_sees_a_missing_lobe_and_not_the_size_or_the_spacing():
    small, large = (ball((3 * radius,) * 3, 1.5 * radius, radius) for radius in (24, 40))
    smooth_change = area_change(large, 2.0)
    assert area_change(small, 2.0) == pytest.approx(smooth_change, rel=0.15)
    assert area_change(large[::2, ::2, ::2], 4.0) == pytest.approx(smooth_change, rel=0.1)
    large[:60, 60:] = False
    assert area_change(large, 2.0) > 2 * smooth_change
    assert area_change(np.zeros_like(large), 2.0) == 0


def test_calibration_regresses_on_the_controls_and_leaves_out_disease():
    controls = [
        replace(NORMAL, rib_cage_ml=cage, lung_ml=0.4 * cage + off) for cage in (8e3, 12e3) for off in (-400, 400)
    ]
    seen, unseen = Signs(9, 1500, 10_000, 900, 700), replace(NORMAL, lung_ml=2000)
    test = calibrate_presence([*controls, seen, unseen], np.array([[15, 0]] * 4 + [[900, 700]] * 2))
    assert test.slope == pytest.approx(0.4)
    assert not any(test.judge(scan)["pathology"] for scan in controls)
    assert test.judge(seen)["fired"] == ["area_change", "volume_deficit", "disputed_ml", "lesion_ml"]
    assert test.judge(unseen)["fired"] == ["volume_deficit"]


def test_a_control_on_which_the_tissue_step_errs_does_not_blunt_the_test():
    test = calibrate_presence([NORMAL, NORMAL, replace(NORMAL, disputed_ml=500)], np.zeros((3, 2)))
    assert test.judge(replace(NORMAL, disputed_ml=50))["fired"] == ["disputed_ml"]


@pytest.mark.parametrize("slope", [np.zeros(2), np.array(["a"]), None])
def test_a_damaged_test_is_refused(slope):
    arrays = {name: array for name, array in (TEST.to_arrays() | {"slope": slope}).items() if array is not None}
    with pytest.raises(InputError, match="presence test is damaged"):
        PresenceTest.from_arrays(arrays)


@pytest.mark.parametrize(
    ("disease", "refine", "refined"),
    [(False, None, False), (False, True, True), (True, None, True), (True, False, False)],
)
def test_the_verdict_decides_on_refinement_unless_the_user_forces_it(disease, refine, refined):
    findings = chest(disease=disease).propose(refine=refine).findings
    assert (findings["presence"]["pathology"], findings["presence"]["forced"]) == (disease, refine)
    assert findings["stages"] == (ALL_STAGES if refined else ["fuzzy-connectedness", "trachea"])
    assert (findings["presence"]["after_cavities"] is not None) == refined


def test_the_repeated_test_spares_the_forests_when_a_thin_walled_cyst_was_all():
    scan, cyst = chest(disease=False).walled_off(-1000, wall_mm=3)
    draft = scan.propose()
    assert draft.findings["presence"]["pathology"]
    assert not draft.findings["presence"]["after_cavities"]["pathology"]
    assert draft.findings["stages"] == ["fuzzy-connectedness", "cavities", "trachea"]
    assert draft.lung()[cyst].all()
    assert draft.lung()[scan.ball(IN_RIGHT_LUNG, 21) & ~cyst].mean() > 0.9


@pytest.mark.parametrize(("refine", "included"), [(None, 1), (False, 0)])
def test_a_nodule_on_the_pleura_starts_no_refinement_and_is_not_lost(refine, included):
    healthy = chest(disease=False)
    nodule = healthy.ball(ON_RIGHT_PLEURA, 13) & healthy.lungs
    draft = healthy.painted(nodule, 30).propose(refine=refine)
    assert not draft.findings["presence"]["pathology"]
    assert draft.lung()[nodule].mean() == pytest.approx(included, abs=0.2)
