"""Checks of the anatomy that no decision on a chunk can settle. Each gives a reason for review, or none."""

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.pyramid import halve
from lungseg.pipeline.analysis import Analysis
from lungseg.review.assemble import Draft
from lungseg.review.chunk import Side
from lungseg.tissue.offers import FREE_AIR

LEAST_AERATED_SHARE = 0.25
LEAST_SHARE_ON_RIBS = 0.6
UPSIDE_DOWN_WIDTH_RATIO = 1.1


def find_concerns(analysis: Analysis, draft: Draft) -> tuple[str, ...]:
    lung = draft.lung()
    concerns = [_against_header(analysis)]
    for side in Side:
        concerns += [_airless(analysis, side), _against_ribs(analysis, lung, side)]
    if any(verdict.source == FREE_AIR for verdict in draft.verdicts):
        concerns.append("Air with no vessels lies on the pleura. If it is a pneumothorax, reject its chunk.")
    return tuple(concern for concern in concerns if concern)


def _against_header(analysis: Analysis) -> str | None:
    thorax = analysis.thorax
    air = thorax.aerated[::2, ::2, ::2] > 0
    if not air.any():
        return None
    z, _, x = (2 * index for index in np.nonzero(air))
    low, lower, upper, high = np.percentile(z, [0.5, 10, 94, 99.5]).astype(int)
    # The spine is by far the largest bone on the midline, and it lies behind the middle of the body.
    column = np.s_[low : high + 1, :, max(int(thorax.midline) - 10, 0) : int(thorax.midline) + 11]
    bone, body = thorax.bone[column].sum((0, 2)), np.flatnonzero(thorax.body[column].mean((0, 2)) > 0.5)
    rear, front = np.array_split(bone[body][::-1], 2)
    spine_in_front = front.sum() > 1.5 * rear.sum()
    # The chest narrows towards the apices.
    top_width, bottom_width = (np.abs(x[level] - thorax.midline).mean() for level in (z >= upper, z <= lower))
    head_down = top_width > UPSIDE_DOWN_WIDTH_RATIO * bottom_width
    if not (spine_in_front or head_down):
        return None
    seen = " and ".join(
        words
        for words, found in (("the spine is in front", spine_in_front), ("the apices point down", head_down))
        if found
    )
    turned = {(True, False): "xy", (False, True): "xz", (True, True): "yz"}[bool(spine_in_front), bool(head_down)]
    return (
        f"The anatomy contradicts the header: {seen}, so right and left may be swapped. If the patient lay otherwise "
        f"than recorded, segment again with --orientation {thorax.scan.grid.orientation_code(reverse=turned)}."
    )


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
