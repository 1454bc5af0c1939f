"""A chest with known lungs, changed in the ways that scanners, operators and disease change it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from lungseg.io.grid import Grid
from lungseg.io.read import read_mask, read_scan
from lungseg.simulation.phantom import synthetic_chest

RIGHT, LEFT = 1, 2


@dataclass(frozen=True)
class Chest:
    """Arrays run [z, y, x] towards the head, the back and the left."""

    hu: np.ndarray
    lungs: np.ndarray
    spacing_mm: tuple
    marked: np.ndarray | None = None
    """What a change put there."""

    @classmethod
    def read(cls, scan, lungs):
        scan = read_scan(scan)
        return cls(scan.hu, read_mask(lungs, scan.grid), scan.grid.spacing_mm)

    @property
    def image(self):
        grid = Grid(self.hu.shape[::-1], self.spacing_mm[::-1], (-190.0, -135.0, -280.0), tuple(np.eye(3).flat))
        return grid.to_image(np.rint(self.hu).astype(np.int16))

    def __getitem__(self, box):
        return replace(self, hu=self.hu[box], lungs=self.lungs[box])

    def padded(self, *widths_mm):
        """With air, by (before, after) for each axis."""
        widths = np.rint(np.divide(widths_mm, np.array(self.spacing_mm)[:, None])).astype(int)
        return replace(self, hu=np.pad(self.hu, widths, constant_values=-1000), lungs=np.pad(self.lungs, widths))

    def positions_mm(self, around):
        """Open grids of z, y and x, from the middle of a mask's bounding box."""
        [box] = ndimage.find_objects(around.astype(np.uint8))
        indices = np.indices(self.hu.shape, sparse=True)
        parts = zip(indices, box, self.spacing_mm, strict=True)
        return [(index - (part.start + part.stop) / 2) * step for index, part, step in parts]

    def filled(self, mask, hu, noise_hu=14):
        values = self.hu.copy()
        values[mask] = np.random.default_rng(0).normal(hu, noise_hu, np.count_nonzero(mask))
        return replace(self, hu=values, marked=mask)

    def depth_mm(self, mask):
        return ndimage.distance_transform_edt(mask, self.spacing_mm)


@cache
def healthy():
    phantom = synthetic_chest(disease=False)
    return Chest.read(phantom.image, phantom.lungs)


def dice(found, expected):
    """Of the right lung and the left."""
    found, expected = (sitk.GetArrayFromImage(m) if isinstance(m, sitk.Image) else m for m in (found, expected))
    pairs = ((found == side, expected == side) for side in (RIGHT, LEFT))
    return [2 * np.sum(one & other) / max(one.sum() + other.sum(), 1) for one, other in pairs]


def whole_body(chest):
    """With a head and its sinuses, an abdomen with a colon full of gas, and legs."""
    whole = chest.padded((1000, 200), (0, 0), (0, 0))
    first, last = np.flatnonzero((whole.hu > -1000).any((1, 2)))[[0, -1]]
    step_mm = chest.spacing_mm[0]
    _, y, x = whole.positions_mm(whole.lungs > 0)
    z = (np.arange(len(whole.hu))[:, None, None] - first) * step_mm
    above = z - (last - first) * step_mm
    waist = np.where(ndimage.binary_fill_holes(chest.hu[0] > -300), np.maximum(chest.hu[0], -100), chest.hu[0])
    whole.hu[first - round(300 / step_mm) : first] = waist
    for solid, hu in (
        ((z < -295) & (y**2 + (np.abs(x) - 85) ** 2 < 70**2), 40),
        ((z < -295) & (y**2 + (np.abs(x) - 85) ** 2 < 15**2), 900),
        (((z + 60) ** 2 + (y + 55) ** 2 < 24**2) & (np.abs(x) < 100), -1000),
        (((np.abs(x) - 95) ** 2 + y**2 < 22**2) & (z < -40) & (z > -220), -1000),
        ((above > 0) & (above < 190) & ((y / 95) ** 2 + (x / 75) ** 2 < 1), 40),
        ((above - 70) ** 2 + (y + 55) ** 2 + (np.abs(x) - 26) ** 2 < 18**2, -1000),
    ):
        whole = whole.filled(solid, hu)
    return whole


def tight_field_of_view(chest):
    """Cropped to 4 mm around the lungs, so that most of the chest wall is gone."""
    [box] = ndimage.find_objects((chest.lungs > 0).astype(np.uint8))
    margins = np.ceil(4 / np.array(chest.spacing_mm)).astype(int)
    return chest[tuple(slice(max(part.start - m, 0), part.stop + m) for part, m in zip(box, margins, strict=True))]


def table_blanket_and_arms(chest):
    """The table's foam and the blanket are as dense as lung, and the arms close off pockets of air."""
    wide = chest.padded((0, 0), (30, 70), (75, 75))
    body = ndimage.binary_fill_holes((wide.hu > -300).any(0))[None]
    _, y, x = wide.positions_mm(np.broadcast_to(body, wide.hu.shape))
    y, x = np.broadcast_arrays(y, x)
    back, side = y[body].max(), x[body].max()
    to_skin = wide.depth_mm(~body)
    to_arm = np.hypot(y - back + 55, np.abs(x) - side - 22)
    for solid, hu in (
        ((to_skin < 18) & (y < 0), -850),
        ((y > back - 3) & (y < back + 55) & (np.abs(x) < side + 50), 200),
        ((y > back + 2) & (y < back + 50) & (np.abs(x) < side + 45), -880),
        (to_arm < 50, 40),
        (to_arm < 11, 900),
    ):
        wide = wide.filled(solid & ~body & np.ones(wide.hu.shape, bool), hu)
    return wide


