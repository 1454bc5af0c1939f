"""Scans that get a result, with `needs_review` and a reason that says what is wrong."""

import re

import numpy as np
import pytest
import SimpleITK as sitk

import lungseg
from lungseg.io.read import read_scan
from lungseg.review.case import read_report
from Testing.command_line import run
from Testing.dicom_files import save, slices_of
from Testing.inputs import chests
from Testing.inputs.chests import RIGHT, dice, healthy
from Testing.real_ct import needs_real_ct, scan_path


def reason_with(report, words):
    assert report["needs_review"] and report["risk"] >= 0.5
    [reason] = [reason for reason in report["reasons"] if words in reason]
    return reason


@pytest.mark.parametrize(
    ("change", "words", "partial"),
    [
        (chests.without_bases, "right lung is cut off at the bottom", [True, True]),
        (chests.without_apices, "left lung is cut off at the top", [True, True]),
        (chests.without_left_edge, "left lung is cut off at the left side", [False, True]),
    ],
)
def test_what_there_is_of_a_cut_lung_is_segmented_and_partial(change, words, partial):
    chest = change(healthy())
    review = lungseg.segment(chest.image)
    report = review.report()
    reason_with(report, words)
    assert [report["measurements"][side]["partial"] for side in ("right", "left")] == partial
    assert min(dice(review.finish(), chest.lungs)) > 0.96
    assert review.proposal.concerns == ()


@pytest.mark.parametrize(
    ("change", "method", "airless", "other"),
    [
        (chests.absent_left_lung, "fusion", "left", 1),
        (chests.absent_left_lung, "pls", "left", 1),
        (chests.opaque_right_lung, "fusion", "right", 2),
    ],
)
def test_a_single_aerated_lung_is_never_cut_in_two(change, method, airless, other):
    chest = change(healthy())
    review = lungseg.segment(chest.image, method)
    reason_with(review.report(), f"The {airless} lung holds little or no air")
    assert np.mean(sitk.GetArrayFromImage(review.finish())[chest.lungs == other] == other) > 0.97
    assert not any("header" in concern for concern in review.proposal.concerns)


def chunks_in(review, mask):
    """Those that lie mostly inside it."""
    ids = sitk.GetArrayFromImage(review.chunk_labels)
    inside, anywhere = (np.bincount(part, minlength=ids.max() + 1) for part in (ids[mask], ids[ids > 0]))
    return [chunk for chunk in review.chunks if inside[chunk.id] > anywhere[chunk.id] / 2]


@pytest.mark.parametrize(
    "change",
    [
        lambda chest: chests.pneumothorax(chest, 10),
        lambda chest: chests.low_dose(chests.pneumothorax(chest, 22)),
        chests.collapsed_right_lung,
    ],
    ids=["thin", "noisy", "collapsed lung"],
)
def test_a_plain_pneumothorax_is_a_rejected_chunk(change):
    chest = change(healthy())
    review = lungseg.segment(chest.image)
    reason_with(review.report(), "pneumothorax")
    largest = max(chunks_in(review, chest.marked), key=lambda chunk: chunk.volume_ml)
    assert "pneumothorax" in largest.description and not largest.accepted
    lungs = sitk.GetArrayFromImage(review.finish())
    assert np.mean(lungs[chest.marked] > 0) < 0.1
    assert np.mean(lungs[chest.lungs > 0] == chest.lungs[chest.lungs > 0]) > 0.9


def test_a_small_pneumothorax_is_flagged_and_left_to_the_reviewer():
    z, y, _ = healthy().positions_mm(healthy().lungs == RIGHT)
    chest = healthy().filled(chests.pneumothorax(healthy(), 14).marked & (z < -20) & (y < -55), -1000)
    review = lungseg.segment(chest.image)
    reason_with(review.report(), "pneumothorax")
    assert "a pneumothorax or a bulla" in [chunk.description[-25:] for chunk in chunks_in(review, chest.marked)]


