"""The shipped tissue network on the synthetic chest, and the chunks that every method is offered."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from lungseg.review.assemble import Draft
from lungseg.review.chunk import Decision
from lungseg.tissue.offers import FREE_AIR, offer_air, offer_effusion
from Testing.volumes import ball, dice


@pytest.fixture
def draft(phantom_cells):
    return Draft(phantom_cells.lungs > 0, np.zeros(phantom_cells.lungs.shape, np.int32), [])


def test_lung_and_fluid_are_probabilities_that_exclude_each_other(phantom_analysis):
    tissue = phantom_analysis.tissue
    assert min(tissue.lung.min(), tissue.effusion.min()) >= 0
    assert (tissue.lung + tissue.effusion).max() <= 1.001
    assert not tissue.lung[phantom_analysis.thorax.airways].any()


def test_the_network_tells_diseased_lung_from_fluid_and_from_the_organs(phantom_analysis, phantom_cells):
    tissue = phantom_analysis.tissue
    assert dice(tissue.lung > 0.5, phantom_cells.lungs > 0) > 0.96
    assert (tissue.lung[phantom_cells.lesions > 0] > 0.5).mean() > 0.7
    assert dice(tissue.effusion > 0.5, phantom_cells.effusion > 0) > 0.5


def test_every_cell_has_a_side_and_the_lungs_have_their_own(phantom_analysis, phantom_cells):
    sides, lungs = phantom_analysis.tissue.sides, phantom_cells.lungs
    assert np.unique(sides).tolist() == [1, 2]
    assert (sides == lungs)[lungs > 0].mean() > 0.999


def test_fluid_outside_the_lungs_is_offered_as_effusion(phantom_analysis, phantom_cells, draft):
    fluid = phantom_cells.effusion > 0
    tissue = replace(
        phantom_analysis.tissue, effusion=ndimage.maximum_filter(fluid, 3) * draft.core * 0.6 + 0.9 * fluid
    )
    offered = offer_effusion(draft, phantom_analysis.thorax, tissue)
    assert {verdict.decision for verdict in offered.verdicts} == {Decision.EFFUSION}
    assert dice(offered.labels > 0, fluid) > 0.95
    assert np.array_equal(offered.lung(), draft.core)


@pytest.mark.parametrize(("lung_hu", "is_offered"), [(-850, True), (-945, False)], ids=["normal", "emphysema"])
def test_air_without_vessels_on_the_pleura_is_offered_unless_all_the_lung_is_as_dark(
    phantom_analysis, phantom_cells, draft, lung_hu, is_offered
):
    thorax, right = phantom_analysis.thorax, phantom_cells.lungs == 1
    cells = np.argwhere(right)
    air = right & ball(right.shape, cells[cells[:, 1].argmin()], 22)
    hu = np.select([air, draft.core], [-1000, lung_hu], thorax.hu).astype(np.float32)
    offered = offer_air(draft, replace(thorax, hu=hu), phantom_analysis.tissue)
    free = np.array([False, *(verdict.source == FREE_AIR for verdict in offered.verdicts)])[offered.labels]
    assert dice(free, air) > 0.8 if is_offered else not free.any()
    assert np.array_equal(offered.lung(), draft.core)
