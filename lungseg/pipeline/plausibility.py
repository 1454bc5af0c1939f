"""Checks of the anatomy that no decision on a chunk can settle. Each gives a reason for review, or none."""

import numpy as np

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
SPINE_HALF_WIDTH_MM = 20


def find_concerns(analysis: Analysis, draft: Draft) -> tuple[str, ...]:
    lung = draft.lung()
    concerns = [_against_header(analysis.thorax)]
    for side in Side:
        concerns += [_airless(analysis, side), _against_ribs(analysis, lung, side)]
    if any(verdict.source == FREE_AIR for verdict in draft.verdicts):
        concerns.append("Air with no vessels lies on the pleura. If it is a pneumothorax, reject its chunk.")
    return tuple(concern for concern in concerns if concern)


def _against_header(thorax: Thorax) -> str | None:
    z, _, x = (2 * index for index in np.nonzero(thorax.aerated[::2, ::2, ::2]))
    if not len(z):
        return None
    spine_in_front, head_down = _spine_is_in_front(thorax, z), _apices_point_down(z, np.abs(x - thorax.midline))
    if not (spine_in_front or head_down):
        return None
    seen = " and ".join(
        words
        for words, found in (("the spine is in front", spine_in_front), ("the apices point down", head_down))
        if found
    )
    turned = {(True, False): "xy", (False, True): "xz", (True, True): "yz"}[spine_in_front, head_down]
    return (
        f"The anatomy contradicts the header: {seen}, so right and left may be swapped. If the patient lay otherwise "
        f"than recorded, segment again with --orientation {thorax.scan.grid.orientation_code(reverse=turned)}."
    )


def _spine_is_in_front(thorax: Thorax, lung_z: np.ndarray) -> bool:
    """The spine is in every slice, and contrast in the heart only in some, so the slices with least bone decide."""
    low, high = np.percentile(lung_z, [0.5, 99.5]).astype(int)
    middle, reach = int(thorax.midline), round(SPINE_HALF_WIDTH_MM / thorax.lattice.step_mm)
    column = np.s_[low : high + 1, :, max(middle - reach, 0) : middle + reach + 1]
    depths = np.flatnonzero(thorax.body[column].mean((0, 2)) > 0.5)
    halves = np.array_split(thorax.bone[column].sum(2)[:, depths], 2, axis=1)
    front, rear = (np.percentile(half.sum(1), 20) for half in halves)
    return bool(front > PRONE_BONE_RATIO * rear)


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
