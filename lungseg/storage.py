"""Our own files: versioned arrays and JSON, never pickle, written whole or not at all."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lungseg.errors import InputError

Arrays = dict[str, np.ndarray]
MOST_BYTES = 512 * 2**20
_HEADER = "header.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path with the same suffixes; on success it takes the place of `path` in one step."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def refusing_damage(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever goes wrong while a stored file is interpreted into a refusal that names it."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; a LungSeg {kind} was expected there.") from None
    except (
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        MemoryError,
        RuntimeError,  # zipfile's word for an encrypted member or an unknown compression
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is damaged, or is not a LungSeg {kind} ({error}).") from error


def check_format(header: Mapping[str, Any], path: Path, kind: str, version: int) -> None:
    if header["format"] != f"lungseg {kind}":
        raise InputError(f"{path} is not a LungSeg {kind}: it says it is a {header['format']}.")
    if header["format_version"] > version:
        raise InputError(
            f"{path} was written by a newer LungSeg ({kind} format {header['format_version']}; "
            f"this one reads up to {version}). Upgrade LungSeg."
        )


def write_archive(path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a zip of one JSON header and .npy arrays. The same content gives the same bytes."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
        # Last, so that damage which cuts the list of members short loses the header and is noticed.
        with archive.open(_HEADER, "w") as member:
            member.write(json.dumps({"format": f"lungseg {kind}", "format_version": version, **header}).encode())


def read_archive(path: Path, kind: str, version: int, prefix: str = "") -> tuple[dict[str, Any], Arrays]:
    """The header, and the arrays whose names start with `prefix`."""
    with refusing_damage(path, kind), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to more than {MOST_BYTES >> 20} MB, the limit for a LungSeg {kind}.")
        header = json.loads(archive.read(_HEADER))
        check_format(header, path, kind, version)
        arrays = {}
        for name in archive.namelist():
            if name != _HEADER and name.startswith(prefix):
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
        return header, arrays


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
