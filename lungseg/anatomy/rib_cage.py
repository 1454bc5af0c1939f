"""The rib cage without the scapulae, and its convex hull in each slice (PLS paper, section III-B)."""

from dataclasses import dataclass

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.hessian import eigenvalues_at, plateness, ribness
from lungseg.imaging.hull import slice_hulls

SIGMAS_MM = (2.0, 3.2)
BONE_CONTRAST_HU = 40
LEAST_RIBNESS = 0.25
LEAST_PLATENESS = 0.5
RIB_TO_LUNG_MM = 12
SPINE_HALF_WIDTH_MM = 36
LEAST_BONE_ML = 4
GEODESIC_REACH_MM = 80
HALF_RIB_PITCH_MM = 12
_RIB, _SCAPULA = 1, 2


@dataclass(frozen=True)
class RibCage:
    """Masks on blocks of 2 x 2 x 2 cells."""

    ribs: np.ndarray
    """With the spine and the sternum."""
    scapulae: np.ndarray
    hull: np.ndarray
    """From the lungs' apex to their base."""
    step_mm: float

    @property
    def volume_ml(self) -> float:
        return float(self.hull.sum() * self.step_mm**3 / 1000)


def find_rib_cage(hu: np.ndarray, bone: np.ndarray, lungs: np.ndarray, midline: float, step_mm: float) -> RibCage:
    """`lungs` is a rough mask. It tells ribs from other tubes, such as an arm or a vein full of contrast."""
    block_mm = 2 * step_mm
    lungs, bone_blocks = lungs[::2, ::2, ::2], _any_in_block(bone)
    central = np.abs(2 * np.arange(lungs.shape[2]) - midline) * step_mm < SPINE_HALF_WIDTH_MM
    beside_lung = morphology.dilate(lungs, RIB_TO_LUNG_MM, block_mm)

    sampled = bone[::2, ::2, ::2] & ~central
    eigenvalues = eigenvalues_at(hu, 2 * np.argwhere(sampled), SIGMAS_MM, step_mm)
    tube, plate = ribness(eigenvalues, BONE_CONTRAST_HU), plateness(eigenvalues, BONE_CONTRAST_HU)
    is_rib = (tube > LEAST_RIBNESS) & beside_lung[sampled]
    is_scapula = (plate > LEAST_PLATENESS) & (tube < LEAST_RIBNESS) & ~beside_lung[sampled]
    # The size limit keeps out markers and electrodes on the skin.
    spine_and_sternum = morphology.keep_components(bone_blocks & central, LEAST_BONE_ML * 1000 / block_mm**3)
    seeds = spine_and_sternum.astype(np.uint8) * _RIB
    seeds[sampled] = np.select([is_rib, is_scapula], [_RIB, _SCAPULA])
    nearest = morphology.extend_labels(seeds, bone_blocks, steps=round(GEODESIC_REACH_MM / block_mm))

    # A slice cuts each rib once, and cartilage is no bone: nearby slices and the lungs fill the gaps.
    hull = slice_hulls((nearest == _RIB) | lungs, round(HALF_RIB_PITCH_MM / block_mm))
    level = beside_lung.max((1, 2))
    hull[~(np.logical_or.accumulate(level) & np.logical_or.accumulate(level[::-1])[::-1])] = False
    return RibCage(nearest == _RIB, nearest == _SCAPULA, hull, block_mm)


def _any_in_block(mask: np.ndarray) -> np.ndarray:
    blocks = mask[::2, ::2, ::2].copy()
    for z, y, x in np.ndindex(2, 2, 2):
        corner = mask[z::2, y::2, x::2]
        blocks[tuple(map(slice, corner.shape))] |= corner
    return blocks
