"""Teaching and the choice of model, folded away. Its title says when a retrained model is in use."""

from lungseg.gui import widgets
from lungseg.gui.sections.models import Models
from lungseg.gui.sections.teaching import Teaching
from lungseg.gui.workspace import Workspace


class Training:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._models = Models(workspace)
        self._teaching = Teaching(workspace, self._models.retrain)
        self.widget = widgets.folded("Training", self._teaching.widget, self._models.widget)
        self.widget.connect("contentsCollapsed(bool)", lambda: workspace.do(self.reload, keep_message=True))

    def reload(self) -> None:
        """The set may be on a slow drive, so it is read only when it is on show, and never for a decision."""
        if self._workspace.has_packages:
            self._workspace.attempt(self._models.reload)
            if not self.widget.collapsed:
                self._teaching.reload()

    def refresh(self) -> None:
        name = self._models.name_in_use
        self.widget.setVisible(self._workspace.has_packages)
        self.widget.text = f"Training (in use: {name})".replace("&", "&&") if name else "Training"
        self._teaching.refresh()
