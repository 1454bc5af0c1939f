"""Masks are written on exactly the scan's grid, and read onto it from any other."""

import errno
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import InputError
from lungseg.io import nifti
from lungseg.io.grid import Grid
from lungseg.io.read import read_labels, read_mask, read_scan
from lungseg.io.write import write_mask
from Testing.io.scans import chest, like_chest, values, written

GRID = Grid.of(chest())


def labels():
    mask = np.zeros(values().shape, np.uint8)
    mask[4:20, 20:70, 10:28], mask[6:18, 25:66, 36:55] = 1, 2
    return mask


def turned(orientation, angles=(0, 0, 0), skew=0.0):
    image = sitk.DICOMOrient(chest(), orientation)
    rotation = np.reshape(sitk.Euler3DTransform((0, 0, 0), *angles).GetMatrix(), (3, 3))
    cosines = rotation @ np.reshape(image.GetDirection(), (3, 3)) @ [[1, skew, 0], [0, 1, skew], [0, 0, 1]]
    image.SetDirection((cosines / np.linalg.norm(cosines, axis=0)).ravel().tolist())
    return image


@pytest.mark.parametrize("suffix", [".nii.gz", ".NII", ".nrrd", ".mha"])
@pytest.mark.parametrize("skew", [0, 1e-6, 2e-4, 3e-3])
@pytest.mark.parametrize("pose", [("LPS",), ("LAS",), ("SRP", (0.3, -0.2, 0.1)), ("RAI", (0.1, 0.4, 0))], ids=str)
def test_the_written_grid_is_the_scans(tmp_path, pose, skew, suffix):
    grid = read_scan(turned(*pose, skew=skew)).grid
    path = tmp_path / f"lungs{suffix}"
    write_mask(labels(), grid, path)
    mask, found = read_labels(path)
    np.testing.assert_array_equal(mask, labels())
    by_itk = sitk.ReadImage(path)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(by_itk), grid.to_stored(labels()))
    for other, tolerance in ((found, 2e-6), (Grid.of(by_itk), 2e-6 + skew)):
        assert other.size == grid.size
        np.testing.assert_allclose(other.origin + other.spacing, grid.origin + grid.spacing, atol=1e-4)
        np.testing.assert_allclose(other.direction, grid.direction, atol=tolerance)


@pytest.mark.parametrize("skew", [0, 0.004])
def test_nibabel_finds_the_scans_matrix_in_the_mask(tmp_path, skew):
    affine = np.array([[6, skew, 0, -190.3], [0, -3, 0, 130.1], [0, 0, 12, -277.7], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(values().T, affine), tmp_path / "ct.nii.gz")
    write_mask(labels() > 0, read_scan(tmp_path / "ct.nii.gz").grid, tmp_path / "lungs.nii.gz")
    np.testing.assert_allclose(nibabel.load(tmp_path / "lungs.nii.gz").affine, affine, atol=1e-4)


def test_a_full_disk_leaves_the_old_mask(tmp_path, monkeypatch):
    def until_full(array):
        yield array[:2]
        raise OSError(errno.ENOSPC, "No space left on device")

    write_mask(labels(), GRID, tmp_path / "lungs.nii.gz")
    monkeypatch.setattr(nifti, "slabs_of", until_full)
    with pytest.raises(OSError, match="No space"):
        write_mask(labels() * 0, GRID, tmp_path / "lungs.nii.gz")
    assert [path.name for path in tmp_path.iterdir()] == ["lungs.nii.gz"]
    np.testing.assert_array_equal(read_mask(tmp_path / "lungs.nii.gz", GRID), labels())


OTHER_GRIDS = {
    "turned": lambda image: sitk.DICOMOrient(image, "IRA"),
    "flipped": lambda image: sitk.DICOMOrient(image, "RPS"),
    "cropped": lambda image: image[8:60, 15:75, 3:21],
    "finer": lambda image: sitk.Expand(image, (3, 1, 3), sitk.sitkNearestNeighbor),
    "floats": lambda image: sitk.Cast(image, sitk.sitkFloat64) * 0.9999 - 1e-6,
}


@pytest.mark.parametrize("kind", OTHER_GRIDS)
def test_a_mask_on_another_grid_or_in_floats(tmp_path, kind):
    image = OTHER_GRIDS[kind](like_chest(labels()))
    for source in (image, written(image, tmp_path / "mask.nii.gz"), written(image, tmp_path / "mask.nrrd")):
        mask = read_mask(source, GRID)
        assert mask.dtype == np.uint8
        np.testing.assert_array_equal(mask, labels())
    np.testing.assert_array_equal(read_mask(image, replace(GRID, orientation="RAS")), labels()[:, ::-1, ::-1])


def test_probabilities_large_labels_and_one_slice():
    probabilities = np.where(labels() > 0, 0.5, 0.49)
    probabilities[0] = np.nan
    np.testing.assert_array_equal(read_mask(like_chest(probabilities), GRID), labels() > 0)
    assert read_mask(like_chest(labels() * np.int32(256)), GRID).max() == 512
    assert np.flatnonzero(read_mask(like_chest(labels())[:, :, 9:10], GRID).any(axis=(1, 2))).tolist() == [9]


def segmentation(path, layers, segments):
    image = sitk.Compose([like_chest(layer) for layer in layers]) if len(layers) > 1 else like_chest(layers[0])
    image = sitk.RegionOfInterest(image, (52, 60, 18), (8, 15, 3))
    for index, (name, layer, value) in enumerate(segments):
        for key, text in {"ID": f"Segment_{index}", "Name": name, "Layer": layer, "LabelValue": value}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(text))
    return written(image, path)


def test_a_slicer_segmentation_is_read_by_its_names_across_layers(tmp_path):
    everything = np.ones_like(labels())
    segments = [("body", 1, 1), ("Left lung", 0, 1), ("lung_upper_lobe_right", 0, 2), ("Right effusion", 1, 1)]
    path = segmentation(tmp_path / "a.seg.nrrd", [(3 - labels()) % 3, everything], segments)
    np.testing.assert_array_equal(read_mask(path, GRID), labels())


@pytest.mark.parametrize(
    ("names", "expected"), [(("Segment_1", "Segment_2"), [0, 1, 2]), (("heart", "Lungs"), [0, 0, 1])]
)
def test_a_slicer_segmentation_without_sides(tmp_path, names, expected):
    path = segmentation(tmp_path / "a.seg.nrrd", [labels()], [(names[0], 0, 1), (names[1], 0, 2)])
    np.testing.assert_array_equal(read_mask(path, GRID), np.array(expected)[labels()])


def test_a_mask_elsewhere_is_refused_with_both_extents():
    image = like_chest(labels())
    image.SetOrigin((*image.GetOrigin()[:2], 1006))
    with pytest.raises(InputError, match=rf"z 1000 to 1288, and the scan .* z {GRID.origin[2] - 6:.0f} to"):
        read_mask(image, GRID)


def test_what_is_no_mask_is_refused(tmp_path):
    cut = written(like_chest(labels()), tmp_path / "cut.nii.gz")
    cut.write_bytes(cut.read_bytes()[:-30])
    for source, words in ((chest(), "a scan, not a mask"), (tmp_path, "label volume"), (cut, "truncated")):
        with pytest.raises(InputError, match=words):
            read_mask(source, GRID)
