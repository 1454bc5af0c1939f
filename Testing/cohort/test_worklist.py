import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from lungseg import InputError, Review
from lungseg.cohort.folder import BatchFolder
from lungseg.cohort.rows import DECIDED_LATER, NOT_MEASURED
from lungseg.cohort.table import tabulate
from lungseg.cohort.worklist import Conflict, Status, Worklist
from Testing.batches import quick_batch, rows_of, set_risk, write_scans
from Testing.proposals import MASS, small_review


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    scans = write_scans(root / "scans", "a.nii", "b.nii", "c.nii")
    (scans / "0-broken.nii").write_text("no scan")
    quick_batch([scans], root / "out")
    for number, risk in ((2, 0.2), (3, 0.9), (4, 0.6)):
        set_risk(root / f"out/cases/case-0000{number}", risk, "Look at it.")
    tabulate(BatchFolder(root / "out"))
    return root / "out"


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def test_the_riskiest_comes_first_and_failures_last(out):
    worklist = Worklist(out, "ada")
    assert [item.scan for item in worklist.items] == ["b.nii", "c.nii", "a.nii", "0-broken.nii"]
    skipping = [worklist.next() for _ in range(5)]
    assert [item and item.scan for item in skipping] == ["b.nii", "c.nii", "a.nii", None, "b.nii"]
    with pytest.raises(InputError, match="no result to review"):
        worklist.claim("case-00001")


def test_verdicts_reach_the_table_the_page_and_other_reviewers(out):
    worklist, before = Worklist(out, "ada"), rows_of(out)
    review = Review.open(worklist.next().folder, reviewer="ada")
    review.reject(MASS)
    worklist.sign_off("Mass left out", review)
    worklist.next()
    with pytest.raises(InputError, match="why"):
        worklist.mark_unusable(" ")
    worklist.mark_unusable("=Breathing")

    rows = rows_of(out)
    assert [(row["status"], row["needs_review"], row["reviewer"], row["comment"]) for row in rows.values()][2:] == [
        ("signed off", "false", "ada", "Mass left out"),
        ("unusable", "false", "ada", "'=Breathing"),
    ]
    assert rows["a.nii"] == before["a.nii"]
    lost_ml = float(before["b.nii"]["right_volume_ml"]) - float(rows["b.nii"]["right_volume_ml"])
    assert lost_ml == pytest.approx(review.chunk(MASS).volume_ml, rel=0.05)
    assert '"status": "signed off"' in (out / "cohort.html").read_text(encoding="utf-8")
    assert [item.scan for item in worklist.items][:3] == ["b.nii", "c.nii", "a.nii"]
    other = Worklist(out, "bo")
    assert {item.scan: item.reviewer for item in other.items if item.reviewed_at} == {"b.nii": "ada", "c.nii": "ada"}
    assert other.next().scan == "a.nii"


def test_reviewers_at_the_same_time_share_out_the_cases(out):
    def review_all(worklist):
        done = []
        while item := worklist.next():
            done.append((item.scan, worklist.sign_off().reviewer))
        return done

    worklists = [Worklist(out, name) for name in ("ada", "bo", "cy", "di")]
    with ThreadPoolExecutor(4) as pool:
        done = sorted(pair for pairs in pool.map(review_all, worklists) for pair in pairs)
    assert [scan for scan, _ in done] == ["a.nii", "b.nii", "c.nii"]
    assert [(scan, row["reviewer"]) for scan, row in rows_of(out).items() if row["status"] == "signed off"] == done


def test_an_open_case_is_not_given_to_another_unless_taken_over(out):
    ada, bo = Worklist(out, "ada"), Worklist(out, "bo")
    hers = ada.next().case
    assert bo.next().case != hers
    assert bo.items[0].open_by == "ada"
    with pytest.raises(Conflict, match="ada has"):
        bo.claim(hers)
    bo.claim(hers, take_over=True)
    with pytest.raises(Conflict, match="bo has"):
        ada.sign_off()
    ada.release()
    assert Worklist(out, "cy").items[0].open_by == "bo"


