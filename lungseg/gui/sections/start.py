"""The top of the panel: the volume, the one button, and the other ways in."""

from collections.abc import Callable

import slicer

from lungseg.errors import InputError
from lungseg.gui import dialogs, widgets
from lungseg.gui.launch import Request
from lungseg.gui.volumes import VOLUME_CLASS
from lungseg.gui.workspace import Workspace


class Start:
    def __init__(self, workspace: Workspace, request: Callable[[], Request], open_batch: Callable[[], None]) -> None:
        self._workspace = workspace
        self.selector = slicer.qMRMLNodeComboBox()
        self.selector.nodeTypes = [VOLUME_CLASS]
        self.selector.showChildNodeTypes = self.selector.addEnabled = self.selector.removeEnabled = False
        self.selector.setMRMLScene(slicer.mrmlScene)

        def button(text: str, hint: str, action: Callable[[], None]) -> widgets.Widget:
            return widgets.button(text, hint, workspace.slot(lambda: workspace.with_packages(action)))

        self._segment = button("Segment lungs", "Slicer stays usable meanwhile.", lambda: workspace.segment(request()))
        self._segment.setStyleSheet("font-weight: bold")
        self._resume = button("Resume", "Continue with every decision that was made.", workspace.resume)
        self._open = widgets.row(
            button("Open case…", "A case folder from Save case or from the command line.", self._open_case),
            button("Open batch…", "Work through a study, the riskiest scan first.", open_batch),
        )
        self._sample = widgets.button(
            "Load the CTChest sample", "Downloads Slicer's sample chest CT.", workspace.slot(_load_sample)
        )
        self._hint = widgets.label("Load a chest CT into Slicer, or try the sample.")
        self.widget = widgets.column(
            widgets.row(widgets.label("Chest CT:"), self.selector, self._segment, stretch=1),
            self._hint,
            self._sample,
            self._resume,
            self._open,
        )

    def _open_case(self) -> None:
        if folder := dialogs.existing_folder("Open a LungSeg case folder"):
            self._workspace.open_case(folder)

    def refresh(self) -> None:
        workspace = self._workspace
        self.selector.setEnabled(not workspace.is_segmenting)
        self._segment.setEnabled(workspace.volume is not None and not workspace.job)
        self._open.setEnabled(not workspace.job)
        for widget in (self._hint, self._sample):
            widget.setVisible(workspace.volume is None)
        waiting = not workspace.session and workspace.record_of(workspace.volume)
        earlier = workspace.earlier_review()
        self._resume.setText(
            f"Resume the review of {widgets.local_time(earlier[1])}" if earlier else "Resume the review"
        )
        self._resume.setVisible(bool(earlier or waiting) and not workspace.job)


def _load_sample() -> None:
    import SampleData

    if not SampleData.downloadSamples("CTChest"):
        raise InputError("The sample could not be downloaded. This computer may be offline.")
