"""`lungseg segment`, `demo` and `finish`."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import lungseg
from lungseg.models.model import SHIPPED_PATH
from lungseg.review.case import read_report
from Testing.batches import files_of
from Testing.command_line import refusal, run
from Testing.dicom_files import write_series
from Testing.inputs.chests import dice


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def engine(segmented_phantom, monkeypatch):
    """Stands in for the engine where a test is about the command around it. Lists the calls."""
    calls = []

    def segment(scan, progress, **options):
        calls.append(options)
        return lungseg.Review(segmented_phantom.proposal, scan)

    monkeypatch.setattr("lungseg.cli.segment._load_engine", lambda: segment)
    return calls


@pytest.fixture
def reviewed(phantom_case):
    review = lungseg.Review.open(phantom_case)
    review.reject(max((chunk for chunk in review.chunks if chunk.accepted), key=lambda chunk: chunk.volume_ml).id)
    review.save_decisions()
    return review


def test_the_demo_measures_the_synthetic_chest_within_2_percent(phantom):
    outcome = run("demo", "-o", "demo")
    assert outcome.exit_code == 0 and "Right lung:" in outcome.output and "overview.png" in outcome.output
    files = {"lungs.nii.gz", "effusion.nii.gz", "report.json", "overview.png", "source.json", "scan.nii.gz"}
    assert files < {path.name for path in Path("demo").iterdir()}
    for part, found in read_report("demo")["measurements"].items():
        assert found["volume_ml"] == pytest.approx(phantom.volumes_ml[part], rel=0.02)
        assert found["mean_hu"] == pytest.approx(phantom.mean_hu[part], rel=0.02)
        # The blur at the pleura adds mass to any mask, so this is of the scan within the true outline.
        inside = np.isin(sitk.GetArrayFromImage(phantom.lungs), {"right": 1, "left": 2, "both": (1, 2)}[part])
        density = 1 + sitk.GetArrayFromImage(phantom.image)[inside].mean() / 1000
        assert found["mass_g"] == pytest.approx(phantom.volumes_ml[part] * density, rel=0.02)


def test_the_process_gives_what_the_api_gives_and_reports_in_json(phantom_file, segmented_phantom):
    command = [sys.executable, "-m", "lungseg", "segment", phantom_file, "-o", "new/case", "--progress", "json"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    *steps, done = map(json.loads, outcome.stdout.splitlines())
    fractions = [step["fraction"] for step in steps]
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1) and not outcome.stderr
    assert (done["event"], done["risk"]) == ("done", segmented_phantom.report()["risk"])
    assert read_report("new/case") == segmented_phantom.report()
    assert dice(sitk.ReadImage("new/case/lungs.nii.gz"), segmented_phantom.finish()) == [1, 1]


def test_options_reach_the_engine(phantom_file, engine):
    line = "--method pls --no-refine --keep-trachea --seed -80,12.5,-140 --seed 1,2,3"
    assert run("segment", phantom_file, "-o", "case", *line.split(), "--model", SHIPPED_PATH).exit_code == 0
    [options] = engine
    assert options.pop("model").arrays
    seeds = ((-80, 12.5, -140), (1, 2, 3))
    assert options == {
        "method": "pls", "inputs": None, "refine": False, "keep_trachea": True, "masks": (), "seeds_mm": seeds
    }  # fmt: skip


def test_the_reading_options_reach_the_reader(phantom, engine):
    write_series(Path("ct"), phantom.image + 1024, SeriesNumber=7)
    write_series(Path("ct"), phantom.image[:, :, ::8], "other{}", SeriesNumber=8)
    assert "--hu-offset -1024" in refusal("segment", "ct", "-o", "case")
    assert "series 7" in refusal("segment", "ct", "-o", "case", "--series", "9")
    assert run("segment", "ct", "-o", "case", "--series", "7", "--hu-offset", "-1024").exit_code == 0
    assert read_report("case")["measurements"]["both"]["median_hu"] == pytest.approx(-860, abs=10)


def test_another_tools_mask_is_an_input_without_its_other_organs(phantom, phantom_file):
    labels = phantom.lungs * 5
    labels[60:100, 60:120, :12] = 3
    sitk.WriteImage(labels, "Jane Doe.nii.gz")
    line = ["--inputs", "region-growing", "--mask", "Jane Doe.nii.gz"]
    assert run("segment", phantom_file, "-o", "case", *line).exit_code == 0
    assert read_report("case")["provenance"]["options"]["inputs"] == ["region-growing", "mask-1"]
    layer = sitk.Resample(lungseg.Review.open("case").layer("mask-1"), labels, interpolator=sitk.sitkNearestNeighbor)
    assert dice(layer, phantom.lungs > 0)[0] > 0.96
    assert not sitk.GetArrayFromImage(layer)[sitk.GetArrayFromImage(labels) == 3].any()


def test_a_mask_of_something_else_is_refused(phantom, phantom_file):
    sitk.WriteImage(phantom.lungs * 0, "empty.nii.gz")
    assert "empty.nii.gz has no label" in refusal("segment", phantom_file, "-o", "case", "--mask", "empty.nii.gz")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--method watershed", "'watershed' is not one of"),
        ("--inputs shape-model,magic", "no input 'magic'"),
        ("--inputs ,", "at least one input"),
        ("--method pls --inputs pls", "for the method fusion"),
        ("--method pls --mask m.nii", "inputs to the method fusion"),
        ("--mask nothing.nii", "nothing.nii does not exist"),
        ("--seed 1,2", "is not a point"),
        ("--seed 1,2,3 --inputs shape-model", "belong to PLS"),
        ("--orientation LRS", "is not an orientation"),
        ("--hu-offset nan", "must be a number"),
        ("--model nothing.lungseg", "nothing.lungseg does not exist"),
    ],
)
def test_a_bad_option_is_refused_before_any_segmenting(line, words, phantom_file, monkeypatch, tmp_path):
    monkeypatch.setattr("lungseg.pipeline.analysis.find_thorax", lambda scan: pytest.fail("Work began."))
    assert words in refusal("segment", phantom_file, "-o", "case", *line.split())
    assert not any(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_is_refused_before_the_scan_is_looked_at(monkeypatch):
    Path("file").write_text("mine")
    assert "is a file" in refusal("segment", "no such scan", "-o", "file/case")
    assert "holds other files" in refusal("segment", "no such scan", "-o", ".")

    def denied(**_):  # Permissions would not stop root.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", denied)
    assert "cannot be written (Permission denied)" in refusal("segment", "no such scan", "-o", "case")


def test_a_reviewed_case_is_replaced_only_when_asked(reviewed, phantom_file, engine):
    before = files_of(reviewed.folder)
    for command in (["segment", phantom_file], ["demo"]):
        assert "--overwrite" in refusal(*command, "-o", reviewed.folder)
    assert files_of(reviewed.folder) == before and not engine
    assert run("segment", phantom_file, "-o", reviewed.folder, "--overwrite").exit_code == 0
    assert not lungseg.Review.open(reviewed.folder).commands


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (OSError(errno.ENOSPC, "No space"), "disk is full"),
        (MemoryError(), "Out of memory"),
        (KeyboardInterrupt(), "Interrupted"),
    ],
)
def test_a_failure_while_saving_has_status_1_and_harms_nothing(
    failure, words, reviewed, phantom_file, engine, monkeypatch
):
    def fail(*_):
        raise failure

    monkeypatch.setattr("lungseg.review.saving.write_overview", fail)
    before = files_of(Path())
    for output in ("new", reviewed.folder):
        outcome = run("segment", phantom_file, "-o", output, "--overwrite")
        assert outcome.exit_code == 1 and words in outcome.output.splitlines()[-1]
    assert files_of(Path()) == before and not Path("new").exists()


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_process_that_is_stopped_leaves_nothing_behind(name, phantom_file, tmp_path):
    start = "import signal; signal.signal(2, signal.default_int_handler); from lungseg.cli.main import main; main()"
    command = [sys.executable, "-c", start, "segment", phantom_file, "-o", "case"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Finding the chest" in line)
        process.send_signal(getattr(signal, name))
        rest = process.stderr.read()
    assert process.returncode == 1 and "Interrupted" in rest and "Traceback" not in rest
    assert not any(tmp_path.iterdir())


def test_finish_writes_the_masks_that_follow_saved_decisions(reviewed):
    assert not (reviewed.folder / "lungs.nii.gz").exists()
    outcome = run("finish", reviewed.folder)
    assert outcome.exit_code == 0 and f"{reviewed.volumes_ml()['left']:.0f} ml" in outcome.output
    assert dice(sitk.ReadImage(reviewed.folder / "lungs.nii.gz"), reviewed.finish()) == [1, 1]


def test_finish_links_a_moved_scan_and_no_other(phantom, phantom_file, engine):
    run("segment", shutil.copy(phantom_file, "ct.nii"), "-o", "case")
    Path("ct.nii").rename("moved.nii")
    sitk.WriteImage(phantom.image + 1, "other.nii")
    assert "voxels differ" in refusal("finish", "case", "--scan", "other.nii")
    assert run("finish", "case", "--scan", "moved.nii").exit_code == 0
    assert lungseg.Review.open("case").scan.source["path"].endswith("moved.nii")
    assert "not a LungSeg case" in refusal("finish", ".")


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "lungseg", "--help"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "lungseg demo" in outcome.stdout and "click" in outcome.stderr and "numpy" not in outcome.stderr
