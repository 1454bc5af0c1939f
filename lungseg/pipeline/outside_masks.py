"""Masks from other tools, as inputs to fusion."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from lungseg.anatomy.thorax import Thorax
from lungseg.errors import InputError
from lungseg.io.read import read_mask
from lungseg.review.chunk import Side
from lungseg.storage import Arrays
from lungseg.tissue.classify import Tissue

MaskSource: TypeAlias = str | Path | sitk.Image
MOST_MASKS = 5
_LEAST_LUNG_SHARE = 0.5
_SILENT_BELOW_SHARE = 0.05


def read_outside_masks(sources: Sequence[MaskSource], thorax: Thorax, lung: np.ndarray) -> Arrays:
    """Boolean masks on the lattice, named by number since a file name can identify a patient.

    Sides and lobes are dropped. So are labels that lie mostly outside `lung`, such as the other organs in a
    whole-body segmentation.
    """
    masks = {}
    for number, source in enumerate(sources, start=1):
        labels = read_mask(source, thorax.scan.grid)
        cells = thorax.lattice.nearest(labels)
        values, index, counts = np.unique(cells[cells != 0], return_inverse=True, return_counts=True)
        lung_labels = values[np.bincount(index, lung[cells != 0], len(values)) >= _LEAST_LUNG_SHARE * counts]
        if not len(lung_labels):
            name = f"Outside mask {number}" if isinstance(source, sitk.Image) else str(source)
            raise InputError(f"{name} has no label that lies in this scan's lungs. Check that it belongs to this scan.")
        masks[f"mask-{number}"] = thorax.lattice.average(np.isin(labels, lung_labels)) > 0.5
    return masks


def completed(mask: np.ndarray, tissue: Tissue) -> np.ndarray:
    """A mask of one lung says nothing against the other, so there it agrees with the tissue network."""
    for side in Side:
        lung = (tissue.lung > 0.5) & (tissue.sides == side)
        if np.count_nonzero(mask & lung) < _SILENT_BELOW_SHARE * np.count_nonzero(lung):
            mask = mask | lung
    return mask
