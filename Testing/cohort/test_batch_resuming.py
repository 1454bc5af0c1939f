import os
import shutil

import pytest
import SimpleITK as sitk

from lungseg import InputError, Review
from lungseg.cohort.batch import Watcher
from lungseg.cohort.folder import BatchFolder
from lungseg.cohort.rows import OTHER_RECIPE, SCAN_CHANGED
from lungseg.cohort.worklist import Worklist
from lungseg.models.model import Model, shipped_model
from lungseg.review.case import read_source
from Testing.batches import files_of, quick_batch, rows_of, table_of, write_scans
from Testing.proposals import MASS


@pytest.fixture
def study(tmp_path):
    scans = write_scans(tmp_path / "scans", "a.nii", "b.nii")
    quick_batch([scans], tmp_path / "out")
    return scans, tmp_path / "out"


def counts(result):
    return result.segmented, result.kept, result.failed


def reject_mass(folder):
    review = Review.open(folder, reviewer="ada")
    review.reject(MASS)
    review.save(folder)


def test_a_second_run_touches_no_case_and_reads_no_scan(study, monkeypatch):
    scans, out = study
    before = files_of(out / "cases")
    monkeypatch.delattr("lungseg.cohort.job.read_scan")
    assert counts(quick_batch([scans], out)) == (0, 2, 0)
    assert files_of(out / "cases") == before


def test_only_new_and_changed_scans_are_segmented(study):
    scans, out = study
    before = files_of(out / "cases/case-00001")
    os.utime(scans / "a.nii", (1, 1))
    write_scans(scans, "b.nii", "0-sorts-first.nii", seed=7)
    assert counts(quick_batch([scans], out)) == (2, 1, 0)
    assert files_of(out / "cases/case-00001") == before
    assert [row["case"] for row in table_of(out)] == ["case-00003", "case-00001", "case-00002"]


def test_a_corrected_voxel_size_is_a_changed_scan(study):
    scans, out = study
    volume_ml = float(rows_of(out)["a.nii"]["both_volume_ml"])
    image = sitk.ReadImage(scans / "a.nii")
    image.SetSpacing((2, 2, 3.3))
    sitk.WriteImage(image, scans / "a.nii")
    quick_batch([scans], out)
    assert float(rows_of(out)["a.nii"]["both_volume_ml"]) == pytest.approx(1.1 * volume_ml, rel=0.01)


def test_a_change_behind_a_detached_header_is_seen(study):
    scans, out = study
    sitk.WriteImage(sitk.ReadImage(scans / "b.nii"), scans / "c.mhd")
    quick_batch([scans / "c.mhd"], out)
    (scans / "c.raw").write_bytes(sitk.GetArrayFromImage(sitk.ReadImage(scans / "a.nii")).tobytes())
    assert counts(quick_batch([scans / "c.mhd"], out)) == (1, 0, 0)


def test_other_options_or_another_model_redo_all_but_reviewed_cases(study, tmp_path):
    scans, out = study
    reject_mass(out / "cases/case-00001")
    reviewed = files_of(out / "cases/case-00001")
    shipped_model().save(tmp_path / "copy.lungseg")
    assert counts(quick_batch([scans], out, model=tmp_path / "copy.lungseg")) == (0, 2, 0)
    Model({"other/numbers": [1]}).save(tmp_path / "other.lungseg")
    for options in ({"model": tmp_path / "other.lungseg"}, {"hu_offset": 5}, {"method": "pls"}):
        assert counts(quick_batch([scans], out, **options)) == (1, 1, 0)
    assert files_of(out / "cases/case-00001") == reviewed
    first, second = table_of(out)
    assert (first["method"], second["method"]) == ("fusion", "pls")
    assert OTHER_RECIPE in first["warnings"] and OTHER_RECIPE not in second["warnings"]


