import numpy as np
import pytest
from scipy import ndimage

from lungseg.io.read import read_mask, read_scan
from lungseg.simulation.cases import simulate_case
from lungseg.simulation.chest import EFFUSION, STEP_MM, LabelledChest, random_field
from lungseg.simulation.disease import DISEASES, paint_disease
from lungseg.simulation.neighbours import paint_bowel_gas, paint_effusion
from lungseg.simulation.painting import filled_with
from lungseg.simulation.phantom import synthetic_chest
from lungseg.simulation.variation import vary_anatomy


@pytest.fixture(scope="module")
def healthy():
    """Drawn at 3 mm and taken for 2 mm: a small chest is quick to paint. Read-only, so painting in place fails."""
    phantom = synthetic_chest((1.5 * STEP_MM,) * 3, disease=False)
    scan = read_scan(phantom.image)
    chest = LabelledChest(scan.hu.astype(np.float32), read_mask(phantom.lungs, scan.grid).astype(np.uint8))
    chest.hu.flags.writeable = chest.truth.flags.writeable = False
    return chest


@pytest.mark.parametrize("kind", DISEASES)
def test_disease_changes_only_its_own_lung_and_stays_lung(healthy, kind):
    painted = paint_disease(healthy, kind, 2, np.random.default_rng(0))
    changed = (painted.hu < -930) & (healthy.hu > -900) if kind == "bullae" else painted.hu > healthy.hu + 150
    assert np.array_equal(painted.truth, healthy.truth)
    assert changed[healthy.truth == 2].sum() > 100
    elsewhere = ~ndimage.maximum_filter(healthy.truth == 2, 7) | (healthy.truth == 1)
    assert np.allclose(painted.hu[elsewhere], healthy.hu[elsewhere], atol=0.01)


def test_solid_lung_leaves_no_dark_rim_at_the_pleura(healthy):
    lung = healthy.truth == 1
    filled = filled_with(healthy.hu, lung, np.full(lung.shape, 40, np.float32), np.random.default_rng(0))
    rim = ndimage.binary_dilation(lung) & ~ndimage.binary_erosion(lung)
    assert np.median(healthy.hu[rim]) < -150
    assert np.percentile(filled[rim], 2) > -150


@pytest.mark.parametrize("seed", range(3))
def test_an_effusion_is_fluid_behind_its_lung_and_is_not_lung(healthy, seed):
    painted = paint_effusion(healthy, 1, np.random.default_rng(seed))
    fluid = painted.truth == EFFUSION
    assert -30 < np.median(painted.hu[fluid]) < 40
    assert np.nonzero(fluid)[1].mean() > np.nonzero(painted.truth == 1)[1].mean()
    assert np.array_equal(painted.truth[~fluid], healthy.truth[~fluid])
    assert not fluid[healthy.truth == 2].any()


def test_bowel_gas_lies_under_the_lung_and_outside_it(healthy):
    painted = paint_bowel_gas(healthy, 1, np.random.default_rng(0))
    gas = painted.hu < healthy.hu - 500
    assert gas.sum() > 100 and not healthy.truth[gas].any()
    assert np.nonzero(gas)[0].max() < np.nonzero(healthy.truth == 1)[0].mean()
    assert np.array_equal(painted.truth, healthy.truth)


def test_a_case_depends_only_on_its_seed(healthy):
    first, again, other = (simulate_case(healthy, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.hu, again.hu) and np.array_equal(first.truth, again.truth)
    assert not np.array_equal(first.truth, other.truth)
    assert np.isfinite(first.hu).all() and first.to_scan().hu.shape == first.truth.shape


def test_the_truth_moves_with_the_anatomy(healthy):
    varied = vary_anatomy(healthy, np.random.default_rng(0))
    assert varied.lungs.sum() != healthy.lungs.sum()
    assert (varied.hu[varied.lungs] < -400).mean() > 0.95
    assert (varied.hu[ndimage.binary_dilation(varied.lungs, iterations=2) & ~varied.lungs] > -400).mean() > 0.9


@pytest.mark.parametrize("scale_mm", [4, 16])
def test_a_random_field_has_about_unit_variance(scale_mm):
    assert 0.6 < random_field(np.random.default_rng(0), (48, 48, 48), scale_mm).std() < 1.2
