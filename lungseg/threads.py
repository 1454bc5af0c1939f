"""Independent steps side by side. numpy, scipy and ITK release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from lungseg.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 4


def thread_count() -> int:
    """LUNGSEG_THREADS, which batch workers set to their share of the cores, or else the cores of the machine."""
    setting = os.environ.get("LUNGSEG_THREADS")
    try:
        return max(1, int(setting or min(os.cpu_count() or 1, MOST_THREADS)))
    except ValueError:
        raise InputError(f"LUNGSEG_THREADS is {setting!r}. Set it to a whole number, or leave it unset.") from None


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


def together(*steps: Callable[[], Any]) -> list[Any]:
    return thread_map(lambda step: step(), steps)
