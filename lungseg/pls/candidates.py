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
    blocks = tuple(found.points.T // 2)
    rows = np.column_stack(
        [
            texture.texture_features(patches_at(field.hu, found.points, PLS.patch_radii)),
            *_position(found.points, field),
            *(found.means(values) for values in (hu, lung, effusion, connected)),
            *(smooth(halve(volume), 2)[blocks] for volume in (field.lung, field.effusion, parenchyma, field.hull)),
            field.depth[blocks],
        ]
    )
    return Candidates(region, found, rows.astype(np.float32))


def _position(points: np.ndarray, field: Field) -> list[np.ndarray]:
    """In parts of the hull's extents. Left and right are alike, so that examples from one side serve both."""
    z, y, x = points.T
    depth, height, width = field.hu.shape
    return [z / depth, y / height, np.abs(x + field.box[2].start - field.thorax.midline) / width]
