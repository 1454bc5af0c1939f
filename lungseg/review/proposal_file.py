"""A proposal on disk, with what the report needs of its scan."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from lungseg.imaging.lattice import Lattice
from lungseg.io.grid import Grid
from lungseg.io.limits import MOST_VOXELS
from lungseg.review.case import FORMAT_VERSION
from lungseg.review.chunk import Chunk, Side
from lungseg.review.proposal import Proposal
from lungseg.review.scan_link import ScanFacts
from lungseg.review.state import ReviewChunk
from lungseg.review.stored_runs import runs_from_array, runs_to_array
from lungseg.storage import nest, read_archive, refusing_damage, unnest, write_archive

_KIND = "proposal"
_MOST_CHUNKS = 2**16 - 1


@dataclass(frozen=True)
class StoredProposal:
    proposal: Proposal
    facts: ScanFacts
    voxel_hash: str
    fingerprint: str


def fingerprint_of(proposal: Proposal, voxel_hash: str) -> str:
    """Ties decisions to the chunks and the scan that they were made on."""
    digest = hashlib.sha256(json.dumps([voxel_hash, _chunks(proposal), as_json(proposal.provenance)]).encode())
    for runs in (proposal.core, proposal.chunk_ids):
        digest.update(runs_to_array(runs).data)
    return digest.hexdigest()[:16]


def as_json(content: Any) -> Any:
    """As JSON holds it, with Python's numbers for numpy's."""
    return json.loads(json.dumps(content, default=lambda value: value.tolist()))


def _chunks(proposal: Proposal) -> list[dict[str, Any]]:
    return as_json(list(map(vars, proposal.chunks)))


def write_proposal(path: Path, stored: StoredProposal) -> None:
    proposal = stored.proposal
    header = {
        "fingerprint": stored.fingerprint,
        "voxel_hash": stored.voxel_hash,
        "scan": asdict(stored.facts),
        "grid": asdict(proposal.grid),
        "lattice": asdict(proposal.lattice),
        "chunks": _chunks(proposal),
        "findings": proposal.findings,
        "concerns": proposal.concerns,
        "provenance": proposal.provenance,
    }
    arrays = {"core": runs_to_array(proposal.core), "chunk_ids": runs_to_array(proposal.chunk_ids)}
    arrays |= nest("layers", {name: np.packbits(mask) for name, mask in proposal.layers.items()})
    arrays |= nest("evidence", proposal.evidence) | nest("features", proposal.features)
    write_archive(path, _KIND, FORMAT_VERSION, as_json(header), arrays)


def read_proposal(path: Path) -> StoredProposal:
    header, arrays = read_archive(path, _KIND, FORMAT_VERSION)
    with refusing_damage(path, _KIND):
        grid, lattice = Grid.from_dict(header["grid"]), Lattice(**_with_tuples(header["lattice"]))
        if not 0 < prod(grid.shape) <= MOST_VOXELS or not 0 < prod(lattice.shape) <= MOST_VOXELS // 8:
            raise ValueError(f"its grid of {' x '.join(map(str, grid.size))} voxels is past the limit of 2^30")
        if lattice.scan_shape != grid.shape or not min(*grid.spacing, lattice.step_mm) > 0:
            raise ValueError("its grids do not agree")
        listed = map(ReviewChunk.from_dict, header["chunks"])
        chunks = tuple(Chunk(*(getattr(chunk, field.name) for field in fields(Chunk))) for chunk in listed)
        if not all(0 < chunk.id <= _MOST_CHUNKS for chunk in chunks):
            raise ValueError("a chunk's id is out of range")
        cells = prod(lattice.shape)
        packed = {name: bits.reshape((cells + 7) // 8) for name, bits in unnest("layers", arrays).items()}
        proposal = Proposal(
            grid,
            runs_from_array(arrays["core"], grid.shape, list(Side)),
            runs_from_array(arrays["chunk_ids"], grid.shape, [chunk.id for chunk in chunks]),
            chunks,
            lattice,
            {name: np.unpackbits(bits)[:cells].view(bool).reshape(lattice.shape) for name, bits in packed.items()},
            {name: values.reshape(lattice.shape) for name, values in unnest("evidence", arrays).items()},
            unnest("features", arrays),
            dict(header["findings"]),
            tuple(header["concerns"]),
            dict(header["provenance"]),
        )
        facts = ScanFacts(**_with_tuples(header["scan"]))
        return StoredProposal(proposal, facts, header["voxel_hash"], header["fingerprint"])


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in dict(stored).items()}
