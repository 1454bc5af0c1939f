"""Independent steps side by side. numpy, scipy and ITK release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 4


def thread_count() -> int:
    """LUNGSEG_THREADS, which batch workers set to their share of the cores, or else the cores of the machine."""
    return max(1, int(os.environ.get("LUNGSEG_THREADS") or min(os.cpu_count() or 1, MOST_THREADS)))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


def together(*steps: Callable[[], Any]) -> list[Any]:
    return thread_map(lambda step: step(), steps)
