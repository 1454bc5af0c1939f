"""The models that this user has trained, and which of them the panel uses."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lungseg.errors import InputError
from lungseg.learning.places import data_folder
from lungseg.models.model import FORMAT_VERSION, Model
from lungseg.review.transaction import create, drafting
from lungseg.storage import read_archive, refusing_damage, replacing

if TYPE_CHECKING:
    from lungseg.learning.training import Training

_MODEL, _ACTIVE = "model.lungseg", "active.txt"


def plot_beside(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.png")


@dataclass(frozen=True)
class StoredModel:
    id: str
    """The model's fingerprint, which every result that it made records."""
    name: str
    trained_at: str
    path: Path
    text: str
    is_better: bool | None

    @property
    def plot(self) -> Path:
        return plot_beside(self.path)


@dataclass(frozen=True)
class StoredModels:
    models: list[StoredModel]
    """The newest first."""
    refused: list[str]


class ModelStore:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = data_folder() / "models" if folder is None else Path(folder).expanduser()

    def add(self, training: "Training") -> StoredModel:
        """Keep the model and its report. It is not used until `use` says so."""
        folder = self.folder / training.model.fingerprint
        with drafting(folder) as draft:
            training.save(draft / _MODEL)
            if not create(draft, folder):  # The same model again, with a newer report.
                for file in sorted(draft.iterdir()):
                    file.replace(folder / file.name)
        return self.get(folder.name)

    def get(self, model_id: str) -> StoredModel:
        path = self._folder_of(model_id) / _MODEL
        header, _ = read_archive(path, "model", FORMAT_VERSION, prefix="no arrays")
        with refusing_damage(path, "model"):
            card = header["card"]
            name, trained_at, text = (str(card[key]) for key in ("name", "trained_at", "report"))
            return StoredModel(model_id, name, trained_at, path, text, card["is_better"])

    def list(self) -> StoredModels:
        models, refused = [], []
        for folder in sorted(filter(Path.is_dir, self.folder.glob("[!.]*"))):
            try:
                models.append(self.get(folder.name))
            except InputError as error:
                refused.append(str(error))
        return StoredModels(sorted(models, key=lambda model: model.trained_at, reverse=True), refused)

    def use(self, model_id: str | None) -> None:
        """None returns to the shipped model."""
        if model_id is None:
            (self.folder / _ACTIVE).unlink(missing_ok=True)
            return
        Model.open(self.get(model_id).path)
        with replacing(self.folder / _ACTIVE) as draft:
            draft.write_text(model_id, encoding="utf-8")

    def active_id(self) -> str | None:
        path = self.folder / _ACTIVE
        return path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else None

    def active_path(self) -> Path | None:
        """None for the shipped model. If the chosen one is gone, that is refused: another never stands in unasked."""
        return None if (model_id := self.active_id()) is None else self.get(model_id).path

    def remove(self, model_id: str) -> None:
        """If it was in use, the shipped model is from now on."""
        folder = self._folder_of(model_id)
        if self.active_id() == model_id:
            self.use(None)
        shutil.rmtree(folder)

    def _folder_of(self, model_id: str) -> Path:
        if not re.fullmatch("[0-9a-f]{16}", model_id) or not (self.folder / model_id).is_dir():
            raise InputError(f"{self.folder} has no model {model_id!r}. Choose another, or the shipped one.")
        return self.folder / model_id
