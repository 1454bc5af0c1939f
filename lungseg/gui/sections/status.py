"""The running job with its Cancel button, and the last message."""

import qt

from lungseg.gui import widgets
from lungseg.gui.desk import Desk
from lungseg.gui.sections.options import in_panel_words


class Status:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._bar, self._step, self._message = qt.QProgressBar(), widgets.label(), widgets.label()
        self._message.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        cancel = widgets.button("Cancel", "Stop it. Nothing is changed.", desk.slot(desk.cancel))
        self._job = widgets.column(self._step, widgets.row(self._bar, cancel, stretch=0))
        self.widget = widgets.column(self._job, self._message)

    def refresh(self) -> None:
        job = self._desk.job
        self._job.setVisible(job is not None)
        if job:
            self._step.setText(f"{job.title}: {job.step}")
            self._bar.setRange(0, 0 if job.fraction is None else 100)
            self._bar.setValue(round(100 * (job.fraction or 0)))
        widgets.banner(self._message, in_panel_words(self._desk.message), self._desk.tone.value)
        self.widget.setVisible(bool(job or self._desk.message))