def thick_slices(chest):
    """Of about 10 mm."""
    count = round(10 / chest.spacing_mm[0])
    chest = chest[: len(chest.hu) // count * count]
    hu, right, left = (
        volume.reshape(-1, count, *volume.shape[1:]).mean(1)
        for volume in (chest.hu, chest.lungs == RIGHT, chest.lungs == LEFT)
    )
    lungs = np.select([right >= 0.5, left >= 0.5], [RIGHT, LEFT])
    return Chest(hu, lungs, (count * chest.spacing_mm[0], *chest.spacing_mm[1:]))


def large_oblong_matrix(chest):
    """1024 columns, and pixels twice as high as wide."""
    chest = chest[::2]
    zoom = (1, 512 / chest.hu.shape[2], 1024 / chest.hu.shape[2])
    hu, lungs = (volume.repeat(round(zoom[1]), 1).repeat(round(zoom[2]), 2) for volume in (chest.hu, chest.lungs))
    return Chest(hu, lungs, tuple(np.divide(chest.spacing_mm, (0.5, *zoom[1:])).tolist()))


def low_dose(chest):
    return replace(chest, hu=chest.hu + np.random.default_rng(0).normal(0, 120, chest.hu.shape))


def contrast(chest):
    """The heart and great vessels are as bright as bone."""
    z, y, x = chest.positions_mm(chest.lungs > 0)
    blood = ndimage.binary_opening((chest.hu > 0) & (chest.hu < 90), iterations=2)
    return chest.filled(blood & (np.abs(z) < 70) & (np.abs(x - 15) < 70) & (y > -80) & (y < 20), 380)


def without_bases(chest):
    return chest[int(np.percentile(np.nonzero(chest.lungs)[0], 35)) :]


def without_apices(chest):
    return chest[: int(np.percentile(np.nonzero(chest.lungs)[0], 60))]


def without_left_edge(chest):
    return chest[:, :, : int(np.percentile(np.nonzero(chest.lungs == LEFT)[2], 80))]


def opaque_right_lung(chest):
    return chest.filled(ndimage.binary_dilation(chest.lungs == RIGHT, iterations=2) & (chest.hu < 0), 25)


def absent_left_lung(chest):
    """After a pneumonectomy: fluid fills the space, and the right lung has moved 45 mm across the midline in front."""
    space = ndimage.binary_dilation(chest.lungs == LEFT, iterations=2) & (chest.hu < 0) & (chest.lungs != RIGHT)
    chest = replace(chest.filled(space, 10), lungs=chest.lungs * (chest.lungs == RIGHT))
    _, y, x = chest.positions_mm(space | (chest.lungs > 0))
    shift_mm = 45 * np.exp(-((x / 70) ** 2) - ((y + 35) / 45) ** 2)
    columns = np.rint(np.arange(x.size) - shift_mm / chest.spacing_mm[2]).astype(int).clip(0)
    hu, lungs = (np.take_along_axis(volume, columns, 2) for volume in (chest.hu, chest.lungs))
    return Chest(hu, lungs, chest.spacing_mm)


def pneumothorax(chest, width_mm=22):
    """Air in place of the front and side of the right lung."""
    lung = chest.lungs == RIGHT
    _, y, x = chest.positions_mm(lung)
    towards_wall = np.rint(np.multiply((0, 0.9, 0.45), width_mm) / chest.spacing_mm).astype(int)
    air = lung & ~np.roll(lung, towards_wall, (0, 1, 2)) & (y + x / 2 < 0)
    return replace(chest.filled(air & (chest.hu < 200), -1000), lungs=chest.lungs * ~air)


def collapsed_right_lung(chest):
    """A solid stump at the hilum, in a pleural space that is full of air."""
    space = (chest.lungs == RIGHT) & (chest.hu < 200)
    z, y, x = chest.positions_mm(space)
    stump = space & ((z / 55) ** 2 + ((y - 15) / 40) ** 2 + ((x - 45) / 40) ** 2 < 1)
    return replace(chest.filled(stump, 40).filled(space & ~stump, -1000), lungs=chest.lungs * (stump | ~space))


def air_in_chest_wall(chest):
    """A sheet of subcutaneous emphysema outside the left ribs."""
    z, y, x = chest.positions_mm(chest.lungs == LEFT)
    to_lung = chest.depth_mm(chest.lungs == 0)
    return chest.filled((to_lung > 14) & (to_lung < 23) & (x > 20) & (np.hypot(z, y) < 50) & (chest.hu > -300), -980)


def turned(chest, quarters, axes):
    """The patient lay otherwise than the header says. For quarter turns the pixels must be square."""
    return replace(chest, hu=np.rot90(chest.hu, quarters, axes), lungs=np.rot90(chest.lungs, quarters, axes))


def abdomen(chest):
    whole = whole_body(chest)
    return whole[round(500 / chest.spacing_mm[0]) : round(1000 / chest.spacing_mm[0])]


def scaled(chest, factor):
    return replace(chest, spacing_mm=tuple(factor * step for step in chest.spacing_mm))
