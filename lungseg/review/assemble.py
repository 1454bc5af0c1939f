"""A method's draft on the lattice becomes a proposal on the scan's grid."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import smooth
from lungseg.imaging.runs import Runs
from lungseg.review.chunk import Chunk, Decision, Side
from lungseg.review.proposal import Proposal
from lungseg.review.render import render
from lungseg.storage import Arrays
from lungseg.threads import together

_CORE_REGIONS = len(Side)


@dataclass(frozen=True)
class Verdict:
    source: str
    description: str
    probability: float
    effusion_probability: float
    decision: Decision
    is_group: bool = False


@dataclass(frozen=True)
class Draft:
    core: np.ndarray
    """Boolean: what is taken as lung, wherever there is no chunk."""
    labels: np.ndarray
    """Chunk numbers from 1. Each chunk lies on one side."""
    verdicts: list[Verdict]
    layers: Arrays = field(default_factory=dict)
    features: Arrays = field(default_factory=dict)
    """An array whose name ends in "chunk_ids" holds chunk numbers. They become ids, or 0 if the chunk is dropped."""
    findings: dict[str, Any] = field(default_factory=dict)

    def lung(self) -> np.ndarray:
        """The automatic result on the lattice."""
        accepted = np.array([False, *(verdict.decision is Decision.LUNG for verdict in self.verdicts)])
        return accepted[self.labels] | self.core & (self.labels == 0)


def assemble(draft: Draft, thorax: Thorax, sides: np.ndarray) -> Proposal:
    """`sides` names the nearer lung for every cell. Chunks that hold no voxel of the scan are dropped."""
    regions = np.where(draft.labels > 0, draft.labels + _CORE_REGIONS, sides * draft.core).astype(np.int16)
    is_lung = np.array([False, True, True, *(verdict.decision is Decision.LUNG for verdict in draft.verdicts)])
    is_chunk = np.arange(len(is_lung)) > _CORE_REGIONS
    rendered = render(regions, is_lung, is_chunk, thorax)

    kept = np.flatnonzero(is_chunk & (rendered.counts(len(is_lung)) > 0))
    ids = np.zeros(len(is_lung), np.uint16)
    ids[kept] = np.arange(1, len(kept) + 1)
    chunk_ids = rendered.relabel(ids)
    counts = chunk_ids.counts(len(kept) + 1)
    total_hu, deepest = together(
        lambda: _total_hu(chunk_ids, thorax.scan.hu, len(counts)), lambda: _deepest_cells(draft.labels)
    )
    chunks = []
    for chunk_id, number in enumerate((kept - _CORE_REGIONS).tolist(), start=1):
        voxel = _nearest_voxel(chunk_ids.select(chunk_ids.labels == chunk_id), deepest[number], thorax)
        chunks.append(
            Chunk(
                id=chunk_id,
                side=Side(int(sides[tuple(deepest[number])])),
                volume_ml=float(counts[chunk_id] * thorax.scan.grid.voxel_ml),
                mean_hu=float(total_hu[chunk_id] / counts[chunk_id]),
                point_mm=tuple(thorax.scan.grid.point_of(voxel).tolist()),
                **vars(draft.verdicts[number - 1]),
            )
        )
    features = {
        name: ids[array + _CORE_REGIONS] if name.endswith("chunk_ids") else array
        for name, array in draft.features.items()
    }
    core = rendered.relabel((np.arange(len(is_lung)) * ~is_chunk).astype(np.uint8))
    return Proposal(
        thorax.scan.grid,
        core,
        chunk_ids,
        tuple(chunks),
        thorax.lattice,
        layers=draft.layers,
        features=features,
        findings=draft.findings,
    )


def _total_hu(chunk_ids: Runs, hu: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(np.repeat(chunk_ids.labels, chunk_ids.lengths), hu.reshape(-1)[chunk_ids.flat_indices()], count)


def _deepest_cells(labels: np.ndarray) -> dict[int, np.ndarray]:
    inner = labels > 0
    if not inner.any():
        return {}
    box = morphology.bounding_box(inner, margin=1)
    labels, inner = labels[box], inner[box]
    cells = np.nonzero(inner)
    for here, beside in morphology.neighbour_pairs():
        inner[here] &= labels[here] == labels[beside]
    numbers, depth = labels[cells], smooth(inner, 2)[cells] + inner[cells]
    greatest = np.zeros(numbers.max() + 1, depth.dtype)
    np.maximum.at(greatest, numbers, depth)
    deepest = {}
    for number in np.unique(numbers).tolist():
        ties = np.flatnonzero((numbers == number) & (depth == greatest[number]))
        deepest[number] = np.array([at[ties[len(ties) // 2]] + part.start for at, part in zip(cells, box, strict=True)])
    return deepest


def _nearest_voxel(runs: Runs, cell: np.ndarray, thorax: Thorax) -> np.ndarray:
    target = thorax.lattice.to_scan(cell)
    voxels = np.stack(np.unravel_index(runs.starts, runs.shape), axis=1)
    voxels[:, 2] = np.clip(round(target[2]), voxels[:, 2], voxels[:, 2] + runs.lengths - 1)
    return voxels[(((voxels - target) * thorax.scan.grid.spacing_mm) ** 2).sum(1).argmin()]
