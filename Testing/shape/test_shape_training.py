"""Training on pairs of ellipsoids that differ in how far they lean."""

import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import InputError
from lungseg.learning.shape_screening import flaw_of, left_out_errors_mm, outliers
from lungseg.learning.shape_surfaces import lung_surfaces
from lungseg.learning.shape_training import fit_shape_part
from lungseg.shape.distribution import lung_models
from lungseg.shape.mesh import enclosed_ml, unit, vertex_normals

STEP_MM = 3.0


def chest(lean=0.0):
    z, y, x = np.ogrid[-25:25, -22:22, -35:35]
    right, left = ((z / 20) ** 2 + ((y - lean * z) / 12) ** 2 + ((x - at) / 11) ** 2 < 1 for at in (-16, 16))
    return (right + 2 * left).astype(np.uint8)


def image_of(labels):
    image = sitk.GetImageFromArray(labels)
    image.SetSpacing([STEP_MM] * 3)
    return image


def in_pieces(labels):
    labels[33:36] = 0
    return labels


@pytest.fixture(scope="module")
def trained():
    masks = [chest(lean) for lean in np.linspace(-0.25, 0.25, 6)]
    masks.insert(2, chest()[15:])
    left_out = {}
    return fit_shape_part(map(image_of, masks), left_out.__setitem__), left_out


def test_a_flawed_mask_is_left_out_and_named(trained):
    part, left_out = trained
    assert list(left_out) == [2] and "cuts off" in left_out[2]
    assert np.flatnonzero(~part["used"]).tolist() == [2]


@pytest.mark.parametrize("side", [1, 2])
def test_the_mean_is_upright_and_the_first_mode_is_the_lean(trained, side):
    model = lung_models(trained[0])[side]
    z, y, x = (model.mean_mm - model.mean_mm.mean(0)).T
    assert np.sign(model.mean_mm[:, 2].mean()) == (-1 if side == 1 else 1)
    assert abs(np.corrcoef(z, y)[0, 1]) < 0.1
    ellipsoid_ml = np.pi / 6 * np.ptp(z) * np.ptp(y) * np.ptp(x) / 1000
    assert enclosed_ml(model.mean_mm, model.faces) == pytest.approx(ellipsoid_ml, rel=0.08)
    normals = vertex_normals(model.mean_mm, model.faces)
    outward_mm = (model.modes_mm * normals).sum(2)
    assert abs(np.corrcoef(outward_mm[0], z * normals[:, 1])[0, 1]) > 0.9
    assert outward_mm[0].std() > 3 * outward_mm[1].std()


def test_too_few_masks_are_refused_with_the_reasons():
    with pytest.raises(InputError, match=r"1 of 2 can be used\. Left out: 1 that each lacks label"):
        fit_shape_part([image_of(chest()), image_of(chest().clip(0, 1))])


@pytest.mark.parametrize(
    ("labels", "flaw"),
    [
        (chest()[:, :, ::-1], "on the patient's left"),
        (chest()[::2, ::2, ::2], "under 150 ml"),
        (in_pieces(chest()), "in pieces"),
    ],
)
def test_screening_finds_swapped_tiny_and_broken_lungs(labels, flaw):
    assert flaw in flaw_of(lung_surfaces(image_of(labels)))


def test_a_surface_has_its_mask_s_volume_and_place_in_any_orientation():
    labels = chest(0.2)
    for side, surface in enumerate(lung_surfaces(sitk.DICOMOrient(image_of(labels), "SRA")), start=1):
        assert surface.volume_ml == pytest.approx((labels == side).sum() * STEP_MM**3 / 1000, rel=0.02)
        assert surface.vertices_mm.mean(0) == pytest.approx(np.argwhere(labels == side).mean(0) * STEP_MM, abs=0.3)


def test_an_outlier_is_far_from_the_rest_and_far_in_millimetres():
    errors_mm = np.array([2.0, 2.3, 1.8, 6.0, 2.1, 2.6])
    assert np.flatnonzero(outliers(errors_mm)).tolist() == [3]
    assert not outliers(errors_mm / 10).any()


def test_left_out_errors_are_those_of_refitting_without_each_shape():
    rng = np.random.default_rng(0)
    shapes, normals = rng.normal(size=(6, 40, 3)), unit(rng.normal(size=(6, 40, 3)))
    expected = []
    for index, shape in enumerate(shapes):
        first, *others = np.delete(shapes, index, 0).reshape(5, -1)
        basis, wanted = (others - first).T, shape.ravel() - first
        residual = (wanted - basis @ np.linalg.lstsq(basis, wanted)[0]).reshape(-1, 3)
        expected.append(np.sqrt(((residual * normals[index]).sum(1) ** 2).mean()))
    assert left_out_errors_mm(shapes, normals) == pytest.approx(expected, rel=0.02)
