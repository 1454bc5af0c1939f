"""From a review to examples. Decisions on whole chunks need only the features that the proposal kept."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lungseg.errors import InputError
from lungseg.imaging.run_algebra import no_runs
from lungseg.learning.chunk_fitting import volumes_ml
from lungseg.learning.example_cache import ExampleCache
from lungseg.learning.examples import CLASSES, Examples
from lungseg.learning.identity import Identity, identify
from lungseg.learning.region_examples import piece_examples, supervoxel_examples
from lungseg.learning.statements import Statement, kinds_of, pure_chunks, statements_in
from lungseg.learning.teachable import FUSION_PIECES, TEACHABLE, Teachable
from lungseg.pipeline.analysis import Progress, analyse, no_progress
from lungseg.review import case
from lungseg.review.commands import Decide, restore_command
from lungseg.review.review import Review
from lungseg.review.state import ReviewChunk, State
from lungseg.storage import Arrays, read_archive, refusing_damage, unnest


@dataclass(frozen=True)
class Harvest:
    identity: Identity
    method: str
    reviewers: list[str]
    examples: dict[str, Examples]
    """By reviewer, for those who gave any."""
    notes: list[str] = field(default_factory=list)

    @property
    def why_empty(self) -> str:
        if not self.reviewers:
            return "Nobody has decided or edited anything here, so there is nothing to learn. Review some chunks first."
        return "These decisions give no example: slivers, air pockets and very small edits are decided by rule."


class _Incomplete(Exception):
    """The scan is needed and cannot be read. Holds what could be had without it."""

    def __init__(self, note: str, examples: dict[str, Examples]) -> None:
        self.note, self.examples = note, examples


def harvest(
    review: Review | str | Path, cache: ExampleCache, patient: str | None = None, progress: Progress | None = None
) -> Harvest:
    progress = progress or no_progress
    if not isinstance(review, Review):
        return _harvest_case(Path(review), patient, cache, progress)
    identity = identify(review.source, review.voxel_hash, patient)
    teachable = _teachable(review.proposal.provenance)
    reviewers = sorted({command.by for command in review.commands})
    try:
        return Harvest(identity, teachable.method, reviewers, _examples_of(review, teachable, cache, progress))
    except _Incomplete as partly:
        return Harvest(identity, teachable.method, reviewers, partly.examples, [partly.note])


def _harvest_case(folder: Path, patient: str | None, cache: ExampleCache, progress: Progress) -> Harvest:
    """Reads no mask and no scan unless it must."""
    if not case.is_case(folder):
        raise InputError(f"{folder} is not a LungSeg case. Choose a folder that `lungseg segment` wrote.")
    decisions, source = case.read_decisions(folder), case.read_source(folder)
    header, arrays = read_archive(folder / case.PROPOSAL, "proposal", case.FORMAT_VERSION, "features/")
    with refusing_damage(folder, "case"):
        if (decisions["proposal"], source["voxel_hash"]) != (header["fingerprint"], header["voxel_hash"]):
            raise ValueError("its files belong to different scans or runs")
        teachable, commands = _teachable(header["provenance"]), decisions["commands"]
        identity = identify(source, source["voxel_hash"], patient)
        reviewers = sorted({str(command["by"]) for command in commands})
        kept = unnest(f"features/{teachable.method}", arrays)
        if all(command["action"] == "decide" for command in commands) and not _is_outdated(kept, teachable):
            nowhere = no_runs((1, 1, 1))
            state = State({c.id: c for c in map(ReviewChunk.from_dict, header["chunks"])}, nowhere, nowhere)
            for command in commands:
                state = restore_command(command, state).apply(state)
            chunks = [chunk for chunk in state.chunks.values() if not chunk.is_group]
            said = {c.id: Statement(c.decided_by, CLASSES.index(c.decision)) for c in chunks if c.decided_by}
            examples = _kept_examples(kept, teachable, {c.id: c.volume_ml for c in chunks}, {n: n for n in said}, said)
            return Harvest(identity, teachable.method, reviewers, _by_reviewer(examples, said))
    try:
        by_reviewer = cache.get(
            case.revision_of(decisions),
            lambda: _examples_of(Review.open(folder, refresh=False), teachable, cache, progress),
        )
    except _Incomplete as partly:
        return Harvest(identity, teachable.method, reviewers, partly.examples, [partly.note])
    return Harvest(identity, teachable.method, reviewers, by_reviewer)


def _teachable(provenance: dict) -> Teachable:
    """Edits to the result of one of fusion's inputs teach fusion."""
    return TEACHABLE.get(provenance.get("method", ""), FUSION_PIECES)


