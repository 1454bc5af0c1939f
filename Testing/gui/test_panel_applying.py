import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk

from lungseg import Review
from lungseg.io.read import read_scan
from Testing.gui.reviewer import ras
from Testing.proposals import CHUNK_BOXES, FLUID, GRID, MASS, MISSED, MIXED, small_proposal, small_scan

MOVED, ERASED = np.s_[40:46, 20:30, 40:50], np.s_[8:12, 16:22, 16:22]


def test_apply_makes_three_coded_segments_that_equal_the_cases_masks(reviewing, case):
    reviewing.click("Accept")
    reviewing.click("Apply")
    lungs, effusion = (sitk.GetArrayFromImage(sitk.ReadImage(case / f"{n}.nii.gz")) for n in ("lungs", "effusion"))
    assert np.array_equal(reviewing.labels(), lungs + 3 * effusion)
    assert (lungs[CHUNK_BOXES[MIXED]] == 2).all()
    segmentation = reviewing.result.GetSegmentation()
    codes = {}
    for segment in map(segmentation.GetSegment, segmentation.GetSegmentIDs()):
        segment.GetTag("TerminologyEntry", entry := vtk.reference(""))
        codes[segment.GetName()] = [code.split("^")[-1] for code in str(entry).split("~")[2:4]]
    assert codes == {"Right lung": ["Lung", "Right"], "Left lung": ["Lung", "Left"]} | {
        "Pleural effusion": ["Pleural effusion", ""]
    }


def test_going_back_marks_the_segmentation_until_it_is_applied_again(reviewing):
    reviewing.click("Apply")
    reviewing.press("a")
    reviewing.click("Back to chunks")
    assert reviewing.decisions()[MIXED] == "Rejected?"
    reviewing.pick(MASS)
    reviewing.click("Reject")
    assert reviewing.result.GetName() == "chest lungs (out of date)"
    reviewing.click("Apply")
    assert reviewing.result.GetName() == "chest lungs"
    assert not reviewing.labels()[CHUNK_BOXES[MASS]].any()


@pytest.mark.parametrize("order", ["RAS", "PIL", "LPI", "SLA"])
def test_the_result_is_on_the_volumes_grid_in_any_axis_order(user, case, scan_file, order):
    from lungseg.gui import volumes

    review = Review.open(case)
    volumes.add_volume(read_scan(sitk.DICOMOrient(sitk.ReadImage(scan_file), order)), "turned")
    user.click("Open case", case)
    user.click("Fix in Segment Editor")
    expected = sitk.GetArrayFromImage(sitk.DICOMOrient(GRID.to_image(review.result().decode()), order))
    assert np.array_equal(user.labels(), expected)
    user.paint("left_lung", np.s_[1:3, 2:5, 3:7])
    user.app.select_module("LungFusionSeg")
    expected[1:3, 2:5, 3:7] = 2
    edited = GRID.to_image(Review.open(case).result().decode())
    assert np.array_equal(sitk.GetArrayFromImage(sitk.DICOMOrient(edited, order)), expected)


def test_a_case_with_an_hu_offset_and_an_orientation_finds_its_volume_and_window(user, tmp_path):
    shifted = GRID.to_image(small_scan().hu[:, ::-1, ::-1] + np.int16(1024))
    sitk.WriteImage(shifted, tmp_path / "shifted.nii")
    scan = read_scan(tmp_path / "shifted.nii", hu_offset=-1024, orientation="RAS")
    Review(small_proposal(scan), scan).save(tmp_path / "odd")
    volume = user.load_volume(tmp_path / "shifted.nii")
    user.click("Open case", tmp_path / "odd")
    user.click("Apply")
    assert slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") == [volume]
    assert volume.GetDisplayNode().GetLevel() == 424
    assert (user.labels()[:, ::-1, ::-1][CHUNK_BOXES[MASS]] == 1).all()


