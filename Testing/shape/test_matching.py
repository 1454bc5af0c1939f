"""The shipped shape model on the synthetic chest, which it was not fitted to."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from lungseg.imaging.total_variation import tv_l1
from lungseg.shape import matching, targets
from lungseg.shape.deformation import alone
from lungseg.shape.distribution import lung_models
from lungseg.shape.edges import Evidence
from lungseg.shape.pose import find_pose
from lungseg.shape.rasterise import rasterise
from lungseg.shape.segmenter import segment_by_shape
from lungseg.shape.skeleton import Skeleton
from lungseg.shape.texture import texture_strength
from Testing.volumes import ball, dice


@pytest.fixture(scope="module")
def models(phantom_analysis):
    return lung_models(phantom_analysis.model.part("shape"))


def made_opaque(thorax, where, hu=30):
    where = ndimage.binary_dilation(where) & ~thorax.airways & (thorax.hu < hu)
    return replace(thorax, hu=np.where(where, np.float32(hu), thorax.hu), aerated=thorax.aerated * ~where)


@pytest.mark.parametrize("side", [1, 2])
def test_the_model_takes_in_disease_that_a_threshold_leaves_out(phantom_analysis, phantom_cells, side):
    shape, lesion = phantom_analysis.shape, phantom_cells.lesions == side
    assert (phantom_analysis.thorax.aerated[lesion] > 0).mean() < 0.15
    assert (shape.lungs[lesion] == side).mean() > 0.75
    cavity = (phantom_cells.lungs == side) | (phantom_cells.effusion > 0) & (side == 1)
    assert dice(shape.lungs == side, cavity) > max(dice(shape.matched == side, cavity), 0.93)
    assert not shape.lungs[phantom_analysis.thorax.airways].any()


def test_the_edge_of_a_tumour_is_outvoted(phantom_analysis, models, monkeypatch):
    """With no bone and no fat in view, only the weights can tell the tumour's edge from the pleura."""
    model, thorax = models[1], phantom_analysis.thorax
    true_mm = model.mean_mm - model.mean_mm.min(0) + 30
    size = tuple((true_mm.max(0) / 2).astype(int) + 15)
    lung = rasterise(true_mm, model.faces, size, 2.0)
    middle = np.abs(true_mm - true_mm.mean(0))[:, :2].max(1) < 15
    tumour = lung & ball(size, true_mm[middle][true_mm[middle, 2].argmin()] / 2, (20, 20, 9))
    evidence = Evidence(ndimage.uniform_filter(-700.0 * (lung & ~tumour), 2), 2.0)
    no_bone = Skeleton(replace(thorax, bone=np.zeros((2, 2, 2), bool)))
    monkeypatch.setattr(targets, "LEAST_TRUST", 1.0)

    def matched():
        start = matching.Lung(model, alone(model, true_mm + np.array([3, -3, 3]), np.ones(3)), evidence)
        return rasterise(matching.match([start], no_bone, matching.ALONE)[0], model.faces, size, 2.0)

    robust = matched()
    monkeypatch.setattr(targets, "trust", lambda misfit, costal: 1.0)
    credulous = matched()
    assert dice(robust, lung) > 0.96
    assert robust[tumour].mean() > 0.75
    assert credulous[tumour].mean() < 0.5


@pytest.mark.parametrize(("sides", "hu"), [((), 30), ((1,), 30), ((2,), 30), ((1, 2), -300)])
def test_the_pose_does_not_rest_on_aerated_lung(phantom_analysis, phantom_cells, models, sides, hu):
    thorax = made_opaque(phantom_analysis.thorax, np.isin(phantom_cells.lungs, sides), hu)
    pose = find_pose(thorax, Skeleton(thorax), list(models.values()))
    for side, model in models.items():
        posed = rasterise(pose.place(model.mean_mm), model.faces, thorax.hu.shape, thorax.lattice.step_mm)
        assert dice(posed, phantom_cells.lungs == side) > 0.8


def test_a_lung_with_no_air_is_still_outlined(phantom_analysis, phantom_cells):
    thorax = made_opaque(phantom_analysis.thorax, phantom_cells.lungs == 2)
    shape = segment_by_shape(thorax, phantom_analysis.model.part("shape"))
    assert dice(shape.lungs == 2, phantom_cells.lungs == 2) > 0.75


def test_honeycombing_has_texture_and_neither_the_pleura_nor_noisy_muscle_has():
    rng = np.random.default_rng(0)
    hu = rng.normal(40, 20, (20, 20, 48)).astype(np.float32)
    hu[..., :12] = -850
    hu[..., 36:] -= 700 * (rng.random((20, 20, 12)) < 0.25)
    strength = texture_strength(hu, tv_l1(hu), np.zeros(hu.shape, bool))
    assert strength[..., :33].max() < 0.1
    assert strength[..., 38:].mean() > 0.9
