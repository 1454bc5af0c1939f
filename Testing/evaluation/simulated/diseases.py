"""The kinds of disease. Each paints one lung; places are fractions of it (up, back, out), as in `Lung.at`."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from Testing.evaluation.simulated.lung import step


def _tumour(lung, centre, radius_mm):
    """Paint a lobulated, spiculated mass with a necrotic core and a faint halo; return the depth inside it."""
    rng = lung.rng
    inside_mm = radius_mm - lung.distance_to(centre, rng.uniform(0.8, 1.25, 3).tolist())
    inside_mm += 0.11 * radius_mm * lung.clouds(15) + 0.8 * lung.clouds(4)
    directions = rng.standard_normal((70, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    tips = centre + directions * (radius_mm + rng.uniform(6, 22, (70, 1)))
    spicules = lung.strands(centre + directions * radius_mm * 0.7, tips, 1.1)
    halo = 0.2 * step(inside_mm + 3, 5) * (1 + 0.5 * lung.clouds(5)).clip(0)
    tissue_hu = rng.uniform(30, 55) - 22 * step(inside_mm - 0.55 * radius_mm, 4) + 5 * lung.clouds(9)
    lung.solidify(np.maximum(step(inside_mm), (spicules + halo).clip(0, 1)), tissue_hu)
    lung.mark(inside_mm > 0)
    return inside_mm


def _pneumonia(lung, inside_mm, bronchi=12):
    """Airless where `inside_mm` is large, breaking up into acini and ground glass towards its border."""
    acini = step(inside_mm + 3 * lung.clouds(5), 2.5)
    glass = 0.3 * step(inside_mm + 7, 6)
    share = np.maximum(acini, glass)
    lung.solidify(share, lung.rng.uniform(20, 45) + 9 * lung.clouds(11))
    ends = lung.rng.choice(lung.points((inside_mm > 0) & (lung.depth_mm > 7)), bronchi)
    lung.aerate(lung.strands(lung.hilum + 0.25 * (ends - lung.hilum), ends, 1.7) * share * step(lung.depth_mm - 5))
    lung.mark(inside_mm > 0)


def pleural_mass(lung, place, radius_mm):
    foot = lung.on_pleura(*place)
    inwards = lung.at(0.5, 0.55, 0.55) - foot
    _tumour(lung, foot + 0.35 * radius_mm * inwards / np.linalg.norm(inwards), radius_mm)


def hilar_mass(lung, radius_mm, obstructed=None):
    """`obstructed` is the place on the pleura that a wedge of pneumonia behind the mass reaches."""
    outwards = np.array([0, 0, 1 if lung.side == 2 else -1])
    if obstructed:
        axis = lung.on_pleura(*obstructed) - lung.hilum
        axis /= np.linalg.norm(axis)
        offsets = zip((lung.z, lung.y, lung.x), lung.hilum, axis, strict=True)
        along = sum((coordinate - float(start)) * float(part) for coordinate, start, part in offsets)
        aside = np.sqrt(np.maximum(lung.distance_to(lung.hilum) ** 2 - along**2, 0))
        _pneumonia(lung, 0.36 * along - aside + 4 + 3 * lung.clouds(16), bronchi=3)
    _tumour(lung, lung.hilum + 0.4 * radius_mm * outwards, radius_mm)


def cavity(lung, place, radius_mm, wall_mm):
    centre = lung.nearest(lung.depth_mm > 0.75 * radius_mm, lung.at(*place))
    hollow_mm = _tumour(lung, centre, radius_mm) - wall_mm + 1.2 * lung.clouds(7)
    above_fluid_mm = float(centre[1]) + 0.35 * radius_mm - lung.y
    lung.aerate(step(np.minimum(np.minimum(hollow_mm, above_fluid_mm), lung.depth_mm - 3)))


def lobar_consolidation(lung, lobe):
    """The border is sharp at a fissure, and ragged where the lobe is spared."""
    up, back, _ = lung.fractions()
    behind_oblique_mm = 130 * (back - 0.92 * up - 0.22) + 2 * lung.clouds(45)
    above_horizontal_mm = 240 * (up - 0.55) + 2 * lung.clouds(45)
    lobe_mm = {
        "lower": behind_oblique_mm,
        "upper": np.minimum(-behind_oblique_mm, above_horizontal_mm),
        "middle": np.minimum(-behind_oblique_mm, -above_horizontal_mm),
    }[lobe]
    _pneumonia(lung, np.minimum(4 * lobe_mm, 16 + 11 * lung.clouds(28)), bronchi=22)


def basal_consolidation(lung, reach):
    """Dependent, against the back wall and the diaphragm."""
    up, back, _ = lung.fractions()
    _pneumonia(lung, 150 * (back - 1 + reach - 0.9 * np.maximum(up - 0.15, 0) ** 1.5) + 6 * lung.clouds(18))


def ground_glass(lung, extent, density):
    """Patches that favour the periphery, with thickened septa."""
    field = lung.clouds(26) + 0.35 * lung.clouds(8) - lung.depth_mm / 22
    inside = field - float(np.quantile(field[lung.mask], 1 - extent))
    septa = np.exp(-((lung.clouds(7) / 0.2) ** 2))
    lung.solidify(step(inside, 0.25) * (density * (1 + 0.2 * lung.clouds(12)) + 0.12 * septa).clip(0, 0.95), 25)
    lung.mark(inside > 0)


def fibrosis(lung, reach_mm):
    """Honeycomb cysts and reticulation under the pleura, deepest at the back of the base."""
    up, back, _ = lung.fractions()
    inside_mm = reach_mm * (1.05 - up) * (0.45 + 0.75 * back) * (1 + 0.3 * lung.clouds(24)) - lung.depth_mm
    zone = (inside_mm > -4) & lung.mask
    points = lung.points(zone)
    cyst_mm = 6.5
    seeds = lung.rng.choice(points, int(len(points) * lung.spacing_mm.prod() / cyst_mm**3))
    cysts = KDTree(seeds + lung.rng.uniform(-1.5, 1.5, seeds.shape))
    open_share = np.zeros_like(lung.hu)
    for offset_mm in (-0.8, 0.8):  # two depths within the slice
        nearest, second = cysts.query(np.add(points, (offset_mm, 0, 0)), 2)[0].T
        open_share[zone] += step(second - nearest - 1.1, 0.7) / 2
    share = step(inside_mm, 3)
    lung.solidify(0.9 * share, 30)
    lung.aerate(0.92 * share * open_share * step(lung.clouds(16) + 0.8, 0.6) * step(lung.depth_mm - 1.5, 0.8))
    lung.mark(inside_mm > 0)


def white_out(lung):
    """Consolidation of the whole lung, but for a few spared lobules."""
    _pneumonia(lung, 17 + 9 * lung.clouds(17), bronchi=45)
    lung.mark(lung.mask)


def diffuse_damage(lung):
    """Ground glass in front that thickens into consolidation behind, as in ARDS."""
    _, back, _ = lung.fractions()
    lung.solidify((0.2 + 0.42 * back + 0.1 * lung.clouds(13)).clip(0, 1), 25)
    _pneumonia(lung, 120 * (back - 0.72) + 7 * lung.clouds(18))
    lung.mark(lung.mask)


def effusion(lung, volume_ml, collapse_mm=0):
    """Fluid that settles at the back and climbs the wall, with compressed lung of `collapse_mm` in front of it."""
    up, _, out = lung.fractions()
    sunk_mm = lung.y - 32 * up + 26 * np.exp(-lung.depth_mm / 13) * (0.4 + out) + 1.5 * lung.clouds(40)
    share = volume_ml * 1000 / lung.spacing_mm.prod() / lung.mask.sum()
    inside_mm = sunk_mm - float(np.quantile(sunk_mm[lung.mask], 1 - share))
    lung.solidify(0.22 * step(inside_mm + 8, 9), 30)
    if collapse_mm:
        collapsed_mm = inside_mm + collapse_mm * (1.3 - 2 * up + 0.3 * lung.clouds(20))
        lung.solidify(step(collapsed_mm + 1.5 * lung.clouds(6), 2), 48 + 8 * lung.clouds(8))
        lung.mark(collapsed_mm > 0)
    lung.solidify(step(inside_mm), lung.rng.uniform(2, 16))
    fluid = lung.mask & (inside_mm > 0)
    lung.effusion[fluid], lung.labels[fluid], lung.lesions[fluid] = 1, 0, 0


def bowel_gas(lung, radius_mm):
    """A loop of colon with its folds, pressed against the diaphragm from below."""
    _, back, out = lung.fractions()
    floor = np.where(lung.mask.any(0), lung.mask.argmax(0), 0)
    floor_mm = ndimage.gaussian_filter(ndimage.minimum_filter(floor, 3) * lung.spacing_mm[0], 2).astype(np.float32)
    inside_mm = np.full_like(lung.hu, -99)
    for along in np.linspace(0, 1, 5):
        _, y, x = lung.at(0, 0.5 + 0.22 * along, 0.78 - 0.3 * along**2)
        z = floor_mm[round(y / lung.spacing_mm[1]), round(x / lung.spacing_mm[2])] - 0.8 * radius_mm
        inside_mm = np.maximum(inside_mm, radius_mm * lung.rng.uniform(0.8, 1.1) - lung.distance_to((z, y, x)))
    under_mm = np.where((back > 0.35) & (out > 0.3), floor_mm - lung.z - 5, -99)
    gas_mm = np.minimum(inside_mm + lung.clouds(8), under_mm)
    folds = 1 - 0.8 * np.exp(-((np.sin(lung.y / 6 + 0.4 * lung.clouds(20)) / 0.2) ** 2))
    lung.aerate(step(gas_mm) * folds * (lung.hu < 150))
