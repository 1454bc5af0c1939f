"""The model and options of a batch. A case is made again when they change."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lungseg.cohort.folder import digest
from lungseg.errors import InputError
from lungseg.io.limits import check_corrections
from lungseg.models.model import load_model
from lungseg.pipeline.options import INPUTS, Options


@dataclass(frozen=True)
class Recipe:
    """Plain values only, since it travels to the workers as JSON."""

    method: str = "fusion"
    model: str | None = None
    model_fingerprint: str = ""
    inputs: tuple[str, ...] | None = None
    refine: bool | None = None
    keep_trachea: bool = False
    series: str | None = None
    hu_offset: float = 0
    orientation: str | None = None

    @classmethod
    def checked(cls, model: str | Path | None = None, orientation: str | None = None, **options: Any) -> "Recipe":
        """Refuses now what would otherwise fail on every scan."""
        recipe = cls(
            model=str(Path(model).resolve()) if model else None,
            model_fingerprint=load_model(model).fingerprint,
            orientation=orientation.upper() if orientation else None,
            **options,
        )
        check_corrections(recipe.hu_offset, recipe.orientation)
        if not recipe.options.segmenters:
            raise InputError(f"Fusion needs at least one input. Choose from {', '.join(INPUTS)}.")
        return recipe

    @property
    def options(self) -> Options:
        inputs = None if self.inputs is None else tuple(self.inputs)
        return Options(self.method, inputs, self.refine, keep_trachea=self.keep_trachea)

    @property
    def digest(self) -> str:
        """Of what decides a scan's result: not the model's path, nor which scans are chosen."""
        options = asdict(self.options) | {"inputs": self.options.segmenters}
        return digest([options, self.model_fingerprint, float(self.hu_offset), self.orientation])
