"""Right lung from left (PLS paper, section III-G; fusion paper, sections 2.2 and 3.4).

The mask is thinned, and the bright sheet between touching lungs taken out, until it falls into right and left parts.
A watershed from those parts then puts the border on the sheet.
"""

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from lungseg.imaging import morphology
from lungseg.imaging.hessian import eigenvalues_at, plateness

BEHIND_CLEARANCE_MM = 25
FRONT_CLEARANCE_MM = 60
JUNCTION_SIGMA_MM = 1.6
JUNCTION_CONTRAST_HU = 15
LEAST_PART_ML = 50


def separate_sides(mask: np.ndarray, hu: np.ndarray, midline: float, step_mm: float) -> np.ndarray:
    """Label `mask` 1 on the patient's right and 2 on the left."""
    sides = np.zeros(mask.shape, np.uint8)
    if not mask.any():
        return sides
    box = morphology.bounding_box(mask)
    mask, hu = mask[box], hu[box]
    lateral_mm = (np.arange(box[2].start, box[2].stop) - midline) * step_mm
    sure = _sure_by_position(mask, lateral_mm)
    central = np.abs(lateral_mm) <= FRONT_CLEARANCE_MM
    cores = mask & (morphology.erode(mask, step_mm, step_mm) | ~central)
    markers = _whole_parts(cores, sure, step_mm)
    if markers is None:
        cores &= ~junction_sheets(hu, cores & central, step_mm)
        markers = _whole_parts(cores & (morphology.erode(cores, 2 * step_mm, step_mm) | ~central), sure, step_mm)
    if markers is None:
        markers = sure
    flooded = watershed(hu, markers, mask=mask & morphology.dilate(mask & (markers == 0), step_mm, step_mm))
    by_position = np.where(lateral_mm < 0, 1, 2).astype(np.uint8)
    found = np.maximum(markers, flooded)
    sides[box] = np.where(found > 0, found, by_position) * mask
    return sides


def junction_sheets(hu: np.ndarray, within: np.ndarray, step_mm: float) -> np.ndarray:
    """Bright plates. The Hessian is worked out only on crests along x, which every sheet between the lungs is."""
    crests = np.zeros_like(within)
    middle, right, left = hu[..., 1:-1], hu[..., :-2], hu[..., 2:]
    crests[..., 1:-1] = (middle >= right) & (middle >= left) & (2 * middle - right - left > 3 * JUNCTION_CONTRAST_HU)
    crests &= within
    eigenvalues = eigenvalues_at(hu, np.argwhere(crests), (JUNCTION_SIGMA_MM,), step_mm)
    crests[crests] = plateness(eigenvalues, JUNCTION_CONTRAST_HU) > 0.4
    return crests


def _sure_by_position(mask: np.ndarray, lateral_mm: np.ndarray) -> np.ndarray:
    behind = (np.arange(mask.shape[1]) > 0.55 * mask.shape[1])[:, None]
    sides = np.zeros(mask.shape, np.uint8)
    for side, outward_mm in ((1, -lateral_mm), (2, lateral_mm)):
        sure = mask & behind & (outward_mm > BEHIND_CLEARANCE_MM)
        # A single lung may cross far over in front, but not behind: only then is the front of this side its own.
        if sure.sum() > 0.03 * mask.sum():
            sure |= mask & (outward_mm > FRONT_CLEARANCE_MM)
        sides[sure] = side
    return sides


def _whole_parts(cores: np.ndarray, sure: np.ndarray, step_mm: float) -> np.ndarray | None:
    """The components of `cores`, each by the side it is sure to be on. None if one holds both lungs."""
    parts, count = ndimage.label(cores)
    right, left = (np.bincount(parts[cores & (sure == side)], minlength=count + 1) for side in (1, 2))
    if np.minimum(right, left).max() * step_mm**3 > LEAST_PART_ML * 1000:
        return None
    return ((right > left) + 2 * (left > right)).astype(np.uint8)[parts]
