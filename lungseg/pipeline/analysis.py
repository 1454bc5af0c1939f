"""What all methods share, computed once per scan."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lungseg.anatomy.thorax import Thorax, find_thorax
from lungseg.errors import InputError
from lungseg.io.scan import Scan
from lungseg.models.model import Model, shipped_model
from lungseg.shape.segmenter import ShapeResult, segment_by_shape
from lungseg.tissue.classify import FEATURES_VERSION, Tissue, TissueFeatures

Progress = Callable[[float, str], None]


def no_progress(fraction: float, step: str) -> None:
    """For callers that show none."""


@dataclass(frozen=True)
class Analysis:
    thorax: Thorax
    shape: ShapeResult
    tissue: Tissue
    model: Model


def analyse(scan: Scan, model: Model, progress: Progress = no_progress) -> Analysis:
    _check_fits(model)
    progress(0.2, "Finding the chest and airways")
    thorax = find_thorax(scan)
    progress(0.3, "Matching the shape model")
    shape = segment_by_shape(thorax, model.part("shape"))
    progress(0.5, "Telling lung from its neighbours")
    return Analysis(thorax, shape, TissueFeatures(thorax, shape).classify(model.part("tissue")), model)


def _check_fits(model: Model) -> None:
    """A trained model carries the shape model and the network of the LungSeg that trained it."""
    shipped, network = shipped_model(), model.part("tissue")
    is_whole = all(model.part(name).keys() >= shipped.part(name).keys() for name in ("shape", "tissue"))
    if not (
        is_whole
        and np.array_equal(network["features_version"], FEATURES_VERSION)
        and network["weights_0"].shape[:1] == shipped.part("tissue")["weights_0"].shape[:1]
    ):
        raise InputError(f"The model {model.name!r} was made for another version of LungSeg. Train it again.")
