"""Read a scan from whatever the user has."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.io.grid import Grid
from lungseg.io.scan import Scan


def read_scan(source: str | Path | sitk.Image) -> Scan:
    if isinstance(source, sitk.Image):
        image, link = source, {}
    else:
        path = Path(source).resolve()
        image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)
        link = {"path": str(path)}
    grid = Grid.of(image)
    hu = np.clip(grid.to_anatomical(sitk.GetArrayViewFromImage(image)), -1024, 3071)
    return Scan(np.ascontiguousarray(hu, dtype=np.int16), grid, link)


def read_mask(source: str | Path | sitk.Image, grid: Grid) -> np.ndarray:
    """A label image on `grid`, in its anatomical view."""
    image = source if isinstance(source, sitk.Image) else sitk.ReadImage(source)
    return np.ascontiguousarray(grid.to_anatomical(sitk.GetArrayFromImage(image)))
