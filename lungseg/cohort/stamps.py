"""Tell, without reading a scan, whether its files may have changed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lungseg.cohort.folder import digest

_DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", re.MULTILINE)
_MOST_HEADER_BYTES = 2**16


def stamp_of(files: Iterable[str | Path]) -> str:
    """The same after a move, since it holds no folder."""
    return digest([_facts(file) for file in files])


def stamp_of_file(path: Path) -> str:
    """Of a scan that is named by one file. A detached header's voxels are in another."""
    files = [path]
    if path.suffix.lower() in (".mhd", ".nhdr"):
        with path.open("rb") as header:
            files += [path.parent / os.fsdecode(name) for name in _DATA_FILE.findall(header.read(_MOST_HEADER_BYTES))]
    return stamp_of(files)


def _facts(file: str | Path) -> tuple[str, int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (there can be millions, and a Path costs more than the call)
    except OSError:
        return None
    return os.path.basename(file), status.st_size, status.st_mtime_ns  # noqa: PTH119
