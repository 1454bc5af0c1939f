"""Find the patient in the scan, and the chest in the patient, on a quick 4 mm look."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lungseg.errors import InputError
from lungseg.imaging import morphology
from lungseg.imaging.lattice import Lattice
from lungseg.imaging.pyramid import halve
from lungseg.io.scan import Scan

SCOUT_STEP_MM = 4.0
TISSUE_HU = -300
FREE_AIR_HU = -955
FOAM_HU = -920
"""Cushions are lighter than this, and most lung is denser."""
LEAST_PARENCHYMA_ML = 40
HUMAN_WIDTH_MM = (100, 1500)
NARROW_VIEW_MM = 260
"""Too narrow for an adult's chest."""
HALF_CHEST_MM = (190, 200, 200)


def find_chest(scan: Scan) -> tuple[Lattice, np.ndarray, np.ndarray]:
    """A 4 mm lattice around the chest, the body on it, and the part of the body clear of the skin."""
    scout = _lattice_around_matter(scan)
    fine = replace(scout, shape=tuple(2 * size for size in scout.shape), step_mm=SCOUT_STEP_MM / 2)
    hu = halve(fine.nearest(scan.hu))
    body = _body(hu)
    interior = morphology.erode(body, SCOUT_STEP_MM, SCOUT_STEP_MM)
    box = _chest_box(body, _parenchyma(hu, interior, scan))
    corner_mm = tuple(low + part.start * SCOUT_STEP_MM for low, part in zip(scout.corner_mm, box, strict=True))
    return replace(scout, shape=body[box].shape, corner_mm=corner_mm), body[box], interior[box]


def no_lungs(scan: Scan, seen: str) -> InputError:
    depth, height, width = np.multiply(scan.grid.shape, scan.grid.spacing_mm)
    return InputError(
        f"No human lungs were found: {seen}. The scan measures {width:.4g} x {height:.4g} x {depth:.4g} mm. "
        "LungSeg needs a CT of a human chest; if this is one, check that its voxel size is in millimetres."
    )


def _lattice_around_matter(scan: Scan) -> Lattice:
    """Anchored to what is in the scan, so that padding around it changes nothing."""
    plane = scan.hu.max(0) > TISSUE_HU
    spans = [np.flatnonzero(line) for line in (scan.hu.max((1, 2)) > TISSUE_HU, plane.any(1), plane.any(0))]
    if not plane.any():
        raise no_lungs(scan, "it holds only air")
    spacing_mm = np.array(scan.grid.spacing_mm)
    extent_mm = np.array([span[-1] + 1 - span[0] for span in spans]) * spacing_mm
    if not HUMAN_WIDTH_MM[0] <= extent_mm[2] <= HUMAN_WIDTH_MM[1] or extent_mm.max() > 2 * HUMAN_WIDTH_MM[1]:
        raise no_lungs(scan, f"the body in it is {extent_mm[2]:.4g} mm wide")
    shape = np.ceil(extent_mm / SCOUT_STEP_MM - 1e-3).astype(int)
    corner_mm = spacing_mm * [span[0] for span in spans]
    return Lattice(
        tuple(shape.tolist()), SCOUT_STEP_MM, tuple(corner_mm.tolist()), scan.grid.shape, scan.grid.spacing_mm
    )


def _body(hu: np.ndarray) -> np.ndarray:
    tissue = hu > TISSUE_HU
    # The opening parts the patient from the table; the dilation gives back thin chest wall.
    trunk = morphology.largest_component(morphology.open_(tissue, SCOUT_STEP_MM, SCOUT_STEP_MM))
    trunk = tissue & morphology.dilate(trunk, 3 * SCOUT_STEP_MM, SCOUT_STEP_MM)
    body = morphology.fill_slices(trunk)
    # Lung that the field of view cuts is no hole, but it lies between tissue and is denser than free air.
    enclosed = _between(trunk, 1) | _between(trunk, 2)
    if hu.shape[2] * SCOUT_STEP_MM < NARROW_VIEW_MM and trunk[..., [0, -1]].any(1).mean() > 0.5:
        enclosed |= hu > FOAM_HU  # In a view of the heart, lung fills the corners.
    cut_lung = morphology.open_(enclosed & ~body & (hu > FREE_AIR_HU), 2 * SCOUT_STEP_MM, SCOUT_STEP_MM)
    cut_lung = morphology.keep_components(cut_lung, 100_000 / SCOUT_STEP_MM**3)
    if cut_lung.any():
        body = morphology.fill_slices(body | enclosed & morphology.dilate(cut_lung, 12, SCOUT_STEP_MM))
    return morphology.open_(body, SCOUT_STEP_MM, SCOUT_STEP_MM)


def _between(mask: np.ndarray, axis: int) -> np.ndarray:
    before = np.logical_or.accumulate(mask, axis)
    return before & np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)


def _parenchyma(hu: np.ndarray, interior: np.ndarray, scan: Scan) -> np.ndarray:
    """The main stretches of what can only be lung: thick, and between free gas and fat in density."""
    airy = morphology.erode(interior & (hu < -200), SCOUT_STEP_MM, SCOUT_STEP_MM)
    labels, count = ndimage.label(airy)
    volumes_ml = np.bincount(labels[airy & (hu > FREE_AIR_HU)], minlength=count + 1) * SCOUT_STEP_MM**3 / 1000
    if volumes_ml.max() < LEAST_PARENCHYMA_ML:
        raise no_lungs(scan, f"the largest region with the density of lung is {volumes_ml.max():.0f} ml")
    return (volumes_ml >= volumes_ml.max() / 3)[labels]


def _chest_box(body: np.ndarray, parenchyma: np.ndarray) -> tuple[slice, ...]:
    """Room for whole lungs, however little of them is aerated."""
    half_depth, half_height, half_width = (round(half_mm / SCOUT_STEP_MM) for half_mm in HALF_CHEST_MM)
    low, middle, high = np.percentile(np.nonzero(parenchyma)[0], [1, 50, 99]).astype(int)
    margin = round(50 / SCOUT_STEP_MM)
    slices = slice(max(min(low - margin, middle - half_depth), 0), max(high + margin, middle + half_depth))
    _, *around = morphology.bounding_box(body[low : high + 1], margin=1)
    centre = ndimage.center_of_mass(body[low : high + 1].sum(0))
    return slices, *(
        slice(max(part.start, int(at) - half), min(part.stop, int(at) + half))
        for part, at, half in zip(around, centre, (half_height, half_width), strict=True)
    )
