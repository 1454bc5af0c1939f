"""One lung of a real scan, ready to be painted.

Disease is a blend between the scan and an airless copy of it. The copy carries noise transplanted from the patient's
own soft tissue, and the blurred edge beyond the contour is rebuilt from the wall behind it, so no dark rim is left.
"""

from functools import cached_property

import numpy as np
from scipy import ndimage

from lungseg.imaging.morphology import bounding_box, grow, open_by_cube

PARENCHYMA_HU, DARKEST_FAT_HU, CALCIUM_HU = -780, -130, 200


def soft_tissue_grain(hu):
    """The noise of the scan's most uniform block of soft tissue, which is usually liver or heart."""
    shape = (6, 32, 32)
    blocks = np.lib.stride_tricks.sliding_window_view(hu, shape)[::3, ::16, ::16].reshape(-1, *shape)
    block = blocks[np.abs(blocks - 45).mean((1, 2, 3)).argmin()].astype(np.float32)
    return block - ndimage.gaussian_filter(block, (0, 4, 4))


def _quilt(grain, shape, rng):
    """Cover a volume with tiles of the grain, each turned at random so that no pattern repeats."""
    tiles = np.concatenate([sign * np.rot90(grain, turns, (1, 2)) for sign in (-1, 1) for turns in range(4)])
    side = grain.shape[1]
    rows, columns = (size // side + 1 for size in shape[1:])
    picked = tiles[rng.integers(len(tiles), size=(shape[0], rows, columns))]
    return picked.swapaxes(2, 3).reshape(shape[0], rows * side, columns * side)[:, : shape[1], : shape[2]]


def step(distance_mm, width_mm=1.2):
    """From 0 to 1 as the distance turns positive, as blurred as an edge in the scan."""
    return 0.5 + 0.5 * np.tanh(distance_mm / width_mm)


class Lung:
    """Arrays are the lung's box. `hu`, `labels`, `lesions` and `effusion` are views that write to the whole scan."""

    def __init__(self, side, volumes, spacing_mm, grain, rng):
        box = bounding_box(volumes["lungs"] == side, 12)
        self.hu, self.labels, self.lesions, self.effusion = (
            volumes[name][box] for name in ("ct", "lungs", "lesions", "effusion")
        )
        self.side, self.spacing_mm, self.rng = side, np.array(spacing_mm), rng
        self.mask = self.labels == side
        self.z, self.y, self.x = np.ix_(
            *(np.arange(size, dtype=np.float32) * mm for size, mm in zip(self.hu.shape, spacing_mm, strict=True))
        )
        self.grain = _quilt(grain, self.hu.shape, rng)
        self._low, self._high = (extreme(self.points(self.mask), axis=0) for extreme in (np.min, np.max))

    def points(self, mask):
        return np.argwhere(mask) * self.spacing_mm

    def at(self, up, back, out):
        """A point by its fractions of the lung's extent: from the base, from the front, and from the mediastinum."""
        return self._low + (self._high - self._low) * (up, back, out if self.side == 2 else 1 - out)

    def fractions(self):
        """The inverse of `at`, for every voxel."""
        spans = zip((self.z, self.y, self.x), self._low, self._high, strict=True)
        up, back, left = ((axis - float(low)) / float(high - low) for axis, low, high in spans)
        return up, back, left if self.side == 2 else 1 - left

    def nearest(self, mask, point):
        points = self.points(mask)
        return points[np.linalg.norm(points - point, axis=1).argmin()]

    def on_pleura(self, up, back, out):
        return self.nearest(self.mask & (self.depth_mm < 2), self.at(up, back, out))

    def distance_to(self, point, stretch=(1, 1, 1)):
        axes = zip((self.z, self.y, self.x), point, stretch, strict=True)
        return np.sqrt(sum(((axis - float(at)) / factor) ** 2 for axis, at, factor in axes))

    @cached_property
    def hilum(self):
        return self.nearest(self.mask, self.at(0.55, 0.55, 0.15))

    @cached_property
    def depth_mm(self):
        """Below the pleura. The vessels that the contour leaves out are no pleura."""
        solid = self.mask | (ndimage.uniform_filter(self.mask.astype(np.float32), (5, 15, 15)) > 0.65)
        return ndimage.distance_transform_edt(solid, self.spacing_mm).astype(np.float32)

    def clouds(self, size_mm):
        """A smooth random field of unit variance, with features of about this size."""
        weights = [
            np.exp(-0.5 * ((axis.reshape(-1, 1) / size_mm - np.arange(-1, axis.max() / size_mm + 2)) / 0.6) ** 2)
            for axis in (self.z, self.y, self.x)
        ]
        field = self.rng.standard_normal([matrix.shape[1] for matrix in weights], np.float32)
        for matrix in weights:
            field = np.tensordot(field, matrix.astype(np.float32), (0, 1))
        return field / field.std()

    def strands(self, starts, ends, radius_mm):
        """The share of each voxel that wavy lines take up, such as bronchi or spicules."""
        share = np.zeros(self.hu.shape, np.float32)
        along = np.linspace(0, 1, 300)[:, None]
        for start, end in zip(starts, ends, strict=True):
            length_mm = np.linalg.norm(end - start)
            waves = np.sin(np.pi * along * (1, 2, 3)) @ self.rng.normal(0, length_mm / 40, (3, 3))
            index = np.rint((start + along * (end - start) + waves) / self.spacing_mm).astype(int)
            volume = np.pi * (radius_mm * (1.2 - 0.7 * along[:, 0])) ** 2 * length_mm / len(along)
            np.add.at(share, tuple(index.clip(0, np.subtract(share.shape, 1)).T), volume / self.spacing_mm.prod())
        return ndimage.gaussian_filter(share, (0.35, 0.8, 0.8)).clip(0, 1)

    @cached_property
    def _edge(self):
        """The voxels that hold some of the lung's air, and the density of the wall behind its blurred edge."""
        other_air = grow(open_by_cube((self.hu < -700) & (self.labels == 0)), (1, 2)) | (self.labels == 3 - self.side)
        near = grow(grow(self.mask, (1, 2)), (0, 1, 2))
        farther = grow(grow(near, (1, 2)), (0, 1, 2))
        behind = (~near & (self.hu > DARKEST_FAT_HU)).astype(np.float32)
        weight, total = (ndimage.gaussian_filter(v, (0.7, 1.5, 1.5)) for v in (behind, behind * self.hu.clip(max=60)))
        wall_hu = (total + 0.02) / (weight + 0.001)
        edge = (near & (self.hu < wall_hu - 20)) | (farther & (self.hu < DARKEST_FAT_HU))
        return (self.mask & (self.hu < CALCIUM_HU)) | (edge & ~other_air), wall_hu

    def solidify(self, share, tissue_hu):
        """Blend each voxel by `share` towards what it would be if the lung were tissue of this density."""
        holds_air, wall_hu = self._edge
        lung_part = np.where(self.mask, 1, ((wall_hu - self.hu) / (wall_hu - PARENCHYMA_HU) * 1.5).clip(0, 1))
        airless = lung_part * tissue_hu + (1 - lung_part) * wall_hu + self.grain
        self.hu += holds_air * share * (airless - self.hu)

    def aerate(self, share):
        self.hu += share * (np.maximum(-975 + self.grain, -1024) - self.hu)

    def mark(self, diseased):
        self.lesions[diseased & self.mask] = 1
