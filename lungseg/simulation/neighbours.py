"""What is mistaken for lung: pleural fluid, a wide aorta, and gas in the bowel and oesophagus."""

import numpy as np
from scipy import ndimage

from lungseg.imaging import morphology
from lungseg.imaging.noise import tissue_noise_hu
from lungseg.imaging.pyramid import double, halve, smooth
from lungseg.simulation.chest import (
    EFFUSION,
    STEP_MM,
    LabelledChest,
    blob_depth_mm,
    coordinates_mm,
    mediastinum,
    ramp,
    random_field,
    random_point_mm,
)
from lungseg.simulation.painting import filled_with, tissue_like


def paint_effusion(chest: LabelledChest, side: int, rng: np.random.Generator) -> LabelledChest:
    """A crescent of fluid behind the lung that climbs the wall and opens the recess, often with collapse on it."""
    box = morphology.bounding_box(chest.truth == side, margin=16)
    hu, lung = chest.hu[box], chest.truth[box] == side
    noise_hu = tissue_noise_hu(hu)
    depth_mm = _fluid_depth_mm(lung, rng)
    recess = _recess(lung & (depth_mm > 0), hu, rng) * ~lung * (hu > -400)

    if rng.random() < 0.45:
        band_mm = rng.uniform(0, 14) + random_field(rng, hu.shape, 45) * rng.uniform(3, 10)
        collapsed = tissue_like(rng, hu.shape, rng.uniform(30, 100), noise_hu, rng.uniform(5, 25))
        fill = ramp(depth_mm + band_mm + random_field(rng, hu.shape, 8) * 2, rng.uniform(3, 14)) * (depth_mm < 2)
        hu = hu + fill * (filled_with(hu, lung, collapsed, rng) - hu)
    fluid = tissue_like(rng, hu.shape, rng.uniform(-8, 19), noise_hu * rng.uniform(0.7, 1.1), rng.uniform(0, 4))
    flooded = np.where(morphology.erode(lung, STEP_MM, STEP_MM), fluid, filled_with(chest.hu[box], lung, fluid, rng))
    hu = hu + ramp(depth_mm, 3) * (flooded - hu) * (chest.truth[box] != 3 - side)
    painted, truth = chest.hu.copy(), chest.truth.copy()
    painted[box] = hu + recess * (fluid - hu)
    truth[box][lung & (depth_mm > 0) | (recess > 0.5)] = EFFUSION
    return LabelledChest(painted, truth)


