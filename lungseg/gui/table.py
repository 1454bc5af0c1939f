"""A read-only table that redraws only the rows that changed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import qt

from lungseg.gui import widgets
from lungseg.gui.palette import Colour


class Row(NamedTuple):
    cells: tuple[str, ...]
    hint: str = ""
    swatch: tuple[Colour, float] | None = None
    """Shown in the last cell."""


class Table:
    def __init__(
        self, name: str, titles: Sequence[str], wide: int, numbers: Sequence[int] = (), least_rows: int = 4
    ) -> None:
        """The column `wide` takes the spare room, and the columns `numbers` are aligned right."""
        self._rows: list[Row] = []
        self._wide, self._numbers, self._filling = wide, numbers, False
        table = self.widget = widgets.named(qt.QTableWidget(0, len(titles)), name)
        table.setHorizontalHeaderLabels(list(titles))
        table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setAlternatingRowColors(True)
        table.setTabKeyNavigation(False)
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setMinimumSectionSize(30)
        table.horizontalHeader().setSectionResizeMode(wide, qt.QHeaderView.Stretch)
        table.verticalHeader().hide()
        height = table.fontMetrics().height() + 6
        table.verticalHeader().setMinimumSectionSize(height)
        table.verticalHeader().setDefaultSectionSize(height)
        table.resizeColumnsToContents()
        table.setMinimumHeight(height * (least_rows + 1) + 8)

    def on_pick(self, action: Callable[[list[int]], None]) -> None:
        """For the user's picks only, not for those of `pick`."""
        self.widget.connect("itemSelectionChanged()", lambda: None if self._filling else action(self.picked()))

    def picked(self) -> list[int]:
        return sorted(index.row() for index in self.widget.selectionModel().selectedRows())

    def pick(self, rows: list[int]) -> None:
        if sorted(rows) == self.picked():
            return
        self._filling = True
        self.widget.clearSelection()
        if rows:
            self.widget.setCurrentCell(rows[0], 0, qt.QItemSelectionModel.NoUpdate)
        for row in rows:
            self.widget.setRangeSelected(qt.QTableWidgetSelectionRange(row, 0, row, self.widget.columnCount - 1), True)
        self._filling = False

    def show(self, rows: list[Row]) -> None:
        if rows == self._rows:
            return
        self._filling = True
        self.widget.setRowCount(len(rows))
        for place, row in enumerate(rows):
            if place >= len(self._rows) or row != self._rows[place]:
                self._fill(place, row)
        self._rows, self._filling = rows, False
        for column in range(self.widget.columnCount):
            if column != self._wide:
                self.widget.resizeColumnToContents(column)

    def _fill(self, place: int, row: Row) -> None:
        for column, text in enumerate(row.cells):
            item = qt.QTableWidgetItem(text)
            item.setToolTip(widgets.tip(row.hint))
            if column in self._numbers:
                item.setTextAlignment(qt.Qt.AlignRight | qt.Qt.AlignVCenter)
            if row.swatch and column == len(row.cells) - 1:
                item.setIcon(qt.QIcon(widgets.swatch(*row.swatch)))
            self.widget.setItem(place, column, item)
