"""Read a scan from whatever the user has."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.grid import Grid
from lungseg.io.hounsfield import fill_with_hounsfield
from lungseg.io.itk import volume_of_image
from lungseg.io.limits import FEWEST_SLICES, check_corrections, check_placement, check_size, check_spacing
from lungseg.io.mask import read_labels, read_mask
from lungseg.io.regrid import MOST_SKEW, even_out, resample, squared
from lungseg.io.scan import Scan
from lungseg.io.sources import VOLUME_SUFFIXES, existing, opening
from lungseg.io.volume import Volume

if TYPE_CHECKING:
    from lungseg.io.dicom.series import Series

__all__ = ["VOLUME_SUFFIXES", "read_labels", "read_linked", "read_mask", "read_scan"]

_FITS_REGULAR_SCAN = "The masks fit the regular scan that is saved with the case, not the original slices."


def read_scan(
    source: "str | os.PathLike[str] | sitk.Image | Series",
    *,
    series: str | int | None = None,
    hu_offset: float = 0,
    orientation: str | None = None,
) -> Scan:
    """Read a volume file, DICOM (a folder, one of its files, a zip, or a series already found) or an image.

    `series` picks a DICOM series by number, UID or a pattern for its description or kernel. `hu_offset` is added to
    the values. `orientation`, such as "RAS", says where the columns, rows and slices run to, if the header is wrong.
    """
    orientation = orientation and orientation.upper()
    check_corrections(hu_offset, orientation)
    if isinstance(source, sitk.Image):
        return _scan_of(volume_of_image(source, "The image", FEWEST_SLICES), {}, hu_offset, orientation)
    if isinstance(source, str | os.PathLike):
        with existing(source) as path, opening(path, None if series is None else str(series)) as volume:
            return _scan_of(volume, {"path": str(path)}, hu_offset, orientation)
    if not hasattr(source, "slices"):
        raise InputError(f"A scan is a path or a SimpleITK image, not {type(source).__name__}: it needs a voxel size.")
    from lungseg.io.dicom.stack import volume_of_series

    with existing(source.folder) as path:
        return _scan_of(volume_of_series(source), {"path": str(path)}, hu_offset, orientation)


def read_linked(link: Mapping[str, Any], source: str | os.PathLike[str] | sitk.Image | None = None) -> Scan:
    """Read again what `Scan.source` describes, with the same options; from `source` if it has moved."""
    if source is None and not link.get("path"):
        raise InputError("This scan was given as an image with no file behind it. Give the scan again.")
    options = {name: link[name] for name in ("series", "hu_offset", "orientation") if name in link}
    return read_scan(link["path"] if source is None else source, **options)


def _scan_of(volume: Volume, link: dict[str, Any], hu_offset: float, orientation: str | None) -> Scan:
    grid = replace(volume.grid, orientation=orientation)
    check_spacing(grid.size, grid.spacing, volume.name)
    check_placement(grid, volume.name)
    regular = squared(grid) if grid.skew > MOST_SKEW else grid
    check_size(regular.size, volume.name)

    hu = np.empty(grid.shape, np.int16)
    if volume.heights is None:
        fill_with_hounsfield(grid.to_stored(hu), volume, hu_offset)
    else:
        uneven = np.empty((len(volume.heights), *grid.size[1::-1]), np.int16)
        fill_with_hounsfield(uneven, volume, hu_offset)
        even_out(uneven, volume.heights, grid.to_stored(hu))
        del uneven
    concerns = [*volume.concerns, *_orientation_concerns(volume, grid)]
    if regular is not grid:
        hu = resample(hu, grid, regular)
        tilt = math.degrees(math.asin(grid.skew))
        concerns.append(
            f"The slices are tilted by {tilt:.1f} degrees (gantry tilt) and were placed by their positions."
        )
    regridded = regular is not grid or volume.heights is not None

    warnings = list(volume.warnings)
    if regridded:
        warnings.append(_FITS_REGULAR_SCAN)
    if hu_offset:
        warnings.append(f"{hu_offset:g} was added to the stored values (--hu-offset).")
    if orientation:
        warnings.append(f"The axes were taken as {orientation}; the header says {volume.grid.orientation_code()}.")
    spacing_mm = [round(step, 4) for step in regular.spacing_mm]
    acquisition = {"slice_thickness_mm": spacing_mm[0], "kernel": None, "spacing_mm": spacing_mm[::-1]}
    options = {name: value for name, value in (("hu_offset", hu_offset), ("orientation", orientation)) if value}
    source = link | volume.link | options
    return Scan(hu, regular, source, acquisition | volume.acquisition, tuple(warnings), tuple(concerns), regridded)


def _orientation_concerns(volume: Volume, grid: Grid) -> list[str]:
    """A mirrored chest looks almost like a true one, so left and right rest on the header."""
    bare = grid.spacing == (1, 1, 1) and not any(grid.origin) and (grid.cosines == np.identity(3)).all()
    doubt = volume.doubt_about_sides or ("has no voxel size, position or orientation of its own" if bare else "")
    if not doubt or grid.orientation:
        return []
    return [
        f"The scan's header {doubt}, so left and right may be swapped. Its axes were taken as "
        f"{grid.orientation_code()}; check the side of the heart, and use --orientation to confirm or correct them."
    ]
