import os
import shutil

import pytest
import SimpleITK as sitk

from lungseg import InputError, Review
from lungseg.io.dicom import discover
from lungseg.io.scan import voxel_hash
from Testing.batches import quick_batch, rows_of, table_of, write_scans
from Testing.dicom_files import IDENTITY, save, slices_of, write_series
from Testing.proposals import GRID, small_scan


def image(seed=0):
    return GRID.to_image(small_scan(seed).hu)


def tiny(slices=4, step_mm=5):
    made = sitk.Image(8, 8, slices, sitk.sitkInt16)
    made.SetSpacing((1, 1, step_mm))
    return made


def holds(out, row, seed):
    return Review.open(out / "cases" / row["case"]).voxel_hash == voxel_hash(small_scan(seed))


@pytest.fixture
def headers_read(monkeypatch):
    paths, read_slices = [], discover.read_slices
    monkeypatch.setattr(discover, "read_slices", lambda path: paths.append(path) or read_slices(path))
    return paths


def test_scans_with_one_name_get_their_own_cases(tmp_path):
    scans, out = write_scans(tmp_path / "scans", "north/ct.nii", "south/ct.nii", "south/ct.nii.gz"), tmp_path / "out"
    quick_batch([scans / "north/ct.nii", scans / "south", scans / "south/ct.nii"], out)
    assert len(table_of(out)) == 3
    for seed, row in enumerate(table_of(out)):
        assert row["scan"].endswith(("north/ct.nii", "south/ct.nii", "south/ct.nii.gz")[seed]) and holds(out, row, seed)


def test_litter_and_our_own_results_are_no_scans(tmp_path):
    scans = write_scans(tmp_path / "scans", "a.nii")
    for name in ("._a.nii", "notes.txt", ".DS_Store"):
        (scans / name).write_text("litter")
    for _ in range(2):
        quick_batch([scans], scans / "out")
    quick_batch([scans], tmp_path / "other")
    assert list(rows_of(scans / "out")) == list(rows_of(tmp_path / "other")) == ["a.nii"]


def test_every_row_of_a_list_is_in_the_table_with_its_columns(tmp_path):
    write_scans(tmp_path / "data", "=cmd.nii")
    (tmp_path / "data/empty").mkdir()
    lines = [
        "subject;path;status",
        "007;data/=cmd.nii;@x",
        "8;data/gone.nii;",
        "9;;",
        "10;data/empty;",
        "11;data/=cmd.nii;",
    ]
    (tmp_path / "list.csv").write_text("\n".join(lines))
    result = quick_batch([tmp_path / "list.csv"], tmp_path / "out")
    rows = table_of(tmp_path / "out")
    assert (result.segmented, result.failed) == (1, 3)
    assert [row["subject"] for row in rows] == ["007", "8", "9", "10", "11"]
    assert [row["status"] for row in rows] == ["done", "failed", "failed", "failed", "done"]
    assert (rows[0]["scan"], rows[0]["list_status"]) == ("'=cmd.nii", "'@x")
    for row, cause in zip(rows[1:], ("gone.nii does not exist", "Line 4", "holds no scan"), strict=False):
        assert cause in row["reasons"]
    assert rows[0]["case"] == rows[4]["case"] and "same scan" in rows[4]["warnings"]

    (tmp_path / "list.csv").write_text("path,subject\ndata/=cmd.nii,7\n")
    assert quick_batch([tmp_path / "list.csv"], tmp_path / "out").kept == 1
    assert [row["subject"] for row in table_of(tmp_path / "out")] == ["7"]


def test_a_finished_case_outlives_a_listed_scan_that_is_gone(tmp_path):
    write_scans(tmp_path, "a.nii", "b.nii")
    (tmp_path / "list.csv").write_text("path\na.nii\nb.nii\n")
    quick_batch([tmp_path / "list.csv"], tmp_path / "out")
    (tmp_path / "a.nii").unlink()
    assert quick_batch([tmp_path / "list.csv"], tmp_path / "out").failed == 1
    row = rows_of(tmp_path / "out")["a.nii"]
    assert row["status"] == "done" and row["both_volume_ml"] and "not found" in row["warnings"]


def test_a_dicom_tree_gives_a_row_per_study_or_per_series_asked_for(tmp_path):
    tree, out = tmp_path / "tree", tmp_path / "out"
    write_series(tree / "p1/soft", image(1), StudyInstanceUID="1.1")
    write_series(tree / "p1/sharp", image(2), StudyInstanceUID="1.1", SeriesNumber=3, ConvolutionKernel="B70f")
    write_series(tree / "p1/scout", tiny(1), StudyInstanceUID="1.1", SeriesNumber=1, ImageType=["A", "B", "LOCALIZER"])
    write_series(tree / "p2", tiny(), StudyInstanceUID="1.2", Modality="MR")
    quick_batch([tree], out)
    rows = rows_of(out)
    assert list(rows) == ["p1/soft", "p2"] and holds(out, rows["p1/soft"], 1)
    assert "scout" in rows["p1/soft"]["passed_over"] and "sharper kernel" in rows["p1/soft"]["passed_over"]
    assert (rows["p1/soft"]["kernel"], float(rows["p1/soft"]["slice_thickness_mm"])) == ("B30f", 3)
    assert rows["p2"]["status"] == "failed" and "MR, not CT" in rows["p2"]["reasons"]

    quick_batch([tree], tmp_path / "sharp", series="B70")
    assert [scan for scan, row in rows_of(tmp_path / "sharp").items() if row["status"] == "done"] == ["p1/sharp"]
    result = quick_batch([tree], out, series="all")
    assert (result.segmented, result.kept) == (1, 1) and holds(out, rows_of(out)["p1/sharp"], 2)


