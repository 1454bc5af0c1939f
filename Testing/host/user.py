"""A person at the host's window, who can reach only what is shown and enabled."""

import time
from itertools import combinations

import slicer
from PyQt5 import QtCore, QtTest, QtWidgets

from Testing.host.stand_ins import ctkCollapsibleButton, qMRMLNodeComboBox


class User:
    def __init__(self, app):
        self.app = app

    def shown(self, kind):
        self.app.process_events()
        return [widget for widget in self.app.page.findChildren(kind) if widget.isVisible()]

    def buttons(self, text):
        return [button for button in self.shown(QtWidgets.QAbstractButton) if button.text().startswith(text)]

    def can_click(self, text):
        return any(button.isEnabled() for button in self.buttons(text))

    def click(self, text, *answers):
        """Press the button whose label starts with `text`, and give `answers` in the dialogs that follow."""
        found = self.buttons(text)
        assert found and found[0].isEnabled(), f"{text!r} cannot be pressed. The panel says:\n{self.reads()}"
        self.app.answers[:] = answers
        found[0].click()
        self.app.process_events()
        assert not self.app.answers, f"{text!r} asked fewer questions than expected"

    def unfold(self, title):
        (section,) = (section for section in self.shown(ctkCollapsibleButton) if section.text.startswith(title))
        section.collapsed = False
        self.app.process_events()

    def field(self, name):
        """The widget that a screen reader would call `name`."""
        (widget,) = (widget for widget in self.shown(QtWidgets.QWidget) if widget.accessibleName() == name)
        return widget

    def choose(self, name, text):
        box = self.field(name)
        box.setCurrentIndex(index := box.findText(text, QtCore.Qt.MatchStartsWith))
        assert index >= 0, f"{name} does not offer {text!r}"
        box.activated.emit(index)
        self.app.process_events()

    def tick(self, name, text):
        (item,) = self.field(name).findItems(text, QtCore.Qt.MatchExactly)
        item.setCheckState(QtCore.Qt.Checked)

    def progress(self):
        return [bar.value() for bar in self.shown(QtWidgets.QProgressBar)]

    def choose_volume(self, node):
        self.shown(qMRMLNodeComboBox)[0].setCurrentNode(node)
        self.app.process_events()

    def press(self, keys, widget=None):
        self.app.window.activateWindow()
        self.app.process_events()
        QtTest.QTest.keyClicks(widget or self.app.window, keys)
        self.app.process_events()

    def rows(self, name):
        table = self.field(name)
        columns = range(table.columnCount())
        titles = [table.horizontalHeaderItem(column).text() for column in columns]
        return [{titles[c]: table.item(row, c).text() for c in columns} for row in range(table.rowCount())]

    def pick_rows(self, name, *rows):
        table = self.field(name)
        for row in rows:
            table.scrollToItem(table.item(row, 0))
            held = QtCore.Qt.NoModifier if row == rows[0] else QtCore.Qt.ControlModifier
            place = table.visualItemRect(table.item(row, 0)).center()
            QtTest.QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, held, place)
        self.app.process_events()

    def picked_rows(self, name):
        return sorted(index.row() for index in self.field(name).selectionModel().selectedRows())

    def reads(self):
        return "\n".join(label.text() for label in self.shown(QtWidgets.QLabel) if label.text())

    def overlapping(self):
        """Widgets that their layout has squeezed over one another."""
        shown = self.shown(QtWidgets.QWidget)
        laid_out = [w for w in shown if w.parent().layout() and w.parent().layout().indexOf(w) >= 0]
        pairs = (pair for pair in combinations(laid_out, 2) if pair[0].parent() is pair[1].parent())
        return [(one, other) for one, other in pairs if one.geometry().intersects(other.geometry())]

    def wait(self, condition, seconds=300):
        end = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < end, f"Waited in vain. The panel says:\n{self.reads()}"
            time.sleep(0.02)
            self.app.process_events()

    def wait_for_worker(self):
        self.wait(lambda: not self.buttons("Cancel"))

    def load_volume(self, path):
        """As Slicer's Add Data does."""
        node = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name.split(".")[0], 0)
        slicer.util.setSliceViewerLayers(background=node, fit=True)
        self.app.process_events()
        return node
