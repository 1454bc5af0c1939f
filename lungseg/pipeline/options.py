"""What a user can choose about a segmentation. Light to import."""

from dataclasses import dataclass

from lungseg.errors import InputError

INPUTS = ("region-growing", "shape-model", "pls")
METHODS = ("fusion", "pls", "region-growing", "shape-model")
DEFAULT_INPUTS = INPUTS


@dataclass(frozen=True)
class Options:
    method: str = "fusion"
    inputs: tuple[str, ...] | None = None
    """The segmenters that fusion compares; None for the default ones."""
    refine: bool | None = None
    """Force PLS's refinement on or off; None leaves it to the presence test."""
    seeds_mm: tuple[tuple[float, ...], ...] = ()
    """LPS points that add to PLS's automatic seeds."""
    keep_trachea: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}. Choose from {', '.join(METHODS)}.")
        if self.inputs is not None and self.method != "fusion":
            raise InputError(f"Inputs are chosen for the method fusion, not for {self.method}.")
        for name in self.inputs or ():
            if name not in INPUTS:
                raise InputError(f"There is no input {name!r}. Choose from {', '.join(INPUTS)}.")
        if any(len(seed) != 3 for seed in self.seeds_mm):
            raise InputError(f"Each seed is a point (x, y, z) in LPS millimetres, not {self.seeds_mm}.")
        if (self.seeds_mm or self.refine is not None) and "pls" not in self.segmenters:
            raise InputError("Seeds and forced refinement belong to PLS. Choose it as the method or as an input.")
        if self.keep_trachea and self.method != "pls":
            raise InputError(f"Only the method pls can keep the trachea, not {self.method}.")

    @property
    def segmenters(self) -> tuple[str, ...]:
        """The built-in segmenters to run, each once and in a fixed order."""
        if self.method != "fusion":
            return (self.method,)
        chosen = DEFAULT_INPUTS if self.inputs is None else self.inputs
        return tuple(name for name in INPUTS if name in chosen)
