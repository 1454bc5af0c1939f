"""Undo and redo."""

from lungseg.review.commands import Command
from lungseg.review.state import State


class History:
    def __init__(self, first: State) -> None:
        self.commands: list[Command] = []
        self.undone: list[Command] = []
        self._states = [first]

    @property
    def state(self) -> State:
        return self._states[-1]

    def do(self, command: Command) -> None:
        self._apply(command)
        self.undone.clear()

    def undo(self) -> Command | None:
        if not self.commands:
            return None
        self._states.pop()
        self.undone.append(self.commands.pop())
        return self.undone[-1]

    def redo(self) -> Command | None:
        if not self.undone:
            return None
        self._apply(self.undone[-1])
        return self.undone.pop()

    def _apply(self, command: Command) -> None:
        self._states.append(command.apply(self.state))
        self.commands.append(command)
