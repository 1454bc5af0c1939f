"""Long work in a child process. A thread would starve, because Slicer holds the GIL while it idles."""

import json
import logging
import shutil
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer

from lungseg.errors import InputError
from lungseg.gui import worker

_PACKAGE_PARENT = Path(__file__).parents[2]


class Job:
    """`on_end` is called once, unless the job is cancelled. `failure` then says what went wrong, if anything."""

    def __init__(self, title: str, on_progress: Callable[[], None], on_end: Callable[["Job"], None]) -> None:
        self.title, self.step = title, "Starting"
        self.fraction: float | None = None
        self.result: Any = None
        self.failure = ""
        self._python = shutil.which("PythonSlicer")
        if not self._python:
            raise InputError("Slicer's own Python, PythonSlicer, was not found. Install Slicer again.")
        self.scratch = Path(tempfile.mkdtemp(prefix="lungseg-", dir=slicer.app.temporaryPath))
        self._on_progress, self._on_end = on_progress, on_end
        self._log: deque[str] = deque(maxlen=60)
        self._unread, self._over = b"", False
        self._process = qt.QProcess(slicer.util.mainWindow())  # outlives this object until the child has gone
        self._process.setProcessChannelMode(qt.QProcess.MergedChannels)
        self._process.setWorkingDirectory(str(_PACKAGE_PARENT))  # where `-m` finds this very engine
        self._process.connect("readyReadStandardOutput()", self._read)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._finish)

    def run(self, task: str, arguments: dict[str, Any]) -> None:
        """`task` names a function of the worker."""
        request = self.scratch / "request.json"
        request.write_text(json.dumps({"task": task, "arguments": arguments}), encoding="utf-8")
        self._process.start(self._python, ["-m", worker.__name__, str(request)])
        if not self._process.waitForStarted():
            raise InputError(f"{self._python} could not be started: {self._process.errorString()}.")

    def cancel(self) -> None:
        """PythonSlicer is only a launcher. The worker behind it stops when it sees that its request is gone."""
        self._over = True
        self._process.kill()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _read(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            other, mark, news = line.decode(errors="replace").strip().partition(worker.MARK)
            if mark:
                vars(self).update(json.loads(news))
            elif other:
                self._log.append(other)
        if not self._over:
            self._on_progress()

    def _finish(self, code: int, status: int) -> None:
        self._read()
        self._process.deleteLater()
        shutil.rmtree(self.scratch, ignore_errors=True)
        if self._over:
            return
        self._over = True
        if (code or status != qt.QProcess.NormalExit) and not self.failure:
            logging.error("\n".join([f"{self.title} failed with exit status {code}:", *self._log]))
            self.failure = (
                f"{self.title} stopped unexpectedly (exit status {code}); the computer may have run out of memory. "
                "Nothing was changed. Try again; details are in Slicer's error log (Ctrl+0)."
            )
        self._on_end(self)
