"""A synthetic adult chest whose lungs are known exactly: the scan of `lungseg demo` and of the tests."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from lungseg.imaging.runs import Runs
from lungseg.io.grid import Grid
from lungseg.simulation.phantom_canvas import Canvas
from lungseg.simulation.phantom_wall import FAT_HU, MUSCLE_HU, draw_wall, spine_y

AIR_HU, PARENCHYMA_HU, FLUID_HU, BLOOD_HU = -1000, -860, 8, 40
_NOISE_HU = 14
_BLUR_MM = 0.65

# Points are (z, y, x) in mm: towards the head from the lungs' apex, towards the back, and towards the patient's left.
_CARINA = (-88, 4, -5)
_AIRWAYS = (
    (((50, -28, 0), (-20, -8, -2), _CARINA), 8.5),
    ((_CARINA, (-106, 8, -25), (-122, 12, -36)), 6),
    ((_CARINA, (-106, 9, 16), (-119, 14, 38)), 5.5),
)
_LOBAR_BRONCHI = (
    ((-106, 8, -25), (-98, 6, -52)),
    ((-122, 12, -36), (-152, 26, -50)),
    ((-119, 14, 38), (-116, -2, 60)),
    ((-119, 14, 38), (-146, 34, 56)),
)
_HILA = {1: (-122, 0, -36), 2: (-110, 2, 38)}


@dataclass(frozen=True)
class Phantom:
    """The masks lie on the image's grid."""

    image: sitk.Image
    lungs: sitk.Image
    """1 the right lung and 2 the left, disease included."""
    lesions: sitk.Image
    """1 a mass on the right pleura, 2 consolidation at the back of the left lung."""
    effusion: sitk.Image
    """1 for fluid behind the right lung."""
    volumes_ml: dict[str, float]
    """Of "right", "left", "both" and "effusion"."""
    mean_hu: dict[str, float]
    """Of "right", "left" and "both", before blur and noise."""


def synthetic_chest(
    spacing_mm: tuple[float, float, float] = (2.5, 1.5, 1.5), disease: bool = True, seed: int = 0
) -> Phantom:
    """Draw the chest at a spacing of (z, y, x). The seed changes the vessels and the noise, not the outlines."""
    rng = np.random.default_rng(seed)
    canvas = Canvas((-280, -135, -192), (40, 138, 192), spacing_mm, AIR_HU)
    pleura, spine = draw_wall(canvas)
    chest = _draw_abdomen(canvas, pleura, spine)
    lungs = _lungs_in(canvas, chest & ~_draw_mediastinum(canvas, chest))
    effusion, lesions = np.zeros_like(lungs), np.zeros_like(lungs)
    if disease:
        effusion[(lungs == 1) & (canvas.y > 70 + 0.002 * (canvas.z + 200) ** 2 - 0.004 * (canvas.x + 65) ** 2)] = 1
        lungs[effusion > 0] = 0
        canvas.hu[effusion > 0] = FLUID_HU
    pieces = Runs.encode(lungs).components()
    lungs *= pieces.relabel(pieces.counts() > np.count_nonzero(lungs) / 10).decode()  # drops stray voxels
    canvas.hu[lungs > 0] = PARENCHYMA_HU
    for side in _HILA:
        _draw_vessels(canvas, lungs == side, _HILA[side], rng)
    for path in _LOBAR_BRONCHI:
        canvas.fill([(box, mask & (lungs[box] > 0)) for box, mask in canvas.tube(path, 4)], MUSCLE_HU)
    canvas.fill([solid for path in _LOBAR_BRONCHI for solid in canvas.tube(path, 2.5)], AIR_HU)
    if disease:
        _draw_lesions(canvas, lungs, lesions)

    grid = Grid(canvas.hu.shape[::-1], spacing_mm[::-1], tuple(canvas.low_mm[::-1].tolist()), tuple(np.eye(3).flat))
    parts = {"right": lungs == 1, "left": lungs == 2, "both": lungs > 0}
    return Phantom(
        grid.to_image(_acquire(canvas, rng)),
        grid.to_image(lungs),
        grid.to_image(lesions),
        grid.to_image(effusion),
        {name: int(np.count_nonzero(mask)) * grid.voxel_ml for name, mask in (parts | {"effusion": effusion}).items()},
        {name: float(canvas.hu[mask].mean()) for name, mask in parts.items()},
    )


