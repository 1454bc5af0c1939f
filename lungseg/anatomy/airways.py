"""The trachea and main bronchi, which are not lung."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from lungseg.imaging import morphology

AIR_HU = -500
TRACHEA_AREA_MM2 = (40, 900)
BRONCHUS_REACH_MM = 45


def find_airways(
    hu: np.ndarray, interior: np.ndarray, midline: float, step_mm: float
) -> tuple[np.ndarray, tuple[int, ...] | None]:
    """The lumen, and the cell of the carina if the scan shows it."""
    airways = np.zeros(hu.shape, bool)
    reach = round(70 / step_mm)
    box = np.s_[:, :, max(int(midline) - reach, 0) : int(midline) + reach]
    hu, air = hu[box], (hu[box] < AIR_HU) & interior[box]
    tube = _trachea(hu, air, step_mm)
    if not tube.any():
        return airways, None
    near = morphology.bounding_box(tube, margin=round(BRONCHUS_REACH_MM / step_mm))
    lumen = np.zeros_like(tube)
    lumen[near] = _grow_against_lung(hu[near], air[near], tube[near], step_mm)
    carina = _carina(lumen, tube, step_mm)
    if carina is not None:
        z, y, x = np.ogrid[tuple(map(slice, hu.shape))]
        close_by = (z - carina[0]) ** 2 + (y - carina[1]) ** 2 + (x - carina[2]) ** 2 < (
            BRONCHUS_REACH_MM / step_mm
        ) ** 2
        lumen &= close_by | tube & (z > carina[0]) | morphology.dilate(tube & (z > carina[0]), 10, step_mm)
        carina = (carina[0], carina[1], carina[2] + box[2].start)
    airways[box] = lumen
    return airways, carina


def _trachea(hu: np.ndarray, air: np.ndarray, step_mm: float) -> np.ndarray:
    """The best stack of small dark cross-sections: long, wide, central and high."""
    dark = air & (hu < -750)
    sections, count = ndimage.label(dark, morphology.IN_PLANE)
    area_mm2 = np.bincount(sections[dark], minlength=count + 1) * step_mm**2
    small = ((area_mm2 >= TRACHEA_AREA_MM2[0]) & (area_mm2 <= TRACHEA_AREA_MM2[1]))[sections]
    stacks, _ = ndimage.label(small)
    best, best_score = 0, 0.0
    for number, box in enumerate(ndimage.find_objects(stacks), start=1):
        if (box[0].stop - box[0].start) * step_mm < 20:
            continue
        stack = stacks[box] == number
        off_centre_mm = abs(np.nonzero(stack)[2].mean() + box[2].start - hu.shape[2] / 2) * step_mm
        score = (hu[box][stack] < -880).sum() * np.exp(-((off_centre_mm / 35) ** 2)) * (box[0].stop / len(hu)) ** 3
        if score > best_score:
            best, best_score = number, score
    return stacks == best if best_score * step_mm**3 > 1000 else np.zeros_like(air)


def _grow_against_lung(hu: np.ndarray, air: np.ndarray, tube: np.ndarray, step_mm: float) -> np.ndarray:
    """Lumen and lung flood from their darkest parts and meet at the airway's wall, so there is no leak."""
    lumen_hu = np.percentile(hu[tube], 25)
    lung = morphology.erode(air & (hu > lumen_hu + 50), 2, step_mm) | morphology.erode(air, 12, step_mm)
    markers = np.where(tube, 1, 2 * (lung & ~morphology.dilate(tube, 4, step_mm)))
    return watershed(hu, markers, mask=air & morphology.dilate(markers != 2, 2, step_mm)) == 1


def _carina(lumen: np.ndarray, tube: np.ndarray, step_mm: float) -> tuple[int, ...] | None:
    """The highest place where the lumen parts into two wide branches side by side."""
    bottom, *_, top = np.flatnonzero(tube.any((1, 2)))
    # Only near the tube's lower end: the larynx has air pockets side by side too.
    for z in range(min(top, bottom + round(60 / step_mm)), -1, -1):
        sections, count = ndimage.label(lumen[z])
        wide = np.flatnonzero(np.bincount(sections[lumen[z]], minlength=count + 1) * step_mm**2 >= 60)
        if len(wide) >= 2:
            centres = np.array(ndimage.center_of_mass(lumen[z], sections, wide))
            if np.ptp(centres[:, 1]) * step_mm > 15:
                return (int(z), *centres.mean(0).astype(int).tolist())
    return None
