"""Sections III-D, III-E and IV-E: the search region of both forests, as supervoxels with a row of features each."""

from dataclasses import dataclass

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.patches import patches_at
from lungseg.imaging.pyramid import halve, smooth
from lungseg.imaging.supervoxels import Supervoxels, supervoxels
from lungseg.pls import texture
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field

FEATURES_VERSION = 1
POSITION_NAMES = ("height", "backwardness", "laterality")
CONTEXT_NAMES = (
    *("supervoxel_hu", "tissue_lung", "tissue_effusion", "connected_share"),
    *("lung_around", "effusion_around", "connected_around", "hull_around", "model_depth"),
    *("dense_lung_widely", "effusion_widely", "connected_widely", "fluid_share_widely", "fluid_share_of_side"),
    *("lung_behind_mm", "effusion_behind_mm", "effusion_in_front_mm", "connected_below_mm"),
)
FEATURE_NAMES = (*texture.NAMES, *POSITION_NAMES, *CONTEXT_NAMES)
SEARCHED_FROM = 0.1
_HU_PER_SUPERVOXEL, _PROBABILITY_PER_SUPERVOXEL = 300, 0.3


@dataclass(frozen=True)
class Candidates:
    region: np.ndarray
    supervoxels: Supervoxels
    rows: np.ndarray
    """[supervoxel, feature], in the order of FEATURE_NAMES."""


def find_candidates(field: Field, parenchyma: np.ndarray, cavities: np.ndarray) -> Candidates:
    """The hull near what may be lung or fluid, less the cavities and the parenchyma that nothing speaks against."""
    possible = parenchyma | (field.lung + field.effusion > SEARCHED_FROM)
    doubted = morphology.dilate(morphology.open_by_cube(parenchyma & (field.lung < 0.5)), 1, 1)
    region = morphology.dilate(possible, PLS.search_margin_mm, field.step_mm)
    region &= field.open_to_lung & ~cavities & (~parenchyma | doubted)
    hu, lung, effusion, connected = (volume[region] for volume in (field.hu, field.lung, field.effusion, parenchyma))
    channels = [hu.clip(-500, 150) / _HU_PER_SUPERVOXEL, *(p / _PROBABILITY_PER_SUPERVOXEL for p in (lung, effusion))]
    found = supervoxels(region, channels, round(PLS.supervoxel_mm / field.step_mm))
    rows = np.column_stack(
        [
            texture.texture_features(patches_at(field.hu, found.points, PLS.patch_radii)),
            *_position(found.points, field),
            *(found.means(values) for values in (hu, lung, effusion, connected)),
            *_surroundings(found.points, field, parenchyma),
        ]
    )
    return Candidates(region, found, rows.astype(np.float32))


def _position(points: np.ndarray, field: Field) -> list[np.ndarray]:
    """In parts of the hull's extents. Left and right are alike, so that examples from one side serve both."""
    z, y, x = points.T
    depth, height, width = field.hu.shape
    return [z / depth, y / height, np.abs(x + field.box[2].start - field.thorax.midline) / width]


def _surroundings(points: np.ndarray, field: Field, parenchyma: np.ndarray) -> list[np.ndarray]:
    """The tissue step's opinion around each point, from near to far. Fluid lies in one pool, behind the lung."""
    blocks, wide_blocks = tuple(points.T // 2), tuple(points.T // 4)
    lung, effusion, connected, hull = map(halve, (field.lung, field.effusion, parenchyma, field.hull))
    near = [smooth(volume, 2)[blocks] for volume in (lung, effusion, connected, hull)]
    dense = np.maximum(lung - connected, 0)
    wide = [smooth(halve(volume), 8)[wide_blocks] for volume in (dense, effusion, connected)]
    sides = field.sides[::2, ::2, ::2]
    of_side = [np.bincount(sides.reshape(-1), volume.reshape(-1))[sides[blocks]] for volume in (dense, effusion)]
    fluid_shares = [fluid / (solid + fluid + 1e-3) for solid, fluid, *_ in (wide, of_side)]
    lung_mm, fluid_mm = (2 * field.step_mm * volume.cumsum(1) for volume in (lung, effusion))
    behind_mm = [(total[:, -1:] - total)[blocks] for total in (lung_mm, fluid_mm)]
    below_mm = 2 * field.step_mm * connected.cumsum(0)
    return [*near, field.depth[blocks], *wide, *fluid_shares, *behind_mm, fluid_mm[blocks], below_mm[blocks]]
