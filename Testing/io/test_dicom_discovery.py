"""Folders with more than one series: which is taken, and what is said of the others."""

import json
import os
import pickle
import tracemalloc

import pytest
import SimpleITK as sitk
from pydicom.fileset import FileSet
from pydicom.uid import RTStructureSetStorage, SecondaryCaptureImageStorage, XRayRadiationDoseSRStorage

from lungseg.io.dicom import header
from lungseg.io.dicom.discover import find_studies
from lungseg.io.read import read_linked, read_scan
from Testing.dicom_files import IDENTITY, dataset, save, slices_of, write_series
from Testing.io.scans import assert_is_the_chest, chest, refusal


def small(step=1):
    return chest()[::4, ::4, ::step]


def test_scouts_reports_contours_and_other_files_are_passed_over(tmp_path):
    slices = slices_of(chest())
    scout = sitk.DICOMOrient(chest(), "LIP")[:, :, 40:41]
    save(slices, tmp_path)
    write_series(tmp_path, scout, "scout{}", SeriesNumber=1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_series(tmp_path, scout, "embedded{}", SeriesInstanceUID=slices[0].SeriesInstanceUID, ImageType=None)
    write_series(tmp_path, small(), "seg{}", SeriesNumber=300, Modality="SEG")
    dose_page = {"SOPClassUID": SecondaryCaptureImageStorage, "ImagePositionPatient": None, "SeriesNumber": 999}
    write_series(tmp_path, small(6), "dose{}", **dose_page)
    report = dataset(SOPClassUID=XRayRadiationDoseSRStorage, Modality="SR", SeriesNumber=501)
    contours = dataset(SOPClassUID=RTStructureSetStorage, Modality="RTSTRUCT", StudyInstanceUID="1.2.3")
    save([report, contours], tmp_path, "other{}")
    FileSet().write(tmp_path)
    (tmp_path / "README.txt").write_text("viewer")
    (tmp_path / "._000.dcm").write_bytes(b"resource fork")
    (tmp_path / "thumbs.db").write_bytes(b"\x08\0\0\0" + bytes(range(200)))
    scan = read_scan(tmp_path)
    assert_is_the_chest(scan)
    assert all(words in scan.warnings[0] for words in ("series 1: a scout", "series 501: a report", "series 999"))
    assert "scout" in refusal(tmp_path / "scout0")


RIVALS = {
    "thicker slices": lambda: slices_of(small(3)),
    "a sharper kernel": lambda: slices_of(small(2), ConvolutionKernel="B70f"),
    "not axial": lambda: slices_of(sitk.DICOMOrient(chest()[::4, ::2], "LIP")),
    "covers less": lambda: slices_of(small()[:, :, :8]),
    "a narrow field": lambda: slices_of(small()[4:11]),
    "slices are missing": lambda: [piece for index, piece in enumerate(slices_of(small())) if index != 7],
    "a projection": lambda: slices_of(small(), SeriesDescription="Lunge MIP ax"),
    "described as another part": lambda: slices_of(small(), SeriesDescription="Abdomen 1.0", BodyPartExamined="CHEST"),
    "described as expiration": lambda: slices_of(small(), SeriesDescription="Thorax_EXP"),
}


@pytest.mark.parametrize("reason", RIVALS)
def test_the_thinnest_complete_axial_series_with_the_softer_kernel_is_taken(tmp_path, reason):
    save(RIVALS[reason](), tmp_path / "a")
    write_series(tmp_path / "b", small(2), SeriesNumber=7, ConvolutionKernel="STANDARD")
    scan = read_scan(tmp_path)
    assert_is_the_chest(scan, small(2))
    assert "Took series 7" in scan.warnings[0] and f"): {reason}" in scan.warnings[0] and "--series" in scan.warnings[0]


def test_another_series_by_number_uid_pattern_or_file(tmp_path):
    write_series(tmp_path, small())
    tags = {"SeriesInstanceUID": "1.2.77", "SeriesDescription": "Lung 2.0", "ConvolutionKernel": "B70f"}
    write_series(tmp_path, small(2), "thick{}", SeriesNumber=5, **tags)
    for wanted in (5, "5", "1.2.77", "lung", "b7*"):
        scan = read_scan(tmp_path, series=wanted)
        assert_is_the_chest(scan, small(2))
        assert_is_the_chest(read_linked(scan.source), small(2))
    assert_is_the_chest(read_scan(tmp_path / "thick3"), small(2))
    assert_is_the_chest(read_scan(tmp_path, series=2), small())
    assert "series 5 (12 slices 24 mm apart, B70f)" in refusal(tmp_path, series=9)
    assert "lungseg batch" in refusal(tmp_path, series="all")


def test_two_breath_holds_in_one_series_are_kept_apart(tmp_path):
    later = small() + 20
    later.SetOrigin((*later.GetOrigin()[:2], later.GetOrigin()[2] + 5))
    write_series(tmp_path, small(), SeriesInstanceUID="1.2.7", AcquisitionNumber=1)
    write_series(tmp_path, later, "later{}", SeriesInstanceUID="1.2.7", AcquisitionNumber=2)
    assert_is_the_chest(read_scan(tmp_path), small())
    assert_is_the_chest(read_linked(read_scan(tmp_path, series="2:2").source), later)


def test_acquisitions_that_follow_on_are_one_scan(tmp_path):
    slices = slices_of(small())
    for index, piece in enumerate(slices):
        piece.AcquisitionNumber = index // 4
    assert_is_the_chest(read_scan(save(slices, tmp_path)), small())


@pytest.mark.parametrize("difference", [{"StudyInstanceUID": "1.2.9"}, {"PatientID": "other"}])
def test_several_studies_or_patients_point_to_batch(tmp_path, difference):
    write_series(tmp_path, small())
    write_series(tmp_path, small(2), "b{}", SeriesNumber=3, SeriesInstanceUID="1.2.8", **difference)
    assert "lungseg batch" in refusal(tmp_path)
    assert "lungseg batch" in refusal(tmp_path, series=3)
    assert_is_the_chest(read_scan(tmp_path, series="1.2.8"), small(2))
    assert_is_the_chest(read_scan(tmp_path / "b0"), small(2))


def test_nothing_that_is_reported_identifies_the_patient(tmp_path):
    folder = tmp_path / "Doe_Jane"
    fields = ("SeriesDescription", "ConvolutionKernel", "Manufacturer", "ProtocolName", "ImageComments")
    free_text = dict.fromkeys(fields, "Doe Jane")
    slices = slices_of(small(), **free_text)
    save(slices[:5] + slices[6:], folder)
    write_series(folder, small(), "b{}", Modality="DOE", **free_text)
    (folder / "Doe.dcm").write_bytes(b"")
    scan = read_scan(folder)
    (study,) = find_studies(folder)
    assert scan.warnings and len(scan.concerns) == 2
    said = json.dumps([scan.warnings, scan.concerns, scan.acquisition, study.passed_over, study.chosen[0].label])
    assert not any(word.lower() in said.lower() for word in ("Doe", *IDENTITY.values(), "2020", study.uid))
    assert not any(value in json.dumps(scan.source) for value in IDENTITY.values())


@pytest.fixture
def tree(tmp_path):
    """Three patients: one with series in two folders, one with a series split over two, and one with MR only."""
    write_series(tmp_path / "a/thin", small(), StudyInstanceUID="1.1", PatientID="a")
    write_series(tmp_path / "a/thick", small(2), StudyInstanceUID="1.1", PatientID="a", SeriesNumber=3)
    split = slices_of(small(), StudyInstanceUID="1.2", PatientID="b")
    save(split[::2], tmp_path / "disc/1")
    save(split[1::2], tmp_path / "disc/2")
    write_series(tmp_path / "disc/1", small(4), "mr{}", StudyInstanceUID="1.3", PatientID="c", Modality="MR")
    (tmp_path / "a/ct.nii.gz").write_bytes(b"volume")
    return tmp_path


def test_every_study_of_a_tree_is_found_with_its_choice(tree):
    others = []
    first, second, third = find_studies(tree, on_other_file=others.append)
    assert [series.folder for series in first.chosen + second.chosen] == [tree / "a/thin", tree / "disc"]
    assert first.passed_over == ("series 3 (12 slices 24 mm apart, B30f): thicker slices",)
    assert first.folders == {tree / "a/thin", tree / "a/thick"} and first.folder == tree / "a"
    assert not third.chosen and "MR, not CT" in third.problem
    assert others == [tree / "a/ct.nii.gz"]


def test_all_series_a_filter_or_a_list_of_files(tree):
    assert [len(study.chosen) for study in find_studies(tree, "all")] == [2, 1, 0]
    assert [len(study.chosen) for study in find_studies(tree, "3")] == [1, 0, 0]
    assert [study.chosen[0].number for study in find_studies((tree / "a/thick").iterdir())] == [3]


def test_a_found_series_is_read_with_each_header_parsed_once(tree, monkeypatch):
    series = pickle.loads(pickle.dumps(list(find_studies(tree))[1].chosen[0]))
    with monkeypatch.context() as patch:
        patch.delattr(header, "dcmread")
        patch.delattr(sitk, "ImageFileReader")
        scan = read_scan(series)
    assert_is_the_chest(scan, small())
    assert_is_the_chest(read_linked(scan.source), small())


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_linked_folders_are_followed_without_looping(tree, tmp_path_factory):
    links = tmp_path_factory.mktemp("links")
    (links / "patient").symlink_to(tree / "a")
    (tree / "a/loop").symlink_to(tree / "a")
    (links / "up").symlink_to(links.parent)
    (study,) = find_studies(links)
    assert len(study.chosen[0].slices) == small().GetDepth()


def test_memory_does_not_grow_with_the_number_of_studies(tmp_path, monkeypatch):
    slices = [header.read_slices(path)[0] for path in write_series(tmp_path, small()).iterdir()]
    monkeypatch.setattr(
        "lungseg.io.dicom.discover.read_slices", lambda path: [piece._replace(study_uid=path.name) for piece in slices]
    )

    def peak_bytes(count):
        tracemalloc.start()
        assert sum(1 for _ in find_studies(tmp_path / str(index) for index in range(count))) == count
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(100) < peak_bytes(10) + 500_000  # their headers take over 2 MB
