"""Everything that follows from one state of a review, each computed when it is first asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lungseg.imaging.runs import Runs
from lungseg.review.commands import Command
from lungseg.review.finishing import Finisher
from lungseg.review.proposal import Proposal
from lungseg.review.report import make_report
from lungseg.review.scan_link import ScanLink
from lungseg.review.state import State


@dataclass(frozen=True)
class Outcome:
    proposal: Proposal
    link: ScanLink
    state: State
    commands: tuple[Command, ...]
    finisher: Callable[[], Finisher]

    @cached_property
    def result(self) -> Runs:
        return self.finisher().result(self.state)

    @cached_property
    def volumes_ml(self) -> dict[str, float]:
        return self.finisher().volumes_ml(self.state)

    def report(self) -> dict[str, Any]:
        return make_report(self.proposal, self.link, self.state, self.commands, self.result)
