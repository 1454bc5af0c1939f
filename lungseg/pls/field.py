"""The part of the lattice that PLS works in: the box around the rib cage's hull."""

from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.rib_cage import find_rib_cage
from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import repeat_twice
from lungseg.tissue.classify import Tissue


@dataclass(frozen=True)
class Field:
    """The arrays cover `box`, whose corner is that of a block of 2 x 2 x 2 cells."""

    thorax: Thorax
    box: tuple[slice, ...]
    hu: np.ndarray
    hull: np.ndarray
    hull_ml: float
    open_to_lung: np.ndarray
    """Within the hull, and clear of the large airways and their walls."""
    lung: np.ndarray
    effusion: np.ndarray
    sides: np.ndarray
    depth: np.ndarray
    """These four are the tissue step's. The depth is on blocks."""

    @classmethod
    def of(cls, thorax: Thorax, tissue: Tissue) -> "Field":
        step_mm = thorax.lattice.step_mm
        rough = (thorax.aerated > 0) | (tissue.lung + tissue.effusion > 0.5)
        cage = find_rib_cage(thorax.hu, thorax.bone, rough, thorax.midline, step_mm)
        blocks = morphology.bounding_box(cage.hull, margin=1) if cage.hull.any() else (slice(0, 2),) * 3
        box = tuple(slice(2 * part.start, 2 * part.stop) for part in blocks)
        hu, lung, effusion, sides = (
            np.ascontiguousarray(volume[box]) for volume in (thorax.hu, tissue.lung, tissue.effusion, tissue.sides)
        )
        hull = repeat_twice(cage.hull[blocks], hu.shape) | rough[box]
        open_to_lung = hull & thorax.body[box] & ~morphology.dilate(thorax.airways[box], step_mm, step_mm)
        return cls(thorax, box, hu, hull, cage.volume_ml, open_to_lung, lung, effusion, sides, tissue.depth[blocks])

    @property
    def step_mm(self) -> float:
        return self.thorax.lattice.step_mm

    @property
    def cell_ml(self) -> float:
        return self.thorax.lattice.cell_ml

    def on_lattice(self, volume: np.ndarray) -> np.ndarray:
        whole = np.zeros(self.thorax.hu.shape, volume.dtype)
        whole[self.box] = volume
        return whole
