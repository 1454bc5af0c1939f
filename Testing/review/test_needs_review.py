from dataclasses import replace

import numpy as np
import pytest

from lungseg import Review
from lungseg.imaging.runs import Runs
from Testing.proposals import CHUNK_BOXES, FLUID, MIXED, small_proposal, small_review, small_scan


def report_of(scan=None, **changes):
    """Of a changed proposal, once its one doubtful chunk is settled."""
    review = Review(replace(small_proposal(), **changes), scan or small_scan())
    review.accept(MIXED)
    report = review.report()
    assert report["needs_review"] == (report["risk"] >= 0.5) == bool(report["reasons"])
    return report


def core_with(box, label):
    core = small_proposal().core.decode()
    core[box] = label
    return Runs.encode(core * (small_proposal().chunk_ids.decode() == 0))


def evidence_with(cells, value):
    evidence = small_proposal().evidence
    evidence["lung"][cells] = value
    return evidence


def test_a_doubtful_chunk_is_named_and_the_flag_follows_the_review():
    review = small_review()
    before = review.report()
    assert before["needs_review"]
    assert f"left lung may be wrongly decided. Start with chunk {MIXED}" in before["reasons"][0]
    review.reject(MIXED)
    assert not review.report()["needs_review"]
    assert review.report()["risk"] < before["risk"]


def test_a_person_is_believed_over_the_evidence():
    review = small_review()
    review.accept(MIXED, FLUID)
    assert review.report()["reasons"] == []


def test_concerns_of_the_scan_and_the_method_are_reasons_and_warnings_are_not():
    report = report_of(replace(small_scan(), concerns=("Tilted.",), warnings=("Note.",)), concerns=("Upside down.",))
    assert (report["reasons"], report["warnings"]) == (["Tilted.", "Upside down."], ["Note."])


@pytest.mark.parametrize(
    ("box", "edge"), [(np.s_[:6, 20:50, 20:40], "bottom"), (np.s_[34:44, 20:50, :14], "right side")]
)
def test_a_lung_that_the_scan_cuts_off_is_partial(box, edge):
    report = report_of(core=core_with(box, 1), evidence={})
    assert [lung["partial"] for lung in report["measurements"].values()] == [True, False, True]
    assert report["reasons"] == [
        f"The right lung is cut off at the {edge} of the scan, so its measurements are partial."
    ]


def test_an_absent_lung_is_the_reason_and_not_the_balance():
    report = report_of(core=core_with(np.s_[:, :, :60], 0), evidence={})
    assert [reason[:23] for reason in report["reasons"]] == ["No right lung was found"]


def test_a_small_lung_is_reported_with_the_side_to_look_at():
    reasons = " ".join(report_of(core=core_with(np.s_[26:, :, :60], 0), evidence={})["reasons"])
    assert "right lung is only" in reasons
    assert "Look for right lung that was left out" in reasons


def test_lung_by_the_evidence_that_the_result_lacks_is_located():
    (reason,) = report_of(core=core_with(np.s_[38:50, 40:62, 30:52], 0))["reasons"]
    assert "left out on the right, mostly upper posterior" in reason
    assert float(reason.split()[0]) == pytest.approx(12 * 22 * 22 * 0.012, rel=0.15)


def test_a_part_that_does_not_look_like_lung_is_located_and_a_thin_rim_is_not():
    (reason,) = report_of(evidence=evidence_with(np.s_[9:27, 14:36, 70:100], 0))["reasons"]
    assert "left lung, mostly lower anterior, does not look like lung" in reason
    assert not report_of(evidence=evidence_with(np.s_[:, 14:16], 0))["needs_review"]


def test_inputs_that_disagree_are_a_reason_and_stages_that_differ_are_not():
    layers = small_proposal().layers
    layers["region-growing"][45:, :, :60] = False
    assert "disagree" in report_of(layers=layers)["reasons"][0]
    assert not report_of(layers=layers, provenance={})["needs_review"]


def test_effusion_is_measured_by_side():
    review = small_review()
    review.mark_effusion(MIXED)
    right, left = (small_scan().hu[CHUNK_BOXES[n]].size * 0.012 for n in (FLUID, MIXED))
    found = [lung["effusion_ml"] for lung in review.report()["measurements"].values()]
    assert found == pytest.approx([right, left, right + left], abs=0.01)
