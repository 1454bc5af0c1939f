"""From a scan to its review."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from lungseg.errors import InputError
from lungseg.io.mask import check_mask
from lungseg.io.read import read_scan
from lungseg.io.scan import Scan
from lungseg.models.model import Model, load_model
from lungseg.pipeline.analysis import Progress, analyse, no_progress
from lungseg.pipeline.options import Options
from lungseg.pipeline.outside_masks import MOST_MASKS, MaskSource, read_outside_masks
from lungseg.pipeline.propose import propose
from lungseg.review.review import Review

if TYPE_CHECKING:
    from lungseg.io.dicom.series import Series


def segment(
    scan: "str | Path | sitk.Image | Series | Scan",
    method: str = "fusion",
    *,
    model: Model | str | Path | None = None,
    inputs: Sequence[str] | None = None,
    masks: Sequence[MaskSource] = (),
    seeds_mm: Sequence[Sequence[float]] = (),
    refine: bool | None = None,
    keep_trachea: bool = False,
    series: str | None = None,
    hu_offset: float = 0,
    orientation: str | None = None,
    progress: Progress | None = None,
) -> Review:
    """Segment the lungs in a chest CT. Raises InputError for a scan, model or option that is refused."""
    if isinstance(inputs, str):
        inputs = inputs.split(",")
    if isinstance(masks, str | Path | sitk.Image):
        masks = [masks]
    if len(seeds_mm) and np.ndim(seeds_mm[0]) == 0:
        raise InputError(f"seeds_mm is a list of points, such as [{tuple(seeds_mm)}].")
    seeds = tuple(tuple(map(float, seed)) for seed in seeds_mm)
    options = Options(method, None if inputs is None else tuple(inputs), refine, seeds, keep_trachea)
    _check_masks(options, len(masks))
    progress = progress or no_progress
    loaded = load_model(model)
    if not isinstance(scan, Scan):
        progress(0.0, "Reading the scan")
        scan = read_scan(scan, series=series, hu_offset=hu_offset, orientation=orientation)
    for mask in masks:
        check_mask(mask, scan.grid)
    # Our own threads use the cores, and sums that BLAS splits would depend on how many there are.
    with threadpool_limits(1, "blas"):
        analysis = analyse(scan, loaded, progress)
        progress(0.7, "Deciding the chunks")
        outside_masks = read_outside_masks(masks, analysis.thorax, analysis.tissue.lung)
        return Review(propose(analysis, options, outside_masks), scan)


def _check_masks(options: Options, count: int) -> None:
    if count and options.method != "fusion":
        raise InputError(f"Outside masks are inputs to the method fusion, not to {options.method}.")
    if count > MOST_MASKS:
        raise InputError(f"Fusion takes at most {MOST_MASKS} outside masks, not {count}.")
    if not count and not options.segmenters:
        raise InputError("Fusion needs at least one input or outside mask.")
