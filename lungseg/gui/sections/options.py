"""The options, folded away. Those of the method come from its module."""

import re
from typing import Any, Protocol

import qt

from lungseg.gui import widgets
from lungseg.gui.launch import Request
from lungseg.gui.sections.models import model_in_use
from lungseg.gui.volumes import Node
from lungseg.gui.widgets import Widget
from lungseg.gui.workspace import Workspace

REMEDIES = {"--hu-offset": "Options > HU offset", "--orientation": "Options > Orientation"}
"""The engine's messages name options as the command line has them."""


def in_panel_words(message: str) -> str:
    for option, field in REMEDIES.items():
        message = message.replace(option, field)
    return re.sub(r", or ask for it with --overwrite \(.*?\)", "", message)


class MethodOptions(Protocol):
    fields: dict[str, Widget]

    def options(self) -> dict[str, Any]: ...

    def masks(self) -> list[Node]: ...

    def refresh(self) -> None: ...


class Options:
    def __init__(self, workspace: Workspace, method: MethodOptions) -> None:
        self._workspace, self._method = workspace, method
        self._volume: Node = None
        self._hu_offset = widgets.named(
            qt.QSpinBox(), "HU offset", "Added to every value. Only for a volume in which air is not -1000."
        )
        self._hu_offset.setRange(-32768, 32767)
        self._orientation = widgets.named(
            qt.QLineEdit(),
            "Orientation",
            "Only if the header is wrong: three letters for where columns, rows and slices run to, such as LPS. "
            "A warning about the orientation says which to enter.",
        )
        self._orientation.setPlaceholderText("as in the header")
        fields = method.fields | {"HU offset:": self._hu_offset, "Orientation:": self._orientation}
        self.widget = widgets.folded("Options", widgets.form(fields))
        self._answered = ""

    def request(self) -> Request:
        reading = {"hu_offset": self._hu_offset.value, "orientation": self._orientation.text.strip().upper() or None}
        return Request(self._method.options() | {"model": model_in_use()}, reading, self._method.masks())

    def refresh(self) -> None:
        workspace = self._workspace
        if workspace.volume is not self._volume:  # one scan's remedy would spoil the next
            self._volume = workspace.volume
            self._hu_offset.setValue(0)
            self._orientation.clear()
        if workspace.message != self._answered and any(option in workspace.message for option in REMEDIES):
            self.widget.collapsed = False
        self._answered = workspace.message
        self._method.refresh()
