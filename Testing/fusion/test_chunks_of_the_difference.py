from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from lungseg.fusion.chunks import find_difference
from lungseg.fusion.features import Opinions
from lungseg.fusion.method import fuse
from lungseg.fusion.region_growing import grow_lungs
from Testing.volumes import ball, dice


@pytest.fixture(scope="module")
def grown(phantom_analysis):
    return grow_lungs(phantom_analysis.thorax)


def on_lattice(part, box, shape):
    whole = np.zeros(shape, part.dtype)
    whole[box] = part
    return whole


def test_region_growing_takes_aerated_lung_with_its_vessels_and_no_airway(phantom_analysis, phantom_cells, grown):
    healthy = (phantom_cells.lungs > 0) & (phantom_cells.lesions == 0)
    assert dice(grown, healthy) > 0.96
    assert grown[ndimage.binary_erosion(healthy, iterations=3) & (phantom_analysis.thorax.hu > -500)].mean() > 0.7
    assert not grown[phantom_analysis.thorax.airways].any()


def test_each_cell_of_the_difference_is_in_exactly_one_piece_or_sliver(phantom_analysis, grown):
    thorax, tissue, modelled = phantom_analysis.thorax, phantom_analysis.tissue, phantom_analysis.shape.lungs > 0
    found = find_difference([grown, modelled], thorax, tissue)
    common, pieces, small, bias = (
        on_lattice(part, found.box, grown.shape) for part in (found.common, found.pieces, found.small, found.bias)
    )
    claims = np.sum([common, pieces > 0, small, bias], axis=0)
    assert claims.max() == 1 and claims[grown | modelled].all()
    assert (common <= grown & modelled).all()
    assert np.unique(pieces).tolist() == list(range(pieces.max() + 1))
    assert all(len(np.unique(tissue.sides[pieces == number])) == 1 for number in range(1, pieces.max() + 1))


def test_a_lump_is_a_large_piece_a_speck_is_small_and_a_thin_layer_is_bias(phantom_analysis, phantom_cells):
    lung = phantom_cells.lungs > 0
    tissue = replace(phantom_analysis.tissue, lung=lung.astype(np.float32), effusion=np.zeros(lung.shape, np.float32))
    z, y, x = np.argwhere(ndimage.minimum_filter((phantom_cells.lungs == 1) & (phantom_cells.lesions == 0), 17))[0]
    lump, speck, layer = ball(lung.shape, (z, y, x), 4.5), np.zeros_like(lung), np.zeros_like(lung)
    speck[z + 6 : z + 8, y : y + 2, x : x + 2] = layer[z - 7, y - 6 : y + 6, x - 6 : x + 6] = True
    found = find_difference([lung, lung & ~(lump | speck | layer)], phantom_analysis.thorax, tissue)
    assert len(np.unique(found.pieces[lump[found.box]])) == 1 and found.pieces[lump[found.box]].all()
    assert found.small[speck[found.box]].all()
    assert found.bias[layer[found.box]].all()


@pytest.mark.parametrize("count", [1, 3, 8])
def test_any_number_of_inputs_is_fused_and_one_that_leaks_is_overruled(phantom_analysis, phantom_cells, grown, count):
    analysis, truth = phantom_analysis, phantom_cells.lungs > 0
    in_liver = analysis.thorax.scan.grid.index_of((-65, -5, -230))
    leak = ball(truth.shape, analysis.thorax.lattice.from_scan(in_liver), 12)
    masks = [grown | leak, truth, analysis.shape.lungs > 0, *(np.roll(truth, 1, axis % 3) for axis in range(5))]
    inputs = {f"mask-{number}": mask for number, mask in enumerate(masks[:count], start=1)}
    draft = fuse(inputs, Opinions(grown), analysis.thorax, analysis.shape, analysis.tissue, analysis.model)
    assert dice(draft.lung(), truth) > 0.96
    assert not draft.lung()[leak].any() and draft.labels[leak].all()
    verdict = draft.verdicts[np.bincount(draft.labels[leak]).argmax() - 1]
    assert verdict.source == ("all" if count == 1 else "mask-1") and not verdict.is_group
    assert np.unique(draft.labels).tolist() == list(range(len(draft.verdicts) + 1))
