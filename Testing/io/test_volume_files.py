"""Volume files as users have them give the same scan as a clean one."""

import gzip
import itertools
import os
import subprocess
import sys
import zipfile

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg.io.read import read_linked, read_scan
from lungseg.io.scan import voxel_hash
from Testing.io.scans import assert_is_the_chest, chest, like_chest, refusal, values, written
from Testing.real_ct import needs_real_ct, scan_path

ORIENTATIONS = ["".join(c) for axes in itertools.permutations(["LR", "PA", "SI"]) for c in itertools.product(*axes)]


def nifti(array=None):
    """By nibabel, which shares no code with ITK."""
    affine = np.diag([*chest().GetSpacing(), 1.0])
    affine[:3, 3] = chest().GetOrigin()
    return nibabel.Nifti1Image((values() if array is None else array).T, np.diag([-1, -1, 1, 1]) @ affine)


def saved(image, folder):
    nibabel.save(image, folder / "ct.nii.gz")
    return folder / "ct.nii.gz"


def test_the_view_runs_to_the_head_the_back_and_the_left():
    np.testing.assert_array_equal(read_scan(sitk.DICOMOrient(chest(), "IRA")).hu, values())


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_every_format(tmp_path, suffix):
    assert_is_the_chest(read_scan(written(chest(), tmp_path / f"ct{suffix}")))


@pytest.mark.parametrize(
    ("name", "header", "lead"),
    [
        ("ct.nrrd", "encoding: raw\nendian: big\n", 0),
        ("ct.nrrd", "encoding: raw\r\nendian: big\r\nbyte skip: 7\r\n", 7),
        ("ct.mha", "BinaryData = True\nElementByteOrderMSB = True\n", 0),
        ("ct.mha", "BinaryData = True\nBinaryDataByteOrderMSB = True\nHeaderSize = -1\n", 7),
    ],
)
def test_big_endian_voxels_and_skipped_bytes(tmp_path, name, header, lead):
    size = " ".join(map(str, chest().GetSize()))
    text = {
        "ct.nrrd": f"NRRD0004\ntype: short\ndimension: 3\nsizes: {size}\nspacings: 6 3 12\n{header}\n",
        "ct.mha": f"NDims = 3\nDimSize = {size}\nElementSpacing = 6 3 12\nElementType = MET_SHORT\n{header}"
        "ElementDataFile = LOCAL\n",
    }[name]
    (tmp_path / name).write_bytes(text.encode() + bytes(lead) + values().astype(">i2").tobytes())
    scan = read_scan(tmp_path / name)
    np.testing.assert_array_equal(scan.hu, values())
    assert any("no anatomical space" in concern for concern in scan.concerns) == (name == "ct.nrrd")


def test_a_header_without_its_voxels_names_the_missing_file(tmp_path):
    path = written(chest(), tmp_path / "ct.mhd")
    (tmp_path / "ct.zraw").unlink()
    assert "ct.zraw" in refusal(path)


def test_all_48_axis_orders_and_directions(tmp_path):
    for orientation in ORIENTATIONS:
        scan = read_scan(written(sitk.DICOMOrient(chest(), orientation), tmp_path / "ct.nii"))
        assert_is_the_chest(scan)
        assert scan.grid.orientation_code() == orientation


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    orientation=st.sampled_from(ORIENTATIONS),
    origin=st.tuples(*[st.floats(-2000, 2000)] * 3),
    kind=st.sampled_from(["int16", "int32", "int64", "float32", "float64"]),
    padding=st.sampled_from([-1024, -2000, -2048, -3024, -32768, np.nan, -np.inf]),
    metal=st.sampled_from([3071, 3500, 30000]),
    suffix=st.sampled_from([".nii.gz", ".nrrd", ".mha"]),
)
def test_axis_order_origin_type_and_padding_leave_the_scan_the_same(
    tmp_path_factory, orientation, origin, kind, padding, metal, suffix
):
    def variant(kind, padding, metal):
        array = values().astype(kind)
        array[:, :8], array[:, :, -3:] = (padding if kind[0] == "f" or np.isfinite(padding) else -1024,) * 2
        array[10, 60, 30:33] = metal
        return like_chest(array)

    image = sitk.DICOMOrient(variant(kind, padding, metal), orientation)
    image.SetOrigin(origin)
    clean = read_scan(variant("int16", -1024, 3071))
    scan = read_scan(written(image, tmp_path_factory.mktemp("variant") / f"ct{suffix}"))
    assert voxel_hash(scan) == voxel_hash(clean)
    assert scan.grid.spacing_mm == pytest.approx(clean.grid.spacing_mm)
    assert scan.acquisition == clean.acquisition and not scan.concerns


