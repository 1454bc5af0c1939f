from dataclasses import replace

import numpy as np
import pytest
import slicer

from lungseg import Review
from lungseg.gui import palette
from Testing.gui.reviewer import ras, stored_decisions
from Testing.proposals import (
    BUBBLE,
    CHUNK_BOXES,
    FLUID,
    LUNG_BOXES,
    MASS,
    MISSED,
    MIXED,
    SLIVERS,
    small_proposal,
    small_scan,
)

SLICERS_OWN_KEYS = "bfgrstv"


def tint(user, box):
    """The colour of the palette that the axial view shows in the middle of a box, and how strongly."""
    pixel = user.look_at(ras(box)).colour_at(ras(box))
    colours = {name: np.array(getattr(palette, name)) for name in ("ACCEPTED", "REJECTED", "UNSURE", "EFFUSION")}
    chroma = pixel - pixel.mean()
    return max(colours, key=lambda name: np.corrcoef(colours[name], chroma + 1e-9 * np.arange(3))[0, 1]), np.ptp(pixel)


def test_the_table_lists_chunks_in_review_order_and_starts_on_the_first(reviewing, case):
    assert reviewing.ids() == [*(chunk.id for chunk in Review.open(case).chunks), SLIVERS]
    first = {"#": "3", "Side": "Left", "ml": "63", "HU": "29", "Sure": "55%", "Decision": "Rejected?"}
    assert reviewing.rows("Chunks")[0] == first | {"Where it came from": "Only in the shape model"}
    assert reviewing.picked() == [MIXED]


def test_picking_a_row_centres_every_view_inside_the_chunk(reviewing, app):
    reviewing.pick(MASS)
    for view in app.slices.values():
        assert view.xyz(ras(CHUNK_BOXES[MASS])) == pytest.approx([*np.divide(view.size, 2), 0], abs=1)
    assert app.three_d.locate(ras(CHUNK_BOXES[MASS])) == pytest.approx(np.divide(app.three_d.size, 2), abs=1)


def test_colours_show_the_decision_and_who_made_it(reviewing):
    assert [tint(reviewing, CHUNK_BOXES[n])[0] for n in (MIXED, FLUID, BUBBLE)] == ["UNSURE", "EFFUSION", "REJECTED"]
    _, faint = tint(reviewing, CHUNK_BOXES[BUBBLE])
    reviewing.click("Accept")
    reviewing.pick(BUBBLE)
    reviewing.click("Reject")
    assert tint(reviewing, CHUNK_BOXES[MIXED])[0] == "ACCEPTED"
    colour, strong = tint(reviewing, CHUNK_BOXES[BUBBLE])
    assert colour == "REJECTED"
    assert strong > 2 * faint


def test_the_3d_view_follows_decisions(reviewing, app):
    reviewing.pick(BUBBLE)
    point, seen = ras(CHUNK_BOXES[BUBBLE]), {}
    for key in "ax":
        reviewing.pick(BUBBLE)
        reviewing.press(key)
        seen[key] = app.three_d.colour_at(point).argmax()
    assert seen == {"a": 1, "x": 0}


def test_clicking_a_chunk_picks_its_row_but_dragging_and_missing_do_not(reviewing, app):
    fluid, mass = ras(CHUNK_BOXES[FLUID]), ras(CHUNK_BOXES[MASS])
    reviewing.look_at(fluid).click(fluid, drag=20)
    reviewing.look_at(fluid).click(ras(LUNG_BOXES[2]))
    assert reviewing.picked() == [MIXED]
    reviewing.look_at(fluid).click(fluid)
    assert reviewing.picked() == [FLUID]
    app.layout_manager.layoutChanged.emit(3)
    app.three_d.click(mass)  # through the lung in front of it
    assert reviewing.picked() == [MASS]


def test_keys_decide_move_undo_and_redo_and_every_step_is_saved(reviewing, case):
    _, second, third, *_ = reviewing.ids()
    reviewing.press("a")
    assert stored_decisions(case) == {MIXED: "lung"}
    assert reviewing.picked() == [second]
    reviewing.press("n")
    assert reviewing.picked() == [third]
    reviewing.press("pe")
    assert stored_decisions(case) == {MIXED: "lung", second: "effusion"}
    reviewing.press("zz")
    assert (stored_decisions(case), reviewing.picked(), reviewing.can_click("Undo")) == ({}, [MIXED], False)
    reviewing.press("y")
    assert reviewing.decisions()[MIXED] == "Accepted ✓"
    assert "Accepted by ada" in reviewing.reads()


def test_keys_leave_slicers_own_alone_and_stop_outside_the_module(reviewing, app, case):
    from PyQt5 import QtWidgets

    ours = [s.key().toString().lower() for s in app.window.findChildren(QtWidgets.QShortcut) if s.isEnabled()]
    assert len(ours) == len(set(ours)) == 12
    assert not set(ours) & set(SLICERS_OWN_KEYS)
    reviewing.unfold("Options")
    reviewing.press("xa", reviewing.field("Orientation"))
    assert reviewing.field("Orientation").text() == "xa"
    app.select_module("LungPLS")
    reviewing.press("a")
    assert stored_decisions(case) == {}
    assert not any(shortcut.isEnabled() for shortcut in app.window.findChildren(QtWidgets.QShortcut))


