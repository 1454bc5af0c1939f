"""The review panel: its sections put together, and kept in step with the workspace."""

from typing import Protocol

import qt

from lungseg.gui import views, widgets
from lungseg.gui.clicks import Clicks
from lungseg.gui.keys import Keys
from lungseg.gui.sections.chunk_list import ChunkList
from lungseg.gui.sections.deciding import Deciding
from lungseg.gui.sections.findings import Findings
from lungseg.gui.sections.finishing import Finishing
from lungseg.gui.sections.measurements import Measurements
from lungseg.gui.sections.options import MethodOptions, Options
from lungseg.gui.sections.start import Start
from lungseg.gui.sections.status import Status
from lungseg.gui.sections.training import Training
from lungseg.gui.sections.viewing import Viewing, legend
from lungseg.gui.sections.worklist import WorklistSection
from lungseg.gui.volumes import in_scene
from lungseg.gui.watch import Watch, timer
from lungseg.gui.workspace import Workspace

_REPORT_AFTER_IDLE_MS = 1200
"""Measuring takes longer than a decision may, so it waits for a pause."""


class Section(Protocol):
    def refresh(self) -> None: ...


class Panel:
    def __init__(self, workspace: Workspace, method: MethodOptions) -> None:
        self._workspace, self._keys = workspace, Keys()
        options, worklist = Options(workspace, method), WorklistSection(workspace)
        self.request = options.request
        start = Start(workspace, self.request, worklist.open_batch)
        status, findings, chunks = Status(workspace), Findings(workspace), ChunkList(workspace)
        deciding, viewing = Deciding(workspace, self._keys), Viewing(workspace, self._keys)
        finishing, measurements, training = Finishing(workspace), Measurements(workspace), Training(workspace)
        self._sections: list[Section] = [
            start,
            options,
            worklist,
            status,
            findings,
            chunks,
            deciding,
            viewing,
            finishing,
            measurements,
            training,
        ]
        self._worklist, self._training, self._selector = worklist, training, start.selector

        self._chunks = widgets.column(chunks.widget, deciding.widget, legend(), stretch=0)
        self._review = widgets.column(findings.widget, self._chunks, viewing.widget, finishing.widget, stretch=1)
        self._spare_room = qt.QWidget()
        self.widget = widgets.column(
            start.widget,
            options.widget,
            training.widget,
            worklist.widget,
            status.widget,
            self._review,
            worklist.verdict_widget,
            measurements.widget,
            self._spare_room,
        )
        for stretching in (self._review, self._spare_room):
            self.widget.layout().setStretchFactor(stretching, 1)

        self._clicks = Clicks(deciding.slice_clicked, deciding.surface_clicked)
        self._watch = Watch(workspace, self._selector.currentNode)
        self._idle = timer(self._update_report, _REPORT_AFTER_IDLE_MS)
        self._shown_volume = None
        self._selector.connect("currentNodeChanged(vtkMRMLNode*)", self._watch.soon)
        workspace.on_change, workspace.on_progress = self.refresh, status.refresh
        self.refresh()
        self._watch.soon()

    def enter(self) -> None:
        self._workspace.is_on_show = True
        self._clicks.start()
        self._watch.watch_views()
        self._workspace.do(self._catch_up, keep_message=True)

    def _catch_up(self) -> None:
        """With what happened in other modules."""
        workspace = self._workspace
        if workspace.session:
            workspace.session.applied.may_have_edits = True  # not every module announces what it changes
        for step in (workspace.take_edits, workspace.follow_views, self._training.reload):
            workspace.attempt(step)
        if not views.shown_volumes():
            workspace.show_volume()

    def exit(self) -> None:
        self._workspace.is_on_show = False
        self._clicks.stop()
        self._keys.enable(False)
        if session := self._workspace.session:
            session.stage.clear(show_result=True)

    def close(self) -> None:
        if self._workspace.is_on_show:
            self.exit()
        self._watch.stop()
        self._idle.stop()
        self._keys.remove()
        self._workspace.cancel()
        self._workspace.close()
        self._workspace.attempt(self._worklist.leave)

    def _update_report(self) -> None:
        if session := self._workspace.session:
            self._workspace.do(session.update_report, keep_message=True)

    def refresh(self) -> None:
        workspace, session = self._workspace, self._workspace.session
        self._watch.follow_session()
        if workspace.volume is not self._shown_volume:
            self._shown_volume = workspace.volume
            if in_scene(workspace.volume):
                self._selector.setCurrentNode(workspace.volume)
        if session and not session.applied.node:
            session.shows_result = False
        if session and workspace.is_on_show and in_scene(session.volume):
            session.show(workspace.look)
            if session.report_lags:
                self._idle.start()
        deciding = session is not None and not session.shows_result
        self._keys.enable(workspace.is_on_show and session is not None)
        self._review.setVisible(session is not None)
        self._chunks.setVisible(deciding)
        self._spare_room.setVisible(not deciding)
        self.widget.layout().setStretchFactor(self._review, int(deciding))
        for section in self._sections:
            section.refresh()
