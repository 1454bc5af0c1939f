"""Single keys that press the panel's buttons from anywhere in Slicer's window, while the module is open."""

import qt
import slicer

from lungseg.gui.widgets import Widget


class Keys:
    def __init__(self) -> None:
        self._shortcuts: list[Widget] = []

    def bind(self, key: str, button: Widget) -> Widget:
        """A hidden or disabled button stays unpressed, and a text field keeps the keys that are typed into it."""
        if window := slicer.util.mainWindow():
            shortcut = qt.QShortcut(qt.QKeySequence(key), window)
            shortcut.setAutoRepeat(False)  # a held key must not decide chunks unseen
            shortcut.setEnabled(False)
            shortcut.connect("activated()", lambda: button.click() if button.isVisible() else None)
            self._shortcuts.append(shortcut)
        return button

    def enable(self, enabled: bool) -> None:
        for shortcut in self._shortcuts:
            shortcut.setEnabled(enabled)

    def remove(self) -> None:
        self.enable(False)
        while self._shortcuts:
            self._shortcuts.pop().deleteLater()
