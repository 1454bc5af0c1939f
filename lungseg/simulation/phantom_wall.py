"""The synthetic chest's wall: skin, fat, muscle and skeleton. z is 0 at the lungs' apex, and x is 0 in the midline."""

import numpy as np

from lungseg.simulation.phantom_canvas import Canvas, Solid

FAT_HU, MUSCLE_HU, CARTILAGE_HU, MARROW_HU, CORTEX_HU = -100, 45, 120, 240, 700

# z, half width, front, back
_SKIN = (
    (-290, 168, -124, 126), (-204, 172, -124, 127), (-156, 172, -121, 127), (-93, 178, -102, 127),
    (-50, 183, -78, 122), (-10, 183, -56, 110), (14, 165, -50, 98), (28, 90, -52, 84), (45, 62, -54, 72),
)  # fmt: skip
_PLEURA = (
    (-290, 140, -96, 91), (-204, 141, -94, 95), (-156, 135, -89, 93), (-120, 128, -80, 89), (-93, 122, -69, 84),
    (-60, 111, -47, 74), (-24, 90, -17, 58), (0, 62, -6, 40), (14, 44, -4, 30),
)  # fmt: skip
_VERTEBRA_MM = 24


def spine_y(z: float) -> float:
    """The centre of the vertebral bodies, which follows the kyphosis."""
    return float(np.interp(z, (-290, -200, -150, -90, -40, 0, 45), (44, 51, 50, 42, 27, 13, 2)))


def draw_wall(canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """Return the depth in mm inside the parietal pleura, and the mask of the spine with the tissue around it."""
    skin, pleura = canvas.depth_in_trunk(_SKIN, 2.6), canvas.depth_in_trunk(_PLEURA, 2.6)
    canvas.hu[skin > 0] = MUSCLE_HU
    canvas.hu[(skin > 2) & (skin < 12)] = FAT_HU
    canvas.hu[(pleura < -12) & (pleura > -14.5) & (skin > 2)] = FAT_HU
    canvas.hu[(pleura > -1.5) & (canvas.z < 5)] = FAT_HU / 2
    for side in (-1, 1):
        canvas.fill(canvas.ellipsoid((-55, 0, side * 135), (42, 28, 14)), FAT_HU)
    _draw_ribs(canvas, pleura)
    _draw_shoulders_and_sternum(canvas, pleura)
    return pleura, canvas.mask(_draw_spine(canvas))


def _draw_bone(canvas: Canvas, path: list, radius_mm: float) -> None:
    canvas.fill(canvas.tube(path, radius_mm), CORTEX_HU)
    canvas.fill(canvas.tube(path, radius_mm - 2), MARROW_HU)


def _draw_ribs(canvas: Canvas, pleura: np.ndarray) -> None:
    shell = (pleura < -1) & (pleura > -11) & (canvas.z < 20)
    z, y, x = canvas.points(shell)
    turn = np.arctan2(np.abs(x), y - 10) / np.pi  # 0 at the spine, 1 at the sternum
    through = ((pleura[shell] + 6) / 4.5) ** 2
    hu = canvas.hu[shell]
    for rib in range(12):
        bone_ends = 0.84 - 0.004 * rib**2
        drop_mm = min(42 + 12 * rib, 98) * np.minimum(turn, bone_ends) ** 1.2 - 110 * np.maximum(turn - bone_ends, 0)
        section = through + ((z - (13 - 21.5 * rib - drop_mm)) / 7) ** 2
        hu[(section < 1) & (turn >= bone_ends) & (rib < 8)] = CARTILAGE_HU
        bone = (section < 1) & (turn < bone_ends) & (np.abs(x) > 18)
        hu[bone] = np.where(section[bone] < 0.3, MARROW_HU, CORTEX_HU)
    canvas.hu[shell] = hu


def _draw_shoulders_and_sternum(canvas: Canvas, pleura: np.ndarray) -> None:
    front = (pleura < -2) & (pleura > -13) & (canvas.y < 0) & (canvas.z < -35) & (canvas.z > -205)
    front &= np.abs(canvas.x) < np.interp(canvas.z, (-205, -180, -85, -55), (5, 15, 14, 27))
    canvas.hu[front] = np.where(np.abs(pleura[front] + 7.5) < 3.5, MARROW_HU, CORTEX_HU)

    inner_edge, outer_edge = np.interp(canvas.z, (-135, -20), (92, 62)), np.interp(canvas.z, (-135, -35), (104, 140))
    blade = (np.abs(canvas.x) > inner_edge) & (np.abs(canvas.x) < outer_edge) & (canvas.z > -135) & (canvas.z < -8)
    blade_y = np.interp(canvas.z, (-135, -60, -8), (103, 90, 72)) - 0.0062 * np.maximum(np.abs(canvas.x) - 55, 0) ** 2
    canvas.hu[blade & (np.abs(canvas.y - blade_y.astype(np.float32)) < 3)] = CORTEX_HU - 150
    for side in (-1, 1):
        _draw_bone(canvas, [(-32, -40, side * 22), (-14, -31, side * 70), (4, 5, side * 115), (4, 22, side * 140)], 7)
        _draw_bone(canvas, [(-28, 24, side * 151), (-27, 24, side * 151)], 18)
        _draw_bone(canvas, [(-35, 90, side * 70), (-8, 58, side * 130)], 4.5)


def _draw_spine(canvas: Canvas) -> list[Solid]:
    column = [(z, spine_y(z), 0) for z in range(-300, 60, _VERTEBRA_MM)]
    canal = [(z, y + 23, 0) for z, y, _ in column]
    outline = canvas.tube(column, 20) + canvas.tube(canal, 19) + canvas.tube([(z, y + 17, 0) for z, y, _ in canal], 22)
    canvas.fill(outline, MUSCLE_HU)
    canvas.fill(canvas.tube(canal, 12), CORTEX_HU - 200)
    for z, y, _ in canal:
        _draw_bone(canvas, [(z, y + 11, 0), (z - 16, y + 36, 0)], 4)
        _draw_bone(canvas, [(z, y + 20, -30), (z, y + 8, 0), (z, y + 20, 30)], 4.5)
    canvas.fill(canvas.tube(column, 16.5), CORTEX_HU - 150)
    canvas.fill(canvas.tube(column, 14.5), MARROW_HU - 40)
    for z, y, _ in column:
        canvas.fill(canvas.ellipsoid((z + _VERTEBRA_MM / 2, y, 0), (3.5, 19, 19)), CARTILAGE_HU - 30)
    canvas.fill(canvas.tube(canal, 7.5), 20)
    return outline
