import shutil

import pytest
import slicer

from lungseg.cohort.worklist import Worklist
from Testing.batches import quick_batch, rows_of, set_risk, write_scans
from Testing.gui.reviewer import stored_decisions
from Testing.proposals import MIXED

RISKS = {"calm.nii": 0.1, "<b>worst.nii": 0.9, "middling.nii": 0.6}


@pytest.fixture(scope="module")
def _batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worklist")
    write_scans(folder / "scans", *RISKS)
    (folder / "scans" / "broken.nii").touch()
    quick_batch([folder / "scans"], folder / "batch")
    for item in Worklist(folder / "batch").items:
        if item.scan in RISKS:
            set_risk(item.folder, RISKS[item.scan])
    return folder / "batch"


@pytest.fixture
def batch(_batch, tmp_path):
    return shutil.copytree(_batch, tmp_path / "batch")


def listed(user):
    user.unfold("Worklist")
    return {row["Scan"]: (row["Status"], row["Reviewer"]) for row in user.rows("Worklist")}


def item_of(batch, scan):
    return next(item for item in Worklist(batch).items if item.scan == scan)


def test_a_study_is_worked_through_from_the_riskiest_case(user, batch):
    user.click("Open batch", batch)
    assert list(listed(user)) == ["<b>worst.nii", "middling.nii", "calm.nii", "broken.nii"]
    assert "<b>worst.nii (" in user.reads()
    for section in ("Options", "Training", "Measurements"):
        user.unfold(section)
    user.wait(lambda: not user.overlapping(), seconds=30)  # each level of layout takes a turn of the event loop
    user.click("Accept")
    user.press("a mass, taken as lung", user.field("Comment"))
    user.click("Sign off")
    assert stored_decisions(item_of(batch, "<b>worst.nii").folder) == {MIXED: "lung"}
    assert "middling.nii (" in user.reads()
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 1

    user.click("Unusable")
    assert "Say in the comment why" in user.reads()
    user.press("motion", user.field("Comment"))
    user.click("Unusable")
    user.click("Sign off")
    assert "No other case is waiting" in user.reads()
    assert "3 of 4 cases have a verdict" in user.reads()
    assert not user.can_click("Sign off")
    assert listed(user)["middling.nii"] == ("unusable", "ada")
    assert [rows_of(batch)[scan]["comment"] for scan in RISKS] == ["", "a mass, taken as lung", "motion"]


def test_a_case_that_was_left_half_reviewed_has_no_verdict(user, batch):
    user.click("Open batch", batch)
    user.click("Accept")
    user.click("Next case")
    assert listed(user)["<b>worst.nii"] == ("to review", "ada")
    assert "0 of 4 cases have a verdict" in user.reads()


def test_a_case_that_another_reviewer_has_open_is_passed_over_unless_taken_over(user, app, batch):
    Worklist(batch, "bo").next()
    user.click("Open batch", batch)
    assert "middling.nii (" in user.reads()
    assert listed(user)["<b>worst.nii"] == ("open now", "bo")
    user.press("worst", user.field("Find"))
    user.pick_rows("Worklist", 0)
    user.click("Open row", False)
    assert "middling.nii (" in user.reads()
    user.click("Open row", True)
    assert "<b>worst.nii (" in user.reads()
    assert [item_of(batch, scan).open_by for scan in RISKS] == ["", "ada", ""]
    app.restart()
    assert not item_of(batch, "<b>worst.nii").open_by


def test_once_our_case_is_taken_over_our_decisions_go_to_a_copy(user, batch):
    user.click("Open batch", batch)
    worst = item_of(batch, "<b>worst.nii")
    Worklist(batch, "bo").claim(worst.case, take_over=True)
    user.click("Accept")
    assert "safe in a separate copy" in user.reads()
    assert not user.can_click("Sign off")
    assert stored_decisions(worst.folder) == {}
    assert stored_decisions(user.workspace.session.review.folder) == {MIXED: "lung"}


def test_a_wrong_folder_and_a_failed_scan_are_explained_and_leave_the_open_case(user, batch, tmp_path):
    user.click("Open batch", batch)
    user.click("Open batch", tmp_path)
    assert "not a batch folder" in user.reads()
    user.pick_rows("Worklist", list(listed(user)).index("broken.nii"))
    user.click("Open row")
    assert "has no result to review" in user.reads()
    user.click("Next case")
    assert "middling.nii (" in user.reads()
