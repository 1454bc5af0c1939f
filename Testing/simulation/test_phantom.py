import numpy as np
import pytest
from scipy import ndimage
from SimpleITK import GetArrayFromImage as voxels

from lungseg.simulation.phantom import synthetic_chest

COARSE_MM = (4.0, 3.0, 3.0)


@pytest.fixture(scope="module")
def diseased():
    return synthetic_chest()


def test_each_lung_is_one_adult_sized_piece_on_its_own_side(diseased):
    lungs = voxels(diseased.lungs)
    for label, name, sign in ((1, "right", -1), (2, "left", 1)):
        assert ndimage.label(lungs == label)[1] == 1
        assert 1700 < diseased.volumes_ml[name] < 2800
        centre = ndimage.center_of_mass(lungs == label)[::-1]
        assert sign * diseased.lungs.TransformContinuousIndexToPhysicalPoint(centre)[0] > 50


def test_the_image_has_the_stated_density(diseased):
    inside = voxels(diseased.image)[voxels(diseased.lungs) > 0]
    assert inside.mean() == pytest.approx(diseased.mean_hu["both"], rel=0.015)


def test_lesions_are_dense_lung_and_effusion_is_not_lung(diseased):
    hu, lungs, lesions, effusion = map(voxels, (diseased.image, diseased.lungs, diseased.lesions, diseased.effusion))
    assert np.array_equal(lungs[lesions > 0], lesions[lesions > 0])
    assert np.median(hu[lesions > 0]) > -20
    assert effusion.any() and not lungs[effusion > 0].any()


def test_a_healthy_chest_has_no_disease_and_depends_only_on_its_seed():
    first, again, other = (synthetic_chest(COARSE_MM, disease=False, seed=seed) for seed in (1, 1, 2))
    assert not voxels(first.lesions).any() and first.volumes_ml["effusion"] == 0
    assert np.array_equal(voxels(first.image), voxels(again.image))
    assert not np.array_equal(voxels(first.image), voxels(other.image))
    assert np.array_equal(voxels(first.lungs), voxels(other.lungs))
