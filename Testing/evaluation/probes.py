"""Model-labelled balls at places where segmenters go wrong."""

import csv
from dataclasses import dataclass

import numpy as np

from lungseg.imaging.run_algebra import labels_at

PASS_SHARE = 0.8
GROUPS = ("dense", "aerated", "outside")
_PASSING_LABELS = {"right": (1,), "left": (2,), "outside": (0, 3)}


@dataclass(frozen=True)
class Probe:
    point_mm: tuple[float, ...]
    radius_mm: float
    label: str
    finding: str

    @property
    def group(self):
        return "outside" if self.label == "outside" else "aerated" if self.finding == "aerated" else "dense"

    def voxels(self, grid):
        """The flat indices of the voxels whose centres are in the ball; between thick slices, of the nearest."""
        reach = np.ceil(self.radius_mm / np.array(grid.spacing_mm)).astype(int) + 1
        near = np.rint(grid.index_of(self.point_mm)).astype(int) + np.argwhere(np.ones(2 * reach + 1)) - reach
        near = near[((near >= 0) & (near < grid.shape)).all(1)]
        distance_mm = np.linalg.norm(grid.point_of(near) - self.point_mm, axis=1)
        return np.ravel_multi_index(near[distance_mm <= max(self.radius_mm, distance_mm.min())].T, grid.shape)

    def score(self, result, grid, sided=True):
        """A result that is not `sided` passes with either lung."""
        passing = _PASSING_LABELS[self.label] if sided or self.label == "outside" else (1, 2)
        share = float(np.isin(labels_at(result, self.voxels(grid)), passing).mean())
        return vars(self) | {"group": self.group, "share": share, "passed": share >= PASS_SHARE}


def read_probes(folder):
    if not (path := folder / "probes.csv").exists():
        return []
    with path.open(newline="") as file:
        return [
            Probe(tuple(float(row[f"{a}_mm"]) for a in "xyz"), float(row["radius_mm"]), row["label"], row["finding"])
            for row in csv.DictReader(file)
        ]
