"""From a draft on the lattice to a proposal on the scan's grid, on a ball of lung with a mass at its edge."""

import numpy as np
import pytest
from scipy import ndimage

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging.lattice import Lattice
from lungseg.io.grid import Grid
from lungseg.io.scan import Scan
from lungseg.review.assemble import Draft, Verdict, assemble
from lungseg.review.chunk import Decision, Side
from Testing.volumes import ball, dice


class Chest:
    def __init__(self, spacing_mm):
        shape = tuple(int(size / step) for size, step in zip((80, 76, 84), spacing_mm, strict=True))
        self.grid = Grid(shape[::-1], spacing_mm[::-1], (-40.0, 7.0, 100.0), tuple(np.eye(3).flat))
        self.lung = ball(shape, np.divide((40, 37, 41), spacing_mm), np.divide((27, 25, 28), spacing_mm))
        self.mass = self.lung & ball(shape, np.divide((40, 37, 64), spacing_mm), np.divide(16, spacing_mm))
        self.hu = np.where(self.lung & ~self.mass, -850, 40).astype(np.int16)
        self.lattice = Lattice((36, 34, 38), 2.0, (3.3, 4.1, 2.7), shape, spacing_mm)
        hu, none = self.lattice.average(self.hu), np.zeros(self.lattice.shape, bool)
        aerated = (hu < -500).view(np.uint8)
        self.thorax = Thorax(Scan(self.hu, self.grid), self.lattice, hu, ~none, none, none, none, aerated, None, 0.0)

    def cells(self, mask):
        return self.lattice.average(mask) > 0.5

    def proposal(self, labels, decisions, **more):
        verdicts = [Verdict("test", f"Number {n}", 0.5, 0.0, decision) for n, decision in enumerate(decisions, 1)]
        draft = Draft(self.cells(self.lung), labels.astype(np.int32), verdicts, **more)
        return assemble(draft, self.thorax, np.full(self.lattice.shape, Side.LEFT, np.uint8))


@pytest.fixture(scope="module", params=[(1.0, 0.7, 0.7), (3.0, 1.0, 0.9), (5.0, 2.5, 2.5)], ids=str)
def chest(request):
    return Chest(request.param)


@pytest.mark.parametrize("decision", Decision)
def test_the_pleura_is_as_sharp_as_the_scan_and_the_mass_is_its_chunk(chest, decision):
    proposal = chest.proposal(chest.cells(chest.mass), [decision])
    core, chunk = proposal.core.decode(), proposal.chunk_ids.decode() == 1
    assert proposal.grid == chest.grid and core.shape == chest.hu.shape
    assert np.unique(core).tolist() == [0, Side.LEFT]
    away = ~ndimage.binary_dilation(chest.mass, iterations=5)
    assert np.array_equal(core[away] > 0, chest.lung[away])
    assert ((core > 0) | chunk)[chest.hu < -500].all()
    assert dice(chunk, chest.mass) > 0.88


def test_chunks_overlap_neither_each_other_nor_the_core_and_describe_their_own_voxels(chest):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 30, (9, 9, 10)).repeat(4, 0).repeat(4, 1).repeat(4, 2)[:36, :34, :38]
    proposal = chest.proposal(labels, [list(Decision)[number % 3] for number in range(29)])
    voxels = np.r_[proposal.core.flat_indices(), proposal.chunk_ids.flat_indices()]
    assert len(np.unique(voxels)) == len(voxels)
    ids = proposal.chunk_ids.decode()
    assert [chunk.id for chunk in proposal.chunks] == np.unique(ids)[1:].tolist() == list(range(1, 30))
    for chunk in proposal.chunks:
        assert chunk.volume_ml == pytest.approx((ids == chunk.id).sum() * np.prod(chest.grid.spacing_mm) / 1000)
        assert chunk.mean_hu == pytest.approx(chest.hu[ids == chunk.id].mean())
        assert ids[tuple(np.rint(chest.grid.index_of(chunk.point_mm)).astype(int))] == chunk.id
        assert chunk.side is Side.LEFT


def test_a_chunk_with_no_voxel_is_dropped_and_the_features_follow_the_new_ids(chest):
    features = {"method/chunk_ids": np.array([2, 1, 2]), "method/rows": np.array([2, 1, 2])}
    proposal = chest.proposal(2 * chest.cells(chest.mass), [Decision.NEITHER, Decision.LUNG], features=features)
    assert [(chunk.id, chunk.description, chunk.accepted) for chunk in proposal.chunks] == [(1, "Number 2", True)]
    assert proposal.features["method/chunk_ids"].tolist() == [1, 0, 1]
    assert proposal.features["method/rows"].tolist() == [2, 1, 2]
