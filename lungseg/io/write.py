"""Write masks and scans on the grid they came from."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.io.grid import Grid
from lungseg.io.scan import Scan
from lungseg.storage import replacing


def write_mask(labels: np.ndarray, grid: Grid, path: str | Path) -> None:
    """Write labels, given in the anatomical view, whole or not at all. The suffix chooses the format."""
    with replacing(Path(path)) as draft:
        sitk.WriteImage(grid.to_image(labels.view(np.uint8) if labels.dtype == bool else labels), draft, True, 1)


def write_scan(scan: Scan, path: str | Path) -> None:
    write_mask(scan.hu, scan.grid, path)
