"""Volumes through SimpleITK, without the noise that its libraries print."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.io.grid import Grid
from lungseg.io.limits import check_size, damaged, not_hounsfield
from lungseg.io.volume import Volume, rescale, slabs_of

_one_at_a_time = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """ITK's C libraries write straight to the process's error stream, and quote headers there."""
    with _one_at_a_time, ExitStack() as restore:
        restore.callback(sitk.ProcessObject.SetGlobalWarningDisplay, sitk.ProcessObject.GetGlobalWarningDisplay())
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
        with suppress(OSError), Path(os.devnull).open("wb") as nowhere:  # a windowed program has no such stream
            terminal = os.dup(2)
            restore.callback(os.close, terminal)
            restore.callback(os.dup2, terminal, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


def itk_can_open(path: Path) -> bool:
    """ITK takes UTF-8 names only, and on Windows some of its readers take ASCII only."""
    return str(path).isascii() if os.name == "nt" else str(path).isprintable()


@contextmanager
def reading(path: Path, image_io: str) -> Iterator[sitk.ImageFileReader]:
    """A reader that has read the header. What ITK raises inside becomes a refusal that names the file."""
    with ExitStack() as stack:
        opened = path
        if not itk_can_open(path):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            opened = Path(shutil.copyfile(path, folder / f"volume{path.suffix if path.suffix.isalnum() else ''}"))
        reader = sitk.ImageFileReader()
        reader.SetImageIO(image_io)
        reader.SetFileName(str(opened))
        try:
            reader.ReadImageInformation()
            yield reader
        except RuntimeError as error:
            if "allocate" in str(error):
                raise MemoryError(f"Not enough memory to read {path}.") from error
            raise damaged(path) from error


def grid_of(header: sitk.Image | sitk.ImageFileReader, name: str, fewest_slices: int) -> Grid:
    """The first three dimensions, once it is known that there is nothing in the others."""
    check_size(header.GetSize(), name, fewest_slices)
    dimensions = header.GetDimension()
    direction = np.identity(max(dimensions, 3))
    direction[:dimensions, :dimensions] = np.reshape(header.GetDirection(), (dimensions, dimensions))
    return Grid(
        (*header.GetSize(), 1)[:3],
        (*header.GetSpacing(), 1.0)[:3],
        (*header.GetOrigin(), 0.0)[:3],
        tuple(direction[:3, :3].ravel().tolist()),
    )


def check_scalar(components: int, name: str) -> None:
    if components > 1:
        raise not_hounsfield(name, f"a colour (RGB) image, or 4-D with several frames ({components} values a voxel)")


def volume_of_image(image: sitk.Image, name: str, fewest_slices: int) -> Volume:
    check_scalar(image.GetNumberOfComponentsPerPixel(), name)
    grid = grid_of(image, name, fewest_slices)
    return Volume(name, grid, slabs_of_image(image, grid))


def slabs_of_image(image: sitk.Image, grid: Grid) -> Iterator[np.ndarray]:
    """Copies, as a view would outlive the image that owns its memory."""
    for slab in slabs_of(sitk.GetArrayViewFromImage(image).reshape(grid.size[::-1])):
        yield rescale(slab.copy(), 1, 0)
