import shutil
import zipfile

import numpy as np
import pytest
import slicer

from lungseg import Review
from lungseg.io.write import write_scan
from lungseg.review import case as case_files
from Testing.gui.reviewer import ras, stored_decisions
from Testing.proposals import CHUNK_BOXES, MASS, MISSED, MIXED, small_review, small_scan


def load_scene(user, path):
    user.app.restart()
    slicer.mrmlScene.ReadFromMRB(str(path))
    user.app.select_module("LungFusionSeg")
    user.app.process_events()


def test_a_case_from_the_command_line_loads_its_scan(user, case):
    user.click("Open case", case)
    assert np.array_equal(slicer.util.arrayFromVolume(user.volume), small_scan().hu)
    assert user.picked() == [MIXED]


def test_a_case_is_never_put_on_another_scan_of_the_same_size(user, case, tmp_path):
    write_scan(small_scan(seed=1), tmp_path / "other.nii")
    other = user.load_volume(tmp_path / "other.nii")
    user.click("Open case", case)
    assert user.workspace.session.volume is not other
    assert user.app.slices["Red"].logic.GetBackgroundLayer().GetVolumeNode() is user.workspace.session.volume


def test_a_case_whose_scan_moved_opens_once_the_scan_is_loaded(user, tmp_path):
    small_review(tmp_path / "was.nii").save(tmp_path / "case")
    (tmp_path / "was.nii").rename(tmp_path / "is.nii")
    user.click("Open case", tmp_path / "case")
    assert "Load the scan into Slicer" in user.reads()
    user.load_volume(tmp_path / "is.nii")
    user.click("Open case", tmp_path / "case")
    assert user.can_click("Apply")


def test_a_folder_that_is_no_case_or_a_damaged_one_leaves_the_open_review_alone(reviewing, case, tmp_path):
    damaged = shutil.copytree(case, tmp_path / "<b>damaged")
    (damaged / "decisions.json").write_text("{")
    for folder, words in ((tmp_path, "is not a LungSeg case"), (damaged, "<b>damaged/decisions.json is damaged")):
        reviewing.click("Open case", folder)
        assert words in reviewing.reads()
        assert reviewing.can_click("Accept")


def test_a_saved_scene_resumes_on_another_computer_with_decisions_edits_and_undo(reviewing, app, case, tmp_path):
    reviewing.click("Accept")
    reviewing.click("Fix in Segment Editor")
    reviewing.paint("left_lung", MISSED)  # and the scene is saved at once, from the editor
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
        (text,) = (bundle.read(name).decode() for name in bundle.namelist() if name.endswith(".mrml"))
    assert str(case) not in text
    assert "LungSeg chunks" not in text
    app.restart()
    for folder in (case, tmp_path / "data"):
        shutil.rmtree(folder)
    load_scene(reviewing, tmp_path / "scene.mrb")
    reviewing.click("Back to chunks")
    assert reviewing.decisions()[MIXED] == "Accepted ✓"
    reviewing.click("Save case", tmp_path / "restored")
    restored = Review.open(tmp_path / "restored")
    assert np.array_equal(restored.scan.hu, small_scan().hu)
    assert restored.edits.counts().sum() == restored.scan.hu[MISSED].size
    reviewing.press("zz")
    assert stored_decisions(tmp_path / "restored") == {}


def test_an_older_scene_resumes_with_the_decisions_made_since(reviewing, case, tmp_path):
    reviewing.click("Accept")
    slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    reviewing.pick(MASS)
    reviewing.click("Reject")
    reviewing.close_scene()
    slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert reviewing.decisions()[MASS] == "Rejected ✓"
    assert reviewing.workspace.session.review.folder == case


def test_a_scene_and_a_case_that_went_separate_ways_are_both_kept(reviewing, case, tmp_path):
    reviewing.click("Accept")
    slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    reviewing.press("ze")
    load_scene(reviewing, tmp_path / "scene.mrb")
    assert reviewing.decisions()[MIXED] == "Accepted ✓"
    assert f"The case {case} has others" in reviewing.reads()
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    hierarchy.GetItemChildren(hierarchy.GetSceneItemID(), items := [])
    assert [hierarchy.GetItemName(item) for item in items].count("LungSeg review") == 1
    assert stored_decisions(case) == {MIXED: "effusion"}


@pytest.mark.parametrize("cause", ["scene was closed", "volume was deleted"])
def test_losing_the_volume_closes_the_review_and_loading_it_again_resumes(reviewing, case, scan_file, cause):
    reviewing.click("Accept")
    reviewing.close_scene() if "scene" in cause else reviewing.remove(reviewing.volume)
    assert f"The {cause}. Your decisions are saved" in reviewing.reads()
    assert not reviewing.buttons("Apply")
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    assert case_files.results_are_current(case)
    reviewing.load_volume(scan_file)
    reviewing.click("Resume the review of 20")
    assert reviewing.decisions()[MIXED] == "Accepted ✓"


