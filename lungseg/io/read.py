"""Read a scan from whatever the user has."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from lungseg.io.grid import Grid
from lungseg.io.scan import Scan

if TYPE_CHECKING:
    from lungseg.io.dicom.series import Series

VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


def read_scan(
    source: "str | Path | sitk.Image | Series",
    *,
    series: str | int | None = None,
    hu_offset: float = 0,
    orientation: str | None = None,
) -> Scan:
    link: dict[str, Any] = {}
    if isinstance(source, sitk.Image):
        image = source
    else:
        path = Path(getattr(source, "folder", source)).resolve()
        image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)
        link = {"path": str(path)}
    grid = replace(Grid.of(image), orientation=orientation)
    hu = np.clip(grid.to_anatomical(sitk.GetArrayViewFromImage(image)) + hu_offset, -1024, 3071)
    return Scan(
        np.ascontiguousarray(hu, dtype=np.int16), grid, link | {"hu_offset": hu_offset, "orientation": orientation}
    )


def read_linked(link: Mapping[str, Any], source: str | Path | sitk.Image | None = None) -> Scan:
    """Read again what `Scan.source` describes, with the same options; from `source` if it has moved."""
    return read_scan(
        link["path"] if source is None else source,
        hu_offset=link.get("hu_offset", 0),
        orientation=link.get("orientation"),
    )


def read_mask(source: str | Path | sitk.Image, grid: Grid) -> np.ndarray:
    """A label image on `grid`, in its anatomical view."""
    image = source if isinstance(source, sitk.Image) else sitk.ReadImage(source)
    return np.ascontiguousarray(grid.to_anatomical(sitk.GetArrayFromImage(image)))
