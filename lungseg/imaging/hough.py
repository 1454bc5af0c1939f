"""The Hough transform for dark discs in the slices of a volume."""

from collections.abc import Iterable

import numpy as np

from lungseg.imaging.morphology import neighbour_pairs


def disc_votes(hu: np.ndarray, dark: np.ndarray, radii: Iterable[float]) -> np.ndarray:
    """For each voxel of `dark`: how many voxels of its rim lie on one circle around that voxel.

    Each rim voxel votes down its gradient. Votes one voxel off count too, since no airway is quite round.
    """
    rim = np.zeros_like(dark)
    for here, beside in neighbour_pairs((1, 2)):
        rim[here] |= dark[here] & ~dark[beside]
    z, y, x = (index + offset for index, offset in zip(np.nonzero(rim[:, 1:-1, 1:-1]), (0, 1, 1), strict=True))
    along_y = sum(weight * (hu[z, y + 1, x + at] - hu[z, y - 1, x + at]) for at, weight in ((-1, 1), (0, 2), (1, 1)))
    along_x = sum(weight * (hu[z, y + at, x + 1] - hu[z, y + at, x - 1]) for at, weight in ((-1, 1), (0, 2), (1, 1)))
    slope = np.maximum(np.hypot(along_y, along_x), 1e-6)
    votes = np.zeros(dark.sum(), np.uint16)
    for radius in radii:
        centre = (np.rint(at - radius * along / slope).astype(int) for at, along in ((y, along_y), (x, along_x)))
        counts = np.zeros(hu.shape, np.uint16)
        cells, times = np.unique(np.ravel_multi_index((z, *centre), hu.shape, mode="clip"), return_counts=True)
        counts.flat[cells] = times
        for axis in (1, 2):
            near = counts.copy()
            for here, beside in neighbour_pairs((axis,)):
                counts[here] += near[beside]
        np.maximum(votes, counts[dark], out=votes)
    return votes


def rim_of_disc(area: np.ndarray) -> np.ndarray:
    """The votes that a disc of so many voxels gets."""
    return np.maximum(4 * np.sqrt(2 * area / np.pi), 1)
