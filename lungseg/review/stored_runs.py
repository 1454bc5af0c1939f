"""Runs as they are stored: rows of the steps between starts, the lengths and the labels, which compress well."""

import base64
import zlib
from collections.abc import Sequence

import numpy as np

from lungseg.imaging.runs import Runs
from lungseg.storage import MOST_BYTES


def runs_to_array(runs: Runs) -> np.ndarray:
    return np.stack([np.diff(runs.starts, prepend=0), runs.lengths, runs.labels]).astype("<i4")


def runs_from_array(array: np.ndarray, shape: tuple[int, ...], allowed_labels: Sequence[int]) -> Runs:
    steps, lengths, labels = array.astype(np.int32, casting="equiv")
    starts = np.cumsum(steps, dtype=np.int64)
    inside = (steps >= 0) & (lengths > 0) & (starts % shape[2] + lengths <= shape[2]) & (starts < np.prod(shape))
    if not (inside.all() and (steps[1:] >= lengths[:-1]).all() and np.isin(labels, allowed_labels).all()):
        raise ValueError("a mask does not fit the scan or the chunks")
    return Runs(shape, starts, lengths, labels.astype(np.min_scalar_type(max(allowed_labels, default=0))))


def runs_to_text(runs: Runs) -> str:
    return base64.b64encode(zlib.compress(runs_to_array(runs).tobytes(), 1)).decode()


def runs_from_text(text: str, shape: tuple[int, ...], allowed_labels: Sequence[int]) -> Runs:
    stream = zlib.decompressobj()
    data = stream.decompress(base64.b64decode(text), MOST_BYTES // 4)
    if not stream.eof:
        raise ValueError("a mask is cut off or too large")
    return runs_from_array(np.frombuffer(data, "<i4").reshape(3, -1), shape, allowed_labels)
