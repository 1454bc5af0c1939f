import csv
import json

import numpy as np
import pytest
import SimpleITK as sitk

from lungseg.cohort.folder import BatchFolder, Entry
from lungseg.io.write import write_mask
from Testing import command_line
from Testing.proposals import GRID, LUNG_BOXES, MASS, small_review


def lungs(shift=0):
    """The right lung is 38 voxels wide and the left 36."""
    labels = np.zeros(GRID.shape, np.uint8)
    for side, box in LUNG_BOXES.items():
        labels[box] = side
    return np.roll(labels, shift, axis=2)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, labels):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_mask(labels, GRID, tmp_path / name)

    write("truth.nii.gz", lungs())
    write("shifted.nii.gz", lungs(2))
    return write


def run(line):
    return command_line.run("evaluate", *line.split())


def report(line):
    outcome = run(f"{line} --json")
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


def dice(line):
    return {row["lung"]: row["dice"] for row in report(line)["lungs"]}


SHIFTED = pytest.approx({"right": 36 / 38, "left": 34 / 36})
PERFECT = {"right": 1, "left": 1}


def test_the_table_and_both_files_hold_the_worked_figures(save, tmp_path):
    outcome = run("shifted.nii.gz -r truth.nii.gz -o scores.json -o scores.csv")
    assert "0.9474" in outcome.stdout and "0.9444" in outcome.stdout
    stored = json.loads((tmp_path / "scores.json").read_text())
    assert [row["hausdorff_mm"] for row in stored["lungs"]] == [4, 4]
    rates = stored["methods"]["shifted.nii.gz"]["failure_rate"]["dice"]
    assert (rates["0.94"], rates["0.95"]) == (0, 1)
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig") as file:
        assert {row["lung"]: float(row["dice"]) for row in csv.DictReader(file)} == SHIFTED


def test_a_reference_stored_in_another_axis_order_scores_the_same(save):
    sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage("truth.nii.gz"), "ASR"), "turned.nrrd")
    assert dice("shifted.nii.gz -r turned.nrrd") == SHIFTED


def test_binary_masks_are_scored_by_lung_if_the_other_mask_has_sides(save):
    save("binary.nii.gz", (lungs() > 0) * np.uint8(255))
    assert dice("shifted.nii.gz -r binary.nii.gz") == SHIFTED
    assert dice("binary.nii.gz -r shifted.nii.gz") == SHIFTED
    assert dice("binary.nii.gz -r binary.nii.gz") == {"both": 1}


@pytest.mark.parametrize(("table", "labels"), [([0, 2, 1], "2/1"), ([0, 5, 3], "4,5/3")])
def test_other_labels_are_refused_until_they_are_named(save, table, labels):
    save("other.nii.gz", np.array(table, np.uint8)[lungs()])
    refusal = run("shifted.nii.gz -r other.nii.gz")
    assert refusal.exit_code == 2 and "--reference-labels" in refusal.output
    assert dice(f"shifted.nii.gz -r other.nii.gz --reference-labels {labels}") == SHIFTED


def test_a_result_with_swapped_sides_fails(save):
    save("swapped.nii.gz", np.array([0, 2, 1], np.uint8)[lungs()])
    assert dice("swapped.nii.gz -r truth.nii.gz") == {"right": 0, "left": 0}


def test_an_empty_result_scores_zero_and_stays_valid_json(save):
    save("empty.nii.gz", 0 * lungs())
    rows = report("empty.nii.gz -r truth.nii.gz")["lungs"]
    assert [(row["dice"], row["hausdorff_mm"]) for row in rows] == [(0, None)] * 2


def test_a_reference_on_every_tenth_slice_is_recognised(save):
    save("sparse.nii.gz", lungs() * (np.arange(56) % 10 == 0)[:, None, None])
    assert dice("shifted.nii.gz -r sparse.nii.gz") == SHIFTED
    assert dice("truth.nii.gz -r sparse.nii.gz --slices all")["right"] == pytest.approx(8 / 48)