def test_a_verdict_given_meanwhile_is_never_overwritten(out, monkeypatch):
    ada, bo = Worklist(out, "ada"), Worklist(out, "bo")
    hers = ada.next().case
    monkeypatch.setattr("lungseg.cohort.verdicts.CLAIM_LASTS", timedelta(0))
    assert bo.next().case == hers
    bo.mark_unusable("Wrong patient")
    with pytest.raises(Conflict, match="while you had it open"):
        ada.sign_off()
    assert ada.claim(hers).comment == "Wrong patient"
    ada.sign_off("It is the right one")
    assert [(v.reviewer, v.status) for v in bo.history(hers)] == [("bo", Status.UNUSABLE), ("ada", Status.SIGNED_OFF)]


def test_a_reviewer_gets_their_own_case_back_after_a_crash(out):
    assert Worklist(out, "ada").next().case == Worklist(out, "ada").next().case


def test_nobody_signs_off_decisions_that_they_have_not_seen(out):
    worklist = Worklist(out, "ada")
    folder = worklist.next().folder
    hers, his = Review.open(folder, reviewer="ada"), Review.open(folder, reviewer="bo")
    his.reject(MASS)
    his.save_decisions()
    with pytest.raises(Conflict):
        worklist.sign_off(review=hers)
    with pytest.raises(InputError, match="not that of"):
        worklist.sign_off(review=Review.open(out / "cases/case-00002"))
    assert worklist.history(folder.name) == []


def test_later_decisions_reopen_a_signed_case_and_old_figures_are_never_shown(out):
    worklist = Worklist(out, "ada")
    review = Review.open(worklist.next().folder, reviewer="bo")
    worklist.sign_off()
    signed_ml = float(rows_of(out)["b.nii"]["both_volume_ml"])
    review.reject(MASS)
    review.save_decisions()
    tabulate(BatchFolder(out))
    row = rows_of(out)["b.nii"]
    assert (row["status"], row["reviewer"], row["both_volume_ml"]) == ("done", "bo", "")
    assert DECIDED_LATER in row["reasons"] and NOT_MEASURED in row["warnings"]
    tabulate(BatchFolder(out), finish=True)
    assert float(rows_of(out)["b.nii"]["both_volume_ml"]) < signed_ml


def test_a_signed_case_is_safe_from_a_single_run_too(out):
    worklist = Worklist(out, "ada")
    folder = worklist.next().folder
    worklist.sign_off()
    with pytest.raises(InputError, match="reviewer's decisions"):
        small_review().save(folder)


def test_a_verdict_is_kept_while_a_spreadsheet_holds_the_table(out, monkeypatch):
    def held(*_):
        raise PermissionError

    monkeypatch.setattr("lungseg.cohort.table.write_csv", held)
    worklist = Worklist(out, "ada")
    worklist.next()
    assert worklist.sign_off().status is Status.SIGNED_OFF
    assert "open in another program" in worklist.warning


def test_a_damaged_case_or_record_spoils_nothing_else(out):
    (out / "cases/case-00003/report.json").write_text("{")
    (out / "records/rows.jsonl").write_text("")
    worklist = Worklist(out, "ada")
    assert worklist.next().scan == "c.nii"
    worklist.sign_off()
    assert [row["status"] for row in rows_of(out).values()] == ["failed", "done", "failed", "signed off"]
    assert "report.json is damaged" in rows_of(out)["b.nii"]["reasons"]


def test_other_folders_and_newer_batches_are_refused(out):
    with pytest.raises(InputError, match="not a batch folder"):
        Worklist(out / "cases")
    (out / "records/inputs.jsonl").write_text(json.dumps({"format": "lungseg batch inputs", "format_version": 99}))
    with pytest.raises(InputError, match="newer LungSeg"):
        Worklist(out)
