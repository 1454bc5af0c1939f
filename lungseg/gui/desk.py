"""What all parts of the panel share: the message, the running job, and the way an action is carried out."""

import importlib
from collections.abc import Callable
from enum import Enum
from typing import Any

import qt

from lungseg.errors import InputError
from lungseg.gui import dialogs, palette, requirements
from lungseg.gui.job import Job


class Tone(Enum):
    NEWS = palette.RIGHT
    PROBLEM = palette.REJECTED


class Desk:
    def __init__(self) -> None:
        self.message, self.tone = "", Tone.NEWS
        self.job: Job | None = None
        self.on_change: Callable[[], None] = lambda: None
        self.on_progress: Callable[[], None] = lambda: None
        self.has_packages = not requirements.missing()

    def say(self, message: str, tone: Tone = Tone.NEWS) -> None:
        self.message, self.tone = message, tone

    def attempt(self, action: Callable[[], object]) -> bool:
        """A refusal becomes the message."""
        try:
            action()
        except (InputError, OSError) as error:
            self.say(str(error), Tone.PROBLEM)
            return False
        return True

    def do(self, action: Callable[[], object], keep_message: bool = False) -> None:
        """Carry out what the user asked for, then show the new state."""
        if not keep_message:
            self.say("")
        with dialogs.cursor(qt.Qt.BusyCursor):
            try:
                self.attempt(action)
            finally:
                self.on_change()

    def slot(self, action: Callable[[], object]) -> Callable[[], None]:
        return lambda: self.do(action)

    def start(self, title: str, begin: Callable[[Job], None], then: Callable[[Any], object], advice: str = "") -> None:
        """`then` gets the job's result. `advice` replaces the message if the job fails."""

        def end(job: Job) -> None:
            self.job = None
            if job.failure:
                self.do(lambda: self.say(advice or job.failure, Tone.PROBLEM))
            else:
                self.do(lambda: then(job.result))

        if self.job:
            raise InputError(f"{self.job.title} is still running. Wait for it, or cancel it.")
        job = Job(title, self.on_progress, end)
        try:
            begin(job)
        except BaseException:
            job.cancel()
            raise
        self.job = job

    def cancel(self, message: str = "Cancelled.") -> None:
        if self.job:
            job, self.job = self.job, None
            job.cancel()
            self.say(message)

    def with_packages(self, action: Callable[[], object]) -> None:
        """Carry out `action`, after installing what the engine needs if the user agrees."""
        importlib.invalidate_caches()
        wanted = [] if self.has_packages else requirements.missing()
        if not wanted:
            self.has_packages = True
            action()
            return

        def go_on(_: object) -> None:
            importlib.invalidate_caches()
            if still_wanted := requirements.missing():
                raise InputError(requirements.offline_advice(still_wanted))
            self.with_packages(action)

        names = ", ".join(requirement.name for requirement in wanted)
        if not dialogs.confirm(
            f"LungSeg needs these Python packages: {names}.\n\nDownload and install them into Slicer now? "
            "This is done once, and nothing that came with Slicer is changed."
        ):
            raise InputError(f"LungSeg cannot run without the Python packages {names}.")
        self.start(
            "Installing Python packages",
            lambda job: job.run("pip", {"arguments": requirements.pip_arguments(wanted, job.scratch)}),
            go_on,
            requirements.offline_advice(wanted),
        )
