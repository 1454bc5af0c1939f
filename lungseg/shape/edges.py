"""What the scan says about where one lung ends, read along the normals of a mesh."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.shape.sampling import columns, sample, within
from lungseg.shape.texture import LOWERING_HU

DARKEST_HU = -700
AIRY_BELOW_HU, INSIDE_MM = -170, 6.0
OUTSIDE_MM = 8.0
FAT_HU = (-135, -50)
_FOREIGN = 100
"""Marks fat and bone in the volume of densities, which are otherwise held at or below zero."""


@dataclass(frozen=True)
class Profiles:
    """One row for each vertex, one column for each offset along its normal. Places outside the scan hold zeros."""

    offsets_mm: np.ndarray
    edge: np.ndarray
    """From 0 to 1: how well the place serves as a step from lung out to tissue."""
    airy: np.ndarray
    """From 0 to 1: it can only be this lung."""
    foreign: np.ndarray
    """From 0 to 1: it is fat or bone."""


@dataclass(frozen=True)
class Evidence:
    hu: np.ndarray
    """Only this lung is dark: the other lung, the airways and all other air are filled in."""
    step_mm: float

    def along(self, vertices_mm: np.ndarray, normals: np.ndarray, reach_mm: float, pitch_mm: float) -> Profiles:
        reach, inner, outer = (round(length_mm / pitch_mm) for length_mm in (reach_mm, INSIDE_MM, OUTSIDE_MM))
        offsets_mm = np.arange(-reach - inner, reach + outer + 1) * pitch_mm
        points_mm = columns(vertices_mm, normals, offsets_mm)
        values = sample(self.hu, points_mm, self.step_mm)
        hu = np.minimum(values, 0)

        def shifted(profiles: np.ndarray, by: int = 0) -> np.ndarray:
            return profiles[:, inner + by : inner + by + 2 * reach + 1]

        inside = reduce(np.add, (shifted(hu, -by) for by in range(1, inner + 1))) / inner
        outside = reduce(np.add, (shifted(hu, by) for by in range(1, outer + 1))) / outer
        # Relative to the lung's own density, so that ground glass has as good an edge as normal lung.
        rise = ((shifted(hu, 1) - shifted(hu, -1)) / (100 - np.minimum(inside, shifted(hu, -1)))).clip(0)
        seen = shifted(within(self.hu.shape, points_mm, self.step_mm))
        edge = rise * _airy(inside) * (1 - _airy(outside)) * seen
        foreign = shifted(values).clip(0) / _FOREIGN * seen
        return Profiles(offsets_mm[inner:-outer], edge, _airy(shifted(hu) + 40) * seen, foreign)


def _airy(hu: np.ndarray) -> np.ndarray:
    """A ramp and not a threshold, so that a small change in the scan makes a small change in the fit."""
    return ((AIRY_BELOW_HU - hu) / 80 + 0.5).clip(0, 1)


def evidence_by_side(
    thorax: Thorax, structure_hu: np.ndarray, texture: np.ndarray, other_air: np.ndarray
) -> dict[int, Evidence]:
    step_mm = thorax.lattice.step_mm
    hu = np.clip(thorax.hu - LOWERING_HU * texture * (thorax.aerated == 0), DARKEST_HU, 0).astype(np.int16)
    hu *= ~other_air
    # Beside air, the density of fat is that of a blurred edge or of ground glass.
    fat = (structure_hu < FAT_HU[1]) & ~morphology.dilate(hu < FAT_HU[0], 2 * step_mm, step_mm) & ~other_air
    hu[fat | thorax.bone] = _FOREIGN
    evidence = {}
    for side in (1, 2):
        other = morphology.dilate(thorax.aerated == 3 - side, step_mm, step_mm) & (thorax.aerated != side)
        evidence[side] = Evidence(hu * ~other, step_mm)
    return evidence