def _fluid_depth_mm(lung: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    z, y, _ = coordinates_mm(lung.shape)
    # Distance from the wall behind and beside the lung: the cavity is continued forwards, so no other wall counts.
    cavity = np.logical_or.accumulate(halve(lung)[:, ::-1] > 0.5, axis=1)[:, ::-1]
    from_wall_mm = double(ndimage.distance_transform_edt(cavity), lung.shape) * 2 * STEP_MM
    level_mm = y - z * rng.uniform(-0.15, 0.3) - np.minimum(from_wall_mm, 35) * rng.uniform(0.6, 3.5)
    level_mm = smooth(level_mm, 2) + random_field(rng, lung.shape, 60) * rng.uniform(0, 5)
    share = np.exp(rng.uniform(np.log(0.02), np.log(0.62)))
    return (level_mm - float(np.quantile(level_mm[lung], 1 - share))) / 2


def _recess(fluid: np.ndarray, hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fluid pushes the diaphragm down and forwards, off the ribs."""
    opened = fluid.copy()
    lower = np.arange(len(fluid))[:, None, None] < np.quantile(np.nonzero(fluid)[0], 0.4)
    free = ~morphology.dilate(hu > 170, STEP_MM, STEP_MM) & lower
    for step in range(rng.integers(0, 15)):
        moved = np.roll(opened, (-1, -(step % 3 == 0)), (0, 1))
        moved[-1] = False
        opened |= moved & free
    return ramp(smooth(opened) - 0.5, 0.6) * ~fluid


def paint_bowel_gas(chest: LabelledChest, side: int, rng: np.random.Generator) -> LabelledChest:
    """Loops of gas under the diaphragm, some so close that blur joins them to the lung."""
    box = morphology.bounding_box(chest.truth == side, margin=25)
    hu, lung = chest.hu[box], chest.truth[box] == side
    below = np.logical_or.accumulate(lung[::-1], axis=0)[::-1] & ~np.logical_or.accumulate(lung, axis=0)
    below &= np.arange(len(lung))[:, None, None] < np.quantile(np.nonzero(lung)[0], 0.25)
    room = below & ~morphology.dilate(chest.truth[box] > 0, rng.choice([2, 2, 4, 6]), STEP_MM)
    room &= ~morphology.dilate(hu > 250, 6, STEP_MM)
    places = morphology.erode(room, 6, STEP_MM) & morphology.dilate(lung, 18, STEP_MM)
    if not places.any():
        return chest
    loops = [blob_depth_mm(rng, hu.shape, random_point_mm(rng, places), rng.uniform(10, 36)) for _ in range(2)]
    gas = smooth(room) * ramp(np.maximum(*loops), 3) * (chest.truth[box] == 0)
    stool = np.clip(random_field(rng, hu.shape, 6), 0, 2) * rng.choice([0, 0, 250])
    painted = chest.hu.copy()
    painted[box] = hu + gas * (tissue_like(rng, hu.shape, rng.uniform(-1000, -935), 10, 5) + stool - hu)
    return LabelledChest(painted, chest.truth)


def paint_wide_aorta(chest: LabelledChest, rng: np.random.Generator) -> LabelledChest:
    """The unfolded aorta of old age, which bulges into the left lung as a mass would."""
    left = chest.truth == 2
    levels, rows, _ = np.nonzero(left[:, :, ::4])
    top, row = int(np.quantile(levels, rng.uniform(0.8, 0.93))), int(np.quantile(rows, rng.uniform(0.55, 0.78)))
    beside = left[:, row - 3 : row + 4].any(1)
    seen = np.flatnonzero(beside.sum(1) > 20)
    if len(seen) < 20:
        return chest
    border = ndimage.gaussian_filter1d(np.interp(np.arange(len(left)), seen, beside[seen].argmax(1)), 12)
    z, y, x = coordinates_mm(left.shape)
    radius_mm = rng.uniform(13, 22)
    sway = [random_field(rng, (len(z), 1, 1), 120) * 3 for _ in range(2)]
    across_mm = x - border[:, None, None].astype(np.float32) * STEP_MM - rng.uniform(-10, 8) - sway[0]
    along_mm, above_mm = y - row * STEP_MM - sway[1], z - top * STEP_MM + radius_mm
    descending = np.sqrt(across_mm**2 + along_mm**2 + above_mm.clip(0) ** 2)
    arch = np.sqrt((across_mm - 0.3 * along_mm) ** 2 + (along_mm - along_mm.clip(-45, 0)) ** 2 + above_mm**2)
    tube = ramp(radius_mm - np.minimum(descending, arch), 3) * (z > np.quantile(levels, 0.02) * STEP_MM)
    soft = mediastinum(chest) & (chest.hu > 0)
    tube *= 1 - smooth((chest.hu > 250) | (chest.truth == 1) | (chest.truth == 0) & (chest.hu < -700))
    blood = tissue_like(
        rng, left.shape, float(np.median(chest.hu[soft])) if soft.any() else 40, tissue_noise_hu(chest.hu), 3
    )
    return LabelledChest(chest.hu + tube * (blood - chest.hu), chest.truth * (tube < 0.5))


def paint_oesophagus(chest: LabelledChest, rng: np.random.Generator) -> LabelledChest:
    """A winding tube of air in front of the spine, where it is mistaken for lung or a bronchus."""
    between = mediastinum(chest)
    spine = between & (chest.hu > 250)
    levels = np.flatnonzero(between.any((1, 2)))
    if not spine.any():
        return chest
    z, y, x = coordinates_mm(chest.hu.shape)
    _, rows, columns = np.nonzero(spine)
    behind = rows > np.quantile(np.nonzero(between)[1], 0.6)
    if not behind.any():
        return chest
    sway = [random_field(rng, (len(z), 1, 1), 70) * spread_mm for spread_mm in (4, 5, 3)]
    front_mm = np.quantile(rows[behind], 0.1) * STEP_MM - rng.uniform(6, 22)
    off_mm = np.hypot(
        y - front_mm - sway[0], (x - np.median(columns[behind]) * STEP_MM - sway[1]) * rng.uniform(0.6, 1)
    )
    room = smooth(between & ~morphology.dilate((chest.truth > 0) | (np.abs(chest.hu + 100) > 350), STEP_MM, STEP_MM))
    lumen = ramp(rng.uniform(3, 9) + sway[2] - off_mm, 3) * room * (z > levels[0] * STEP_MM)
    return LabelledChest((chest.hu + lumen * (-980 - chest.hu)).astype(np.float32), chest.truth)
