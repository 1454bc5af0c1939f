"""The chest on the working lattice, with what every method needs to know about it. Computed once per scan."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungseg.anatomy.air import lung_and_gas
from lungseg.anatomy.airways import find_airways
from lungseg.anatomy.body import NARROW_VIEW_MM, find_chest
from lungseg.anatomy.sides import separate_sides
from lungseg.imaging import morphology
from lungseg.imaging.lattice import Lattice
from lungseg.imaging.noise import calmed
from lungseg.imaging.pyramid import repeat_twice
from lungseg.io.scan import Scan

AERATED_HU = -500
BONE_HU = 200
MOST_NOISE_HU = 16
"""On the lattice. In a noisier scan, fat has specks that pass for air."""


@dataclass(frozen=True)
class Thorax:
    scan: Scan
    lattice: Lattice
    hu: np.ndarray
    body: np.ndarray
    bone: np.ndarray
    """By density alone, so contrast in the heart and vessels can be in it."""
    airways: np.ndarray
    """The lumen of the trachea and main bronchi."""
    gas: np.ndarray
    """Air that is neither airway nor joined to a lung: bowel, oesophagus, and pockets cut off by disease."""
    aerated: np.ndarray
    """Lung below -500 HU, labelled by side."""
    carina: tuple[int, ...] | None
    midline: float
    """The x index of the middle of the body."""


def find_thorax(scan: Scan) -> Thorax:
    scout, body, interior = find_chest(scan)
    lattice = replace(scout, shape=tuple(2 * size for size in scout.shape), step_mm=scout.step_mm / 2)
    step_mm = lattice.step_mm
    hu = calmed(lattice.average(scan.hu), MOST_NOISE_HU)
    interior = repeat_twice(interior, lattice.shape)
    body = interior | morphology.dilate(repeat_twice(body, lattice.shape), step_mm, step_mm) & (hu > AERATED_HU)
    bone = body & (hu > BONE_HU)
    midline = _midline(body, bone, step_mm)
    airways, carina = find_airways(hu, interior, midline, step_mm)
    air = interior & (hu < AERATED_HU) & ~morphology.dilate(airways, step_mm, step_mm)
    lung, gas = lung_and_gas(hu, air, airways, step_mm)
    aerated = separate_sides(lung, hu, midline, step_mm)
    return Thorax(scan, lattice, hu, body, bone, airways, gas, aerated, carina, midline)


def _midline(body: np.ndarray, bone: np.ndarray, step_mm: float) -> float:
    """The column with most bone near the middle of the body: the spine and the sternum.

    In a narrow view, such as one of a single lung, they may be far from the middle.
    """
    widths = body.sum((0, 1))
    x = np.arange(len(widths))
    centre = np.average(x, weights=widths)
    is_cut = len(x) * step_mm < NARROW_VIEW_MM and widths[[0, -1]].max() > widths.max() / 2
    near_centre = np.exp(-(((x - centre) * step_mm / (200 if is_cut else 50)) ** 2))
    return float((ndimage.gaussian_filter1d(bone.sum((0, 1)) + 1.0, 15 / step_mm) * near_centre).argmax())