def test_a_reference_on_a_slab_is_pointed_out_and_can_be_scored_alone(save):
    save("slab.nii.gz", lungs() * (np.abs(np.arange(56) - 25) < 6)[:, None, None])
    assert "--slices axial" in run("shifted.nii.gz -r slab.nii.gz").stdout
    assert dice("shifted.nii.gz -r slab.nii.gz --slices axial") == SHIFTED


def test_tumour_voxels_are_not_scored(save):
    save("patients/shifted/lungs.nii.gz", lungs())
    save("patients/shifted/tumour.nii.gz", lungs() != lungs(2))
    assert dice("shifted.nii.gz -r patients") == SHIFTED
    assert dice("shifted.nii.gz -r patients --ignore patients") == PERFECT
    assert dice("shifted.nii.gz -r truth.nii.gz --ignore patients/shifted/tumour.nii.gz") == PERFECT


def test_folders_are_paired_by_name_and_compared_as_methods(save):
    for number in range(1, 5):
        save(f"references/P{number}_mask.nii.gz", lungs(number))
    for number in range(1, 4):
        save(f"good/p{number}.nrrd", lungs(number))
        save(f"poor/p{number}/lungs.nii.gz", lungs(number + 2))
    found = report("good poor -r references")
    assert found["methods"]["good"]["mean"]["dice"] == 1
    test = found["comparisons"][0]
    assert (test["pairs"], test["p_value"]) == (3, 2 / 8)
    assert test["difference"] == pytest.approx((2 / 38 + 2 / 36) / 2)
    assert "P4_mask" in found["notes"][0]
    assert report("poor/p1 poor/p2 -r references")["methods"]["poor"]["lungs"] == 4


def test_a_case_is_scored_with_its_latest_decisions(save, tmp_path):
    review = small_review(tmp_path / "scan.nii")
    review.save("case")
    sitk.WriteImage(review.finish(), "automatic.nii.gz")
    assert dice("case -r automatic.nii.gz") == PERFECT
    review.reject(MASS)
    review.save_decisions()
    assert dice("case -r automatic.nii.gz")["right"] < 0.99
    assert run("case -r automatic.nii.gz -o case/decisions.json").exit_code == 2


def test_a_batch_is_paired_by_the_names_of_its_scans(save, tmp_path):
    batch = BatchFolder.create("batch")
    batch.save_entries([Entry(f"p{n}/ct.nii", f"/data/p{n}/ct.nii", case=f"case-0000{n}") for n in (1, 2)])
    small_review(tmp_path / "scan.nii").save(batch.case("case-00002"))
    for name in ("p1", "p2"):
        save(f"references/{name}.nii.gz", lungs())
    found = report("batch -r references")
    assert {row["scan"] for row in found["lungs"]} == {"p2"}
    assert "want of a result: p1" in found["notes"][0]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("missing.nii -r truth.nii.gz", "does not exist"),
        ("shifted.nii.gz -r empty.nii.gz", "holds no lung"),
        ("shifted.nii.gz -r ct.nii.gz", "a scan, not a mask"),
        ("shifted.nii.gz -r twins", "same name"),
        ("twins/a.nii.gz -r others", "has the name of a reference"),
        ("shifted.nii.gz -r truth.nii.gz --reference-labels 1/1", "Write 2/1"),
        ("shifted.nii.gz -r truth.nii.gz --ignore truth.nii.gz", "nothing is left"),
        ("shifted.nii.gz -r truth.nii.gz -o truth.nii.gz", ".json or .csv"),
    ],
)
def test_bad_input_is_refused_with_its_cause(save, line, words):
    for name in ("empty.nii.gz", "twins/a.nii.gz", "twins/a_mask.nii.gz", "others/b.nii.gz"):
        save(name, 0 * lungs())
    save("ct.nii.gz", lungs().astype(np.int16) * -400)
    outcome = run(line)
    assert outcome.exit_code == 2 and words in outcome.output