def _is_outdated(kept: Arrays, teachable: Teachable) -> bool:
    return bool(kept) and kept["version"].item() != teachable.features_version


def _examples_of(review: Review, teachable: Teachable, cache: ExampleCache, progress: Progress) -> dict[str, Examples]:
    proposal = review.proposal
    said, where = statements_in(review)
    kept = unnest(teachable.method, proposal.features)
    outdated = _is_outdated(kept, teachable)
    volumes = {chunk.id: chunk.volume_ml for chunk in proposal.chunks if not chunk.is_group}
    pure = {} if outdated else pure_chunks(proposal.chunk_ids, said, where)
    pure = {chunk_id: number for chunk_id, number in pure.items() if chunk_id in volumes}
    examples = _kept_examples({} if outdated else kept, teachable, volumes, pure, said)
    if not said or (all(isinstance(command, Decide) for command in review.commands) and not outdated):
        return _by_reviewer(examples, said)

    try:
        scan = review.scan
    except InputError as error:
        lost = "its features are of another version" if outdated else "edits and new chunks"
        note = f"Not all of this review could be used without the scan ({lost}). {error}"
        raise _Incomplete(note, _by_reviewer(examples, said)) from error
    analysis = analyse(scan, cache.model, progress)
    progress(0.8, "Describing what was edited")
    lattice = analysis.thorax.lattice
    numbers = lattice.nearest(where.relabel(np.arange(max(said) + 1, dtype=np.min_scalar_type(max(said)))).decode())
    numbers[np.isin(lattice.nearest(proposal.chunk_ids.decode()), list(pure))] = 0
    if teachable is FUSION_PIECES:
        layers = proposal.layers if lattice == proposal.lattice else {}
        outside = tuple(mask for name, mask in layers.items() if name.startswith("mask-"))
        more = piece_examples(analysis, numbers, kinds_of(said), outside)
    else:
        more = supervoxel_examples(analysis, numbers, kinds_of(said))
    return _by_reviewer(examples.followed_by(more), said)


def _kept_examples(
    kept: Arrays, teachable: Teachable, volumes: dict[int, float], pure: dict[int, int], said: dict[int, Statement]
) -> Examples:
    """The kept rows of the chunks in `pure`, which gives the statement on each. They share their chunk's volume."""
    if not kept:
        return teachable.examples(np.zeros((0, len(teachable.feature_names))), *np.zeros((3, 0)))
    chosen = np.isin(kept["chunk_ids"], list(pure))
    ids = kept["chunk_ids"][chosen].astype(int)
    sizes = volumes_ml(kept)[chosen] if teachable is FUSION_PIECES else np.ones(len(ids))
    ml = np.array([volumes[n] for n in ids]) * sizes / np.bincount(ids, sizes)[ids]
    decisions = np.array([pure[n] for n in ids], int)
    return teachable.examples(teachable.rows_of(kept)[chosen], kinds_of(said)[decisions], decisions, ml)


def _by_reviewer(examples: Examples, said: dict[int, Statement]) -> dict[str, Examples]:
    authors = [said[number].reviewer for number in examples.decisions.tolist()]
    return {name: examples.select(np.array([author == name for author in authors])) for name in sorted(set(authors))}
