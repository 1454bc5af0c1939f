"""Other patients and other scanners, made from one scan."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import double, interpolate_axis, smooth
from lungseg.simulation.chest import STEP_MM, LabelledChest, coordinates_mm, mediastinum, random_field, random_point_mm


def vary_anatomy(chest: LabelledChest, rng: np.random.Generator) -> LabelledChest:
    """Scale, turn and warp the chest, and move the heart, aorta and diaphragm into or out of the lungs."""
    shape = chest.hu.shape
    lungs = chest.lungs[::2, ::2, ::2]
    # Positions are worked out on every second cell, in units of two cells.
    grid = [axis / STEP_MM for axis in coordinates_mm(lungs.shape)]
    centre = np.array(ndimage.center_of_mass(lungs))
    turn = Rotation.from_rotvec(rng.normal(0, [0.06, 0.04, 0.04])).as_matrix()
    matrix = turn * rng.uniform(0.93, 1.12) * rng.uniform([0.88, 0.88, 0.94], [1.2, 1.12, 1.06])
    source = [
        float(centre[row])
        + sum(float(matrix[row, column]) * (grid[column] - float(centre[column])) for column in range(3))
        + random_field(rng, lungs.shape, 45) * rng.uniform(0.3, 1.1)
        for row in range(3)
    ]
    for at, push, width in _bulges(lungs, chest.hu[::2, ::2, ::2], rng):
        weight = np.exp(-sum((source[axis] - at[axis]) ** 2 for axis in range(3)) / (2 * width**2))
        source = [source[axis] - push[axis] * weight for axis in range(3)]
    cells = np.stack([2 * double(axis, shape) + 0.5 for axis in source])
    # Past its ends the scan is not made up: slices that would mostly come from there are dropped.
    within = np.flatnonzero((np.abs(cells[0] - shape[0] / 2) < shape[0] / 2 + 2).mean((1, 2)) > 0.7)
    cells = cells[:, within[0] : within[-1] + 1]
    hu = ndimage.map_coordinates(chest.hu, cells, order=1, mode="nearest")
    hu += (hu - smooth(hu)) * rng.uniform(0.3, 0.8)  # gives back the sharpness that interpolation takes
    return LabelledChest(hu, ndimage.map_coordinates(chest.truth, cells, order=0, mode="nearest"))


def _bulges(
    lungs: np.ndarray, hu: np.ndarray, rng: np.random.Generator
) -> list[tuple[list[float], list[float], float]]:
    """Place, push and width of a few bumps on the lung surface that faces no rib."""
    step_mm = 2 * STEP_MM
    free = lungs & ~morphology.erode(lungs, step_mm, step_mm) & ~morphology.dilate(hu > 350, 12, step_mm)
    inward = np.stack(np.gradient(smooth(lungs, 8)), axis=-1)
    bulges = []
    for _ in range(rng.integers(1, 6)):
        at = (random_point_mm(rng, free) / STEP_MM).astype(int)
        direction = inward[tuple(at)] / (np.linalg.norm(inward[tuple(at)]) + 1e-6)
        width = rng.uniform(14, 45) / step_mm
        bulges.append((at.tolist(), (direction * width * rng.uniform(-0.3, 0.75)).tolist(), width))
    return bulges


def vary_tissues(chest: LabelledChest, rng: np.random.Generator) -> LabelledChest:
    """Lean or fat, dense or thin bones, enhancing organs, and lungs from emphysema to full expiration."""
    hu = chest.hu
    calm = smooth(hu)
    lungs = chest.lungs
    outside = ~morphology.dilate(lungs, 2 * STEP_MM, STEP_MM)
    fat = np.interp(calm, [-400, -130, -70, 10], [0, 1, 1, 0]).astype(np.float32) * outside
    hu = hu + fat * (rng.uniform(-15, 15) if rng.random() < 0.7 else rng.uniform(20, 70))
    hu = hu + np.maximum(hu - 100, 0) * rng.uniform(-0.35, 0.3)
    soft = np.clip((calm + 20) / 50, 0, 1) * (calm < 200)
    hu = hu + soft * (random_field(rng, hu.shape, 90) * rng.uniform(0, 18) + rng.uniform(-8, 25))
    if rng.random() < 0.35:
        hu = hu + _contrast_hu(chest, calm, rng)
    air = np.clip((-hu - 300) / 400, 0, 1) * lungs
    shift_hu = rng.uniform(-90, 110) + random_field(rng, hu.shape, 40) * rng.uniform(0, 45)
    return LabelledChest(np.maximum(hu + air * shift_hu, -1010), chest.truth)


def _contrast_hu(chest: LabelledChest, calm_hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Contrast in the thick soft tissue between the lungs, which is blood, and less of it in the organs below."""
    soft = (calm_hu > 10) & (calm_hu < 110) & (chest.truth == 0)
    thick = morphology.open_(soft & ~morphology.dilate(calm_hu > 150, STEP_MM, STEP_MM), 8, STEP_MM)
    below = np.logical_or.accumulate(chest.lungs[::-1], axis=0)[::-1] & ~np.logical_or.accumulate(chest.lungs, axis=0)
    blood = np.clip(rng.uniform(40, 260) + random_field(rng, soft.shape, 50) * 60, 0, None)
    return smooth(np.where(below, rng.uniform(10, 80), blood * mediastinum(chest)) * thick)


def vary_acquisition(chest: LabelledChest, rng: np.random.Generator) -> LabelledChest:
    """Thicker slices, noise, and now and then a scan that stops short of the lungs' ends."""
    hu, truth = chest.hu, chest.truth
    if rng.random() < 0.3:
        thickness = rng.uniform(4, 8) / STEP_MM
        blurred = ndimage.gaussian_filter1d(hu, 0.25 * thickness, axis=0)
        slices = interpolate_axis(blurred, np.arange(0, len(hu), thickness), 0)
        hu = interpolate_axis(slices, np.arange(len(hu)) / thickness, 0)
    hu = hu + rng.standard_normal(hu.shape, dtype=np.float32) * rng.exponential(7) + rng.normal(0, 4)
    levels = np.flatnonzero(chest.lungs.any((1, 2)))
    kept = slice(None)
    if rng.random() < 0.25:
        kept = slice(max(levels[0] + rng.integers(-6, 25), 0), levels[-1] + rng.integers(-10, 12))
    return LabelledChest(hu[kept], truth[kept])
