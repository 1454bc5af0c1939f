"""NRRD and MetaImage: ITK interprets the header, and voxels that lie in one block are streamed."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.itk import check_scalar, grid_of, quietly, reading, slabs_of_image
from lungseg.io.streams import read_slabs, unpacking
from lungseg.io.volume import Volume, rescale

NRRD, METAIMAGE = "NrrdImageIO", "MetaImageIO"
_LONGEST_HEADER_BYTES = 2**20


class _Block(NamedTuple):
    path: Path
    start: int
    compressed: bool
    big_endian: bool


def volume_of_file(path: Path, image_io: str, fewest_slices: int) -> Volume:
    with quietly(), reading(path, image_io) as header:
        check_scalar(header.GetNumberOfComponents(), str(path))
        grid = grid_of(header, str(path), fewest_slices)
    kind = sitk.GetArrayFromImage(sitk.Image([1, 1], header.GetPixelID())).dtype
    fields, end = _fields(path, ":" if image_io == NRRD else "=")
    block = _nrrd_block(fields, path, end) if image_io == NRRD else _metaimage_block(fields, path, end)

    def slabs() -> Iterator[np.ndarray]:
        if block is None:
            with quietly(), reading(path, image_io) as reader:
                image = reader.Execute()
            yield from slabs_of_image(image, grid)
            return
        with unpacking(block.path, block.start, block.compressed) as stream:
            for slab in read_slabs(stream, kind.newbyteorder(">" if block.big_endian else "<"), grid.size[::-1]):
                yield rescale(slab, 1, 0)

    unoriented = image_io == NRRD and "space" not in fields and header.GetDimension() == 3
    return Volume(str(path), grid, slabs(), doubt_about_sides="names no anatomical space" if unoriented else "")


def _fields(path: Path, separator: str) -> tuple[dict[str, str], int]:
    """The header's fields, and where it ends: in NRRD at an empty line, in MetaImage after ElementDataFile."""
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while "elementdatafile" not in fields and file.tell() < _LONGEST_HEADER_BYTES:
            line = file.readline(_LONGEST_HEADER_BYTES).decode(errors="surrogateescape")
            if not line or (separator == ":" and not line.strip()):
                break
            key, _, value = line.partition(separator)
            if not value.startswith("="):  # NRRD's "key:=value" is the user's own
                fields[key.replace(" ", "").lower()] = value.strip()
        return fields, file.tell()


def _nrrd_block(fields: dict[str, str], path: Path, end: int) -> _Block | None:
    encoding, skips = fields.get("encoding"), {fields.get("byteskip", "0"), fields.get("lineskip", "0")}
    if encoding not in ("raw", "gzip", "gz") or skips != {"0"} or end >= _LONGEST_HEADER_BYTES:
        return None
    return _block(path, end, fields.get("datafile"), encoding != "raw", fields.get("endian") == "big")


def _metaimage_block(fields: dict[str, str], path: Path, end: int) -> _Block | None:
    def is_set(key: str, default: str = "") -> bool:
        return fields.get(key, default).lower().startswith(("t", "1"))

    name = fields.get("elementdatafile")
    if not name or not is_set("binarydata", "true") or fields.get("headersize", "0") != "0":
        return None
    big_endian = is_set("binarydatabyteordermsb", fields.get("elementbyteordermsb", ""))
    return _block(path, end, None if name.upper() == "LOCAL" else name, is_set("compresseddata"), big_endian)


def _block(path: Path, end: int, data_file: str | None, compressed: bool, big_endian: bool) -> _Block | None:
    if data_file is None:
        return _Block(path, end, compressed, big_endian)
    if (path.parent / data_file).is_file():
        return _Block(path.parent / data_file, 0, compressed, big_endian)
    if "%" in data_file or data_file.startswith("LIST"):  # a file for each slice
        return None
    raise InputError(f"{path} is only a header, and the file with its voxels, {data_file}, is not beside it.")
