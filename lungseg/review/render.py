"""From regions on the lattice to regions on the scan's grid, as sharp as the scan.

Where air meets tissue the scan's own voxels place the boundary. Where tissue meets tissue, as between a mass and the
chest wall, there is no edge to find, and the boundary is the smoothed outline of the cells.
"""

import numpy as np

from lungseg.anatomy.thorax import AERATED_HU, Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import interpolate_axis, smooth
from lungseg.imaging.runs import Runs
from lungseg.threads import thread_map

PLEURA_HU = -400
"""About halfway up the edge from aerated lung to the chest wall."""
CLEAR_LUNG_HU = -600
CLOSING_RADIUS_MM = 1.0
_SLICES_AT_ONCE = 8


def render(regions: np.ndarray, is_lung: np.ndarray, is_chunk: np.ndarray, thorax: Thorax) -> Runs:
    """`regions` is int16 on the lattice, and the two tables say what each of its numbers is."""
    lattice, scan = thorax.lattice, thorax.scan
    step_mm = lattice.step_mm
    cells = morphology.bounding_box(regions > 0, margin=3)
    regions, hu = regions[cells], thorax.hu[cells]
    lung, held = is_lung[regions], regions > 0
    blocked = morphology.dilate(thorax.airways[cells] | thorax.gas[cells], step_mm, step_mm) & ~held
    halo = morphology.dilate(held, 2 * step_mm, step_mm)
    dense_chunks = is_chunk[regions] & (hu >= PLEURA_HU)

    # What a voxel belongs to if it is air, if it is tissue within the lung, and if it is tissue outside.
    if_air = morphology.extend_labels(regions * ~dense_chunks, halo & ~blocked, steps=1)
    if_air = morphology.extend_labels(np.where(if_air > 0, if_air, regions), halo & ~blocked, steps=1)
    if_within = morphology.extend_labels(regions * (lung & dense_chunks), lung & (hu > -700), steps=1)
    if_within = morphology.extend_labels(np.where(if_within > 0, if_within, regions * lung), halo, steps=3)
    if_outside = morphology.extend_labels(regions * ~lung, halo, steps=2)

    # Among the cysts of honeycombing, the edge of the air is not the pleura.
    aerated = lung & (hu < AERATED_HU) & (smooth((hu - CLEAR_LUNG_HU) * lung) < 0)
    aerated_edge = morphology.dilate(aerated, step_mm, step_mm) & ~morphology.erode(lung, step_mm, step_mm)
    outlines = thread_map(
        smooth, (lung & ~aerated_edge, held & ~(aerated_edge & morphology.dilate(~held, step_mm, step_mm)))
    )

    box = _scan_box(cells, thorax)
    z, y, x = (at - part.start for at, part in zip(lattice.cell_positions(box), cells, strict=True))
    nearest = [np.clip(np.rint(at).astype(int), 0, size - 1) for at, size in zip((z, y, x), regions.shape, strict=True)]
    closing_steps = round(CLOSING_RADIUS_MM / min(scan.grid.spacing_mm[1:]))

    def render_slab(first: int) -> Runs:
        slices = slice(first, first + _SLICES_AT_ONCE)
        planes, plane_of = np.unique(nearest[0][slices], return_inverse=True)

        def spread(labels: np.ndarray) -> np.ndarray:
            return labels.take(nearest[2], 2).take(nearest[1], 1)[plane_of]

        def inside(outline: np.ndarray) -> np.ndarray:
            # In bytes, the last and largest interpolation moves a quarter of the memory.
            rows = (interpolate_axis(interpolate_axis(outline, z[slices], 0), x, 2) * 15.9).astype(np.uint8)
            below = np.clip(y, 0, rows.shape[1] - 1).astype(int)
            weight = np.rint(16 * np.clip(y - below, 0, 1)).astype(np.uint8)[:, None]
            return rows.take(below, 1) * (16 - weight) + rows.take(below + 1, 1, mode="clip") * weight > 119

        air = scan.hu[box][slices] < PLEURA_HU
        lung_air = air & spread(is_lung[if_air[planes]])
        within = _close_in_plane(lung_air | inside(outlines[0]), closing_steps)
        labels = spread(if_outside[planes]) * inside(outlines[1])
        np.copyto(labels, spread(if_within[planes]), where=within)
        np.copyto(labels, spread(if_air[planes]), where=lung_air | air & ~within)
        return Runs.encode(labels, (box[0].start + first, box[1].start, box[2].start), scan.grid.shape)

    return Runs.join(thread_map(render_slab, range(0, len(z), _SLICES_AT_ONCE)))


def _scan_box(cells: tuple[slice, ...], thorax: Thorax) -> tuple[slice, ...]:
    low = np.ceil(thorax.lattice.to_scan([part.start - 0.5 for part in cells])).astype(int)
    high = np.ceil(thorax.lattice.to_scan([part.stop - 0.5 for part in cells])).astype(int)
    return tuple(map(slice, np.maximum(low, 0).tolist(), np.minimum(high, thorax.scan.grid.shape).tolist()))


def _close_in_plane(mask: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(2):
        for _ in range(steps):
            mask = morphology.grow(mask, (1, 2))
        mask = ~mask
    return mask
