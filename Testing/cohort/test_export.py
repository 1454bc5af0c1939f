"""Each export is read back by a reader that is not ours."""

import json
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from lungseg import Review
from lungseg.cohort.export import export
from lungseg.cohort.export_surface import write_stl
from lungseg.io.read import read_mask, read_scan
from lungseg.io.terminology import SEGMENTS
from Testing import command_line
from Testing.dicom_files import IDENTITY, enhanced, save, slices_of
from Testing.proposals import GRID, MASS, MIXED, proposal_from, small_proposal, small_review, small_scan
from Testing.real_ct import needs_real_ct, scan_path

needs_highdicom = pytest.mark.skipif(not find_spec("highdicom"), reason="needs highdicom, the dicom-seg extra")
IMAGE = GRID.to_image(small_scan().hu)


def run(*arguments):
    return command_line.run("export", *arguments)


def case_of(source, folder, **options):
    scan = read_scan(source, **options)
    review = Review(small_proposal(scan), scan)
    review.save(folder / "case")
    return review


def read_with_dcmqi(path, grid):
    """The labels on `grid`, going by the codes, and the segments' attributes."""
    folder = path.parent / "dcmqi"
    folder.mkdir()
    program = shutil.which("segimage2itkimage", path=sysconfig.get_path("scripts"))
    subprocess.run([program, "--inputDICOM", path, "--outputDirectory", folder], check=True, capture_output=True)
    segments = [each for group in json.loads((folder / "meta.json").read_text())["segmentAttributes"] for each in group]
    labels = np.zeros(grid.shape, np.uint8)
    for segment in segments:
        code = segment.get("SegmentedPropertyTypeModifierCodeSequence", segment["SegmentedPropertyTypeCodeSequence"])
        label = {"Right": 1, "Left": 2, "Pleural effusion": 3}[code["CodeMeaning"]]
        labels[read_mask(folder / f"{segment['labelID']}.nrrd", grid) > 0] = label
    return labels, segments


SOURCES = {
    "plain": lambda: slices_of(IMAGE),
    "prone, feet first, wrong thickness": lambda: slices_of(sitk.DICOMOrient(IMAGE, "LAI"), SliceThickness=5),
    "coronal": lambda: slices_of(sitk.DICOMOrient(IMAGE, "LIP")),
    "enhanced": lambda: [enhanced(slices_of(IMAGE)[::-1])],
    "anonymised": lambda: slices_of(IMAGE, **dict.fromkeys([*IDENTITY, "StudyDate", "SliceThickness"])),
}


@pytest.mark.parametrize("kind", SOURCES)
@needs_highdicom
def test_dcmqi_reads_the_same_voxels_from_the_seg(tmp_path, kind):
    review = case_of(save(SOURCES[kind](), tmp_path / "ct"), tmp_path)
    assert run(review.folder, "-o", tmp_path / "seg.dcm").exit_code == 0
    labels, segments = read_with_dcmqi(tmp_path / "seg.dcm", review.proposal.grid)
    np.testing.assert_array_equal(labels, review.result().decode())
    assert [segment["SegmentAlgorithmType"] for segment in segments] == ["AUTOMATIC"] * 3


@needs_real_ct
@needs_highdicom
def test_a_seg_of_a_scanners_own_series(tmp_path):
    scan = read_scan(scan_path("train/lungdx_A0002"))
    core = (scan.hu < -700) * np.uint8(1)
    core[:, :, 256:] *= 2
    core[:, :200], core[:, 300:] = 0, 0
    review = Review(proposal_from(core, np.zeros_like(core), {}, scan.grid), scan)
    export(review, tmp_path / "seg.dcm")
    np.testing.assert_array_equal(read_with_dcmqi(tmp_path / "seg.dcm", scan.grid)[0], review.result().decode())


def frames_by_source(path):
    """The labels that a SEG puts on each slice that it refers to, and the position it gives that slice."""
    seg = pydicom.dcmread(path)
    found = {}
    for groups, frame in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        uid = groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID
        labels = found.get(uid, (0,))[0] + frame * groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        found[uid] = labels, groups.PlanePositionSequence[0].ImagePositionPatient
    return found