def test_the_hash_changes_with_one_voxel():
    changed = values()
    changed[-1, -1, -1] += 1
    assert voxel_hash(read_scan(like_chest(changed))) != voxel_hash(read_scan(chest()))


def test_floats_are_rounded_not_cut():
    assert_is_the_chest(read_scan(like_chest(values() + np.random.default_rng(0).uniform(-0.4, 0.4, values().shape))))


def test_negative_values_that_were_labelled_unsigned(tmp_path):
    assert_is_the_chest(read_scan(written(like_chest(values().view(np.uint16)), tmp_path / "ct.nrrd")))


@pytest.mark.parametrize(("kind", "slope", "intercept"), [("u2", 1, -1024), ("i2", 0.5, 100), ("u2", 1, -32768)])
def test_nifti_slope_and_intercept(tmp_path, kind, slope, intercept):
    image = nifti(((values().astype(float) - intercept) / slope).astype(kind))
    image.header.set_slope_inter(slope, intercept)
    assert_is_the_chest(read_scan(saved(image, tmp_path)))


def test_big_endian_nifti_with_an_extension(tmp_path):
    image = nibabel.Nifti1Image(values().T, nifti().affine, nifti().header.as_byteswapped(">"))
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"x" * 300))
    path = saved(image, tmp_path)
    assert nibabel.load(path).header.endianness == ">"
    assert_is_the_chest(read_scan(path))


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_four_dimensions_with_one_frame(tmp_path, suffix):
    image = sitk.JoinSeries([chest()])
    path = saved(nifti(values()[None]), tmp_path) if suffix == ".nii.gz" else written(image, tmp_path / f"ct{suffix}")
    assert_is_the_chest(read_scan(path))
    assert_is_the_chest(read_scan(image))


def test_a_matrix_skewed_by_rounding(tmp_path):
    image = nifti()
    affine = image.affine.copy()
    affine[0, 1] = 0.004
    scan = read_scan(saved(nibabel.Nifti1Image(values().T, affine), tmp_path))
    np.testing.assert_array_equal(scan.hu, values())
    assert not scan.concerns and not scan.regridded
    np.testing.assert_allclose(scan.grid.point_of([5, 80, 7]) * [-1, -1, 1], (affine @ [7, 80, 5, 1])[:3], atol=1e-3)


@pytest.mark.parametrize("name", ["CT.NII.GZ", "ct.Nii.gz", "CT.NRRD", "CT.MHA", "肺 ü (1).nii.gz", "легкие 1.mha"])
def test_upper_case_suffixes_spaces_and_other_scripts(tmp_path, name):
    plain = written(chest(), tmp_path / f"plain.{name.lower().split('.', 1)[1]}")
    (tmp_path / "患者 é").mkdir()
    assert_is_the_chest(read_scan(plain.rename(tmp_path / "患者 é" / name)))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have Unicode names only")
@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_a_name_in_a_legacy_encoding(tmp_path, suffix):
    path = written(chest(), tmp_path / f"ct{suffix}").rename(tmp_path / (os.fsdecode(b"M\xfcller") + suffix))
    assert_is_the_chest(read_scan(path))


