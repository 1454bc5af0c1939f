"""The trachea and main bronchi, which are not lung (PLS paper, section III-F; fusion paper, section 2.2).

Hough circles give seeds, fuzzy connectedness grows them until it would leak, and a watershed finds the wall.
"""

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from lungseg.imaging import morphology
from lungseg.imaging.fuzzy import Affinity, grow_until_leak
from lungseg.imaging.hough import disc_votes, rim_of_disc

AIR_HU = -500
LUMEN_HU = -750
LUMEN_SIGMA_HU = 150
TRACHEA_AREA_MM2 = (40, 900)
TRACHEA_RADII_MM = (4, 6, 8, 10, 13)
LEAST_ROUNDNESS = 0.4
STRENGTHS = np.linspace(0.98, 0.56, 15)
MOST_GROWTH_ML = 30
LEAK_ML = 4
LEAST_BRONCHUS_ML = 0.3
BRONCHUS_REACH_MM = 45


def find_airways(
    hu: np.ndarray, interior: np.ndarray, midline: float, step_mm: float
) -> tuple[np.ndarray, tuple[int, ...] | None]:
    """The lumen, and the cell of the carina if the scan shows it."""
    airways = np.zeros(hu.shape, bool)
    reach = round(70 / step_mm)
    box = np.s_[:, :, max(int(midline) - reach, 0) : int(midline) + reach]
    hu, air = hu[box], (hu[box] < AIR_HU) & interior[box]
    trachea = _trachea(hu, air & (hu < LUMEN_HU), step_mm)
    if not trachea.any():
        return airways, None
    near = morphology.bounding_box(trachea, margin=round(BRONCHUS_REACH_MM / step_mm))
    hu, air, trachea = hu[near], air[near], trachea[near]
    lumen_hu = float(np.percentile(hu[trachea], 25))
    grown = _grow(hu, air, trachea, lumen_hu, step_mm)
    lumen = _flood_to_wall(hu, air, grown, lumen_hu, step_mm)
    carina = _carina(lumen, trachea, step_mm)
    if carina is None:
        airways[box][near] = lumen
        return airways, None
    z, y, x = np.ogrid[tuple(slice(-at, size - at) for size, at in zip(hu.shape, carina, strict=True))]
    main_bronchi = z**2 + y**2 + x**2 < (BRONCHUS_REACH_MM / step_mm) ** 2
    airways[box][near] = lumen & (main_bronchi | morphology.dilate(trachea & (z > 0), 10, step_mm))
    return airways, (carina[0] + near[0].start, carina[1] + near[1].start, carina[2] + near[2].start + box[2].start)


def _trachea(hu: np.ndarray, dark: np.ndarray, step_mm: float) -> np.ndarray:
    """In each slice, the best circle of the best stack of small dark cross-sections: long, round, central and high."""
    sections, count = ndimage.label(dark, morphology.IN_PLANE)
    area_mm2 = np.bincount(sections[dark], minlength=count + 1) * step_mm**2
    small = ((area_mm2 >= TRACHEA_AREA_MM2[0]) & (area_mm2 <= TRACHEA_AREA_MM2[1]))[sections]
    votes = np.zeros(count + 1, np.uint16)
    np.maximum.at(votes, sections[small], disc_votes(hu, small, np.divide(TRACHEA_RADII_MM, step_mm)))
    roundness = votes / rim_of_disc(area_mm2 / step_mm**2)
    clear = small & (hu < -880)
    central = np.exp(-(((np.nonzero(clear)[2] - hu.shape[2] / 2) * step_mm / 35) ** 2))
    merit = np.bincount(sections[clear], central, count + 1) * roundness**2 * (roundness >= LEAST_ROUNDNESS)
    stacks, _ = ndimage.label(small)
    trachea, best_score = np.zeros_like(dark), 1000 / step_mm**3
    for number, box in enumerate(ndimage.find_objects(stacks), start=1):
        if (box[0].stop - box[0].start) * step_mm < 20:
            continue
        merits = merit[sections[box]] * (stacks[box] == number)
        best = merits.max((1, 2), keepdims=True)
        if (score := best.sum() * (box[0].stop / len(hu)) ** 3) > best_score:
            trachea, best_score = np.zeros_like(dark), score
            trachea[box] = (merits == best) & (merits > 0)
    return trachea


def _grow(hu: np.ndarray, air: np.ndarray, circles: np.ndarray, lumen_hu: float, step_mm: float) -> np.ndarray:
    links = Affinity(lumen_hu, LUMEN_SIGMA_HU, LUMEN_SIGMA_HU).links(hu, air)
    cell_ml = step_mm**3 / 1000
    most_cells = circles.sum() + MOST_GROWTH_ML / cell_ml
    return circles | grow_until_leak(links, circles & (hu <= lumen_hu), STRENGTHS, most_cells, LEAK_ML / cell_ml)


def _flood_to_wall(hu: np.ndarray, air: np.ndarray, grown: np.ndarray, lumen_hu: float, step_mm: float) -> np.ndarray:
    """Lumen and lung flood from their darkest parts and meet at the airway's wall, so there is no leak."""
    lung = morphology.erode(air & (hu > lumen_hu + 50), 2, step_mm) | morphology.erode(air, 12, step_mm)
    markers = np.where(grown, 1, 2 * (lung & ~morphology.dilate(grown, 4, step_mm)))
    return watershed(hu, markers, mask=air & morphology.dilate(markers != 2, 2, step_mm)) == 1


def _carina(lumen: np.ndarray, trachea: np.ndarray, step_mm: float) -> tuple[int, ...] | None:
    """The highest fork into two of the largest branches. The larynx forks too, but far above the last circle."""
    forks = {}
    lowest = int(trachea.any((1, 2)).argmax())
    for z in range(max(lowest - round(20 / step_mm), 0), min(lowest + round(90 / step_mm), len(lumen))):
        if ndimage.label(lumen[z])[1] < 2:
            continue
        below = lumen[max(z - round(20 / step_mm), 0) : z + 1]
        branches, _ = ndimage.label(below)
        numbers = np.unique(branches[-1][below[-1]])
        cells = np.bincount(branches[below])[numbers]
        pair = np.argsort(cells)[-2:]
        if len(pair) == 2 and cells[pair[0]] * step_mm**3 > LEAST_BRONCHUS_ML * 1000:
            centres = np.array(ndimage.center_of_mass(below[-1], branches[-1], numbers[pair]))
            if np.ptp(centres[:, 1]) > np.ptp(centres[:, 0]):  # side by side, unlike trachea and oesophagus
                forks[z, *centres.mean(0).astype(int).tolist()] = cells[pair[0]]
    return max((cell for cell, size in forks.items() if size >= 0.7 * max(forks.values())), default=None)
