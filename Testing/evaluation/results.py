"""The records of a run, with the selections that the tables are made of."""

from dataclasses import dataclass

import numpy as np

from Testing.evaluation.cases import CASES

LARGE_EFFUSION_ML = 300


def mean(values):
    """NaN if there is no number."""
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else float("nan")


@dataclass(frozen=True)
class Results:
    records: list

    def __iter__(self):
        return iter(self.records)

    def __len__(self):
        return len(self.records)

    def where(self, test):
        return Results(list(filter(test, self.records)))

    def of(self, method):
        return self.where(lambda record: record["method"] == method)

    def on(self, **wanted):
        """By the fields of `Case`."""
        return self.where(lambda r: all(getattr(CASES[r["scan"]], name) == value for name, value in wanted.items()))

    def having(self, field):
        return self.where(lambda record: record.get(field))

    @property
    def real(self):
        return self.on(simulated=False)

    @property
    def simulated(self):
        return self.on(simulated=True)

    @property
    def large_effusions(self):
        return self.where(lambda record: record["effusion_true_ml"] >= LARGE_EFFUSION_ML)

    def by_method(self):
        return {method: self.of(method) for method in dict.fromkeys(self.values("method"))}

    def by_kind(self):
        """Of simulated cases."""
        kinds = {scan: CASES[scan].recipe.kind for scan in self.values("scan")}
        return {kind: Results([r for r in self if kinds[r["scan"]] == kind]) for kind in dict.fromkeys(kinds.values())}

    def values(self, field):
        return [record[field] for record in self.records]

    def lungs(self, field="lungs"):
        """A method that failed has no reviewed lungs, so its own scores stand."""
        return [
            {"method": record["method"], "scan": record["scan"], "patient": CASES[record["scan"]].patient, **lung}
            for record in self.records
            for lung in record.get(field, record["lungs"])
        ]

    def dice(self, figure="tolerant_dice", field="lungs"):
        return [lung[figure] for lung in self.lungs(field)]

    def failures(self, limit):
        return sum(dice <= limit for dice in self.dice())

    def probes(self, group):
        return [probe["passed"] for record in self for probe in record["probes"] if probe["group"] == group]

    def fired(self):
        """The presence test's verdicts."""
        return ["error" not in record and bool(record["findings"]["presence"]["pathology"]) for record in self]

    def flagged(self):
        """A scan that got no result has been noticed."""
        return ["error" in record or record["needs_review"] for record in self]

    def with_a_lung_at_or_below(self, limit):
        return self.where(lambda record: any(lung["tolerant_dice"] <= limit for lung in record["lungs"]))
