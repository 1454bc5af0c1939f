"""Where a review stands. A state is never changed: a command makes the next one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lungseg.errors import InputError
from lungseg.imaging.run_algebra import no_runs
from lungseg.imaging.runs import Runs
from lungseg.review.chunk import Chunk, Decision, Side
from lungseg.review.proposal import Proposal

EFFUSION = 3
"""The label of effusion in a result, beside those of `Side`."""
ERASED = 4
"""In manual edits, the label of voxels that a person made background."""
_WEIGHT_OF_EFFUSION_ERRORS = 0.1
_UNSURE_FROM = 0.2


@dataclass(frozen=True)
class ReviewChunk(Chunk):
    """A chunk with what the review knows of it."""

    decided_at: str | None = None
    """UTC in ISO 8601, once a person has decided."""
    parent_id: int | None = None
    """The chunk that it was split from."""

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "ReviewChunk":
        kinds = {"id": int, "side": Side, "decision": Decision, "point_mm": tuple}
        kinds |= dict.fromkeys(("volume_ml", "mean_hu", "probability", "effusion_probability"), float)
        return cls(**{**fields, **{name: kind(fields[name]) for name, kind in kinds.items()}})  # type: ignore[operator]

    @property
    def expected_wrong_ml(self) -> float:
        """The lung volume that is expected to be wrong if the decision stands. A person is believed."""
        return 0.0 if self.decided_by else self.volume_ml * abs(self.accepted - self.probability)

    @property
    def is_unsure(self) -> bool:
        """No person has decided, and the classifier may well be wrong. Slivers are not worth a look."""
        return not (self.decided_by or self.is_group) and abs(self.accepted - self.probability) >= _UNSURE_FROM


def review_order(chunk: ReviewChunk) -> tuple[float, int]:
    """Sorts the chunk most worth a look first."""
    wrong_effusion_ml = chunk.volume_ml * abs((chunk.decision is Decision.EFFUSION) - chunk.effusion_probability)
    return -chunk.expected_wrong_ml - _WEIGHT_OF_EFFUSION_ERRORS * wrong_effusion_ml, chunk.id


@dataclass(frozen=True)
class State:
    chunks: dict[int, ReviewChunk]
    """By id, in the order of review, which deciding does not change."""
    chunk_ids: Runs
    edits: Runs
    """Manual edits, which lie over everything else: a side, `EFFUSION` or `ERASED`."""

    @classmethod
    def proposed(cls, proposal: Proposal) -> "State":
        chunks = sorted((ReviewChunk.from_dict(vars(chunk)) for chunk in proposal.chunks), key=review_order)
        return cls({chunk.id: chunk for chunk in chunks}, proposal.chunk_ids, no_runs(proposal.grid.shape))

    @property
    def next_id(self) -> int:
        return max(self.chunks, default=0) + 1

    def chunk(self, chunk_id: int) -> ReviewChunk:
        if chunk_id not in self.chunks:
            raise InputError(f"There is no chunk {chunk_id!r}. Use the id of one of the review's chunks or groups.")
        return self.chunks[chunk_id]
