"""One DICOM series, stored in the ways that scanners and archives store it."""

import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from lungseg.io.grid import Grid
from lungseg.io.read import read_linked, read_scan
from lungseg.io.scan import voxel_hash
from lungseg.io.write import write_mask, write_scan
from Testing.dicom_files import compress, enhanced, save, slices_of, write_series
from Testing.io.scans import assert_is_the_chest, chest, like_chest, refusal, values


def test_a_folder_one_of_its_files_and_a_zip(tmp_path):
    folder = write_series(tmp_path / "患者 1", chest())
    for source in (folder, tmp_path, folder / "007.dcm", shutil.make_archive(tmp_path / "ct", "zip", folder)):
        scan = read_scan(source)
        assert_is_the_chest(scan)
        assert_is_the_chest(read_linked(scan.source))
        assert scan.source["path"] == str(source) and not scan.warnings


@pytest.mark.parametrize("orientation", ["RAS", "RPI", "LPI", "LIP", "PIR"])
def test_prone_feet_first_coronal_and_sagittal(tmp_path, orientation):
    assert_is_the_chest(read_scan(write_series(tmp_path, sitk.DICOMOrient(chest(), orientation))))


def test_an_oblique_series_has_the_grid_that_itk_gives_it(tmp_path):
    image = chest()
    image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.2, -0.1, 0.15).GetMatrix())
    scan = read_scan(write_series(tmp_path, image))
    assert_is_the_chest(scan, sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path))))


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageType": None},
        {"intercept": -1000},
        {"intercept": 0, "RescaleSlope": None, "RescaleIntercept": None},
        {"slopes": (1, 0.5, 0.25)},
        {"SliceThickness": 1.0, "SpacingBetweenSlices": -7},
        {"stored_type": np.uint16, "BitsStored": 12, "HighBit": 11},
        {"InstanceNumber": None, "SeriesNumber": None, "SliceThickness": "", "ConvolutionKernel": None},
        {"SOPInstanceUID": "1.2.3"},
    ],
    ids=str,
)
def test_headers_as_scanners_write_them(tmp_path, tags):
    assert_is_the_chest(read_scan(write_series(tmp_path, chest(), **tags)))


@pytest.mark.parametrize("stored_type", [np.int16, np.uint16])
def test_padding_in_signed_and_in_mislabelled_pixels(tmp_path, stored_type):
    padded = values()
    padded[:, :6] = -3024
    assert_is_the_chest(
        read_scan(write_series(tmp_path, like_chest(padded), stored_type=stored_type)), like_chest(padded)
    )


def test_signed_values_in_twelve_bits(tmp_path):
    slices = slices_of(chest(), intercept=0, BitsStored=12, HighBit=11)
    for header in slices:
        header.PixelData = (np.frombuffer(header.PixelData, np.uint16) & 0x0FFF).tobytes()
    assert_is_the_chest(read_scan(save(slices, tmp_path)))


@pytest.mark.parametrize(
    ("codec", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless), ("RLE", uid.RLELossless)]
)
def test_compressed_slices(tmp_path, codec, syntax):
    slices = [compress(header, codec) for header in slices_of(chest(), slopes=(1, 0.5))]
    assert slices[0].file_meta.TransferSyntaxUID == syntax
    assert_is_the_chest(read_scan(save(slices, tmp_path)))


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian]
)
def test_other_transfer_syntaxes(tmp_path, syntax):
    slices = slices_of(chest())
    for header in slices:
        header.file_meta.TransferSyntaxUID = syntax
        if not syntax.is_little_endian:
            header.PixelData = np.frombuffer(header.PixelData, np.int16).byteswap().tobytes()
    assert_is_the_chest(read_scan(save(slices, tmp_path)))


def test_files_without_a_preamble(tmp_path):
    for path in write_series(tmp_path, chest(), name="IM{}").iterdir():
        path.write_bytes(path.read_bytes()[132:])
    assert_is_the_chest(read_scan(tmp_path))


@pytest.mark.parametrize("codec", [None, "RLE", "JPEG2000"])
def test_enhanced_ct_with_shuffled_frames_and_a_slope_for_each(tmp_path, codec):
    slices = slices_of(chest(), slopes=(0.5, 1, 0.25))
    header = enhanced([slices[index] for index in np.random.default_rng(0).permutation(len(slices))])
    scan = read_scan(save([compress(header, codec) if codec else header], tmp_path) / "000.dcm")
    assert_is_the_chest(scan)
    assert scan.acquisition["kernel"] == "B30f"


def test_names_without_suffix_and_out_of_order(tmp_path):
    slices = slices_of(chest(), InstanceNumber=1)
    save([slices[index] for index in np.random.default_rng(0).permutation(len(slices))], tmp_path, "1.2.840.{}")
    assert_is_the_chest(read_scan(tmp_path))
    assert_is_the_chest(read_scan(tmp_path / "1.2.840.3"))


