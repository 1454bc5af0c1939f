"""What people said in a review, and where. A chunk that nobody decided or drew over is in none of it."""

from dataclasses import dataclass

import numpy as np

from lungseg.fusion.constants import FUSION
from lungseg.imaging.run_algebra import align, paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.learning.examples import CLASSES
from lungseg.review.chunk import Decision
from lungseg.review.commands import Edit
from lungseg.review.review import Review

_EDITED_TO = (None, Decision.LUNG, Decision.LUNG, Decision.EFFUSION, Decision.NEITHER)


@dataclass(frozen=True)
class Statement:
    """A decision on one chunk, or a region that one edit made lung, effusion or background."""

    reviewer: str
    kind: int
    """The place of the decision in CLASSES."""


def statements_in(review: Review) -> tuple[dict[int, Statement], Runs]:
    """By number, and the number that holds in each voxel. A decision on a chunk has the chunk's id.

    Groups of slivers are decided by rule, so a decision on one teaches nothing.
    """
    said = {c.id: Statement(c.decided_by, CLASSES.index(c.decision)) for c in review.chunks if c.decided_by}
    ids = review.chunk_ids.labels.astype(np.int32)
    where = with_labels(review.chunk_ids, ids * np.isin(ids, list(said)))
    first = 1 + max((chunk.id for chunk in (*review.proposal.chunks, *review.chunks, *review.groups)), default=0)
    kinds = np.array([CLASSES.index(decision or Decision.NEITHER) for decision in _EDITED_TO], np.int32)
    for edit in (command for command in review.commands if isinstance(command, Edit)):
        regions = edit.voxels.components()
        is_large = regions.counts() * review.proposal.grid.voxel_ml >= FUSION.small_chunk_ml
        # Each large region counts in full, or erasing two lesions at once would teach less than one by one.
        keys = regions.labels * is_large[regions.labels] * len(CLASSES) + kinds[edit.voxels.labels]
        keys, numbers = np.unique(keys, return_inverse=True)
        said |= {first + n: Statement(edit.by, key % len(CLASSES)) for n, key in enumerate(keys.tolist())}
        where = paint(where, with_labels(edit.voxels, (first + numbers).astype(np.int32)))
        first += len(keys)
    return said, where


def kinds_of(said: dict[int, Statement]) -> np.ndarray:
    """The class of each statement by its number, and -1 for numbers that are none."""
    kinds = np.full(max(said, default=0) + 1, -1)
    kinds[list(said)] = [statement.kind for statement in said.values()]
    return kinds


def pure_regions(regions: np.ndarray, numbers: np.ndarray, kinds: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The paper's rule: a region is an example if 90% of it is said to be one class.

    `regions`, `numbers` of statements and `sizes` describe the same stretches. Returns, for each region from 0, the
    statement that covers most of it, or 0 if it is no example.
    """
    overlap = np.zeros((int(regions.max(initial=0)) + 1, len(kinds)))
    np.add.at(overlap, (regions, numbers), sizes)
    by_class = np.column_stack([overlap[:, kinds == kind].sum(1) for kind in range(len(CLASSES))])
    pure = (by_class.max(1) >= FUSION.purity * overlap.sum(1)) & by_class.any(1)
    return (overlap * (kinds == by_class.argmax(1)[:, None])).argmax(1) * pure


def pure_chunks(chunk_ids: Runs, said: dict[int, Statement], where: Runs) -> dict[int, int]:
    """For each chunk that is an example, the number of the statement that makes it one."""
    chunks, numbers = align(chunk_ids, where)
    found = pure_regions(chunks.labels, numbers.labels, kinds_of(said), chunks.lengths)
    return {chunk_id: number for chunk_id, number in enumerate(found.tolist()) if chunk_id and number}
