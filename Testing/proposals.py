"""A small hand-built scan and proposal: two box lungs in soft tissue, with one chunk of each kind."""

from dataclasses import replace

import numpy as np

from lungseg.imaging.lattice import Lattice
from lungseg.imaging.runs import Runs
from lungseg.io.grid import Grid
from lungseg.io.read import read_scan
from lungseg.io.scan import Scan
from lungseg.io.write import write_scan
from lungseg.review.chunk import Chunk, Decision, Side
from lungseg.review.proposal import Proposal
from lungseg.review.review import Review

GRID = Grid((120, 80, 56), (2.0, 2.0, 3.0), (-120.0, -80.0, -200.0), (1, 0, 0, 0, 1, 0, 0, 0, 1))
LUNG_HU, TISSUE_HU, FLUID_HU, FAT_HU, BONE_HU = -850, 45, 5, -100, 600
LUNG_BOXES = {Side.RIGHT: np.s_[6:50, 14:62, 14:52], Side.LEFT: np.s_[6:50, 14:62, 70:106]}

MASS, FLUID, MIXED, BUBBLE, SLIVERS = 1, 2, 3, 4, 5
CHUNK_BOXES = {
    MASS: np.s_[20:30, 24:38, 14:26],
    FLUID: np.s_[6:30, 62:70, 14:52],
    MIXED: np.s_[8:20, 42:62, 84:106],
    BUBBLE: np.s_[1:4, 30:36, 80:86],
    SLIVERS: np.s_[30:44, 13:14, 72:100],
}
FLUID_IN_MIXED = np.s_[8:20, 54:62, 84:106]
MISSED = np.s_[32:42, 30:44, 94:106]
"""A mass in the left lung that is in neither the core nor a chunk."""
_CHUNKS = {
    MASS: (Side.RIGHT, TISSUE_HU, 0.8, 0.05, Decision.LUNG, "Only in the shape model"),
    FLUID: (Side.RIGHT, FLUID_HU, 0.02, 0.95, Decision.EFFUSION, "Only in the shape model"),
    MIXED: (Side.LEFT, TISSUE_HU, 0.45, 0.3, Decision.NEITHER, "Only in the shape model"),
    BUBBLE: (Side.LEFT, -950, 0.1, 0.0, Decision.NEITHER, "Only in region growing"),
    SLIVERS: (Side.LEFT, -500, 0.95, 0.0, Decision.LUNG, "Slivers along the pleura"),
}


def centre_mm(box, grid=GRID):
    return tuple(grid.point_of([(part.start + part.stop - 1) // 2 for part in box]).tolist())


def small_scan(seed=0):
    """Another seed gives another scan of the same chest."""
    hu = np.full(GRID.shape, TISSUE_HU, float)
    hu[:, 8:74, 106:109] = FAT_HU
    hu[::4, 8:74, 109:112] = BONE_HU
    for box in LUNG_BOXES.values():
        hu[box] = LUNG_HU
    for chunk_id, box in CHUNK_BOXES.items():
        hu[box] = _CHUNKS[chunk_id][1]
    hu[FLUID_IN_MIXED], hu[MISSED] = FLUID_HU, TISSUE_HU
    hu += np.random.default_rng(seed).normal(0, 10, GRID.shape)
    return Scan(np.rint(hu).astype(np.int16), GRID, acquisition={"slice_thickness_mm": 3.0, "kernel": "B30f"})


def lattice_over(grid):
    shape = tuple(int(np.ceil(size * step / 2)) for size, step in zip(grid.shape, grid.spacing_mm, strict=True))
    return Lattice(shape, 2.0, (0.0, 0.0, 0.0), grid.shape, grid.spacing_mm)


def proposal_from(core, ids, decisions, grid=None):
    """A proposal of any two label arrays. `decisions` has the side and the decision of each id. Voxels are 2 mm."""
    grid = grid or replace(GRID, size=core.shape[::-1], spacing=(2.0, 2.0, 2.0))
    chunks = tuple(
        Chunk(n, side, "test", "", float((ids == n).sum() * grid.voxel_ml), 0.0, (0.0, 0.0, 0.0), 0.5, 0.0, decision)
        for n, (side, decision) in decisions.items()
    )
    return Proposal(grid, Runs.encode(core), Runs.encode(ids), chunks, lattice_over(grid))


def small_proposal(scan=None):
    scan = scan or small_scan()
    grid, lattice = scan.grid, lattice_over(scan.grid)
    core, ids = np.zeros(grid.shape, np.uint8), np.zeros(grid.shape, np.int32)
    for side, box in LUNG_BOXES.items():
        core[box] = side
    whole = core > 0
    core[MISSED] = 0
    lung, effusion = (core > 0) * 1.0, np.zeros(grid.shape)
    lung[MISSED] = 0.3
    chunks = []
    for n, box in CHUNK_BOXES.items():
        side, _, lung[box], effusion[box], decision, words = _CHUNKS[n]
        core[box], ids[box] = 0, n
        figures = (ids[box].size * grid.voxel_ml, float(scan.hu[box].mean()), centre_mm(box, grid), *_CHUNKS[n][2:4])
        source = "region-growing" if n == BUBBLE else "shape-model"
        chunks.append(Chunk(n, side, source, words, *figures, decision, is_group=n == SLIVERS))
    lung[CHUNK_BOXES[MIXED]], effusion[CHUNK_BOXES[MIXED]] = 0.7, 0.05
    lung[FLUID_IN_MIXED], effusion[FLUID_IN_MIXED] = 0.1, 0.7
    sides = np.broadcast_to(1 + (np.arange(grid.shape[2]) >= 61), grid.shape)
    maps = {"lung": 255 * lung, "effusion": 255 * effusion, "side": sides}
    layers = {"region-growing": lattice.nearest(scan.hu < -400), "shape-model": lattice.nearest(whole)}
    return Proposal(
        grid,
        Runs.encode(core),
        Runs.encode(ids),
        tuple(chunks),
        lattice,
        layers,
        {name: lattice.nearest(values).astype(np.uint8) for name, values in maps.items()},
        features={"chunks": np.arange(10, dtype=np.float32).reshape(5, 2)},
        provenance={
            "method": "fusion",
            "options": {"inputs": list(layers)},
            "model": {"name": "none", "fingerprint": "0"},
        },
    )


def small_review(scan_path=None, reviewer="ada", seed=0):
    """With `scan_path` the scan is written there and read back, so that a case links to it."""
    scan = small_scan(seed)
    if scan_path is not None:
        write_scan(scan, scan_path)
        scan = replace(read_scan(scan_path), acquisition=scan.acquisition)
    return Review(small_proposal(scan), scan, reviewer)
