"""What a reviewer can do. The list of commands is the undo history, the audit trail and the stored form."""

import getpass
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from lungseg.imaging.run_algebra import align, merged, paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.review.chunk import Decision
from lungseg.review.state import ERASED, ReviewChunk, State
from lungseg.review.stored_runs import runs_from_text, runs_to_text


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A container's user may have no name.
        return "unknown"


@dataclass(frozen=True, eq=False)
class Command:
    by: str
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"), kw_only=True)
    as_read: dict[str, Any] | None = field(default=None, kw_only=True, repr=False)
    """Written back unchanged: another computer's zlib would pack the voxels otherwise, and so change the revision."""

    def apply(self, state: State) -> State:
        raise NotImplementedError

    def _details(self) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def stored(self) -> dict[str, Any]:
        return self.as_read or {"by": self.by, "at": self.at, **self._details()}


@dataclass(frozen=True, eq=False)
class Decide(Command):
    ids: tuple[int, ...]
    decision: Decision

    def apply(self, state: State) -> State:
        decided = {
            chunk_id: replace(state.chunk(chunk_id), decision=self.decision, decided_by=self.by, decided_at=self.at)
            for chunk_id in self.ids
        }
        return replace(state, chunks=state.chunks | decided)

    def _details(self) -> dict[str, Any]:
        return {"action": "decide", "ids": self.ids, "decision": self.decision}


@dataclass(frozen=True, eq=False)
class MakeChunks(Command):
    """New chunks take their parent's place in the list or, having none, come first."""

    chunks: tuple[ReviewChunk, ...]
    voxels: Runs

    def apply(self, state: State) -> State:
        chunk_ids = paint(state.chunk_ids, self.voxels)
        before, after = (runs.counts(state.next_id) for runs in (state.chunk_ids, chunk_ids))
        parent_id = self.chunks[0].parent_id
        chunks = list(self.chunks) if parent_id is None else []
        for chunk in state.chunks.values():
            if chunk.id == parent_id:
                chunks += self.chunks
            elif after[chunk.id] == before[chunk.id]:
                chunks.append(chunk)
            elif after[chunk.id]:
                chunks.append(replace(chunk, volume_ml=float(chunk.volume_ml * after[chunk.id] / before[chunk.id])))
        return replace(state, chunks={chunk.id: chunk for chunk in chunks}, chunk_ids=chunk_ids)

    def _details(self) -> dict[str, Any]:
        action = "add" if self.chunks[0].parent_id is None else "split"
        return {"action": action, "chunks": list(map(vars, self.chunks)), "voxels": runs_to_text(self.voxels)}


@dataclass(frozen=True, eq=False)
class Edit(Command):
    voxels: Runs

    @classmethod
    def between(cls, by: str, before: Runs, after: Runs) -> "Edit":
        before, after = align(before, after)
        labels = np.where(after.labels == 0, ERASED, after.labels) * (after.labels != before.labels)
        return cls(by, merged(with_labels(after, labels.astype(np.uint8))))

    def apply(self, state: State) -> State:
        return replace(state, edits=paint(state.edits, self.voxels))

    def _details(self) -> dict[str, Any]:
        return {"action": "edit", "voxels": runs_to_text(self.voxels)}


def restore_command(stored: dict[str, Any], state: State) -> Command:
    """The command that `Command.stored` describes, which is to follow `state`."""
    by, at, shape = str(stored["by"]), str(stored["at"]), state.edits.shape
    match stored["action"]:
        case "decide":
            ids = tuple(state.chunks[chunk_id].id for chunk_id in stored["ids"])
            return Decide(by, ids, Decision(stored["decision"]), at=at, as_read=stored)
        case "split" | "add":
            chunks = tuple(map(ReviewChunk.from_dict, stored["chunks"]))
            ids = tuple(range(state.next_id, state.next_id + len(chunks)))
            if {chunk.id for chunk in chunks} != set(ids) or chunks[0].parent_id not in (None, *state.chunks):
                raise ValueError("new chunks do not follow from those before them")
            return MakeChunks(by, chunks, runs_from_text(stored["voxels"], shape, ids), at=at, as_read=stored)
        case "edit":
            return Edit(by, runs_from_text(stored["voxels"], shape, range(1, ERASED + 1)), at=at, as_read=stored)
    raise ValueError(f"unknown action {stored['action']!r}")
