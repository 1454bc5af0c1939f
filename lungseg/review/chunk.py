"""A piece of the scan that may or may not be lung."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum


class Side(IntEnum):
    """The patient's side, and its label in every mask."""

    RIGHT = 1
    LEFT = 2


class Decision(StrEnum):
    LUNG = "lung"
    EFFUSION = "effusion"
    NEITHER = "neither"


@dataclass(frozen=True)
class Chunk:
    id: int
    side: Side
    source: str
    """The inputs that hold it, or the stage that made it."""
    description: str
    """Where it came from, in plain words."""
    volume_ml: float
    mean_hu: float
    point_mm: tuple[float, ...]
    """A point well inside it, in LPS."""
    probability: float
    """That it is lung."""
    effusion_probability: float
    decision: Decision
    decided_by: str | None = None
    """The reviewer, or None while the classifier's decision stands."""
    is_group: bool = False
    """Many slivers that a rule decided and that are switched as a whole."""

    @property
    def accepted(self) -> bool:
        return self.decision is Decision.LUNG
