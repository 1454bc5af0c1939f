import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import InputError, Review
from lungseg.io.read import read_scan
from lungseg.io.write import write_scan
from lungseg.review import case
from Testing.proposals import GRID, MIXED, small_proposal, small_review, small_scan


def test_a_moved_scan_is_linked_again_from_any_format_and_remembered(saved, folder, scan_file, tmp_path):
    sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(scan_file), "RAI"), tmp_path / "moved.nrrd")
    scan_file.unlink()
    with pytest.raises(InputError, match=r"no longer at .*chest\.nii.*--scan"):
        Review.open(folder).split(MIXED)
    Review.open(folder, scan=tmp_path / "moved.nrrd")
    assert np.array_equal(Review.open(folder).scan.hu, saved.scan.hu)


def test_a_scan_that_moved_with_its_case_is_found(saved, tmp_path, tmp_path_factory):
    moved = tmp_path_factory.mktemp("elsewhere")
    for part in list(tmp_path.iterdir()):
        shutil.move(part, moved)
    assert np.array_equal(Review.open(moved / "study" / "case").scan.hu, saved.scan.hu)


def test_linking_the_scan_from_memory_keeps_the_path(saved, folder, scan_file):
    Review.open(folder, scan=small_scan()).save(folder)
    assert case.read_source(folder)["path"] == str(scan_file)
    assert not (folder / case.SCAN).exists()


def test_another_scan_is_never_linked(saved, folder, scan_file):
    with pytest.raises(InputError, match="voxels differ"):
        Review.open(folder, scan=small_scan(seed=1))
    with pytest.raises(InputError, match=r"120\.0 mm from"):
        saved.link(replace(small_scan(), grid=replace(GRID, origin=(0.0, -80.0, -200.0))))
    write_scan(small_scan(seed=1), scan_file)
    with pytest.raises(InputError, match="no longer the scan of this case"):
        Review.open(folder).split(MIXED)


def test_without_its_scan_a_case_opens_decides_and_finishes(saved, folder, scan_file):
    scan_file.unlink()
    review = Review.open(folder)
    review.save(folder)
    assert case.read_report(folder) == saved.report()
    review.accept(MIXED)
    saved.accept(MIXED)
    review.save(folder)
    assert np.array_equal(
        sitk.GetArrayFromImage(sitk.ReadImage(folder / case.LUNGS)), sitk.GetArrayFromImage(saved.finish())
    )
    report = case.read_report(folder)
    assert report["measurements"]["left"]["volume_ml"] == pytest.approx(saved.volumes_ml()["left"], abs=0.01)
    assert report["measurements"]["left"]["mean_hu"] is None
    assert "not found" in report["warnings"][0] and "1961" not in str(report)


@pytest.mark.parametrize("source", [{}, {"path": "gone"}], ids=["in memory", "regridded"])
def test_a_scan_that_no_file_holds_is_kept_in_the_case(folder, source):
    scan = replace(small_scan(), source=source, regridded=bool(source))
    Review(small_proposal(), scan).save(folder)
    Review.open(folder).save(folder.with_name("copy"))
    shutil.rmtree(folder)
    assert np.array_equal(Review.open(folder.with_name("copy")).scan.hu, scan.hu)


def test_a_new_run_removes_the_last_ones_copy_of_its_scan_unless_that_is_its_input(folder, scan_file):
    small_review().save(folder)
    Review(small_proposal(), read_scan(folder / case.SCAN)).save(folder)
    assert (folder / case.SCAN).exists()
    small_review().save(folder)
    small_review(scan_file, seed=1).save(folder)
    assert not (folder / case.SCAN).exists()


def test_the_path_and_the_uids_stand_in_source_json_alone(folder, scan_file):
    scan = small_review(scan_file).scan
    scan = replace(scan, source=scan.source | {"series_uid": "1.2.1961"}, warnings=(f"Odd header in {scan_file}.",))
    review = Review(small_proposal(), scan)
    review.split(MIXED)
    review.save(folder)
    with zipfile.ZipFile(folder / case.PROPOSAL) as archive:
        stored = {path.name: path.read_bytes() for path in folder.iterdir()} | {"": archive.read("header.json")}
    assert {name for name, data in stored.items() if b"Jo 1961" in data or b"1.2.1961" in data} == {case.SOURCE}
    assert case.read_report(folder)["warnings"] == ["Odd header in the scan."]


def test_a_case_that_was_passed_on_without_source_json_keeps_its_decisions(saved, folder, scan_file):
    saved.accept(MIXED)
    saved.save(folder)
    (folder / case.SOURCE).unlink()
    assert Review.open(folder).chunks == saved.chunks
    with pytest.raises(InputError, match="voxels differ"):
        Review.open(folder, scan=small_scan(seed=1))
    Review.open(folder, scan=scan_file).save(folder)
    assert case.read_source(folder)["path"] == str(scan_file)
    assert not (folder / case.SCAN).exists()


def test_without_source_json_a_case_still_finds_its_own_copy_of_the_scan(folder):
    small_review().save(folder)
    (folder / case.SOURCE).unlink()
    assert np.array_equal(Review.open(folder).scan.hu, small_scan().hu)


def test_a_users_scan_is_never_replaced_by_the_cases_copy(tmp_path):
    original = small_review(tmp_path / case.SCAN).scan
    before = (tmp_path / case.SCAN).read_bytes()
    regridded = replace(small_scan(seed=1), source=original.source, regridded=True)
    with pytest.raises(InputError, match=r"scan\.nii\.gz would be replaced"):
        Review(small_proposal(), regridded).save(tmp_path, overwrite=True)
    assert (tmp_path / case.SCAN).read_bytes() == before