def _draw_abdomen(canvas: Canvas, pleura: np.ndarray, spine: np.ndarray) -> np.ndarray:
    """Draw the organs under the diaphragm's two domes, and return the cavity above it."""
    right, left = (
        top - 62 * (((canvas.x - x) / 88) ** 2 + ((canvas.y + 14) / 100) ** 2) ** 1.25
        for top, x in ((-186, -58), (-195, 62))
    )
    diaphragm = np.maximum(np.maximum(right, left), -262)
    gutter_mm = 0.016 * np.maximum(58 - np.abs(canvas.x), 0) ** 2 * (canvas.y > 30)  # rounds it beside the spine
    cavity = (pleura > gutter_mm) & ~spine
    canvas.hu[cavity & (canvas.z <= diaphragm)] = MUSCLE_HU
    abdomen = cavity & (canvas.z < diaphragm - 4) & (pleura > 3)
    canvas.hu[abdomen] = FAT_HU
    for centre, radii_mm, hu in (
        ((-235, -5, -65), (90, 105, 95), 60),  # liver
        ((-220, -50, 5), (40, 42, 65), 60),
        ((-250, 48, 98), (55, 40, 42), 48),  # spleen
        ((-243, -20, 68), (42, 42, 40), 25),  # stomach
        ((-232, -36, 68), (17, 15, 25), AIR_HU),
    ):
        canvas.fill([(box, mask & abdomen[box]) for box, mask in canvas.ellipsoid(centre, radii_mm)], hu)
    return cavity & (canvas.z > diaphragm) & (canvas.z < 5)


def _draw_mediastinum(canvas: Canvas, chest: np.ndarray) -> np.ndarray:
    """Draw the heart, the great vessels and the airways in their fat, and return the mask of it all."""
    descending = [(z, spine_y(z) - 14, x) for z, x in ((-85, 27), (-150, 25), (-220, 17), (-290, 8))]
    vessels = (
        (((-140, -36, -6), (-90, -36, -12), (-62, -24, 0), (-58, 2, 18), *descending), 13),  # aorta
        (((-145, -50, 18), (-104, -32, 20), (-98, -6, 26)), 12),  # pulmonary trunk
        (((-98, -6, 26), _HILA[2]), 8),
        (((-104, -22, 16), (-112, -12, -14), _HILA[1]), 8),
        (((-20, -22, -26), (-70, -20, -28), (-140, -18, -30), (-200, 0, -26)), 10),  # venae cavae
        (((45, -2, 2), (-60, 12, 5), (-130, 20, 3), (-215, 12, 4)), 5),  # oesophagus
    )
    chambers = (
        ((-165, -34, 20), (52, 48, 54)),
        ((-181, -46, 54), (38, 40, 48)),
        ((-165, -24, -20), (40, 32, 28)),
        ((-140, 2, 4), (28, 24, 36)),
    )
    half_width = np.interp(canvas.y, (-85, -60, -30, 0, 40), (3, 9, 24, 22, 17))
    half_width = half_width + np.interp(canvas.z, (-60, -20, 5), (0, 4, 14))
    mediastinum = np.abs(canvas.x) < half_width
    mediastinum = mediastinum | (canvas.y < -55) & (canvas.z < -160) & (canvas.x > 0) & (canvas.x < 75)  # cardiac notch
    for path, radius_mm in vessels + _AIRWAYS:
        canvas.fill(canvas.tube(path, radius_mm + 3), True, mediastinum)
    for centre, radii_mm in chambers:
        canvas.fill(canvas.ellipsoid(centre, np.add(radii_mm, 4)), True, mediastinum)
    canvas.hu[chest] = np.where(mediastinum[chest], FAT_HU + 20, MUSCLE_HU)
    for centre, radii_mm in chambers:
        canvas.fill([(box, mask & chest[box]) for box, mask in canvas.ellipsoid(centre, radii_mm)], BLOOD_HU)
    for path, radius_mm in vessels:
        canvas.fill(canvas.tube(path, radius_mm), BLOOD_HU)
    for wall_mm, hu in ((2, MUSCLE_HU), (0, AIR_HU)):
        for path, radius_mm in _AIRWAYS:
            canvas.fill(canvas.tube(path, radius_mm + wall_mm), hu)
    return mediastinum


