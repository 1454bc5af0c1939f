"""The shipped model and the retrained ones: how each compared with the one before it, and which is in use."""

from typing import TYPE_CHECKING

import qt

from lungseg.gui import widgets
from lungseg.gui.sections.teaching import training_set
from lungseg.gui.workspace import Workspace

if TYPE_CHECKING:
    from lungseg.learning.model_store import ModelStore, StoredModel

_SHIPPED = "Shipped model"
_PLOT_WIDTH = 420


def _store() -> "ModelStore":
    from lungseg.learning.model_store import ModelStore

    return ModelStore()


def model_in_use() -> str | None:
    """Its path, or None for the shipped one."""
    path = _store().active_path()
    return str(path) if path else None


class Models:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._models: list[StoredModel | None] = [None]
        self._in_use: str | None = None
        self.name_in_use = ""
        """Empty for the shipped one."""
        self._choice = widgets.choice("Model", "Pick a model to read how it did.")
        self._choice.connect("activated(int)", self._describe)
        self._use = widgets.button(
            "Use this model", "For the scans you segment from now on.", workspace.slot(self._take)
        )
        self._report, self._refused = widgets.label(), widgets.label()
        self._plot = widgets.named(qt.QLabel(), "Old against new")
        self.widget = widgets.column(
            widgets.row(self._choice, self._use, stretch=0),
            self._refused,
            self._report,
            self._plot,
        )

    @property
    def _picked(self) -> "StoredModel | None":
        return self._models[self._choice.currentIndex]

    def retrain(self) -> None:
        arguments = {"folder": str(training_set().folder), "model": model_in_use()}
        self._workspace.start("Retraining", lambda job: job.run("retrain", arguments), self._trained)

    def _trained(self, model_id: str) -> None:
        self.reload(model_id)
        self._workspace.say("The new model is ready, but not in use. Read how it did under Training, then choose.")

    def _take(self) -> None:
        model = self._picked
        _store().use(model.id if model else None)
        self.reload()
        self._workspace.say(f"{_name(model)} is now in use. Scans that are segmented already do not change.")

    def reload(self, shown_id: str | None = None) -> None:
        store = _store()
        listing, self._in_use = store.list(), store.active_id()
        self._models = [None, *listing.models]
        ids = [model and model.id for model in self._models]
        names = [
            _name(model) + " (in use)" * (key == self._in_use) for key, model in zip(ids, self._models, strict=True)
        ]
        shown_id = shown_id or self._in_use
        widgets.offer(self._choice, names, ids.index(shown_id) if shown_id in ids else 0)
        self.name_in_use = next((model.name for model in listing.models if model.id == self._in_use), "")
        widgets.say(self._refused, "\n".join(listing.refused))
        self._describe()

    def _describe(self) -> None:
        model = self._picked
        self._use.setEnabled((model and model.id) != self._in_use)
        widgets.say(self._report, model.text if model else "")
        plot = qt.QPixmap(str(model.plot) if model else "")
        self._plot.setVisible(not plot.isNull())
        if not plot.isNull():
            self._plot.setPixmap(plot.scaledToWidth(_PLOT_WIDTH, qt.Qt.SmoothTransformation))


def _name(model: "StoredModel | None") -> str:
    return f"Model {model.name}" if model else _SHIPPED