def test_a_reviewed_case_is_kept_and_flagged_for_as_long_as_its_scan_differs(study):
    scans, out = study
    reject_mass(out / "cases/case-00001")
    reviewed = files_of(out / "cases/case-00001")
    write_scans(scans, "a.nii", seed=9)
    for _ in range(2):
        assert counts(quick_batch([scans], out)) == (0, 2, 0)
        row = rows_of(out)["a.nii"]
        assert SCAN_CHANGED in row["reasons"] and row["needs_review"] == "true"
    write_scans(scans, "a.nii")
    quick_batch([scans], out, hu_offset=5)
    assert SCAN_CHANGED not in rows_of(out)["a.nii"]["reasons"]
    assert files_of(out / "cases/case-00001") == reviewed


def test_a_case_that_is_signed_off_or_open_is_not_replaced(study):
    scans, out = study
    worklist = Worklist(out, "ada")
    worklist.next()
    worklist.sign_off()
    worklist.next()
    before = files_of(out / "cases")
    assert counts(quick_batch([scans], out, method="pls")) == (0, 2, 0)
    assert files_of(out / "cases") == before
    worklist.release()
    assert counts(quick_batch([scans], out, method="pls")) == (1, 1, 0)


def test_moved_scans_keep_their_cases(study, tmp_path):
    scans, out = study
    moved = scans.rename(tmp_path / "elsewhere")
    assert counts(quick_batch([moved], out.rename(tmp_path / "results"))) == (0, 2, 0)
    assert len(table_of(tmp_path / "results")) == 2
    assert read_source(tmp_path / "results/cases/case-00001")["path"] == str(moved.resolve() / "a.nii")


def test_a_later_delivery_with_the_same_names_replaces_nothing(study, tmp_path):
    scans, out = study
    before = files_of(out / "cases")
    shutil.rmtree(scans)
    quick_batch([write_scans(tmp_path / "second", "a.nii", seed=5)], out)
    assert before.items() <= files_of(out / "cases").items()
    assert [(row["case"], "earlier run" in row["warnings"]) for row in table_of(out)] == [
        ("case-00003", False),
        ("case-00001", True),
        ("case-00002", True),
    ]


def test_a_scan_that_goes_bad_shows_no_old_figures_and_is_tried_again(study):
    scans, out = study
    good = (scans / "a.nii").read_bytes()
    (scans / "a.nii").write_bytes(good[:9000])
    assert counts(quick_batch([scans], out)) == (0, 1, 1)
    assert (rows_of(out)["a.nii"]["status"], rows_of(out)["a.nii"]["both_volume_ml"]) == ("failed", "")
    (scans / "a.nii").write_bytes(good)
    assert quick_batch([scans], out).failed == 0
    assert rows_of(out)["a.nii"]["status"] == "done"


def test_a_deleted_case_or_mask_is_made_again(study):
    scans, out = study
    shutil.rmtree(out / "cases/case-00001")
    (out / "cases/case-00002/lungs.nii.gz").unlink()
    assert counts(quick_batch([scans], out)) == (2, 0, 0)


def test_an_interrupted_run_leaves_a_true_table_and_resumes(study):
    class Impatient(Watcher):
        def advanced(self):
            raise KeyboardInterrupt

    scans, out = study
    with pytest.raises(KeyboardInterrupt):
        quick_batch([scans], out, method="pls", watcher=Impatient())
    assert [(row["status"], row["method"]) for row in table_of(out)] == [("done", "pls"), ("pending", "")]
    assert counts(quick_batch([scans], out, method="pls")) == (1, 1, 0)


def test_a_case_saved_just_before_a_crash_is_not_taken_for_the_old_one(study, monkeypatch):
    scans, out = study
    save = Review.save

    def save_and_crash(review, folder):
        save(review, folder)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Review, "save", save_and_crash)
        quick_batch([scans], out, method="pls")
    quick_batch([scans], out)
    assert [row["method"] for row in table_of(out)] == ["fusion", "fusion"]


def test_two_runs_cannot_share_a_folder(study):
    scans, out = study
    with BatchFolder(out).locked("run", 0, ""), pytest.raises(InputError, match="another batch is running"):
        quick_batch([scans], out)
