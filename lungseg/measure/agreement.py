"""Every figure of one lung against its reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungseg.imaging.morphology import bounding_box
from lungseg.measure.coverage import Coverage
from lungseg.measure.distance import surface_distances
from lungseg.measure.overlap import ALL_AXES, Overlap, boundary_band, outer_layer


@dataclass(frozen=True)
class Agreement:
    dice: float
    tolerant_dice: float
    """Dice without the voxels on either side of the reference's boundary."""
    jaccard: float
    sensitivity: float
    specificity: float
    hausdorff_mm: float
    hausdorff95_mm: float
    mean_surface_distance_mm: float


def agreement(
    result: np.ndarray,
    reference: np.ndarray,
    spacing_mm: Sequence[float],
    ignored: np.ndarray | None = None,
    coverage: Coverage | None = None,
) -> Agreement:
    """Compare two boolean masks, not both empty, outside `ignored` and on the slices of `coverage`."""
    box = bounding_box(result | reference)
    scored = np.ones(reference.shape, bool) if ignored is None else ~ignored
    axes: tuple[int, ...] = ALL_AXES
    if coverage is not None:
        # Nothing is known between the slices, so boundaries are outlines within them.
        scored &= coverage.mask
        axes = coverage.in_plane
    scored_voxels = int(np.count_nonzero(scored))
    result, reference, scored = result[box], reference[box], scored[box]
    plain = Overlap.of(result, reference, scored)
    tolerant = Overlap.of(result, reference, scored & ~boundary_band(reference, axes))
    # A result that differs from the reference only where it is ignored must be at no distance from it.
    comparable = np.where(scored, result, reference)
    return Agreement(
        plain.dice,
        tolerant.dice,
        plain.jaccard,
        plain.sensitivity,
        plain.specificity(scored_voxels),
        *surface_distances(outer_layer(comparable, axes), outer_layer(reference, axes), spacing_mm),
    )
