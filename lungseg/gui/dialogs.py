"""Questions to the user, and the busy cursor that pauses for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import qt
import slicer


@contextmanager
def cursor(shape: int) -> Iterator[None]:
    qt.QApplication.setOverrideCursor(qt.QCursor(shape))
    try:
        yield
    finally:
        qt.QApplication.restoreOverrideCursor()


def confirm(question: str) -> bool:
    with cursor(qt.Qt.ArrowCursor):
        return slicer.util.confirmOkCancelDisplay(question, "LungSeg", textFormat=qt.Qt.PlainText)


def existing_folder(title: str) -> Path | None:
    with cursor(qt.Qt.ArrowCursor):
        name = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
    return Path(name).resolve() if name else None


def new_folder(title: str, offered: str) -> Path | None:
    with cursor(qt.Qt.ArrowCursor):
        unasked = qt.QFileDialog.DontConfirmOverwrite
        name = qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, offered, "", "", unasked)
    return Path(name).resolve() if name else None
