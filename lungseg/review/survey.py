"""The figures of each lung that the plausibility checks judge. What a person has settled is not in doubt."""

from dataclasses import dataclass

import numpy as np

from lungseg.imaging.morphology import open_by_cube
from lungseg.imaging.run_algebra import labels_at
from lungseg.imaging.runs import Runs
from lungseg.review.chunk import Side
from lungseg.review.evidence import cells_of, probability_map, side_of_cells, voxels_of
from lungseg.review.proposal import Proposal
from lungseg.review.state import EFFUSION, ReviewChunk, State

_EVERY_OTHER_CELL = (slice(None, None, 2),) * 3
_CONFIDENT = 0.75
_EDGES = (("bottom", "top"), ("front", "back"), ("right side", "left side"))


@dataclass(frozen=True)
class Region:
    volume_ml: float = 0.0
    place: str = ""
    """Where most of it lies, such as "lower posterior"."""


@dataclass(frozen=True)
class Survey:
    volume_ml: float
    effusion_ml: float
    doubtful: list[ReviewChunk]
    """Chunks that no person has decided, the most expected wrong volume first. Slivers are not worth a look."""
    missed: Region
    """Outside the result, and lung by the evidence."""
    excess: Region
    """Inside the result, and not lung by the evidence."""
    disputed: Region
    """Lung to some of the inputs only."""
    cut_cm2: dict[str, float]
    """The lung's area on each face of the scan."""


def survey(proposal: Proposal, state: State, result: Runs) -> dict[Side, Survey]:
    voxel_ml, lattice = proposal.grid.voxel_ml, proposal.lattice
    sample_ml = 8 * lattice.cell_ml
    cells = np.ogrid[tuple(slice(0, size, 2) for size in lattice.shape)]
    voxels = voxels_of(lattice, _EVERY_OTHER_CELL)
    labels = labels_at(result, voxels)
    is_lung = (labels != 0) & (labels != EFFUSION)
    sides = np.where(is_lung, labels, side_of_cells(proposal, tuple(np.broadcast_arrays(*cells))))

    decided = [chunk.id for chunk in state.chunks.values() if chunk.decided_by]
    unsettled = labels_at(state.edits, voxels) == 0
    if decided:
        unsettled &= ~np.isin(labels_at(state.chunk_ids, voxels), decided)
    evidence = probability_map(proposal, "lung", _EVERY_OTHER_CELL)
    doubts = (~is_lung & (evidence > _CONFIDENT), is_lung & (evidence < 1 - _CONFIDENT), _disputed(proposal))
    # Every two masks differ along the pleura; only what is thicker than that counts.
    missed, excess, disputed = (open_by_cube(doubt & unsettled) for doubt in doubts)

    fluid = result.select(result.labels == EFFUSION)
    fluid_sides = side_of_cells(proposal, cells_of(proposal, fluid.starts + fluid.lengths // 2))
    undecided = sorted(state.chunks.values(), key=lambda chunk: -chunk.expected_wrong_ml)
    surveys = {}
    for side in Side:
        lung, on_side = result.select(result.labels == side), sides == side
        surveys[side] = Survey(
            float(lung.lengths.sum()) * voxel_ml,
            float(fluid.lengths[fluid_sides == side].sum()) * voxel_ml,
            [chunk for chunk in undecided if chunk.side == side and chunk.expected_wrong_ml > 0 and not chunk.is_group],
            _region(missed & on_side, labels == side, sample_ml),
            _region(excess & on_side, labels == side, sample_ml),
            _region(disputed & on_side, labels == side, sample_ml),
            _cut_cm2(lung, proposal.grid.spacing_mm),
        )
    return surveys


def _disputed(proposal: Proposal) -> np.ndarray:
    """Layers that are stages of one method are meant to differ, so only the named inputs are compared."""
    names = [name for name in proposal.provenance.get("options", {}).get("inputs", ()) if name in proposal.layers]
    votes = sum(proposal.layers[name][_EVERY_OTHER_CELL].astype(np.uint8) for name in names)
    return np.asarray((votes > 0) & (votes < len(names)))


def _region(mask: np.ndarray, lung: np.ndarray, sample_ml: float) -> Region:
    if not mask.any():
        return Region()
    words = []
    for others, names in (((1, 2), ("lower", "middle", "upper")), ((0, 2), ("anterior", "posterior"))):
        span = np.flatnonzero((lung | mask).any(others))
        profile = mask.sum(others)[span[0] : span[-1] + 1]
        words.append(names[int(np.argmax([part.sum() for part in np.array_split(profile, len(names))]))])
    return Region(int(mask.sum()) * sample_ml, " ".join(words))


def _cut_cm2(lung: Runs, spacing_mm: tuple[float, ...]) -> dict[str, float]:
    z, y, x = np.unravel_index(lung.starts, lung.shape)
    depth, height, width = lung.shape
    voxels = (
        (lung.lengths[z == 0].sum(), lung.lengths[z == depth - 1].sum()),
        (lung.lengths[y == 0].sum(), lung.lengths[y == height - 1].sum()),
        (np.sum(x == 0), np.sum(x + lung.lengths == width)),
    )
    return {
        edge: float(count * np.prod(spacing_mm) / across_mm / 100)
        for edges, counts, across_mm in zip(_EDGES, voxels, spacing_mm, strict=True)
        for edge, count in zip(edges, counts, strict=True)
    }
