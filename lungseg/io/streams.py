"""Voxels streamed from a file, a few slices at a time.

ITK holds a whole copy in the file's type, fills a cut-off NIfTI with zeros, and verifies no checksum.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from lungseg.io.limits import damaged
from lungseg.io.volume import slab_starts

try:
    from isal import igzip as gzip
    from isal import isal_zlib as zlib
except ImportError:  # where it has no wheel, and in Slicer: the same at half the speed
    import gzip  # type: ignore[no-redef]
    import zlib  # type: ignore[no-redef]

_CHUNK_BYTES = 2**18
_DAMAGE = (EOFError, OSError, cast(type[Exception], zlib.error))


@contextmanager
def unpacking(path: Path, start: int = 0, compressed: bool | None = None) -> Iterator[Any]:
    """The bytes from `start` on. Unless told, it goes by content: people unzip or rename files and leave the suffix."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            if compressed is not False and file.peek(2)[:2] == b"\x1f\x8b":
                with gzip.open(file) as stream:
                    yield stream
            else:
                yield io.BufferedReader(_Inflating(file)) if compressed else file
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise damaged(path) from error


def gzipping(file: BinaryIO) -> Any:
    """Without a name or a time, so that the same content gives the same bytes."""
    return gzip.GzipFile("", "wb", 1, file, mtime=0)


def read_slabs(stream: Any, kind: np.dtype, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    starts = slab_starts(shape)
    buffer = np.empty((min(starts.step, shape[0]), *shape[1:]), kind)
    for start in starts:
        slab = buffer[: shape[0] - start]
        if stream.readinto(slab.reshape(-1).view(np.uint8)) < slab.nbytes:
            raise EOFError
        yield slab.astype(kind.newbyteorder("="), copy=False)
    for _ in range(64):  # reaching the end is what verifies the checksum, and damage can lengthen the data
        if not stream.read(_CHUNK_BYTES):
            break


class _Inflating(io.RawIOBase):
    """A bare zlib stream, as in MetaImage, as a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(_CHUNK_BYTES)
            data = self._inflater.decompress(packed, len(buffer))
            if not (packed or data or self._inflater.eof):
                raise EOFError
        buffer[: len(data)] = data
        return len(data)
