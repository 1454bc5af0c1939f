"""Patients that no shipped model was fitted on. These bounds catch a breakage; the evaluation gives the figures."""

import numpy as np
import pytest

import lungseg
from lungseg.imaging.runs import Runs
from lungseg.io.read import read_mask
from Testing.evaluation.probes import read_probes
from Testing.real_ct import CT, needs_real_ct, scan_path
from Testing.volumes import dice

pytestmark = needs_real_ct
TUMOUR, EFFUSION, COVID = "check/lung1_001", "check/lung1_024", "check/ricord_001012"


@pytest.fixture(scope="module")
def results():
    reviews = {name: lungseg.segment(scan_path(name)) for name in (TUMOUR, EFFUSION, COVID)}
    return {name: (read_mask(review.finish(), review.scan.grid), review.scan.grid) for name, review in reviews.items()}


def test_lungs_with_a_hilar_tumour_follow_the_contours(results):
    lungs, grid = results[TUMOUR]
    contours, tumour = (read_mask(CT / TUMOUR / f"{name}.nii.gz", grid) for name in ("lungs", "tumour"))
    for side in (1, 2):
        assert dice((lungs == side) & (tumour == 0), (contours == side) & (tumour == 0)) > 0.93


def test_most_of_a_large_effusion_is_kept_out_of_the_lungs(results):
    lungs, grid = results[EFFUSION]
    assert (lungs[read_mask(CT / EFFUSION / "effusion.nii.gz", grid) > 0] > 0).mean() < 0.35


@pytest.mark.parametrize(("group", "share"), [("dense", 0.6), ("aerated", 0.9), ("outside", 0.8)])
def test_most_probes_pass(results, group, share):
    passed = [
        probe.score(Runs.encode(lungs), grid)["passed"]
        for name, (lungs, grid) in results.items()
        for probe in read_probes(CT / name)
        if probe.group == group
    ]
    assert np.mean(passed) >= share


@pytest.mark.parametrize("name", [TUMOUR, EFFUSION, COVID])
def test_the_lungs_do_not_run_down_into_the_bowel(results, name):
    lungs, grid = results[name]
    heights_mm = [np.count_nonzero((lungs == side).any((1, 2))) * grid.spacing_mm[0] for side in (1, 2)]
    assert abs(heights_mm[0] - heights_mm[1]) < 70
