import gc
import json
import shutil
import subprocess
import sys
import weakref
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from lungseg import InputError, Review
from lungseg.io.grid import Grid
from lungseg.review import case
from Testing.proposals import BUBBLE, FLUID, GRID, MASS, MIXED, small_review

FILES = {case.LUNGS, case.EFFUSION, case.REPORT, case.OVERVIEW, case.SOURCE, case.DECISIONS, case.PROPOSAL}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def voxels(image):
    return sitk.GetArrayFromImage(image if isinstance(image, sitk.Image) else sitk.ReadImage(image))


def test_a_case_holds_the_result_on_the_scans_grid(saved, folder):
    assert set(contents(folder)) == FILES
    assert Grid.of(sitk.ReadImage(folder / case.LUNGS)) == GRID
    assert np.array_equal(voxels(folder / case.LUNGS), voxels(saved.finish()))
    assert np.array_equal(voxels(folder / case.EFFUSION), voxels(saved.effusion()))
    assert case.read_report(folder) == saved.report()


def test_the_overview_marks_a_doubtful_chunk_until_it_is_decided(saved, folder):
    def yellow_pixels():
        with Image.open(folder / case.OVERVIEW) as picture:
            red, _, blue = np.moveaxis(np.asarray(picture).astype(int), 2, 0)
        return np.sum(red - blue > 60)

    before = yellow_pixels()
    saved.accept(MIXED, MASS)
    saved.save(folder)
    assert yellow_pixels() < before / 10


def test_the_same_review_gives_the_same_bytes(saved, folder, scan_file):
    small_review(scan_file).save(folder.with_name("again"))
    assert contents(folder.with_name("again")) == contents(folder)


def test_a_case_opens_with_its_proposal_decisions_edits_and_history(saved, folder):
    saved.mark_effusion(MIXED)
    saved.edit(np.roll(saved.result().decode(), 1, axis=2))
    saved.save(folder)
    opened = Review.open(folder, reviewer="bo")
    assert (opened.chunks, opened.report()) == (saved.chunks, saved.report())
    assert np.array_equal(opened.result().decode(), saved.result().decode())
    for part in ("layers", "evidence", "features"):
        np.testing.assert_equal(getattr(opened.proposal, part), getattr(saved.proposal, part))
    opened.undo()
    opened.accept(BUBBLE)
    assert opened.report()["review"]["decided_by"] == {"ada": 1, "bo": 1}


@pytest.mark.parametrize("heal", [Review.open, case.read_report, case.result_path])
def test_masks_that_lag_behind_quickly_saved_decisions_are_gone_until_written_again(saved, folder, heal):
    saved.accept(MIXED)
    saved.save_decisions()
    assert set(contents(folder)) == FILES - {case.LUNGS, case.EFFUSION} | {case.OUT_OF_DATE}
    assert json.loads((folder / case.REPORT).read_text())["out_of_date"]
    heal(folder)
    assert set(contents(folder)) == FILES
    assert np.array_equal(voxels(folder / case.LUNGS), voxels(saved.finish()))
    assert case.read_report(folder, refresh=False) == saved.report()
    saved.reject(MASS)
    saved.save_decisions()  # Healing by another reader is no conflict.


def test_saving_unchanged_decisions_keeps_the_masks(saved, folder):
    before = contents(folder)
    saved.save_decisions()
    assert contents(folder) == before


def test_a_new_run_replaces_an_unreviewed_case_and_keeps_other_files(saved, folder):
    (folder / "notes.txt").write_text("mine")
    other = small_review(seed=1)
    other.save(folder)
    assert Review.open(folder).voxel_hash == other.voxel_hash != saved.voxel_hash
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("what", ["decision", "sign-off", "damaged decisions"])
def test_a_persons_work_is_overwritten_only_when_asked(saved, folder, what):
    if what == "decision":
        saved.accept(MASS)
        saved.save_decisions()
    else:
        (folder / (case.SIGN_OFF if what == "sign-off" else case.DECISIONS)).write_text("{")
    before = contents(folder)
    with pytest.raises(InputError, match=r"decisions.*--overwrite"):
        small_review().save(folder)
    assert contents(folder) == before
    small_review().save(folder, overwrite=True)
    assert not case.has_decisions(folder)


def test_a_sign_off_survives_saves(saved, folder):
    (folder / case.SIGN_OFF).write_text("{}")
    saved.accept(MIXED)
    saved.save_decisions()
    saved.save(folder)
    assert (folder / case.SIGN_OFF).read_text() == "{}"


def test_saving_on_a_computer_with_another_zlib_changes_no_decision(saved, folder, monkeypatch):
    saved.split(MIXED)
    saved.edit(np.roll(saved.result().decode(), 1, axis=2))
    saved.save(folder)
    before, compress = contents(folder)[case.DECISIONS], zlib.compress
    monkeypatch.setattr(zlib, "compress", lambda data, level: compress(data, 9))
    Review.open(folder).save(folder)
    assert contents(folder)[case.DECISIONS] == before


def test_a_folder_that_is_no_case_is_refused_and_never_loses_a_file(tmp_path):
    review = small_review(tmp_path / case.SCAN)
    with pytest.raises(InputError, match="not a LungSeg case"):
        review.save(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        review.save(tmp_path / case.SCAN / "case", overwrite=True)
    review.save(tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == FILES | {case.SCAN}


def test_an_empty_folder_takes_a_case(tmp_path):
    small_review().save(tmp_path)
    assert case.results_are_current(tmp_path)


def test_the_second_of_two_reviewers_is_stopped_and_can_save_elsewhere(saved, folder):
    second = Review.open(folder, reviewer="bo")
    saved.accept(MIXED)
    saved.save_decisions()
    second.reject(MASS)
    for save in (second.save_decisions, lambda: second.save(folder)):
        with pytest.raises(case.ConflictError):
            save()
    second.save(folder.with_name("second"))
    assert [Review.open(place).report()["review"]["reviewers"] for place in (folder, second.folder)] == [
        ["ada"],
        ["bo"],
    ]


@pytest.mark.parametrize("whole", [True, False])
def test_of_reviewers_who_save_at_once_exactly_one_succeeds(saved, folder, whole):
    def decide(review):
        review.accept(FLUID)
        try:
            review.save(folder) if whole else review.save_decisions()
        except case.ConflictError:
            return None
        return review.reviewer

    with ThreadPoolExecutor(4) as pool:
        winners = set(pool.map(decide, [Review.open(folder, reviewer=name) for name in "abcd"])) - {None}
    assert winners == {Review.open(folder).chunk(FLUID).decided_by}


def test_decisions_do_not_land_in_a_case_that_was_replaced_or_deleted(saved, folder):
    small_review(seed=1).save(folder)
    saved.accept(MIXED)
    with pytest.raises(case.ConflictError):
        saved.save_decisions()
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="is gone"):
        saved.save_decisions()
    saved.save(folder)
    assert Review.open(folder).chunk(MIXED).accepted


def test_asking_about_a_case_loads_no_imaging_library(saved, folder):
    script = (
        "import sys; from lungseg.review import case; case.has_decisions(sys.argv[1]); case.read_report(sys.argv[1]);"
        "print({'SimpleITK', 'scipy', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder], text=True).strip() == "set()"


def test_a_review_that_is_dropped_frees_its_scan_at_once(folder, scan_file):
    small_review(scan_file).save(folder)
    gc.disable()
    try:
        review = Review.open(folder)
        review.accept(MIXED)
        review.save(folder)
        scan = weakref.ref(review.scan)
        del review
        assert scan() is None
    finally:
        gc.enable()
