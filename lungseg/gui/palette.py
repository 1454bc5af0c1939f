"""How decisions look. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from lungseg.io.terminology import SEGMENTS
from lungseg.review.chunk import Chunk, Decision

if TYPE_CHECKING:
    from lungseg.review.state import ReviewChunk

Colour = tuple[float, ...]
RIGHT, LEFT, EFFUSION = (segment.color for segment in SEGMENTS)
ACCEPTED, REJECTED, UNSURE, PICKED = (0.0, 0.62, 0.45), (0.84, 0.37, 0.0), (0.94, 0.89, 0.26), (1.0, 1.0, 1.0)
LAYER = (0.9, 0.62, 0.0)
CLASSIFIER_FILL, PERSON_FILL = 0.25, 0.6
WORDS = {Decision.LUNG: "Accepted", Decision.NEITHER: "Rejected", Decision.EFFUSION: "Effusion"}
COLOURS = {Decision.LUNG: ACCEPTED, Decision.NEITHER: REJECTED, Decision.EFFUSION: EFFUSION}


class Paint(NamedTuple):
    colour: Colour
    fill: float
    outline: float = 1.0


@dataclass(frozen=True)
class Look:
    """The reviewer's viewing choices, which carry over from case to case."""

    hidden: bool = False
    outlines_only: bool = False
    window: str = "Lung"
    layer: str = ""


def confidence(chunk: Chunk) -> float:
    """The classifier's probability that the chunk is rightly in, or rightly out of, the lung."""
    return chunk.probability if chunk.accepted else 1 - chunk.probability


def paint_of(chunk: "ReviewChunk") -> Paint:
    colour = UNSURE if chunk.is_unsure else COLOURS[chunk.decision]
    return Paint(colour, PERSON_FILL if chunk.decided_by else CLASSIFIER_FILL)


def in_three_d(paint: Paint) -> Colour:
    """Surfaces are solid, so the classifier's faint fill becomes a pale colour."""
    paleness = 0.0 if paint.fill == PERSON_FILL or paint.colour == UNSURE else 0.4
    return tuple(part + (1 - part) * paleness for part in paint.colour)
