"""What the two Slicer modules have in common."""

from collections.abc import Callable
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from lungseg.gui.panel import Panel
from lungseg.gui.sections.options import MethodOptions
from lungseg.gui.workspace import Workspace

_STEPS = """
<ol>
<li>Choose a chest CT and press <b>Segment lungs</b>.</li>
<li>Work down the list. <b>A</b> accepts a chunk as lung, <b>X</b> rejects it, <b>E</b> marks it as effusion.
Chunks that you skip keep the classifier's decision.</li>
<li>Press <b>Apply</b> for a segmentation of the right lung, the left lung and effusion.</li>
</ol>
<p>Decisions are saved as you make them. For research use: this has not been clinically validated.</p>
"""


def describe(module: Any, title: str, summary: str, paper: str) -> None:
    module.title = title
    module.categories = ["Segmentation"]
    module.dependencies = ["Markups", "Models", "SegmentEditor", "Segmentations", "Volumes"]
    module.contributors = ["The LungSeg project"]
    module.helpText = f"<p>{summary}</p>{_STEPS}"
    module.acknowledgementText = (
        f"An independent implementation of the paper “{paper}”. The shipped model was fitted on public scans, "
        "most of them from The Cancer Imaging Archive; its model card credits them."
    )


class ReviewWidget(ScriptedLoadableModuleWidget):
    method_options: Callable[[Workspace], MethodOptions]

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self.workspace = Workspace(self.moduleName)
        self.panel = Panel(self.workspace, self.method_options(self.workspace))
        self.layout.addWidget(self.panel.widget)
        if self.parent.isEntered:  # Reload does not enter the module again
            self.enter()

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()