def test_patients_in_one_folder_are_told_apart_and_the_results_name_neither(tmp_path):
    flat, out = tmp_path / "Doe_Jane_and_others" / "export", tmp_path / "out"
    write_series(flat, image(1), name="A{:03}", StudyInstanceUID="1.2.3.4.5.6.1")
    write_series(flat, image(2), name="B{:03}", StudyInstanceUID="1.2.3.4.5.6.2", SeriesDescription="Doe chest")
    (flat / "private-name.nii").write_text("broken")
    quick_batch([flat], out)
    rows = rows_of(out)
    assert holds(out, rows["A000"], 1) and holds(out, rows["B000"], 2)
    table, page = ((out / name).read_text(encoding="utf-8") for name in ("cohort.csv", "cohort.html"))
    for secret in ("Doe", *IDENTITY.values(), "20200304", "1.2.3.4.5.6", tmp_path.name):
        assert secret not in table + page
    assert "private-name" in table and "private-name" not in page


def test_resuming_reads_the_headers_of_changed_studies_only(tmp_path, headers_read):
    tree, out = tmp_path / "tree", tmp_path / "out"
    slices = slices_of(image(1), StudyInstanceUID="1.1")
    save(slices[:-2], tree / "p1/first")
    write_series(tree / "p2", image(2), StudyInstanceUID="1.2")
    quick_batch([tree], out, job_function="builtins:bool")
    headers_read.clear()
    quick_batch([tree], out, job_function="builtins:bool")
    assert not headers_read and "54 slices" in table_of(out)[0]["series"]

    save(slices[-2:], tree / "p1/late")
    quick_batch([tree], out, job_function="builtins:bool")
    assert {path.parent.name for path in headers_read} == {"first", "late"}
    assert ["56 slices" in row["series"] for row in table_of(out)] == [True, True]
    shutil.rmtree(tree / "p1")
    quick_batch([tree], out, job_function="builtins:bool")
    assert list(rows_of(out)) == ["p2"]


@pytest.mark.skipif(os.name == "nt", reason="links need special rights")
def test_what_cannot_be_read_gets_a_row(tmp_path, monkeypatch):
    scans, scandir = write_scans(tmp_path / "scans", "locked/a.nii", "b.nii"), os.scandir
    (scans / "dangling.nii").symlink_to(tmp_path / "nowhere")

    def guarded(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    quick_batch([scans], tmp_path / "out")
    statuses = {scan: row["status"] for scan, row in rows_of(tmp_path / "out").items()}
    assert statuses == {"b.nii": "done", "dangling.nii": "failed", "locked": "failed"}


def test_mistakes_are_refused_before_any_work(tmp_path):
    scans, out = write_scans(tmp_path / "scans", "a.nii"), tmp_path / "out"
    (tmp_path / "empty").mkdir()
    (tmp_path / "list.xlsx").touch()
    (tmp_path / "cohort.csv").write_text("the user's own")
    for paths, output, options, cause in [
        ([scans, tmp_path / "typo"], out, {}, "typo does not exist"),
        ([tmp_path / "list.xlsx"], out, {}, "CSV UTF-8"),
        ([tmp_path / "empty"], out, {}, "No scan was found"),
        ([scans], out, {"inputs": ("nothing",)}, "no input 'nothing'"),
        ([scans], out, {"orientation": "XYZ"}, "XYZ"),
        ([scans], out, {"model": scans / "a.nii"}, "not a LungSeg model"),
        ([scans], scans / "a.nii/out", {}, "cannot be written"),
        ([scans], tmp_path, {}, "no part of a batch"),
    ]:
        with pytest.raises(InputError, match=cause):
            quick_batch(paths, output, **options)
    assert not list(out.glob("cases/*")) and (tmp_path / "cohort.csv").read_text() == "the user's own"


@pytest.mark.skipif(os.name == "nt", reason="links need special rights")
def test_a_linked_folder_is_named_by_the_link(tmp_path):
    for link, patient in (("s1", "Jane Doe"), ("s2", "John Doe")):
        (tmp_path / link).symlink_to(write_scans(tmp_path / patient, "ct.nii"))
    quick_batch([tmp_path / "s1", tmp_path / "s2"], tmp_path / "out")
    assert list(rows_of(tmp_path / "out")) == ["s1/ct.nii", "s2/ct.nii"]
