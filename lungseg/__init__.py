"""Segmentation of normal and diseased lungs in chest CT."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lungseg.errors import InputError
from lungseg.version import __version__

if TYPE_CHECKING:
    from lungseg.learning.training import train
    from lungseg.learning.training_set import TrainingSet
    from lungseg.pipeline.segment import segment
    from lungseg.review.review import Review

__all__ = ["InputError", "Review", "TrainingSet", "__version__", "segment", "train"]

# Imported on first use: `--help` stays quick, and Slicer can load the modules before the libraries are installed.
_HOMES = {
    "segment": "lungseg.pipeline.segment",
    "Review": "lungseg.review.review",
    "TrainingSet": "lungseg.learning.training_set",
    "train": "lungseg.learning.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lungseg' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
