"""Checks of the anatomy that no decision on a chunk can settle. Each gives a reason for review, or none."""

import numpy as np

from lungseg.anatomy.body import FREE_AIR_HU, NARROW_VIEW_MM
from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import halve
from lungseg.pipeline.analysis import Analysis
from lungseg.review.assemble import Draft
from lungseg.review.chunk import Side
from lungseg.tissue.offers import FREE_AIR

LEAST_AERATED_SHARE = 0.25
LEAST_SHARE_ON_RIBS = 0.6
UPSIDE_DOWN_WIDTH_RATIO = 1.15
PRONE_BONE_RATIO = 1.3
SIDEWAYS_DEPTH_RATIO = 1.15
SPINE_HALF_WIDTH_MM = 20
WALL_DEPTHS_MM = np.arange(8, 30, 2)
WALL_AIR_HU = -600
MOST_SHARE_UNDER_AIR = 0.01


def find_concerns(analysis: Analysis, draft: Draft) -> tuple[str, ...]:
    lung = draft.lung()
    concerns = [_narrow_view(analysis), _against_header(analysis.thorax)]
    for side in Side:
        concerns += [_airless(analysis, side), _against_ribs(analysis, lung, side), _in_wall(analysis, lung, side)]
    if any(verdict.source == FREE_AIR for verdict in draft.verdicts):
        concerns.append("Air with no vessels lies on the pleura. Check its chunk: a pneumothorax is not lung.")
    return tuple(concern for concern in concerns if concern)


def _narrow_view(analysis: Analysis) -> str | None:
    """Sides are told by the spine, which a scan that cuts the chest may not show."""
    thorax = analysis.thorax
    if thorax.hu.shape[2] * thorax.lattice.step_mm >= NARROW_VIEW_MM:
        return None
    areas = (thorax.scan.hu[::4, ::4] > FREE_AIR_HU).sum((0, 1))
    if areas[[0, -1]].max() < areas.max() / 2 or not any(_airless(analysis, side) for side in Side):
        return None
    return (
        "The field of view holds only part of the chest, so a lung may be missed or labelled as the other side. "
        "Segment a reconstruction that shows the whole chest, if there is one."
    )


def _against_header(thorax: Thorax) -> str | None:
    z, _, x = (2 * index for index in np.nonzero(thorax.aerated[::2, ::2, ::2]))
    if not len(z):
        return None
    low, high = np.percentile(z, [0.5, 99.5]).astype(int)
    body, bone = thorax.body[low : high + 1].mean(0) > 0.5, thorax.bone[low : high + 1]
    depths, widths = np.flatnonzero(body.any(1)), np.flatnonzero(body.any(0))
    code = thorax.scan.grid.orientation_code
    is_cropped = body[:, [0, -1]].mean() > 0.25
    if len(depths) > SIDEWAYS_DEPTH_RATIO * len(widths) and not is_cropped:
        right, left = _bone_by_half(bone.swapaxes(1, 2), body.T, depths.mean(), thorax.lattice.step_mm)
        turn = str.maketrans("LPRA", "PRAL" if left > right else "ALPR")
        return _contradiction("the patient lies on one side", code().translate(turn))
    front, rear = _bone_by_half(bone, body, thorax.midline, thorax.lattice.step_mm)
    match bool(front > PRONE_BONE_RATIO * rear), _apices_point_down(z, np.abs(x - thorax.midline)):
        case True, False:
            return _contradiction("the spine is in front", code(reverse="xy"))
        case False, True:
            return _contradiction("the apices point down", code(reverse="xz"))
        case True, True:
            return _contradiction("the spine is in front and the apices point down", code(reverse="yz"))
    return None


def _contradiction(seen: str, orientation: str) -> str:
    return (
        f"The anatomy contradicts the header: {seen}, so right and left may be swapped. If the patient lay otherwise "
        f"than recorded, segment again with --orientation {orientation}, and check the side of the heart."
    )


def _bone_by_half(bone: np.ndarray, body: np.ndarray, middle: float, step_mm: float) -> list[float]:
    """In the first and the second half of the body along y, within a band around x = `middle`.

    The spine is in every slice, and contrast in the heart only in some, so the slices with little bone speak for all.
    """
    reach = round(SPINE_HALF_WIDTH_MM / step_mm)
    band = slice(max(int(middle) - reach, 0), int(middle) + reach + 1)
    rows = bone[..., band].sum(2)[:, body[:, band].mean(1) > 0.5]
    return [float(np.percentile(half.sum(1), 20)) for half in np.array_split(rows, 2, axis=1)]


def _apices_point_down(lung_z: np.ndarray, from_midline: np.ndarray) -> bool:
    """The lungs reach less far from the midline at their apices than at their bases."""
    low, high = np.percentile(lung_z, [5, 95])
    top, bottom = (np.percentile(from_midline[level], 95) for level in (lung_z >= high, lung_z <= low))
    return bool(top > UPSIDE_DOWN_WIDTH_RATIO * bottom)


def _airless(analysis: Analysis, side: Side) -> str | None:
    aerated = np.count_nonzero(analysis.thorax.aerated == side)
    if aerated >= LEAST_AERATED_SHARE * np.count_nonzero(analysis.shape.lungs == side):
        return None
    return (
        f"The {side.name.lower()} lung holds little or no air: it is opaque, collapsed or absent. "
        "Its outline is inferred from the chest wall, so check all of it."
    )


def _against_ribs(analysis: Analysis, lung: np.ndarray, side: Side) -> str | None:
    """Where the model says this lung faces the ribs, there should be ribs, and lung or fluid just inside them."""
    thorax, surface = analysis.thorax, analysis.shape.surfaces[side]
    step_mm = 2 * thorax.lattice.step_mm
    ribs = morphology.dilate(halve(thorax.bone) > 0, 20, step_mm)
    filled = morphology.dilate(halve(lung | (analysis.tissue.effusion > 0.5)) > 0.5, 8, step_mm)
    blocks = (surface.vertices_mm[surface.costal] / step_mm).astype(int)
    blocks = blocks[((blocks >= 0) & (blocks < ribs.shape)).all(1)]
    if not len(blocks) or (share := (ribs & filled)[tuple(blocks.T)].mean()) >= LEAST_SHARE_ON_RIBS:
        return None
    return (
        f"The {side.name.lower()} lung follows only {share:.0%} of the rib cage on its side. "
        "Look for lung that was missed along the chest wall."
    )


def _in_wall(analysis: Analysis, lung: np.ndarray, side: Side) -> str | None:
    """Looking outwards from where the lung faces the ribs, one meets the chest wall and never the bowel."""
    thorax, surface = analysis.thorax, analysis.shape.surfaces[side]
    points_mm = surface.vertices_mm[surface.costal] + WALL_DEPTHS_MM[:, None, None] * surface.normals[surface.costal]
    cells = np.rint(points_mm / thorax.lattice.step_mm).astype(int)
    in_scan = ((cells >= 0) & (cells < lung.shape)).all(2)
    at = tuple(np.moveaxis(cells * in_scan[..., None], 2, 0))
    air = in_scan & thorax.body[at] & (thorax.hu[at] < WALL_AIR_HU) & ~lung[at]
    if air.any(0).mean() <= MOST_SHARE_UNDER_AIR:
        return None
    return f"There is air in the {side.name.lower()} chest wall. Check that none of it was taken as lung."
