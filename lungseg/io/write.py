"""Write masks and scans on the grid they came from."""

import errno
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.grid import Grid
from lungseg.io.itk import quietly
from lungseg.io.nifti import write_nifti
from lungseg.io.scan import Scan
from lungseg.io.sources import NIFTI_SUFFIXES
from lungseg.storage import replacing


def write_mask(labels: np.ndarray, grid: Grid, path: str | Path, fields: Mapping[str, str] | None = None) -> None:
    """Write an array in the anatomical view, whole or not at all. `fields` go into a NRRD or MetaImage header."""
    path = Path(path)
    if labels.shape != grid.shape:
        raise ValueError(f"An array of shape {labels.shape} does not fit a grid of shape {grid.shape}.")
    if not path.name.lower().endswith((*NIFTI_SUFFIXES, ".nrrd", ".mha")):
        raise InputError(f"{path.name} must end in .nii.gz, .nii, .nrrd or .mha.")
    values = labels.view(np.uint8) if labels.dtype == bool else labels
    with replacing(path) as draft:
        if path.name.lower().endswith(NIFTI_SUFFIXES):
            write_nifti(grid.to_stored(values), grid, draft)
        else:
            _write_with_itk(grid.to_image(values), fields or {}, draft)


def write_scan(scan: Scan, path: str | Path) -> None:
    write_mask(scan.hu, scan.grid, path)


def _write_with_itk(image: sitk.Image, fields: Mapping[str, str], path: Path) -> None:
    """By way of a plain name, which ITK can always take, and a copy, which tells when the disk is full."""
    for key, value in fields.items():
        image.SetMetaData(key, value)
    with tempfile.TemporaryDirectory() as folder, quietly():
        plain = Path(folder) / f"volume{path.suffix.lower()}"
        try:
            sitk.WriteImage(image, plain, useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise OSError(errno.EIO, "The temporary folder cannot be written", folder) from error
        shutil.copyfile(plain, path)