def test_each_volume_has_its_own_review(reviewing, tmp_path):
    first = reviewing.volume
    reviewing.click("Accept")
    reviewing.click("Apply")
    write_scan(small_scan(seed=1), tmp_path / "other.nii")
    reviewing.choose_volume(reviewing.load_volume(tmp_path / "other.nii"))
    assert not reviewing.buttons("Back to chunks")
    assert not reviewing.buttons("Resume")
    assert not reviewing.result.GetDisplayVisibility()
    reviewing.choose_volume(first)
    reviewing.click("Back to chunks")
    assert reviewing.decisions()[MIXED] == "Accepted ✓"


@pytest.mark.parametrize("change", ["voxels", "origin"])
def test_a_volume_that_changes_loses_its_review_but_not_the_decisions(reviewing, case, change):
    reviewing.click("Accept")
    if change == "voxels":
        slicer.util.arrayFromVolume(reviewing.volume)[CHUNK_BOXES[MASS]] = -800
        slicer.util.arrayFromVolumeModified(reviewing.volume)
    else:
        reviewing.volume.SetOrigin(0, 0, 0)
    assert "chest has changed since it was segmented" in reviewing.reads()
    assert not reviewing.buttons("Apply")
    assert stored_decisions(case) == {MIXED: "lung"}


def test_a_deleted_overlay_is_drawn_again(reviewing):
    reviewing.remove(slicer.util.getNode("LungSeg review"))
    assert slicer.util.getNode("LungSeg review").GetSegmentation().GetNumberOfSegments() > 5


def test_another_reviewers_decisions_are_not_overwritten_and_ours_are_not_lost(reviewing, case):
    theirs = Review.open(case, reviewer="bo")
    theirs.reject(MASS)
    theirs.save_decisions()
    reviewing.click("Accept")
    assert "Your decisions are safe in a separate copy" in reviewing.reads()
    assert stored_decisions(case) == {MASS: "neither"}
    assert stored_decisions(reviewing.workspace.session.review.folder) == {MIXED: "lung"}


def test_a_case_folder_that_vanishes_costs_no_decision(reviewing, case):
    shutil.rmtree(case)
    reviewing.click("Accept")
    assert stored_decisions(reviewing.workspace.session.review.folder) == {MIXED: "lung"}


def test_saving_over_another_case_needs_consent_and_over_other_files_is_refused(reviewing, tmp_path):
    other = small_review(seed=1)
    other.reject(MASS)
    other.save(tmp_path / "taken")
    reviewing.click("Accept")
    reviewing.click("Save case", tmp_path / "taken", False)
    reviewing.click("Save case", tmp_path)
    assert "holds other files" in reviewing.reads()
    assert "--overwrite" not in reviewing.reads()
    assert stored_decisions(tmp_path / "taken") == {MASS: "neither"}
    reviewing.click("Save case", tmp_path / "taken", True)
    reviewing.pick(MASS)
    reviewing.click("Accept")
    assert stored_decisions(tmp_path / "taken") == {MIXED: "lung", MASS: "lung"}


def test_opening_the_open_case_again_keeps_it(reviewing, case):
    reviewing.click("Accept")
    reviewing.click("Open case", case)
    reviewing.pick(MASS)
    reviewing.click("Reject")
    assert stored_decisions(case) == {MIXED: "lung", MASS: "neither"}


def test_the_panel_follows_a_scan_that_takes_the_views_so_no_chunk_lies_over_it(reviewing, tmp_path):
    first = reviewing.volume
    reviewing.click("Accept")
    write_scan(small_scan(seed=1), tmp_path / "other.nii")
    other = reviewing.load_volume(tmp_path / "other.nii")
    assert "The review of chest is saved" in reviewing.reads()
    assert reviewing.workspace.volume is other
    assert not np.ptp(reviewing.look_at(ras(CHUNK_BOXES[MIXED])).pixels(), axis=2).any()
    slicer.util.setSliceViewerLayers(background=first)
    assert reviewing.decisions()[MIXED] == "Accepted ✓"
    slicer.util.setSliceViewerLayers(background=other, foreground=first)
    assert reviewing.can_click("Apply")


def test_a_module_in_the_background_leaves_the_views_alone(user, app, case, tmp_path):
    write_scan(small_scan(seed=1), tmp_path / "other.nii")
    doomed, _ = (user.load_volume(tmp_path / "other.nii") for _ in range(2))
    user.choose_volume(doomed)
    app.select_module("LungPLS")
    user.click("Open case", case)
    user.remove(doomed)
    assert user.can_click("Apply")
    assert app.slices["Red"].logic.GetBackgroundLayer().GetVolumeNode() is user.workspace.session.volume


def test_the_review_goes_on_after_the_module_is_reloaded(reviewing, app):
    reviewing.click("Accept")
    app.reload_module()
    reviewing.pick(MASS)
    reviewing.press("x")
    assert [reviewing.decisions()[n] for n in (MIXED, MASS)] == ["Accepted ✓", "Rejected ✓"]
