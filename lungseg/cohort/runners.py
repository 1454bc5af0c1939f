"""Hand jobs to workers, on this machine or on a Dask cluster. Either way a job runs in a `Worker`."""

import queue
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from lungseg.cohort.worker import Reply, Worker
from lungseg.errors import InputError
from lungseg.version import __version__

CONNECT_TIMEOUT_S = 15


class WorkerPool:
    """As many workers as there are jobs at once, kept between jobs because starting one costs a second."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()

    def run(self, function: str, job: Any) -> Reply:
        with self._lock:
            worker = self._idle.pop() if self._idle else Worker(self._threads)
            self._busy.add(worker)
        try:
            return worker.run(function, job)
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)

    def stop(self) -> None:
        with self._lock:
            for worker in (*self._idle, *self._busy):
                worker.stop()


class Runner(ABC):
    """A context manager; leaving it ends the jobs that still run."""

    def run(self, function: str, jobs: Iterable[Any]) -> Iterator[tuple[Any, Reply]]:
        """Each job with its reply, as they finish. Only a few are under way at once, however many there are."""
        waiting = iter(jobs)
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        under_way: dict[Any, Any] = {}
        while True:
            room = self._capacity() - len(under_way)
            for _, job in zip(range(room), waiting, strict=False):
                future = self._submit(function, job)
                under_way[future] = job
                future.add_done_callback(finished.put)
            if not under_way:
                return
            try:
                future = finished.get(timeout=1)  # Wakes for Ctrl+C on Windows, and for a cluster that has grown.
            except queue.Empty:
                continue
            yield under_way.pop(future), self._reply(future)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def _capacity(self) -> int: ...

    @abstractmethod
    def _submit(self, function: str, job: Any) -> Any: ...

    def _reply(self, future: Any) -> Reply:
        return future.result()


class LocalRunner(Runner):
    def __init__(self, jobs: int, threads: int) -> None:
        self._jobs = jobs
        self._pool = WorkerPool(threads)
        self._executor = ThreadPoolExecutor(jobs)

    def stop(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._pool.stop()

    def _capacity(self) -> int:
        return self._jobs

    def _submit(self, function: str, job: Any) -> Any:
        return self._executor.submit(self._pool.run, function, job)


class DaskRunner(Runner):
    """One scan per Dask thread. If a Dask worker is lost, the scheduler gives its scans to another."""

    def __init__(self, address: str, most_jobs: int | None = None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
        self._most_jobs = most_jobs
        self._run_id = uuid.uuid4().hex
        self._futures: set[Any] = set()

    def stop(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # The scheduler has just gone.
                self._client.cancel(list(self._futures))
                self._client.run(_stop_pool, self._run_id, on_error="ignore")
        self._client.close()

    def _capacity(self) -> int:
        if self._most_jobs or self._client.status != "running":
            return self._most_jobs or 1
        # A backlog keeps every thread fed, and tells an adaptive cluster to grow.
        return 2 * sum(self._client.nthreads().values()) + 16

    def _submit(self, function: str, job: Any) -> Any:
        future = self._client.submit(_run_on_cluster, self._run_id, __version__, function, job, pure=False)
        self._futures.add(future)
        return future

    def _reply(self, future: Any) -> Reply:
        from distributed import KilledWorker

        self._futures.remove(future)
        try:
            return future.result()
        except KilledWorker:
            return Reply(error="Every Dask worker that took this scan was lost. Give the workers more memory or time.")
        except CancelledError:
            raise ConnectionError("The Dask scheduler was lost. Run the batch again to resume.") from None
        except Exception as error:
            return Reply(error=f"Dask could not run this scan ({type(error).__name__}: {error}).")


# On a Dask worker: the pool of each batch that it is serving.
_pools: dict[str, WorkerPool] = {}


def _run_on_cluster(run_id: str, version: str, function: str, job: Any) -> Reply:
    if version != __version__:
        return Reply(error=f"A Dask worker has LungSeg {__version__}, not {version}. Install one version everywhere.")
    return _pools.setdefault(run_id, WorkerPool(threads=1)).run(function, job)


def _stop_pool(run_id: str) -> None:
    if pool := _pools.pop(run_id, None):
        pool.stop()
