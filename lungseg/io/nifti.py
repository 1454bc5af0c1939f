"""NIfTI: ITK interprets the header, and the voxels are streamed."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.grid import Grid
from lungseg.io.itk import check_scalar, quietly
from lungseg.io.limits import by, check_size, check_spacing, damaged
from lungseg.io.streams import gzipping, read_slabs, unpacking
from lungseg.io.volume import Volume, rescale, slabs_of

_HEADER_BYTES = 348
_VOXELS_AT = 352
_FIELDS = {
    "sizeof_hdr": ("i4", 0),
    "dim": ("8i2", 40),
    "datatype": ("i2", 70),
    "pixdim": ("8f4", 76),
    "vox_offset": ("f4", 108),
    "scl_slope": ("f4", 112),
    "scl_inter": ("f4", 116),
    "qform_code": ("i2", 252),
    "sform_code": ("i2", 254),
    "srow": ("(3,4)f4", 280),
    "magic": ("S4", 344),
}
_LAYOUT = np.dtype(
    {"names": list(_FIELDS), "formats": [f[0] for f in _FIELDS.values()], "offsets": [f[1] for f in _FIELDS.values()]}
)
_BYTE_ORDERS: dict[bytes, Literal["<", ">"]] = {b"\x5c\x01\0\0": "<", b"\0\0\x01\x5c": ">"}
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_COMPONENTS = {128: 3, 2304: 4, 32: 2, 1792: 2}
_RAS_TO_LPS = np.array([[-1.0], [-1.0], [1.0]])
_SKEW_THAT_ITK_TAKES = 5e-5


def volume_of_nifti(path: Path, fewest_slices: int) -> Volume:
    with unpacking(path) as file:
        raw = bytearray(file.read(_HEADER_BYTES))
    order = _BYTE_ORDERS.get(bytes(raw[:4]))
    if raw[4:7] == b"n+2":
        raise InputError(f"{path} is NIfTI-2, which ITK and Slicer do not read. Save it as NIfTI-1 or NRRD.")
    if order is None or len(raw) < _HEADER_BYTES:
        raise damaged(path)
    header = np.frombuffer(raw, _LAYOUT.newbyteorder(order))[0]
    check_scalar(_COMPONENTS.get(header["datatype"], 1), str(path))
    if header["magic"] != b"n+1" or header["datatype"] not in _TYPES or not 0 < header["dim"][0] < 8:
        raise damaged(path)
    size = header["dim"][1 : header["dim"][0] + 1].tolist()
    check_scalar(math.prod(size[4:]), str(path))
    check_size(size, str(path), fewest_slices)
    if not (np.abs(header["pixdim"][1:4]) > 0).all():  # ITK would make it 1 mm
        check_spacing([*size, 1][:3], header["pixdim"][1:4].tolist(), str(path))
    header["dim"] = [3, *[*size, 1, 1][:3], 1, 1, 1, 1]
    doubt, concerns = _doubt_about_sides(header), _spacing_concerns(header)
    grid = _grid(raw, header, path)
    slabs = _slabs(path, header, np.dtype(order + _TYPES[header["datatype"]]), grid.size[::-1])
    return Volume(str(path), grid, slabs, concerns=concerns, doubt_about_sides=doubt)


def write_nifti(stored: np.ndarray, grid: Grid, path: Path) -> None:
    """Python raises when the disk is full; ITK's writer does not always."""
    corner = replace(grid, size=(2, 2, 2)).to_image(np.zeros((2, 2, 2), stored.dtype))
    with _scratch_file() as scratch:
        sitk.WriteImage(corner, scratch)
        raw = bytearray(scratch.read_bytes()[:_VOXELS_AT])
    header = np.frombuffer(raw, _LAYOUT, count=1)[0]
    header["dim"][1:4] = grid.size
    header["srow"] = np.column_stack([grid.cosines * grid.spacing, grid.origin]) * _RAS_TO_LPS  # with any skew
    with path.open("wb") as file:
        zipped = path.suffix.lower() == ".gz"
        with gzipping(file) if zipped else file as stream:
            stream.write(raw)
            for slab in slabs_of(stored):
                stream.write(np.ascontiguousarray(slab).data.cast("B"))


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, quietly():
        yield Path(folder) / "header.nii"


def _grid(raw: bytearray, header: np.void, path: Path) -> Grid:
    """ITK refuses or straightens a skewed matrix. It gets a copy of the header, as it takes ct.nii for ct.nii.gz."""
    steps = header["srow"][:, :3] * _RAS_TO_LPS
    lengths = np.linalg.norm(steps, axis=0)
    if header["sform_code"] > 0 and (lengths > 0).all():
        origin = header["srow"][:, 3] * _RAS_TO_LPS[:, 0]
        parts = {"size": header["dim"][1:4], "spacing": lengths, "origin": origin, "direction": steps / lengths}
        skewed = Grid.from_dict({name: part.ravel().tolist() for name, part in parts.items()})
        if skewed.skew > _SKEW_THAT_ITK_TAKES:
            return skewed
    with _scratch_file() as scratch:
        scratch.write_bytes(raw + bytes(4))
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(scratch))
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise damaged(path) from error
    return Grid.of(reader)


def _doubt_about_sides(header: np.void) -> str:
    if header["qform_code"] <= 0 and header["sform_code"] <= 0:
        return "gives no orientation (it has neither a qform nor an sform)"
    both = header["qform_code"] > 0 and header["sform_code"] > 0
    if both and np.linalg.det(header["srow"][:, :3]) * (header["pixdim"][0] or 1) < 0:
        return "gives two orientations that mirror each other (its qform and its sform)"
    return ""


def _spacing_concerns(header: np.void) -> tuple[str, ...]:
    by_matrix, stated = np.linalg.norm(header["srow"][:, :3], axis=0), np.abs(header["pixdim"][1:4])
    if header["sform_code"] <= 0 or np.allclose(by_matrix, stated, rtol=0.01):
        return ()
    sizes = f"{by(stated.tolist())} mm and {by(by_matrix.tolist())} mm"
    return (f"The file's header gives two voxel sizes, {sizes}, so the volumes may be wrong.",)


def _slabs(path: Path, header: np.void, kind: np.dtype, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    slope, intercept, offset = (float(header[name]) for name in ("scl_slope", "scl_inter", "vox_offset"))
    slope, intercept = (slope, intercept) if slope and np.isfinite(slope + intercept) else (1, 0)
    with unpacking(path) as stream:
        stream.seek(int(offset) if _VOXELS_AT <= offset < 2**31 else _VOXELS_AT)
        for slab in read_slabs(stream, kind, shape):
            yield rescale(slab, slope, intercept)
