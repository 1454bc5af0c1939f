"""How many scans this machine can work on at once."""

from contextlib import suppress
from pathlib import Path

from lungseg.threads import MOST_THREADS

BYTES_PER_JOB = 2 * 2**30
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def usable_cores() -> int:
    import joblib

    return int(joblib.cpu_count())  # Unlike os.cpu_count, it respects affinity and a container's quota.


def free_bytes() -> int:
    import psutil

    limits = [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # Absent, or "max".
            limits.append(int(path.read_text()))
    return min(limits)


def share_out(scans: int, cores: int, memory_bytes: int, jobs: int | None = None) -> tuple[int, int]:
    """The number of jobs, and the threads of each. Whole scans side by side use cores better than threads do."""
    jobs = max(1, min(scans, jobs or min(cores, memory_bytes // BYTES_PER_JOB)))
    return jobs, max(1, min(cores // jobs, MOST_THREADS))
