"""Right lung from left, by a marker-based watershed (fusion paper, sections 2.2 and 3.4)."""

import numpy as np
from skimage.segmentation import watershed

from lungseg.imaging import morphology

BEHIND_CLEARANCE_MM = 25
FRONT_CLEARANCE_MM = 60


def separate_sides(mask: np.ndarray, hu: np.ndarray, midline: float, step_mm: float) -> np.ndarray:
    """Label `mask` 1 on the patient's right and 2 on the left. The lungs meet on the bright line between them."""
    sides = np.zeros(mask.shape, np.uint8)
    if not mask.any():
        return sides
    box = morphology.bounding_box(mask)
    mask, hu = mask[box], hu[box]
    lateral_mm = (np.arange(box[2].start, box[2].stop) - midline) * step_mm
    behind = (np.arange(mask.shape[1]) > 0.55 * mask.shape[1])[:, None]
    markers = np.zeros(mask.shape, np.uint8)
    for side, outward_mm in ((1, -lateral_mm), (2, lateral_mm)):
        sure = mask & behind & (outward_mm > BEHIND_CLEARANCE_MM)
        # A single lung may cross far over in front, but not behind: only then is the front of this side its own.
        if sure.sum() > 0.03 * mask.sum():
            sure |= mask & (outward_mm > FRONT_CLEARANCE_MM)
        markers[sure] = side
    flooded = watershed(hu, markers, mask=mask & morphology.dilate(mask & (markers == 0), step_mm, step_mm))
    by_position = np.where(lateral_mm < 0, 1, 2).astype(np.uint8)
    found = np.maximum(markers, flooded)
    sides[box] = np.where(found > 0, found, by_position) * mask
    return sides
