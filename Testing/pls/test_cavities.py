from dataclasses import replace

import numpy as np
import pytest

from lungseg.imaging.morphology import dilate
from lungseg.pls.cavities import find_cavities
from lungseg.pls.parenchyma import segment_parenchyma
from Testing.pls.chests import IN_STOMACH_GAS, chest


def cavities_of(scan):
    field = scan.field
    cavities = find_cavities(field, segment_parenchyma(field))
    return field.on_lattice(cavities.found), field.on_lattice(cavities.accepted)


@pytest.mark.parametrize("hu", [-1000, -900])
@pytest.mark.parametrize("tissue_opinion", [1.0, 0.0])
def test_a_cavity_between_lung_is_accepted_whatever_the_tissue_step_says(hu, tissue_opinion):
    scan, cavity = chest(disease=False).walled_off(hu)
    _, accepted = cavities_of(scan.believing(cavity, tissue_opinion))
    assert accepted[dilate(cavity, 2, 2)].all()
    assert not accepted[dilate(cavity, 10, 2) & ~dilate(cavity, 4, 2)].any()


def test_gas_in_the_stomach_is_found_and_not_accepted():
    scan = chest(disease=False)
    found, accepted = cavities_of(scan)
    gas = scan.ball(IN_STOMACH_GAS, 8)
    assert found[gas].all()
    assert not accepted[gas].any()


def test_a_pocket_that_continues_the_airways_is_not_lung_for_lying_between_lung():
    scan, pocket = chest(disease=False).walled_off(-1000)
    scan = scan.believing(pocket, 0.0)
    bronchus = pocket & (np.indices(pocket.shape)[2] >= np.nonzero(pocket)[2].max() - 2)
    found, accepted = cavities_of(replace(scan, thorax=replace(scan.thorax, airways=scan.thorax.airways | bronchus)))
    assert found[pocket].mean() > 0.7
    assert not accepted[pocket].any()


def test_without_dark_air_there_are_no_cavities():
    healthy = chest(disease=False)
    found, _ = cavities_of(healthy.painted((healthy.thorax.hu < -800) & (healthy.thorax.aerated == 0), -800))
    assert not found.any()