def test_several_rows_are_decided_at_once_and_volumes_follow(reviewing, case):
    before = Review.open(case).volumes_ml()
    assert f"Left {before['left']:,.0f} ml" in reviewing.reads()
    reviewing.pick(MIXED, FLUID)
    reviewing.click("Accept")
    assert stored_decisions(case) == {MIXED: "lung", FLUID: "lung"}
    assert f"Left {before['left'] + 63.36:,.0f} ml" in reviewing.reads()
    assert "Effusion 0 ml" in reviewing.reads()
    reviewing.click("Undo")
    assert sorted(reviewing.picked()) == [FLUID, MIXED]


def test_a_group_is_switched_as_a_whole(reviewing, case):
    reviewing.pick(SLIVERS)
    reviewing.click("Reject")
    assert stored_decisions(case) == {SLIVERS: "neither"}


def test_the_overlay_can_be_hidden_or_outlined_and_the_window_switched(reviewing):
    view = reviewing.look_at(ras(CHUNK_BOXES[MIXED]))

    def coloured():
        return np.count_nonzero(np.ptp(view.pixels(), axis=2))

    filled = coloured()
    reviewing.press("o")
    assert 0 < coloured() < filled / 2
    reviewing.press("h")
    assert coloured() == 0
    reviewing.press("ho")
    assert coloured() == filled
    display = reviewing.volume.GetDisplayNode()
    for window in ((400, 40), (1500, -600)):
        reviewing.press("w")
        assert (display.GetWindow(), display.GetLevel()) == window


def test_each_input_can_be_shown_where_it_is(reviewing):
    reviewing.press("h")
    shown = {}
    for name in ("Shape model", "Region growing", "Nothing"):
        reviewing.choose("Also show", name)
        shown[name] = [tint(reviewing, box)[1] > 0 for box in (MISSED, CHUNK_BOXES[BUBBLE])]
    assert shown == {"Shape model": [True, False], "Region growing": [False, True], "Nothing": [False, False]}


def test_a_split_chunk_is_replaced_by_parts_that_are_drawn_and_can_be_undone(reviewing):
    before = reviewing.ids()
    reviewing.click("Split chunk")
    parts = set(reviewing.ids()) - set(before)
    assert len(parts) >= 2
    assert MIXED not in reviewing.ids()
    reviewing.pick(*parts)
    reviewing.click("Effusion")
    assert tint(reviewing, CHUNK_BOXES[MIXED])[0] == "EFFUSION"
    reviewing.press("zz")
    assert (reviewing.ids(), reviewing.picked()) == (before, [MIXED])


def test_a_click_on_missed_lung_gives_a_chunk_there(reviewing):
    reviewing.click("Add missed lung")
    reviewing.look_at(ras(MISSED)).click(ras(MISSED))
    assert reviewing.picked() == [6]
    reviewing.click("Accept")
    assert tint(reviewing, MISSED)[0] == "ACCEPTED"
    reviewing.click("Apply")
    assert (reviewing.labels()[MISSED] == 2).mean() > 0.8


def test_a_click_on_what_is_lung_already_says_so(reviewing):
    before = reviewing.ids()
    reviewing.press("m")
    reviewing.look_at(ras(LUNG_BOXES[1])).click(ras(LUNG_BOXES[1]))
    assert reviewing.ids() == before
    assert "already" in reviewing.reads()


def test_risk_reasons_and_measurements_are_shown_and_follow_the_review(reviewing, case):
    def check():
        report = Review.open(case).report()
        reviewing.wait(lambda: reviewing.field("Measurements").isEnabled())
        assert all(text in reviewing.reads() for text in (f"risk {report['risk']:.2f}", *report["reasons"]))
        rows = {row[""]: row for row in reviewing.rows("Measurements")}
        assert len(rows) == len(report["measurements"]["left"]) - 1
        assert rows["Mass (g)"]["Left"] == f"{report['measurements']['left']['mass_g']:,.0f}"
        return report

    reviewing.unfold("Measurements")
    if reviewing.buttons("Show all"):
        reviewing.click("Show all")
    assert "needs review" in reviewing.reads()
    assert "Slices: 3 mm. Kernel: B30f." in reviewing.reads()
    before = check()
    reviewing.click("Accept")
    assert check()["reasons"] != before["reasons"]


def test_a_long_list_of_reasons_starts_with_the_weightiest_and_can_be_unfolded(user, tmp_path):
    scan = replace(small_scan(), warnings=("First warning.", "Use --orientation LPS.", "Third.", "Last warning."))
    Review(replace(small_proposal(scan), concerns=("A grave concern.",)), scan).save(tmp_path / "doubtful")
    user.click("Open case", tmp_path / "doubtful")
    assert "A grave concern." in user.reads()
    assert "Last warning." not in user.reads()
    user.click("Show all")
    assert "Use Options > Orientation LPS.\n• Third.\n• Last warning." in user.reads()


def test_the_picked_chunk_has_a_ring_that_stands_out_from_it(reviewing):
    def pixels_of(chunk, grey):
        return np.count_nonzero((reviewing.look_at(ras(CHUNK_BOXES[chunk])).pixels()[100:180, 120:200] == grey).all(2))

    reviewing.press("w")
    for chunk, grey in ((BUBBLE, 255), (MASS, 0)):
        before = pixels_of(chunk, grey)
        reviewing.pick(chunk)
        assert pixels_of(chunk, grey) > before + 50


def test_other_modules_never_see_the_overlay(reviewing, app):
    app.select_module("SegmentEditor")
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    app.select_module("LungFusionSeg")
    assert tint(reviewing, CHUNK_BOXES[MIXED])[0] == "UNSURE"
