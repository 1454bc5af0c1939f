"""The commands, with the real engine."""

import shutil

import pytest

from lungseg import Review
from Testing.batches import rows_of
from Testing.command_line import run


def test_a_batch_equals_segment_resumes_and_follows_a_review(phantom_file, segmented_phantom, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    scans.mkdir()
    shutil.copy(phantom_file, scans / "chest.nii")
    (scans / "cut.nii").write_bytes(phantom_file.read_bytes()[:5000])

    first = run("batch", scans, "-o", out, "--jobs", 1)
    assert first.exit_code == 1
    assert "1 segmented, 0 kept, 1 failed" in first.output and "1 of 2 scans" in first.output
    row, report = rows_of(out)["chest.nii"], segmented_phantom.report()
    for part, measurements in report["measurements"].items():
        for name, value in measurements.items():
            assert row[f"{part}_{name}"] == str(value).lower()
    assert (float(row["risk"]), row["version"]) == (report["risk"], report["provenance"]["version"])
    assert row["model"] and row["model_fingerprint"] and row["slice_thickness_mm"]
    assert "cut.nii" in rows_of(out)["cut.nii"]["reasons"]

    (scans / "cut.nii").unlink()
    second = run("batch", scans, "-o", out)
    assert second.exit_code == 0 and "0 segmented, 1 kept, 0 failed" in second.output

    review = Review.open(out / "cases" / row["case"], reviewer="ada")
    chunk = max(review.chunks, key=lambda chunk: chunk.volume_ml)
    (review.reject if chunk.accepted else review.accept)(chunk.id)
    review.save_decisions()
    assert run("tabulate", out).exit_code == 0
    [after] = rows_of(out).values()
    assert after["reviewer"] == "ada" and after["both_volume_ml"] != row["both_volume_ml"]
    assert float(after["right_volume_ml"]) == pytest.approx(review.volumes_ml()["right"], abs=0.01)


def test_a_refusal_has_status_2(tmp_path):
    assert run("batch", tmp_path / "nothing", "-o", tmp_path / "out").exit_code == 2
    assert run("tabulate", tmp_path).exit_code == 2