def test_slices_stored_twice(tmp_path):
    slices = slices_of(chest())
    save(slices, tmp_path)
    save(slices[3:9], tmp_path / "copy")
    write_series(tmp_path, chest(), "again{}.dcm", SeriesInstanceUID=slices[0].SeriesInstanceUID)
    assert_is_the_chest(read_scan(tmp_path))


def test_different_images_at_the_same_positions_are_not_mixed_and_are_flagged(tmp_path):
    first = slices_of(chest())
    second = slices_of(chest() + 30, SeriesInstanceUID=first[0].SeriesInstanceUID)
    for header in second:
        header.InstanceNumber += 100
    scan = read_scan(save(second[::2] + first + second[1::2], tmp_path))
    np.testing.assert_array_equal(scan.hu, values())
    assert "multi-phase" in scan.concerns[0]


def test_positions_rounded_to_a_tenth_are_even(tmp_path):
    image = chest()
    image.SetSpacing((6, 3, 0.625))
    slices = slices_of(image)
    for header in slices:
        header.ImagePositionPatient = [round(float(value), 1) for value in header.ImagePositionPatient]
    scan = read_scan(save(slices, tmp_path))
    assert not scan.regridded and scan.grid.spacing[2] == pytest.approx(0.625, abs=0.005)


@pytest.mark.parametrize("missing", [[9], [1, 2, 15], [1, 3, 5, 7]])
def test_missing_and_uneven_slices_keep_the_others_in_place(tmp_path, missing):
    kept = [index for index in range(chest().GetDepth()) if index not in missing]
    slices = slices_of(chest())
    scan = read_scan(save([slices[index] for index in kept], tmp_path))
    assert scan.regridded and "missing or unevenly spaced" in scan.concerns[0]
    assert scan.grid.spacing == pytest.approx(chest().GetSpacing())
    np.testing.assert_array_equal(scan.hu[kept], values()[kept])
    last = missing[-1]
    np.testing.assert_allclose(scan.hu[last], values()[[last - 1, last + 1]].mean(axis=0), atol=0.51)


def test_a_gap_too_wide_to_fill(tmp_path):
    slices = slices_of(chest())
    assert "gap of 84 mm" in refusal(save(slices[:8] + slices[14:], tmp_path))


def test_slices_that_do_not_line_up(tmp_path):
    slices = slices_of(chest())
    for header in slices[::2]:
        header.ImagePositionPatient[0] += 20
    assert "do not line up" in refusal(save(slices, tmp_path))


@pytest.mark.parametrize("form", ["dicom", "dicom with a gap", "ct.nrrd", "ct.nii.gz"])
def test_gantry_tilt_puts_each_voxel_at_its_true_position(tmp_path, form):
    angle = np.radians(20)
    tilted = chest()
    tilted.SetDirection((1, 0, 0, 0, np.cos(angle), 0, 0, -np.sin(angle), 1))
    marked = values()
    marked[19, 39:42, 20] = 3000
    marked = sitk.GetImageFromArray(marked)
    marked.CopyInformation(tilted)
    if form.startswith("dicom"):
        slices = slices_of(marked)
        source = save(slices[:5] + slices[5 + ("gap" in form) :], tmp_path)
    else:
        source = tmp_path / form
        write_mask(sitk.GetArrayFromImage(marked), Grid.of(marked), source)
    scan = read_scan(source)
    assert scan.regridded and "20.0 degrees" in scan.concerns[-1] and scan.grid.skew < 1e-6
    weights = np.clip(scan.hu - 1200.0, 0, None)
    centre = np.average(np.argwhere(weights), axis=0, weights=weights[weights > 0])
    np.testing.assert_allclose(scan.grid.point_of(centre), marked.TransformIndexToPhysicalPoint((20, 40, 19)), atol=1)
    write_scan(scan, tmp_path / "regular.nii.gz")
    assert voxel_hash(read_scan(tmp_path / "regular.nii.gz")) == voxel_hash(scan)


@pytest.mark.parametrize("codec", [None, "JPEG", "JPEG2000", "RLE"])
def test_a_truncated_slice_is_named(tmp_path, codec):
    slices = slices_of(chest())
    path = save([*slices[:-1], compress(slices[-1], codec) if codec else slices[-1]], tmp_path) / "023.dcm"
    content = path.read_bytes()
    for kept in (len(content) - 20, len(content) // 2, content.index(b"MONOCHROME2")):
        path.write_bytes(content[:kept])
        assert f"{path} is truncated" in refusal(tmp_path)


@pytest.mark.parametrize("kept", [0, 140, 400])
def test_a_slice_cut_off_before_it_names_its_series_is_flagged(tmp_path, kept):
    path = write_series(tmp_path, chest()) / "023.dcm"
    path.write_bytes(path.read_bytes()[:kept])
    assert "cannot be read" in read_scan(tmp_path).concerns[0]
    assert str(path) in refusal(path)