@needs_highdicom
def test_the_seg_of_a_zipped_series_belongs_to_its_patient_and_follows_the_review(tmp_path):
    slices = slices_of(IMAGE, SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Jörg")
    review = case_of(shutil.make_archive(tmp_path / "ct", "zip", save(slices, tmp_path / "ct")), tmp_path)
    review.reject(MASS)
    review.save_decisions()
    assert run(review.folder, "-o", tmp_path / "seg.dcm").exit_code == 0
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert seg.get(keyword) == slices[0].get(keyword)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == slices[0].SeriesInstanceUID
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    np.testing.assert_array_equal(
        frames_by_source(tmp_path / "seg.dcm")[slices[25].SOPInstanceUID][0], review.result().decode()[25]
    )


@needs_highdicom
def test_the_seg_of_a_tilted_series_with_a_gap_lies_on_the_acquired_slices(tmp_path):
    slices = slices_of(IMAGE)
    for index, header in enumerate(slices):
        header.ImagePositionPatient[1] += 0.2 * index
    del slices[12]
    scan = read_scan(save(slices, tmp_path / "ct"))
    core = (scan.hu < -700) * (scan.hu > -920) * np.uint8(1)
    core[:, :, 61:] *= 2
    core[:, :12], core[:, 72:] = 0, 0
    Review(proposal_from(core, np.zeros_like(core), {}, scan.grid), scan).save(tmp_path / "case")
    assert scan.regridded and run(tmp_path / "case", "-o", tmp_path / "seg.dcm").exit_code == 0
    found = frames_by_source(tmp_path / "seg.dcm")
    for header in (slices[7], slices[28], slices[45]):
        labels, position = found[header.SOPInstanceUID]
        aerated = header.pixel_array - 1024 < -700
        assert position == header.ImagePositionPatient
        assert ((labels > 0) ^ aerated).sum() < 0.05 * aerated.sum()
    (tmp_path / "ct/020.dcm").unlink()
    assert "no longer the scan" in run(tmp_path / "case", "-o", tmp_path / "other.dcm").output


@needs_highdicom
def test_a_seg_of_a_converted_scan_needs_its_series(tmp_path):
    review = small_review(tmp_path / "ct.nii.gz")
    review.save(tmp_path / "case")
    refused = run(review.folder, "-o", tmp_path / "seg.dcm")
    assert refused.exit_code == 2 and "--scan" in refused.output and not (tmp_path / "seg.dcm").exists()
    series = save(slices_of(sitk.DICOMOrient(IMAGE, "RAS")), tmp_path / "ct")
    assert run(review.folder, "-o", tmp_path / "seg.dcm", "--scan", series).exit_code == 0
    np.testing.assert_array_equal(read_with_dcmqi(tmp_path / "seg.dcm", GRID)[0], review.result().decode())


def test_without_highdicom_the_message_says_what_to_install(tmp_path, monkeypatch):
    small_review().save(tmp_path / "case")
    monkeypatch.setitem(sys.modules, "highdicom", None)
    monkeypatch.delitem(sys.modules, "lungseg.cohort.export_dicom", raising=False)
    refused = run(tmp_path / "case", "-o", tmp_path / "seg.dcm")
    assert refused.exit_code == 2 and "pip install" in refused.output


def test_the_codes_are_snomeds():
    right, left, effusion = SEGMENTS
    ours = (right.category, right.kind, right.side, left.side, effusion.kind)
    # Slicer's terminology codes the category "Anatomical Structure" as SNOMED's body structure.
    known = (codes.SCT.BodyStructure, codes.SCT.Lung, codes.SCT.Right, codes.SCT.Left, codes.SCT.PleuralEffusion)
    assert [code.value for code in ours] == [code.value for code in known]


def test_seg_nrrd_and_nifti_need_no_scan_and_follow_the_review(tmp_path):
    review = small_review(tmp_path / "ct.nii.gz")
    review.accept(MIXED)
    review.save(tmp_path / "case")
    (tmp_path / "ct.nii.gz").unlink()
    for name in ("肺.seg.nrrd", "new folder/lungs.nii.gz"):
        assert run(review.folder, "-o", tmp_path / name).exit_code == 0
    lungs = sitk.GetArrayFromImage(review.finish())
    np.testing.assert_array_equal(np.asarray(nibabel.load(tmp_path / "new folder/lungs.nii.gz").dataobj).T, lungs)
    np.testing.assert_array_equal(read_mask(tmp_path / "肺.seg.nrrd", GRID), lungs)
    image = sitk.ReadImage((tmp_path / "肺.seg.nrrd").rename(tmp_path / "a.seg.nrrd"))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), review.result().decode())
    assert [image.GetMetaData(f"Segment{n}_Name") for n in range(3)] == ["Right lung", "Left lung", "Pleural effusion"]
    assert "SCT^39607008^Lung~SCT^7771000^Left" in image.GetMetaData("Segment1_Tags")


def read_stl(path):
    records = np.frombuffer(path.read_bytes()[84:], np.uint8).reshape(-1, 50)
    assert len(records) == int.from_bytes(path.read_bytes()[80:84], "little")
    return records[:, 12:48].copy().view("<f4").reshape(-1, 3, 3).astype(float)


@pytest.mark.parametrize("grid", [GRID, replace(GRID, spacing=(0.7, 0.5, 1.0), direction=(-1, 0, 0, 0, 1, 0, 0, 0, 1))])
def test_the_stl_is_closed_faces_outwards_and_lies_on_the_lungs(tmp_path, grid):
    lungs = sitk.GetArrayFromImage(small_review().finish())
    lungs[:8, 20:40, 20:40] = 1  # cut off by the scan
    write_stl(lungs, grid, tmp_path / "lungs.stl")
    corners = read_stl(tmp_path / "lungs.stl")
    faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(-1, 3).tolist()
    edges = Counter((face[n], face[n - 1]) for face in faces for n in range(3))
    assert all(edges[b, a] == count for (a, b), count in edges.items())
    volumes = np.linalg.det(corners) / 6000
    assert volumes.sum() == pytest.approx(np.count_nonzero(lungs) * grid.voxel_ml, rel=0.02)
    centre = volumes @ corners.sum(axis=1) / 4 / volumes.sum()
    np.testing.assert_allclose(centre, grid.point_of(np.argwhere(lungs).mean(axis=0)), atol=0.3)


def test_nothing_is_replaced_unasked_and_bad_targets_are_refused(tmp_path):
    small_review().save(tmp_path / "case")
    (tmp_path / "old.stl").write_text("mine")
    targets = {
        "old.stl": "--overwrite",
        "a.png": ".seg.nrrd",
        "old.stl/a.stl": "cannot be written",
        "case/a.stl": "case",
    }
    for name, words in targets.items():
        refused = run(tmp_path / "case", "-o", tmp_path / name)
        assert refused.exit_code == 2 and words in refused.output
    assert (tmp_path / "old.stl").read_text() == "mine"
    assert run(tmp_path / "absent", "-o", tmp_path / "a.stl").exit_code == 2
    assert run(tmp_path / "case", "-o", tmp_path / "old.stl", "--overwrite").exit_code == 0
    assert len(read_stl(tmp_path / "old.stl")) > 1000
