"""Between a review's arrays and the images and points of its users."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.imaging.run_algebra import paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.io.grid import Grid
from lungseg.io.read import read_mask
from lungseg.review.proposal import Proposal
from lungseg.review.state import EFFUSION

# For `Runs.relabel` on a result.
LUNG_MASK = np.array([0, 1, 2, 0], np.uint8)
EFFUSION_MASK = np.array([0, 0, 0, 1], np.uint8)


def voxel_at(grid: Grid, point_mm: Sequence[float]) -> np.ndarray | None:
    """The flat index of the voxel at a point in LPS, or None outside the scan."""
    if np.shape(point_mm) != (3,):
        raise InputError(f"A point is three numbers, x, y and z in LPS millimetres; {point_mm!r} is not.")
    index = np.rint(grid.index_of(point_mm))
    inside = np.all((index >= 0) & (index < grid.shape))
    return np.asarray(np.ravel_multi_index(tuple(index.astype(int)), grid.shape)) if inside else None


def edited_labels(labels: sitk.Image | np.ndarray | Runs, grid: Grid, before: Runs) -> Runs:
    """An array is ordered as SimpleITK gives it. A mask of the lungs alone leaves the effusion of `before` as it is."""
    if isinstance(labels, sitk.Image):
        runs = Runs.encode(read_mask(labels, grid))
    elif labels.shape != (shape := grid.shape if isinstance(labels, Runs) else grid.size[::-1]):
        raise InputError(f"The edited labels have the shape {labels.shape}, and the scan has {shape}.")
    else:
        runs = labels if isinstance(labels, Runs) else Runs.encode(grid.to_anatomical(labels))
    if len(unknown := np.setdiff1d(runs.labels, range(EFFUSION + 1))):
        raise InputError(f"Edited labels must be 0, 1 (right), 2 (left) or 3 (effusion); {unknown[0]} was found.")
    runs = with_labels(runs, runs.labels.astype(np.uint8))
    if isinstance(labels, Runs) or EFFUSION in runs.labels:
        return runs
    return paint(before.select(before.labels == EFFUSION), runs)


def layer_image(proposal: Proposal, name: str) -> sitk.Image:
    if name not in proposal.layers:
        raise InputError(f"There is no layer {name!r}. This review has: {', '.join(proposal.layers) or 'none'}.")
    first, *next_along_xyz = proposal.grid.point_of(proposal.lattice.to_scan([(0, 0, 0), *np.eye(3)[::-1]]))
    image = sitk.GetImageFromArray(proposal.layers[name].astype(np.uint8))
    image.SetOrigin(first.tolist())
    image.SetSpacing(proposal.lattice.spacing_mm)
    image.SetDirection(((np.array(next_along_xyz) - first).T / proposal.lattice.step_mm).reshape(-1).tolist())
    return image
