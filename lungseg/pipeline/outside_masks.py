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
_APART_BELOW_SHARE = 0.2


def read_outside_masks(sources: Sequence[MaskSource], thorax: Thorax, lung: np.ndarray) -> Arrays:
    """Boolean masks on the lattice, named by number since a file name can identify a patient.

    Sides and lobes are dropped. So are labels that lie mostly outside `lung`, such as the other organs in a
    whole-body segmentation. Masks that do not overlap, such as a file for each lobe, are parts of one input.
    """
    masks: list[np.ndarray] = []
    for number, source in enumerate(sources, start=1):
        labels = read_mask(source, thorax.scan.grid)
        cells = thorax.lattice.nearest(labels)
        values, index, counts = np.unique(cells[cells != 0], return_inverse=True, return_counts=True)
        lung_labels = values[np.bincount(index, lung[cells != 0], len(values)) >= _LEAST_LUNG_SHARE * counts]
        if not len(lung_labels):
            name = f"Outside mask {number}" if isinstance(source, sitk.Image) else str(source)
            raise InputError(f"{name} has no label that lies in this scan's lungs. Check that it belongs to this scan.")
        _add_part(masks, thorax.lattice.average(np.isin(labels, lung_labels)))
    return {f"mask-{number}": shares > 0.5 for number, shares in enumerate(masks, start=1)}


def _add_part(masks: list[np.ndarray], part: np.ndarray) -> None:
    """Each holds its share of every cell, so that no seam is left where two lobes meet."""
    for whole in masks:
        if np.minimum(whole, part).sum() < _APART_BELOW_SHARE * min(whole.sum(), part.sum()):
            whole += part
            return
    masks.append(part)


def completed(mask: np.ndarray, tissue: Tissue) -> np.ndarray:
    """A mask of one lung says nothing against the other, so there it agrees with the tissue network."""
    for side in Side:
        lung = (tissue.lung > 0.5) & (tissue.sides == side)
        if np.count_nonzero(mask & lung) < _SILENT_BELOW_SHARE * np.count_nonzero(lung):
            mask = mask | lung
    return mask
