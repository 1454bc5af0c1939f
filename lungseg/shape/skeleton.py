"""The ribs and the spine, which bound the lungs however diseased these are."""

import numpy as np
from scipy import ndimage

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging.pyramid import halve
from lungseg.shape.sampling import columns, sample, within

RIB_GAP_MM = 4.0
"""From the pleura to the bone."""


class Skeleton:
    def __init__(self, thorax: Thorax) -> None:
        self._step_mm = thorax.lattice.step_mm
        self._bone = thorax.bone.view(np.uint8)
        clear = halve(thorax.bone) <= 0.2
        clear[0, 0, 0] = False  # A distance needs something to be measured from.
        self._distance_mm = (ndimage.distance_transform_edt(clear) * 2 * self._step_mm).astype(np.float32)

    def distance_mm(self, points_mm: np.ndarray) -> np.ndarray:
        return sample(self._distance_mm, points_mm - self._step_mm / 2, 2 * self._step_mm)

    def pleura_mm(
        self, vertices_mm: np.ndarray, normals: np.ndarray, inward_mm: float, outward_mm: float
    ) -> np.ndarray:
        """The offset along each normal at which the first bone puts the pleura, or NaN."""
        offsets_mm = np.arange(-inward_mm, outward_mm + RIB_GAP_MM, self._step_mm)
        points_mm = columns(vertices_mm, normals, offsets_mm)
        bone = sample(self._bone, points_mm, self._step_mm) * within(self._bone.shape, points_mm, self._step_mm)
        first = (bone > 0.3).argmax(1)
        return np.where(first > 0, offsets_mm[first] - RIB_GAP_MM, np.nan)