def _lungs_in(canvas: Canvas, space: np.ndarray) -> np.ndarray:
    """Round the apices and the corners, which a lung does not fill, and label the sides."""
    space &= canvas.z < -0.014 * ((np.abs(canvas.x) - 45) ** 2 + (canvas.y - 20) ** 2).clip(max=1500)
    window = 2 * np.rint(5 / canvas.spacing_mm).astype(int) + 1
    space &= ndimage.uniform_filter(space * np.uint8(255), window) > 115
    return space * np.where(canvas.x < 0, 1, 2).astype(np.uint8)


def _draw_vessels(canvas: Canvas, lung: np.ndarray, hilum: tuple[int, ...], rng: np.random.Generator) -> None:
    """Grow a tree by halving the lung again and again, with a branch towards the centre of each half."""
    targets = rng.choice(np.stack(canvas.points(lung), axis=1), 4000)
    growing, blood = [(np.array(hilum, float), targets)], np.zeros_like(canvas.hu)
    while growing:
        start, served = growing.pop()
        radius_mm = 6 * (len(served) / len(targets)) ** 0.33
        centre = served.mean(0)
        end = start + (centre - start) * (0.45 if len(served) > 6 else 1)
        if radius_mm > 2:
            canvas.fill(canvas.tube([start, end], radius_mm), 1, blood)
        else:  # Thinner than a voxel, so it only adds its share of blood to those that it crosses.
            path = start + np.linspace(0, 1, 24)[:, None] * (end - start)
            share = np.pi * radius_mm**2 * np.linalg.norm(end - start) / len(path) / canvas.spacing_mm.prod()
            np.add.at(blood, tuple(np.rint((path - canvas.low_mm) / canvas.spacing_mm).astype(int).T), share)
        if len(served) > 6:
            order = (served @ (served.var(0) ** 2 * rng.standard_normal(3))).argsort()
            growing += [(end, served[order[: len(order) // 2]]), (end, served[order[len(order) // 2 :]])]
    canvas.hu[lung] += np.minimum(blood[lung], 1) * (BLOOD_HU - PARENCHYMA_HU)


def _draw_lesions(canvas: Canvas, lungs: np.ndarray, lesions: np.ndarray) -> None:
    mass = canvas.ellipsoid((-88, -2, -108), (22, 23, 21)) + canvas.ellipsoid((-96, 8, -98), 14)
    canvas.fill(mass, 1, lesions)
    consolidation = canvas.ellipsoid((-168, 80, 78), (38, 30, 40)) + canvas.ellipsoid((-158, 56, 70), (20, 18, 20))
    canvas.fill(consolidation, 2, lesions)
    lesions[lungs == 0] = 0
    canvas.hu[lesions == 1] = 35
    canvas.hu[lesions == 2] = 30
    for end in ((-182, 76, 66), (-170, 72, 92), (-152, 78, 78)):  # air bronchograms
        canvas.fill([(box, mask & (lesions[box] > 0)) for box, mask in canvas.tube([(-148, 42, 62), end], 1.6)], -700)


def _acquire(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    sigma = np.maximum(_BLUR_MM / canvas.spacing_mm, 0.4)
    hu = ndimage.gaussian_filter(canvas.hu, sigma, truncate=2.5)
    hu += _NOISE_HU * rng.standard_normal(hu.shape, np.float32)
    return np.rint(hu).clip(min=-1024).astype(np.int16)
