"""Where the evaluation keeps what is slow to make. Everything there can be deleted."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

CACHE = Path(os.environ.get("LUNGSEG_EVALUATION_CACHE") or user_cache_path("lungseg") / "evaluation")


def digest(paths):
    """Changes when the content of one of the files does."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:12]
