"""`lungseg evaluate`: results against reference masks."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lungseg.errors import InputError
from lungseg.measure.tables import printable

if TYPE_CHECKING:
    from lungseg.cli.evaluate_pairs import Pair
    from lungseg.measure.scoring import Scoring

FORMAT_VERSION = 1
_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True, type=_PATH)
@click.option("-r", "--reference", required=True, type=_PATH, help="A mask or a case, or a folder of them.")
@click.option("--ignore", type=_PATH, help="A mask of voxels that are not scored, or a folder of such masks.")
@click.option(
    "--slices",
    type=click.Choice(["auto", "all", "axial", "coronal", "sagittal"]),
    default="auto",
    help="Score all slices, or only those of one plane that the reference labels. "
    "By default, a reference that skips slices is scored on its own slices.",
)
@click.option("--reference-labels", metavar="RIGHT/LEFT", help="If they are not 1/2: for example 2/1, or 3,4,5/1,2.")
@click.option("--result-labels", metavar="RIGHT/LEFT", help="The same for results that are mask files.")
@click.option("-o", "--output", "outputs", multiple=True, type=_PATH, help="Also write a .json or .csv file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON and not tables.")
def evaluate(
    results: tuple[Path, ...],
    reference: Path,
    ignore: Path | None,
    slices: str,
    reference_labels: str | None,
    result_labels: str | None,
    outputs: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Score results against reference masks, lung by lung.

    A RESULT is a case folder or a mask; or a folder of them, or a batch folder, which is paired by name with a folder
    of references. Several RESULTs are compared as methods.

    \b
    lungseg evaluate case -r lungs.nii.gz
    lungseg evaluate fusion/ pls/ -r references/ -o scores.json
    """
    from lungseg.cli.evaluate_pairs import find_pairs
    from lungseg.measure.scoring import Scoring
    from lungseg.measure.sides import parse_side_labels
    from lungseg.measure.summary import summarise

    for output in outputs:
        _check_output(output)
    scoring = Scoring(
        slices, *(parse_side_labels(text) if text else None for text in (result_labels, reference_labels))
    )
    pairs, notes = find_pairs(results, reference, ignore)
    rows, scoring_notes = _score(pairs, scoring)
    report = {"format": "lungseg evaluation", "format_version": FORMAT_VERSION, "lungs": rows, **summarise(rows)}
    report["notes"] = notes + scoring_notes
    click.echo(_json(report) if as_json else _tables(report))
    for output in outputs:
        _write(output, report)


def _score(pairs: "list[Pair]", scoring: "Scoring") -> tuple[list[dict[str, Any]], list[str]]:
    from tqdm import tqdm

    from lungseg.measure.scoring import score_files
    from lungseg.measure.sides import OWN_LABELS

    rows: list[dict[str, Any]] = []
    scans_by_note: dict[str, dict[str, None]] = {}
    for pair in tqdm(pairs, unit="scan", leave=False, disable=None):
        known = replace(
            scoring,
            result_labels=OWN_LABELS if pair.result.is_case else scoring.result_labels,
            reference_labels=OWN_LABELS if pair.reference.is_case else scoring.reference_labels,
        )
        scores, notes = score_files(pair.result.file(), pair.reference.file(), pair.ignored, known)
        rows += [
            {"method": pair.method, "scan": pair.reference.name, "lung": lung, **asdict(score)}
            for lung, score in scores.items()
        ]
        for note in notes:
            scans_by_note.setdefault(note, {})[pair.reference.name] = None
    return rows, [f"{', '.join(scans)}: {note}" for note, scans in scans_by_note.items()]


def _tables(report: dict[str, Any]) -> str:
    from lungseg.measure import summary

    parts = [summary.lung_table(report["lungs"]), summary.mean_table(report), summary.failure_table(report)]
    if report["comparisons"]:
        parts += ["Paired permutation test, a pair to a scan:", summary.comparison_table(report["comparisons"])]
    return "\n\n".join(parts + [printable(note) for note in report["notes"]])


def _json(report: dict[str, Any]) -> str:
    return json.dumps(report | {"lungs": list(map(_without_nan, report["lungs"]))}, indent=1, allow_nan=False)


def _without_nan(row: dict[str, Any]) -> dict[str, Any]:
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in row.items()}


def _check_output(path: Path) -> None:
    from lungseg.cohort.folder import BatchFolder
    from lungseg.review import case

    if path.suffix.lower() not in (".json", ".csv") or path.is_dir():
        raise InputError(f"{path} is not the name of a .json or .csv file.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or write elsewhere.")
    in_case = case.is_case(path.parent) and path.name.lower() in (
        case.REPORT,
        case.SOURCE,
        case.DECISIONS,
        case.SIGN_OFF,
    )
    batch = BatchFolder(path.parent)
    if in_case or (batch.records.is_dir() and path.name.lower() == batch.table.name):
        raise InputError(f"{path} is one of LungSeg's own files. Choose another name.")


def _write(path: Path, report: dict[str, Any]) -> None:
    from lungseg.spreadsheet import write_csv
    from lungseg.storage import replacing

    if path.suffix.lower() == ".csv":
        write_csv(path, list(report["lungs"][0]), map(_without_nan, report["lungs"]))
    else:
        with replacing(path) as draft:
            draft.write_text(_json(report) + "\n", encoding="utf-8")
