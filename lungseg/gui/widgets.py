"""Small builders for the panel. Whatever a user or a file wrote is shown as text, never as markup."""

import html
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import ctk
import qt

from lungseg.gui.palette import Colour

Widget = Any


def tip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so make it markup that says exactly `text`."""
    return "<p>" + html.escape(text).replace("\n", "<br>") + "</p>" if text else ""


def local_time(iso: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return iso


def label(text: str = "", bold: bool = False) -> Widget:
    widget = qt.QLabel()
    widget.setTextFormat(qt.Qt.PlainText)
    widget.setWordWrap(True)
    widget.setText(text)
    if bold:
        widget.setStyleSheet("font-weight: bold")
    return widget


def say(widget: Widget, text: str) -> None:
    """A label with nothing to say takes no room."""
    widget.setText(text)
    widget.setVisible(bool(text))


def banner(widget: Widget, text: str, colour: Colour) -> None:
    """See-through, so that it reads well in Slicer's light and dark styles."""
    rgb = ", ".join(str(round(255 * part)) for part in colour)
    style = f"QLabel {{background: rgba({rgb}, 45); border-left: 4px solid rgb({rgb}); padding: 4px}}"
    if widget.styleSheet != style:
        widget.setStyleSheet(style)
    say(widget, text)


def button(text: str, hint: str, action: Callable[[], None], kind: Any = qt.QPushButton) -> Widget:
    widget = kind(text)
    widget.setToolTip(tip(hint))
    widget.connect("clicked()", action)
    return widget


def named(widget: Widget, name: str, hint: str = "") -> Widget:
    widget.setAccessibleName(name)
    widget.setToolTip(tip(hint))
    return widget


def choice(name: str, hint: str, items: Sequence[str] = ()) -> Widget:
    box = named(qt.QComboBox(), name, hint)
    box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(9)
    box.addItems(list(items))
    return box


def offer(box: Widget, items: Sequence[str], current: int) -> None:
    if [box.itemText(index) for index in range(box.count)] != list(items):
        box.clear()
        box.addItems(list(items))
    box.setCurrentIndex(current)


def _holder(layout: Any, children: Sequence[Widget], stretch: int | None) -> Widget:
    widget = qt.QWidget()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    widget.setLayout(layout)
    for index, child in enumerate(children):
        layout.addWidget(child, int(index == stretch))
    return widget


def row(*children: Widget, stretch: int | None = None) -> Widget:
    """`stretch` is the place of the child that takes the spare room."""
    return _holder(qt.QHBoxLayout(), children, stretch)


def column(*children: Widget, stretch: int | None = None) -> Widget:
    return _holder(qt.QVBoxLayout(), children, stretch)


def form(fields: dict[str, Widget]) -> Widget:
    widget = qt.QWidget()
    layout = qt.QFormLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    for title, field in fields.items():
        layout.addRow(title, field)
    return widget


def folded(title: str, *children: Widget) -> Widget:
    section = ctk.ctkCollapsibleButton()
    section.text = title
    layout = qt.QVBoxLayout(section)
    layout.setContentsMargins(6, 4, 6, 4)
    layout.addWidget(column(*children))
    section.collapsed = True
    return section


def swatch(colour: Colour, fill: float) -> Widget:
    """A square that looks as a region does in the slice views."""
    picture = qt.QPixmap(13, 13)
    picture.fill(qt.QColor(40, 40, 40))
    painter = qt.QPainter()
    painter.begin(picture)
    painter.fillRect(0, 0, 13, 13, qt.QColor.fromRgbF(*colour, fill))
    painter.setPen(qt.QColor.fromRgbF(*colour, 1.0))
    painter.drawRect(0, 0, 12, 12)
    painter.drawRect(1, 1, 10, 10)
    painter.end()
    return picture


def key(colour: Colour, fill: float) -> Widget:
    """A swatch for a legend."""
    widget = qt.QLabel()
    widget.setPixmap(swatch(colour, fill))
    return widget


def reserve_lines(text: Widget, lines: int) -> None:
    """So that the buttons below stay under the mouse when the text changes."""
    text.setMinimumHeight(lines * text.fontMetrics().lineSpacing() + 2)
    text.setAlignment(qt.Qt.AlignTop)