def test_everything_follows_the_volumes_transform(reviewing, app):
    transform = reviewing.turning()
    motion = transform.GetTransformToParent()
    reviewing.volume.SetAndObserveTransformNodeID(transform.GetID())
    mass, fluid = (motion.TransformPoint(ras(CHUNK_BOXES[n])) for n in (MASS, FLUID))
    reviewing.pick(MASS)
    assert app.slices["Red"].xyz(mass) == pytest.approx([*np.divide(app.three_d.size, 2), 0], abs=1)
    assert np.ptp(app.slices["Red"].colour_at(mass)) > 10
    reviewing.look_at(fluid).click(fluid)
    assert reviewing.picked() == [FLUID]
    app.three_d.click(mass)
    assert reviewing.picked() == [MASS]
    reviewing.click("Apply")
    assert reviewing.result.GetParentTransformNode() is transform
    assert (reviewing.labels()[CHUNK_BOXES[MASS]] == 1).all()


def test_edits_come_back_and_survive_later_decisions_and_apply(reviewing, app, case):
    reviewing.click("Fix in Segment Editor")
    editor = app.widgets[app.current].logic
    assert (editor.GetSegmentationNode(), editor.GetSourceVolumeNode()) == (reviewing.result, reviewing.volume)
    reviewing.paint("left_lung", MISSED)
    reviewing.paint("left_lung", MOVED)
    reviewing.paint("right_lung", ERASED, erase=True)
    reviewing.paint("right_lung", np.s_[22:24, 26:30, 16:20], erase=True)
    app.select_module("LungFusionSeg")
    assert "now part of the review" in reviewing.reads()
    reviewing.click("Back to chunks")
    reviewing.pick(MASS, MIXED)
    reviewing.click("Accept")
    reviewing.click("Apply")
    labels = reviewing.labels()
    found = [np.unique(labels[box]).tolist() for box in (MISSED, MOVED, ERASED, CHUNK_BOXES[MASS], CHUNK_BOXES[MIXED])]
    assert found == [[2], [2], [0], [0, 1], [2]]
    assert np.array_equal(Review.open(case).result().decode(), labels)
    reviewing.click("Back to chunks")
    reviewing.press("zz")
    assert not len(Review.open(case).edits.starts)


def test_edits_are_saved_while_the_user_is_still_in_the_editor(reviewing, case):
    reviewing.click("Fix in Segment Editor")
    reviewing.paint("left_lung", MISSED)
    reviewing.wait(lambda: len(Review.open(case, refresh=False).edits.starts), seconds=60)
    assert reviewing.app.current == "SegmentEditor"


def test_with_overlap_allowed_the_new_stroke_wins_and_the_users_own_segments_stay(reviewing, app):
    reviewing.click("Fix in Segment Editor")
    settings = app.widgets[app.current].logic.GetSegmentEditorNode()
    settings.SetOverwriteMode(settings.OverwriteNone)
    reviewing.result.GetSegmentation().AddEmptySegment("tumour")
    reviewing.paint("tumour", CHUNK_BOXES[MASS])
    reviewing.paint("right_lung", np.s_[44:48, 20:30, 80:90])
    app.select_module("LungFusionSeg")
    reviewing.click("Back to chunks")
    reviewing.click("Apply")
    assert (reviewing.labels()[44:48, 20:30, 80:90] == 1).all()
    tumour = slicer.util.arrayFromSegmentBinaryLabelmap(reviewing.result, "tumour", reviewing.volume)
    assert tumour.sum() == tumour[CHUNK_BOXES[MASS]].size


def test_a_deleted_segmentation_gives_up_its_edits_first(reviewing, app):
    reviewing.click("Fix in Segment Editor")
    reviewing.paint("left_lung", MISSED)
    reviewing.remove(reviewing.result)
    app.select_module("LungFusionSeg")
    assert "The segmentation was deleted" in reviewing.reads()
    reviewing.click("Apply")
    assert (reviewing.labels()[MISSED] == 2).all()


def test_a_segmentation_that_was_moved_is_not_mistaken_for_an_edit(reviewing, app, case):
    reviewing.click("Fix in Segment Editor")
    motion = vtk.vtkTransform()
    motion.RotateZ(10)
    reviewing.result.ApplyTransform(motion)
    app.select_module("LungFusionSeg")
    assert "was moved or resampled" in reviewing.reads()
    assert not Review.open(case).commands
    assert reviewing.can_click("Apply")
