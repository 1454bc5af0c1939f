"""A CT scan as the engine sees it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lungseg.io.grid import Grid
from lungseg.threads import thread_map

_HASH_PARTS = 8


@dataclass(frozen=True)
class Scan:
    hu: np.ndarray
    """int16 in the grid's anatomical view, C-contiguous, within -1024..3071. Never written to."""
    grid: Grid
    source: dict[str, Any] = field(default_factory=dict)
    """What links a case to this scan: the path and DICOM UIDs. It can identify a patient."""
    acquisition: dict[str, Any] = field(default_factory=dict)
    """Facts for the report that identify nobody, such as slice_thickness_mm and kernel."""
    warnings: tuple[str, ...] = ()
    concerns: tuple[str, ...] = ()
    """Reasons why a person should review any result on this scan."""
    regridded: bool = False
    """The slices were placed on a regular grid, so a mask fits this scan and not the files it came from."""


def voxel_hash(scan: Scan) -> str:
    """The same for the same scan, whatever its file format, axis order, data type or padding value."""
    parts = thread_map(
        lambda part: hashlib.sha256(part.data).digest(), np.array_split(scan.hu.reshape(-1), _HASH_PARTS)
    )
    return hashlib.sha256(str(scan.hu.shape).encode() + b"".join(parts)).hexdigest()
