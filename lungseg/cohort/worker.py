"""A child process that runs one job at a time, so that a crash or a kill costs that job only.

Jobs and replies are lines of JSON on its standard streams. It ends as soon as its parent does.
"""

import gc
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import IO, Any

from lungseg.errors import InputError

THREAD_SETTINGS = (
    "LUNGSEG_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)
JOBS_PER_WORKER = 100  # Then it is replaced, which gives back whatever memory its libraries have kept.


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str = ""
    """Why the job failed; empty if it did not."""
    details: str = ""
    """The traceback of an error that was not a refusal."""


class Worker:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs_done = 0

    def run(self, function: str, job: Any) -> Reply:
        """Call `function`, named as "module:name", on `job`."""
        process = self._living_process()
        assert process.stdin and process.stdout
        line = b""
        with suppress(OSError, ValueError):  # The pipe broke, or `stop` closed it.
            process.stdin.write(json.dumps([function, job]).encode() + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
        self._jobs_done += 1
        return Reply(**json.loads(line)) if line.endswith(b"\n") else Reply(error=_cause_of_death(process.wait()))

    def stop(self) -> None:
        """End the process, in mid-job if need be. Safe from any thread; the next job starts another."""
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:  # Closes the pipes and waits.
                pass

    def _living_process(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None and self._jobs_done < JOBS_PER_WORKER:
            return self._process
        self.stop()
        settings = dict.fromkeys(THREAD_SETTINGS, str(self._threads)) | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._jobs_done = 0
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
        )
        return process


def _cause_of_death(exit_status: int) -> str:
    how = f"was killed by signal {-exit_status}" if exit_status < 0 else f"ended with status {exit_status}"
    return f"The worker {how} on this scan. If memory ran out, run the batch again with fewer --jobs."


def _attempt(function: str, job: Any) -> Reply:
    try:
        return Reply(resolve_name(function)(job))
    except InputError as refusal:
        return Reply(error=str(refusal))
    except MemoryError:
        return Reply(error="Memory ran out on this scan. Run the batch again with fewer --jobs.")
    except Exception as error:
        return Reply(error=f"{type(error).__name__}: {error}", details=traceback.format_exc())


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    for line in requests:
        inbox.put(line)
    os._exit(0)  # The parent is gone, and its job may be handed to another worker.


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    # The pipes move off the standard streams, where a library that prints would garble a reply.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    while True:
        replies.write(json.dumps(vars(_attempt(*json.loads(inbox.get())))).encode() + b"\n")
        replies.flush()
        gc.collect()  # It goes by the number of objects, so a few large arrays would wait for many scans.


if __name__ == "__main__":
    _serve()
