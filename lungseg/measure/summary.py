"""Many scored lungs: means, failure rates and the comparison of methods, as data and as tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lungseg.measure.statistics import FAILURE_LIMITS, failure_rates, paired_permutation_p
from lungseg.measure.tables import markdown_table, number

Row = Mapping[str, Any]
"""One lung: its "method", "scan" and "lung", and the fields of `Agreement`."""

FIGURES = {
    "dice": ("Dice", ".4f"),
    "tolerant_dice": ("Tolerant Dice", ".4f"),
    "jaccard": ("Jaccard", ".4f"),
    "sensitivity": ("Sensitivity", ".4f"),
    "specificity": ("Specificity", ".4f"),
    "hausdorff_mm": ("HD mm", ".1f"),
    "hausdorff95_mm": ("HD95 mm", ".1f"),
    "mean_surface_distance_mm": ("MSD mm", ".2f"),
}
_DICE_KINDS = ("dice", "tolerant_dice")


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    by_method = defaultdict(list)
    for row in rows:
        by_method[row["method"]].append(row)
    return {
        "methods": {method: _summary_of(lungs) for method, lungs in by_method.items()},
        "comparisons": [
            {"first": first, "second": second, "figure": figure, **comparison}
            for first, second in combinations(by_method, 2)
            for figure in _DICE_KINDS
            if (comparison := compare(by_method[first], by_method[second], figure))
        ],
    }


def compare(first: Sequence[Row], second: Sequence[Row], figure: str, unit: str = "scan") -> dict[str, Any] | None:
    """A paired test over the scans that both have. The lungs of one scan are not independent, so they are averaged."""
    ours, theirs = (_means_by(unit, rows, figure) for rows in (first, second))
    if len(shared := sorted(ours.keys() & theirs.keys())) < 2:
        return None
    paired = [[means[name] for name in shared] for means in (ours, theirs)]
    return {
        "pairs": len(shared),
        "difference": float(np.mean(paired[0]) - np.mean(paired[1])),
        "p_value": paired_permutation_p(*paired),
    }


def _means_by(unit: str, rows: Sequence[Row], figure: str) -> dict[str, float]:
    values = defaultdict(list)
    for row in rows:
        if not np.isnan(row[figure]):
            values[row[unit]].append(row[figure])
    return {name: float(np.mean(figures)) for name, figures in values.items()}


def _summary_of(lungs: Sequence[Row]) -> dict[str, Any]:
    known = {figure: [lung[figure] for lung in lungs if not np.isnan(lung[figure])] for figure in FIGURES}
    return {
        "lungs": len(lungs),
        "mean": {figure: float(np.mean(values)) if values else None for figure, values in known.items()},
        "sd": {figure: float(np.std(values, ddof=1)) if values[1:] else None for figure, values in known.items()},
        "failure_rate": {kind: failure_rates(known[kind]) for kind in _DICE_KINDS if known[kind]},
    }


def lung_table(rows: Sequence[Row]) -> str:
    return markdown_table(
        ["Method", "Scan", "Lung", *(title for title, _ in FIGURES.values())],
        ([row["method"], row["scan"], row["lung"], *_cells(row)] for row in rows),
    )


def mean_table(summary: Mapping[str, Any]) -> str:
    return markdown_table(
        ["Method", "Lungs", "", *(title for title, _ in FIGURES.values())],
        (
            [method, figures["lungs"], name, *_cells(figures[name.lower()])]
            for method, figures in summary["methods"].items()
            for name in ("mean", "SD")
        ),
    )


def failure_table(summary: Mapping[str, Any]) -> str:
    return markdown_table(
        ["Method", "Lungs at or below", *map(str, FAILURE_LIMITS)],
        (
            [method, FIGURES[kind][0], *(number(rate, ".1%") for rate in figures["failure_rate"][kind].values())]
            for kind in _DICE_KINDS
            for method, figures in summary["methods"].items()
            if kind in figures["failure_rate"]
        ),
    )


def comparison_table(comparisons: Sequence[Mapping[str, Any]]) -> str:
    return markdown_table(
        ["First", "Second", "Figure", "Pairs", "First minus second", "p"],
        (
            [
                *(test["first"], test["second"], FIGURES[test["figure"]][0], test["pairs"]),
                *(number(test["difference"], "+.4f"), number(test["p_value"], ".2g")),
            ]
            for test in comparisons
        ),
    )


def _cells(figures: Row) -> list[str]:
    return [number(figures[name], style) for name, (_, style) in FIGURES.items()]