def test_a_suffix_that_is_wrong_about_the_compression(tmp_path):
    path = written(chest(), tmp_path / "ct.nii.gz")
    (tmp_path / "zipped.nii").write_bytes(path.read_bytes())
    path.write_bytes(gzip.decompress(path.read_bytes()))
    assert_is_the_chest(read_scan(path))
    assert_is_the_chest(read_scan(tmp_path / "zipped.nii"))


def test_a_namesake_beside_the_file_is_not_read(tmp_path):
    written(sitk.Flip(chest(), (True, False, False))[:, :, :9], tmp_path / "ct.nii")
    assert_is_the_chest(read_scan(written(chest(), tmp_path / "ct.nii.gz")))


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_a_file_without_a_suffix(tmp_path):
    (tmp_path / "link.nii.gz").symlink_to(written(chest(), tmp_path / "ct.nii.gz").rename(tmp_path / "3f2a"))
    assert_is_the_chest(read_scan(tmp_path / "link.nii.gz"))


def test_a_folder_or_zip_with_one_volume(tmp_path):
    path = written(chest(), tmp_path / "ct.nii.gz")
    assert_is_the_chest(read_scan(tmp_path))
    with zipfile.ZipFile(tmp_path / "ct.zip", "w") as archive:
        archive.write(path, "export/ct.nii.gz")
        archive.writestr("__MACOSX/export/._ct.nii.gz", b"resource fork")
    assert_is_the_chest(read_scan(tmp_path / "ct.zip"))
    written(chest(), tmp_path / "other.nrrd")
    assert "lungseg batch" in refusal(tmp_path)


def test_the_orientation_option_turns_the_view_and_keeps_the_grid(tmp_path):
    prone_as_supine = like_chest(values()[:, ::-1, ::-1])
    remedy = read_scan(prone_as_supine).grid.orientation_code(reverse="xy")
    scan = read_scan(written(prone_as_supine, tmp_path / "ct.nrrd"), orientation=remedy.lower())
    assert remedy == "RAS"
    np.testing.assert_array_equal(scan.hu, values())
    assert sitk.Hash(scan.grid.to_image(scan.hu)) == sitk.Hash(prone_as_supine)
    assert scan.grid.direction == chest().GetDirection()
    assert voxel_hash(read_linked(scan.source)) == voxel_hash(scan)
    assert "three letters" in refusal(chest(), orientation="LRS")


@pytest.mark.parametrize("fault", ["no forms", "mirrored forms", "bare array"])
def test_a_header_that_leaves_the_sides_open_is_flagged(tmp_path, fault):
    image = nifti()
    if fault == "no forms":
        image.set_sform(None, 0)
    else:
        image.set_qform(np.diag([-1, 1, 1, 1]) @ image.affine, 1, update_affine=False)
    source = sitk.GetImageFromArray(values()) if fault == "bare array" else saved(image, tmp_path)
    (concern,) = read_scan(source).concerns
    assert "left and right may be swapped" in concern and "--orientation" in concern
    assert not read_scan(source, orientation="LPS").concerns


def test_a_header_with_two_voxel_sizes_is_flagged(tmp_path):
    image = nifti()
    image.header["pixdim"][1:4] = 1
    assert "two voxel sizes" in read_scan(saved(image, tmp_path)).concerns[0]


def test_a_volume_file_needs_neither_pydicom_nor_isal(tmp_path):
    code = (
        "import sys; sys.modules['isal'] = sys.modules['pydicom'] = None\n"
        "from lungseg.io import read, scan, write\n"
        "write.write_scan(read.read_scan(sys.argv[1]), sys.argv[1])\n"
        "print(scan.voxel_hash(read.read_scan(sys.argv[1])))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, written(chest(), tmp_path / "ct.nii.gz")], text=True)
    assert printed.strip() == voxel_hash(read_scan(chest()))


@needs_real_ct
@pytest.mark.parametrize("name", ["train/lctsc_101", "train/lungdx_A0002"])
def test_real_scans_read_as_itk_reads_them(name):
    path = scan_path(name)
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)
    assert_is_the_chest(read_scan(path), image)
