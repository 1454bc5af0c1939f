"""With the shipped model. These are floors that show a broken stage; the evaluation measures accuracy."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from click.testing import CliRunner

import lungseg
from lungseg.cli.main import main
from lungseg.models.model import Model, shipped_model
from Testing.evaluation.probes import read_probes
from Testing.pls.chests import IN_LIVER, IN_RIGHT_LUNG, IN_TRACHEA
from Testing.real_ct import CT, needs_real_ct, scan_path
from Testing.volumes import dice


def array(image):
    return sitk.GetArrayFromImage(image)


def label_at(image, point_mm):
    return image[image.TransformPhysicalPointToIndex(point_mm)]


def test_the_command_writes_lungs_effusion_and_the_tests_figures(phantom, phantom_file, tmp_path):
    seed = ",".join(map(str, IN_RIGHT_LUNG))
    run = CliRunner().invoke(
        main, ["segment", str(phantom_file), "-o", str(tmp_path), "--method", "pls", "--seed", seed]
    )
    assert run.exit_code == 0, run.output
    lungs, effusion = (sitk.ReadImage(tmp_path / f"{name}.nii.gz") for name in ("lungs", "effusion"))
    for side in (1, 2):
        assert dice(array(lungs) == side, array(phantom.lungs) == side) > 0.95
    assert label_at(lungs, IN_TRACHEA) == 0
    assert not (array(lungs) * array(effusion)).any()
    report = json.loads((tmp_path / "report.json").read_text())
    presence = report["findings"]["presence"]
    assert presence["pathology"]
    assert presence["lesion_ml"]["value"] > presence["lesion_ml"]["limit"]
    right, left = np.array_split(array(effusion) * np.prod(effusion.GetSpacing()) / 1000, 2, axis=2)
    assert right.sum() > 20
    reported = [report["measurements"][side]["effusion_ml"] for side in ("right", "left")]
    assert reported == pytest.approx([right.sum(), left.sum()], abs=1)


def test_a_bad_seed_ends_the_command_with_one_message_and_no_case(phantom_file, tmp_path):
    options = ["-o", str(tmp_path / "case"), "--method", "pls", "--seed", ",".join(map(str, IN_LIVER))]
    run = CliRunner().invoke(main, ["segment", str(phantom_file), *options])
    assert run.exit_code == 2
    assert "The seed at (-65, -5, -235) is in tissue" in run.output
    assert not (tmp_path / "case").exists()


def test_a_kept_trachea_is_in_the_result_until_its_chunk_is_rejected(phantom):
    review = lungseg.segment(phantom.image, "pls", keep_trachea=True, refine=False)
    assert label_at(review.finish(), IN_TRACHEA) > 0
    review.reject(review.chunk_at(IN_TRACHEA).id)
    assert label_at(review.finish(), IN_TRACHEA) == 0


def test_the_shipped_part_is_small(tmp_path):
    Model().with_part("pls", shipped_model().part("pls")).save(tmp_path / "pls.lungseg")
    assert (tmp_path / "pls.lungseg").stat().st_size < 3e6


@needs_real_ct
@pytest.mark.parametrize("name", ["check/lung1_008", "check/lung1_024"])
def test_real_disease_starts_the_refinement_which_takes_it_in(name):
    review = lungseg.segment(scan_path(name), "pls")
    assert review.report()["findings"]["presence"]["pathology"]
    assert len(review.chunks) <= 25
    scores = [probe.score(review.result(), review.scan.grid) for probe in read_probes(CT / name)]
    for group in ("dense", "aerated", "outside"):
        assert np.mean([score["passed"] for score in scores if score["group"] == group]) >= 0.6
    if name.endswith("024"):
        assert dice(array(review.effusion()) > 0, array(sitk.ReadImage(CT / name / "effusion.nii.gz")) > 0) > 0.6


@needs_real_ct
def test_real_emphysema_alone_needs_no_refinement():
    review = lungseg.segment(scan_path("train/lidc_0028"), "pls")
    assert review.report()["findings"]["stages"] == ["fuzzy-connectedness", "trachea"]
