"""A model file: named parts, each a set of plain arrays, and a card that says where they came from."""

import hashlib
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lungseg.errors import InputError
from lungseg.storage import Arrays, nest, read_archive, refusing_damage, unnest, write_archive

FORMAT_VERSION = 1
SHIPPED_PATH = Path(__file__).with_name("shipped.lungseg")


@dataclass(frozen=True)
class Model:
    arrays: Arrays = field(default_factory=dict)
    card: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.card.get("name", "unnamed"))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that hold the same numbers."""
        digest = hashlib.sha256()
        for name in sorted(self.arrays):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(self.arrays[name]).tobytes())
        return digest.hexdigest()[:16]

    def part(self, name: str) -> Arrays:
        if not (arrays := unnest(name, self.arrays)):
            raise InputError(f"The model {self.name!r} has no {name!r} part. Train it again with this LungSeg.")
        return arrays

    def with_part(self, name: str, arrays: Arrays) -> "Model":
        others = {key: array for key, array in self.arrays.items() if not key.startswith(f"{name}/")}
        return Model(others | nest(name, arrays), self.card)

    def save(self, path: str | Path) -> None:
        write_archive(Path(path), "model", FORMAT_VERSION, {"card": self.card}, self.arrays)

    @classmethod
    def open(cls, path: str | Path) -> "Model":
        header, arrays = read_archive(Path(path), "model", FORMAT_VERSION)
        with refusing_damage(Path(path), "model"):
            return cls(arrays, dict(header["card"]))


@cache
def shipped_model() -> Model:
    return Model.open(SHIPPED_PATH)


def load_model(model: Model | str | Path | None) -> Model:
    if model is None:
        return shipped_model()
    return model if isinstance(model, Model) else Model.open(model)
