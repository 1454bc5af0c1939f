"""Score one result file against one reference file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungseg.errors import InputError
from lungseg.io.read import read_labels, read_mask
from lungseg.measure.agreement import Agreement, agreement
from lungseg.measure.coverage import PLANES, Coverage, sparse_coverage, stops_abruptly
from lungseg.measure.sides import SIDE_LABELS, LungMask, SideLabels


@dataclass(frozen=True)
class Scoring:
    slices: str = "auto"
    """"all"; one of `PLANES`, for the reference's labelled slices; or "auto", which finds skipped slices."""
    result_labels: SideLabels | None = None
    reference_labels: SideLabels | None = None


def score_files(
    result_path: Path, reference_path: Path, ignored_path: Path | None, scoring: Scoring
) -> tuple[dict[str, Agreement], list[str]]:
    """The figures of "right" and "left" (of "both" if neither mask has sides), and what a reader should know."""
    labels, grid = read_labels(result_path)
    result = LungMask.of(labels, scoring.result_labels, str(result_path), "--result-labels")
    reference = LungMask.of(
        read_mask(reference_path, grid), scoring.reference_labels, str(reference_path), "--reference-labels"
    )
    if not reference.labels.any():
        raise InputError(f"{reference_path} holds no lung within {result_path}. Check the file and its labels.")
    notes = _side_notes(result, reference, scoring, reference_path)
    coverage = _coverage(reference.labels, scoring.slices, notes)
    ignored = None
    if ignored_path:
        ignored = read_mask(ignored_path, grid) > 0
        notes.append(f"The voxels of {ignored_path.name} are not scored.")
        if not reference.labels[~ignored].any():
            raise InputError(f"{ignored_path} covers all of {reference_path}, so nothing is left to score.")

    result, reference = result.sided_like(reference, grid.spacing_mm), reference.sided_like(result, grid.spacing_mm)
    scores = {}
    for name, label in (SIDE_LABELS if reference.sided else {"both": 1}).items():
        found, expected = result.labels == label, reference.labels == label
        if expected.any() or found.any():
            scores[name] = agreement(found, expected, grid.spacing_mm, ignored, coverage)
    return {name: score for name, score in scores.items() if not np.isnan(score.dice)}, notes


def _side_notes(result: LungMask, reference: LungMask, scoring: Scoring, reference_path: Path) -> list[str]:
    if not (result.sided or reference.sided):
        return ["Both masks are binary, so the lungs are scored together."]
    if not (result.sided and reference.sided):
        binary = "reference" if result.sided else "result"
        return [f"The {binary} is binary, so its sides are taken from the other mask and are not judged."]
    if result.is_mirrored == reference.is_mirrored:
        return []
    if reference.is_mirrored and scoring.reference_labels is None:
        raise InputError(
            f"In {reference_path}, label 1 lies on the patient's left, but 1 is read as the right lung. "
            "If it is the left lung there, add --reference-labels 2/1."
        )
    return ["The masks disagree about which lung is the right one. Check --result-labels and --reference-labels."]


def _coverage(reference: np.ndarray, slices: str, notes: list[str]) -> Coverage | None:
    if slices == "all":
        return None
    coverage = sparse_coverage(reference) if slices == "auto" else Coverage.along(PLANES.index(slices), reference)
    if coverage:
        notes.append(f"Only the {PLANES[coverage.axis]} slices that the reference labels are scored.")
    elif stops_abruptly(reference):
        notes.append("The reference stops abruptly. If it covers only some slices, add --slices axial.")
    return coverage
