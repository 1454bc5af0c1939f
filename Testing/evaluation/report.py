"""The Markdown report. Real and simulated disease have a section each."""

import numpy as np

from lungseg.measure.statistics import FAILURE_LIMITS, failure_rates
from lungseg.measure.summary import compare, comparison_table
from lungseg.measure.tables import markdown_table, number
from Testing.evaluation.probes import GROUPS
from Testing.evaluation.results import mean
from Testing.evaluation.targets import target_table, targets

_PROBABILITY_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9)


def report(results):
    parts = []
    for method, rows in targets(results).items():
        parts += [f"## Targets: {method}", target_table(rows)]
    if errors := results.having("error"):
        parts += ["## Failed, and scored as empty masks", _records(errors, Error=lambda record: record["error"])]
    for title, part, own_tables in (
        ("Real scans", results.real, _real_tables),
        ("Simulated disease", results.simulated, _simulated_tables),
    ):
        if part:
            parts.append(f"## {title}")
            for heading, table in (own_tables(part) | _shared_tables(part)).items():
                parts += [f"### {heading}", table] if table else []
    return "\n\n".join(parts)


def _table(header, rows):
    return markdown_table(header, rows) if rows else ""


def _records(results, **columns):
    rows = [[record["method"], record["scan"], *(cell(record) for cell in columns.values())] for record in results]
    return _table(["Method", "Scan", *columns], rows)


def _per_method(results, columns):
    rows = [[method, *(cell(ours) for cell in columns.values())] for method, ours in results.by_method().items()]
    return _table(["Method", *columns], rows)


def _across_methods(title, groups, cell):
    """A row for each group of records and a column for each method."""
    methods = list(dict.fromkeys(record["method"] for group in groups.values() for record in group))
    return _table([title, *methods], [[name, *(cell(group.of(m)) for m in methods)] for name, group in groups.items()])


def _per_scan(results, cell):
    scans = {scan: results.where(lambda r, scan=scan: r["scan"] == scan) for scan in results.values("scan")}
    return _across_methods("Scan", scans, lambda ours: cell(ours.records[0]) if ours else "-")


def _count(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)}"


_DICE_COLUMNS = {
    "Lungs": lambda ours: len(ours.dice()),
    "Tolerant Dice": lambda ours: number(mean(ours.dice())),
    "Plain Dice": lambda ours: number(mean(ours.dice("dice"))),
    "Lowest": lambda ours: number(min(ours.dice(), default=None)),
}


def _real_tables(results):
    probes = {f"{group.title()} probes": lambda ours, group=group: _count(ours.probes(group)) for group in GROUPS}
    rim = {"Worst rim HU": lambda ours: number(max(ours.on(near_normal=True).values("rim_hu"), default=None), ".0f")}
    failed = {}
    for record in results:
        for probe in record["probes"]:
            if not probe["passed"]:
                place = (record["scan"], probe["finding"], probe["label"], ", ".join(map(str, probe["point_mm"])))
                failed.setdefault(place, {})[record["method"]] = format(probe["share"], ".0%")
    methods = list(results.by_method())
    return {
        "Methods": _per_method(results, _DICE_COLUMNS | probes | rim),
        "Failed probes: the share of voxels with the right label": _table(
            ["Scan", "Finding", "Label", "LPS mm", *methods],
            [[*place, *(shares.get(method, "") for method in methods)] for place, shares in failed.items()],
        ),
        "Rim HU": _per_scan(results.on(near_normal=True), lambda record: number(record["rim_hu"], ".0f")),
    }


def _simulated_tables(results):
    def included(ours):
        return number(mean(ours.values("lesion_included")), ".1%")

    return {
        "Methods": _per_method(results, _DICE_COLUMNS | {"Lesion included": included}),
        "Tolerant Dice by kind": _across_methods("Kind", results.by_kind(), lambda ours: number(mean(ours.dice()))),
        "Lesion volume included by kind": _across_methods("Kind", results.by_kind(), included),
    }


