"""Tell what a path holds, and open it."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lungseg.errors import InputError
from lungseg.io.limits import FEWEST_SLICES, damaged, not_hounsfield
from lungseg.io.nifti import volume_of_nifti
from lungseg.io.text_headers import METAIMAGE, NRRD, volume_of_file
from lungseg.io.volume import Volume

_IMAGE_IO = {".nrrd": NRRD, ".nhdr": NRRD, ".mha": METAIMAGE, ".mhd": METAIMAGE}
NIFTI_SUFFIXES = (".nii", ".nii.gz")
VOLUME_SUFFIXES = (*NIFTI_SUFFIXES, *_IMAGE_IO)
FORMATS = "NIfTI (.nii, .nii.gz), NRRD (.nrrd, .nhdr) or MetaImage (.mha, .mhd)"
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_PICTURES = "PNG, JPEG or the like"
MOST_ZIP_BYTES = 4 * 2**30
MOST_ZIP_FILES = 100_000


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_SUFFIXES)


@contextmanager
def existing(source: str | os.PathLike[str]) -> Iterator[Path]:
    """The absolute path. A link keeps its name, as the suffix of its target (in git-annex, say) may tell nothing."""
    given = Path(source).expanduser()
    try:
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        if not os.fspath(source) or not path.exists():
            raise InputError(f"{source} does not exist. Check the path.")
        if not path.is_dir() and not path.stat().st_size:
            raise InputError(f"{path} is empty (0 bytes). Copy or export it again.")
        yield path
    except PermissionError as error:
        raise InputError(f"{error.filename or source} cannot be read: permission is denied.") from error


def open_volume_file(path: Path, fewest_slices: int = FEWEST_SLICES) -> Volume:
    if path.name.lower().endswith(NIFTI_SUFFIXES):
        return volume_of_nifti(path, fewest_slices)
    return volume_of_file(path, _IMAGE_IO[path.suffix.lower()], fewest_slices)


@contextmanager
def opening(path: Path, series: str | None) -> Iterator[Volume]:
    """The scan at `path`. Its voxels must be read inside the block."""
    if path.is_dir():
        yield _open_folder(path, series)
    elif is_volume_file(path):
        yield open_volume_file(path)
    elif path.suffix.lower() == ".zip":
        with _unpacked(path) as folder:
            yield _open_folder(folder, series)
    else:
        yield _open_other_file(path, series)


def _open_other_file(path: Path, series: str | None) -> Volume:
    from lungseg.io.dicom.discover import series_of_file
    from lungseg.io.dicom.stack import volume_of_series

    if found := series_of_file(path, series):
        return volume_of_series(*found)
    if path.suffix.lower() in _PICTURE_SUFFIXES:
        raise not_hounsfield(path, f"a picture ({_PICTURES})")
    raise InputError(
        f"{path} is not in a format that LungSeg reads. Give DICOM (a folder, a file or a zip), {FORMATS}."
    )


def _open_folder(folder: Path, series: str | None) -> Volume:
    from lungseg.io.dicom.discover import series_of_folder
    from lungseg.io.dicom.stack import volume_of_series

    others: list[Path] = []
    if found := series_of_folder(folder, series, others.append):
        return volume_of_series(*found)
    volumes = [path for path in others if is_volume_file(path)]
    if len(volumes) == 1:
        with existing(volumes[0]) as path:
            return open_volume_file(path)
    if volumes:
        raise InputError(
            f"{folder} holds no DICOM, but {len(volumes)} volume files, such as {volumes[0].name}. "
            "Name one of them, or use `lungseg batch` for all."
        )
    if any(path.suffix.lower() in _PICTURE_SUFFIXES for path in others):
        raise not_hounsfield(folder, f"a folder of pictures ({_PICTURES})")
    raise InputError(f"{folder} holds no scan: no DICOM files, and no {FORMATS}. Unpack any archives in it first.")


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lungseg-") as name:
        folder = Path(name).resolve()
        try:
            with zipfile.ZipFile(path) as archive:
                _check_zip(archive.infolist(), path, folder)
                archive.extractall(folder)  # drops "..", drives and leading slashes, and makes no links
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise damaged(path) from error
        except (RuntimeError, OSError) as error:
            why = getattr(error, "strerror", None) or "it has a password, or an unusual compression"
            raise InputError(f"{path} cannot be unpacked: {why}. Unpack it yourself and give the folder.") from error
        try:
            yield folder
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from error


def _check_zip(members: list[zipfile.ZipInfo], path: Path, folder: Path) -> None:
    """zipfile never unpacks more than the size that a member declares."""
    size = sum(member.file_size for member in members)
    if size > MOST_ZIP_BYTES or len(members) > MOST_ZIP_FILES:
        raise InputError(
            f"{path} unpacks to {size / 2**30:.1f} GB in {len(members):,} files; the limit for a zip is "
            f"{MOST_ZIP_BYTES >> 30} GB and {MOST_ZIP_FILES:,} files. Unpack it yourself and give the folder."
        )
    if size > shutil.disk_usage(folder).free:
        raise InputError(f"{folder.parent} has no room for the {size >> 20} MB in {path}. Unpack it elsewhere.")
