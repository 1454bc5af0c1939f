"""What the scan says about where one lung ends, read along the normals of a mesh."""

from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.shape.sampling import columns, sample, within_slices
from lungseg.shape.texture import LOWERING_HU, not_lung_air

DARKEST_HU, BRIGHTEST_HU = -600, 0
INSIDE_BELOW_HU, INSIDE_MM = -200, 6.0
OUTSIDE_ABOVE_HU, OUTSIDE_MM = -170, 8.0
FULL_RISE_HU = 350


@dataclass(frozen=True)
class Profiles:
    """One row for each vertex, one column for each offset along its normal."""

    offsets_mm: np.ndarray
    hu: np.ndarray
    edge: np.ndarray
    """From 0 to 1: how well the place serves as a step from lung out to tissue."""
    seen: np.ndarray
    """The place lies in the scanned slices."""


@dataclass(frozen=True)
class Evidence:
    hu: np.ndarray
    """Only this lung is dark: the other lung, the airways and all other air are filled in."""
    bone: np.ndarray
    step_mm: float

    def along(self, vertices_mm: np.ndarray, normals: np.ndarray, reach_mm: float, pitch_mm: float) -> Profiles:
        reach, inner, outer = (round(length_mm / pitch_mm) for length_mm in (reach_mm, INSIDE_MM, OUTSIDE_MM))
        offsets_mm = np.arange(-reach - inner, reach + outer + 1) * pitch_mm
        points_mm = columns(vertices_mm, normals, offsets_mm)
        hu = sample(self.hu, points_mm, self.step_mm)

        def shifted(values: np.ndarray, by: int) -> np.ndarray:
            return values[:, inner + by : inner + by + 2 * reach + 1]

        inside = np.mean([shifted(hu, -by) for by in range(1, inner + 1)], axis=0)
        outside = np.mean([shifted(hu, by) for by in range(1, outer + 1)], axis=0)
        rise = (shifted(hu, 1) - shifted(hu, -1)) / -DARKEST_HU
        # Ramps in place of thresholds, so that a small change in the scan makes a small change in the fit.
        credible = np.clip((INSIDE_BELOW_HU - inside) / 80 + 0.5, 0, 1)
        credible *= np.clip((outside - OUTSIDE_ABOVE_HU) / 80 + 0.5, 0, 1)
        seen = shifted(within_slices(points_mm, len(self.hu), self.step_mm), 0)
        return Profiles(offsets_mm[inner:-outer], shifted(hu, 0), np.maximum(rise, 0) * credible * seen, seen)

    def to_bone_mm(self, vertices_mm: np.ndarray, normals: np.ndarray, reach_mm: float) -> np.ndarray:
        """The offset at which each normal first enters bone, or NaN."""
        offsets_mm = np.arange(-reach_mm, reach_mm + 1, self.step_mm)
        points_mm = columns(vertices_mm, normals, offsets_mm)
        bone = sample(self.bone.view(np.uint8), points_mm, self.step_mm)
        bone *= within_slices(points_mm, len(self.hu), self.step_mm)
        first = (bone > 0.3).argmax(1)
        return np.where(first > 0, offsets_mm[first], np.nan)


def evidence_by_side(thorax: Thorax, texture: np.ndarray) -> dict[int, Evidence]:
    step_mm = thorax.lattice.step_mm
    hu = np.clip(thorax.hu - LOWERING_HU * texture * (thorax.aerated == 0), DARKEST_HU, BRIGHTEST_HU)
    hu *= ~not_lung_air(thorax)
    evidence = {}
    for side in (1, 2):
        other = morphology.dilate(thorax.aerated == 3 - side, step_mm, step_mm) & (thorax.aerated != side)
        evidence[side] = Evidence(hu * ~other, thorax.bone, step_mm)
    return evidence