def _shared_tables(results):
    contoured, reviewable = results.having("lungs"), results.having("checks")
    rates = {str(at): lambda ours, at=at: format(failure_rates(ours.dice())[at], ".1%") for at in FAILURE_LIMITS}
    return {
        "Tolerant Dice, right and left": _per_scan(
            contoured, lambda record: " ".join(number(lung["tolerant_dice"], ".3f") for lung in record["lungs"])
        ),
        "Failure rate: lungs at or below a tolerant Dice": _per_method(contoured, rates),
        "Paired permutation tests, a pair to a scan": _comparisons(contoured, "scan"),
        "The same, a pair to a patient": _comparisons(contoured.simulated, "patient"),
        "The stages of PLS": _stages(results.having("stages")),
        "Effusion: Dice, ml found of ml there, and share inside the lung": _per_scan(
            results.on(effusion_free=False),
            lambda r: (
                f"{r['effusion_dice']:.2f}, {r['effusion_found_ml']:.0f} of {r['effusion_true_ml']:.0f}, "
                f"{r['effusion_in_lung']:.0%}"
            ),
        ),
        "Effusion found where there is none, ml": _per_scan(
            reviewable.on(effusion_free=True), lambda record: format(record["effusion_found_ml"], ".1f")
        ),
        "The presence test of PLS": _records(
            reviewable.of("pls"), Fires=lambda record: "yes" if record["findings"]["presence"]["pathology"] else "no"
        ),
        "Calibration: mean probability, the share that is lung, and (chunks)": _calibration(results.having("chunks")),
        "Review": _per_method(
            reviewable,
            {
                "Chunks per scan": lambda ours: format(np.median(ours.values("chunk_count")), ".0f"),
                "Mean Dice after five": lambda ours: number(mean(ours.dice(field="reviewed_lungs"))),
                "Lowest after five": lambda ours: number(min(ours.dice(field="reviewed_lungs"), default=None)),
                "Flagged": lambda ours: _count(ours.flagged()),
                "Of near-normal": lambda ours: _count(ours.on(near_normal=True).flagged()),
                "Of Dice <= 0.96": lambda ours: _count(ours.with_a_lung_at_or_below(0.96).flagged()),
            },
        ),
        "Risk (* flagged)": _per_scan(reviewable, lambda r: f"{r['risk']:.2f}{' *' * r['needs_review']}"),
    }


def _comparisons(results, unit):
    """The first method against each other one."""
    methods = {method: ours.lungs() for method, ours in results.by_method().items()}
    tests = [
        {"first": first, "second": second, "figure": "tolerant_dice", **test}
        for first in list(methods)[:1]
        for second in list(methods)[1:]
        if (test := compare(methods[first], methods[second], "tolerant_dice", unit))
    ]
    return comparison_table(tests) if tests else ""


def _stages(results):
    if not results:
        return ""
    stages = results.values("stages")
    dice = {stage: mean([lung["tolerant_dice"] for one in stages for lung in one[stage]]) for stage in stages[0]}
    dice["finishing"] = mean(results.dice())
    values = np.array(list(dice.values()))
    gains = zip(dice, values, np.diff(values, prepend=values[0]), values - values[0], strict=True)
    return markdown_table(
        ["After", "Tolerant Dice", "Gain", "Over fuzzy connectedness"],
        ([stage, number(value), f"{gain:+.4f}", f"{total:+.4f}"] for stage, value, gain, total in gains),
    )


def calibration(chunks):
    """Per bin of probability (mean probability, share that is lung, chunks); the calibration error; the Brier score."""
    probability = np.array([chunk["probability"] for chunk in chunks])
    is_lung = np.array([chunk["lung"] > 0.5 for chunk in chunks])
    members = [np.digitize(probability, _PROBABILITY_EDGES) == n for n in range(len(_PROBABILITY_EDGES) + 1)]
    bins = [(mean(probability[inside]), mean(is_lung[inside]), int(inside.sum())) for inside in members]
    error = sum(abs(said - found) * count for said, found, count in bins if count) / len(chunks)
    return bins, error, float(np.mean((probability - is_lung) ** 2))


def _calibration(results):
    rows = []
    for method, ours in results.by_method().items():
        bins, error, brier = calibration([chunk for chunks in ours.values("chunks") for chunk in chunks])
        cells = [f"{said:.2f}, {found:.2f} ({count})" if count else "-" for said, found, count in bins]
        rows.append([method, *cells, f"{error:.3f}", f"{brier:.3f}"])
    return _table(["Method", *(f"to {edge}" for edge in (*_PROBABILITY_EDGES, 1)), "Error", "Brier"], rows)