def test_a_bulla_is_a_chunk_that_stays_lung_and_raises_no_concern():
    z, y, x = healthy().positions_mm(healthy().lungs == RIGHT)
    chest = healthy().filled(((z - 20) ** 2 + y**2 + (x + 35) ** 2 < 30**2) & (healthy().lungs == RIGHT), -1000)
    review = lungseg.segment(chest.image)
    largest = max(chunks_in(review, chest.marked), key=lambda chunk: chunk.volume_ml)
    assert largest.accepted and "bulla" in largest.description
    assert review.proposal.concerns == ()


def test_air_in_the_chest_wall_is_a_chunk_and_no_lung():
    chest = chests.air_in_chest_wall(healthy())
    review = lungseg.segment(chest.image)
    reason_with(review.report(), "air in the left chest wall")
    assert chunks_in(review, chest.marked)
    assert np.mean(sitk.GetArrayFromImage(review.finish())[chest.marked] > 0) < 0.05


@pytest.mark.parametrize(
    ("quarters", "axes", "seen"),
    [
        (2, (0, 2), ": the apices point down"),
        (2, (0, 1), "the spine is in front and the apices point down"),
        (1, (1, 2), "lies on one side"),
        (3, (1, 2), "lies on one side"),
    ],
)
def test_anatomy_against_the_header_names_the_orientation_that_cures_it(quarters, axes, seen):
    image = sitk.DICOMOrient(chests.turned(healthy(), quarters, axes).image, "PIR")
    report = lungseg.segment(image, "region-growing").report()
    assert reason_with(report, seen) == report["reasons"][0]
    [code] = re.findall(r"--orientation (\w+)", report["reasons"][0])
    np.testing.assert_array_equal(read_scan(image, orientation=code).hu, healthy().hu)


def test_prone_stored_as_supine_has_the_patients_sides_with_the_option(tmp_path):
    chest = chests.turned(healthy(), 2, (1, 2))
    sitk.WriteImage(chest.image, tmp_path / "ct.nii")
    command = ("segment", tmp_path / "ct.nii", "-o", tmp_path / "case")
    [option] = re.findall(r"--orientation \w+", run(*command).output)
    assert "contradicts" not in run(*command, *option.split()).output
    assert min(dice(sitk.ReadImage(tmp_path / "case" / "lungs.nii.gz"), chest.lungs)) > 0.98
    assert run("finish", tmp_path / "case").exit_code == 0
    assert read_report(tmp_path / "case")["measurements"]["both"]["mean_hu"] < -700


def test_a_tilted_series_with_a_missing_slice_is_saved_as_the_regular_scan_that_its_mask_fits(tmp_path):
    slices = slices_of(healthy().image)
    for number, piece in enumerate(slices):
        x, y, z = piece.ImagePositionPatient
        piece.ImagePositionPatient = [x, y + 0.5 * number, z]
    del slices[60]
    assert run("segment", save(slices, tmp_path / "ct"), "-o", tmp_path / "case").exit_code == 0
    report = read_report(tmp_path / "case")
    reason_with(report, "gantry tilt")
    reason_with(report, "missing")
    scan, lungs = (sitk.ReadImage(tmp_path / "case" / name) for name in ("scan.nii.gz", "lungs.nii.gz"))
    assert sitk.GetArrayFromImage(scan)[sitk.GetArrayFromImage(lungs) > 0].mean() < -800
    true_ml = np.count_nonzero(healthy().lungs) * np.prod(healthy().spacing_mm) / 1000
    assert report["measurements"]["both"]["volume_ml"] == pytest.approx(true_ml, rel=0.03)


@needs_real_ct
@pytest.mark.parametrize("patient", ["lctsc_203", "lidc_0001", "lidc_0028"])
def test_a_giant_bulla_contrast_and_emphysema_raise_no_concern(patient):
    assert lungseg.segment(scan_path(f"train/{patient}")).proposal.concerns == ()
