"""What the project must reach, beside what a run reached. Dice is the tolerant Dice of each lung."""

import operator
from typing import NamedTuple

import numpy as np

from lungseg.measure.tables import markdown_table, number
from Testing.evaluation.probes import GROUPS
from Testing.evaluation.results import mean

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_INPUTS = ("region-growing", "shape-model")


class Target(NamedTuple):
    figure: str
    sign: str
    limit: float
    reached: float
    style: str = ".4f"
    detail: str = ""

    @property
    def verdict(self):
        if np.isnan(self.reached) or np.isnan(self.limit):
            return "not measured"
        return "met" if _COMPARISONS[self.sign](self.reached, self.limit) else "MISSED"


def _extreme(pick, values):
    return float(pick(values)) if values else float("nan")


def _share(figure, sign, limit, outcomes):
    return Target(figure, sign, limit, mean(outcomes), ".1%", f"{sum(outcomes)} of {len(outcomes)}")


def _mean_dice(figure, sign, limit, results):
    return Target(figure, sign, limit, mean(results.dice()), detail=f"{len(results.dice())} lungs")


def _accuracy(ours, real_dice, simulated_dice, probe_shares):
    yield _mean_dice("Real: mean Dice", ">=", real_dice, ours.real)
    for group, limit in zip(GROUPS, probe_shares, strict=True):
        yield _share(f"Real: {group} probes passed", ">=", limit, ours.probes(group))
    yield _mean_dice("Simulated: mean Dice", ">=", simulated_dice, ours.simulated)


def _rim(ours):
    rims = np.nan_to_num(ours.on(near_normal=True).values("rim_hu")).tolist()
    return Target("Real: rim HU, worst near-normal scan", "<=", -450, _extreme(max, rims), ".0f", f"{len(rims)} scans")


def _effusion(ours):
    yield Target("Real: Dice of the large effusion", ">=", 0.6, mean(ours.real.large_effusions.values("effusion_dice")))
    for name, part in (("Real", ours.real), ("Simulated", ours.simulated)):
        false_ml = part.on(effusion_free=True).values("effusion_found_ml")
        detail = f"{sum(ml >= 20 for ml in false_ml)} of {len(false_ml)} scans over"
        yield Target(f"{name}: most effusion found where none is, ml", "<", 20, _extreme(max, false_ml), ".1f", detail)


def _flags(ours):
    failed = ours.with_a_lung_at_or_below(0.96).flagged()
    unflagged = len(failed) - sum(failed) if ours.dice() else float("nan")
    yield Target("Both: scans with Dice <= 0.96, not flagged", "<=", 0, unflagged, ".0f", f"of {len(failed)}")
    yield _share("Real: near-normal scans flagged", "<=", 1 / 5, ours.on(near_normal=True).flagged())


def _paper_fusion(ours, results):
    yield from _accuracy(ours, 0.98, 0.97, (0.8, 0.95, 0.93))
    for name in _INPUTS:
        yield _mean_dice(f"Simulated: better than {name}", ">", mean(results.of(name).simulated.dice()), ours.simulated)
    yield _rim(ours)


def _pls(ours, _):
    yield from _accuracy(ours, 0.98, 0.965, (0.75, 0.95, 0.9))
    yield from _effusion(ours)
    yield _share("Real: presence test fires on dense disease", ">=", 1, ours.real.on(dense=True).fired())
    yield _share("Simulated: presence test fires on dense disease", ">=", 1, ours.simulated.on(dense=True).fired())
    yield _share("Real: presence test fires on near-normal scans", "<=", 1 / 3, ours.on(near_normal=True).fired())
    yield from _flags(ours)


def _default(ours, results):
    yield from _accuracy(ours, 0.985, 0.98, (0.9, 0.96, 0.97))
    yield Target("Simulated: lesion volume included", ">=", 0.9, mean(ours.values("lesion_included")), ".1%")
    yield _rim(ours)
    parts = (("real", ours.real), ("simulated", ours.simulated))
    apart = ", ".join(f"{name} {part.failures(0.97)} of {len(part.dice())}" for name, part in parts)
    yield Target("Both: lungs with Dice <= 0.97", "<=", 0.03, mean([d <= 0.97 for d in ours.dice()]), ".1%", apart)
    inputs = [results.of(name) for name in _INPUTS]
    half = min(part.failures(0.97) for part in inputs) / 2 if all(part.dice() for part in inputs) else float("nan")
    yield Target("Both: such lungs, against half the better input's", "<=", half, ours.failures(0.97), "g")
    for name, part in parts:
        lowest = _extreme(min, part.dice(field="reviewed_lungs"))
        yield Target(f"{name.title()}: lowest Dice after five chunks are reviewed", ">=", 0.975, lowest)
        inside = _extreme(max, part.large_effusions.values("effusion_in_lung"))
        yield Target(f"{name.title()}: most of a large effusion inside the lung", "<=", 0.1, inside, ".1%")
    yield from _effusion(ours)
    yield from _flags(ours)


def targets(results):
    """By method, for those that were run."""
    makers = {"default": _default, "fusion-pair": _paper_fusion, "pls": _pls}
    return {method: list(make(results.of(method), results)) for method, make in makers.items() if results.of(method)}


def target_table(rows):
    return markdown_table(
        ["Figure", "Target", "Reached", "", "Verdict"],
        (
            [t.figure, f"{t.sign} {number(t.limit, t.style)}", number(t.reached, t.style), t.detail, t.verdict]
            for t in rows
        ),
    )
