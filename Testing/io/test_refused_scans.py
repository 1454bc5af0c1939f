"""What is not a CT volume in HU is refused, with the cause and the remedy."""

import gzip
import subprocess
import sys
import tempfile
import zipfile

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from lungseg.io import sources
from lungseg.io.read import read_linked, read_scan
from Testing.dicom_files import save, slices_of, write_series
from Testing.io.scans import assert_is_the_chest, chest, like_chest, refusal, values, written
from Testing.real_ct import needs_real_ct, scan_path


@pytest.mark.parametrize("padding", [None, -2000, -1024, 0])
@pytest.mark.parametrize("shift", [1000, 1024])
def test_shifted_values_name_the_option(shift, padding):
    shifted = values() + shift
    if padding is not None:
        shifted[:, :10] = padding
    message = refusal(like_chest(shifted))
    assert "not Hounsfield units" in message and "--hu-offset -1024" in message and "-1000" in message


@pytest.mark.parametrize(("shift", "kind"), [(1024, "u2"), (1024, "f4"), (-1024, "i2"), (32768, "u2"), (32768, "i4")])
def test_the_named_offset_gives_the_clean_scan(tmp_path, shift, kind):
    path = written(like_chest((values().astype(int) + shift).astype(kind)), tmp_path / "ct.nii.gz")
    assert f"--hu-offset {-shift}" in refusal(path)
    scan = read_scan(path, hu_offset=-shift)
    assert_is_the_chest(scan)
    assert_is_the_chest(read_linked(scan.source))


def test_an_offset_that_is_not_needed_is_refused():
    assert "no --hu-offset" in refusal(chest(), hu_offset=-1024)
    assert "must be a number" in refusal(chest(), hu_offset=float("nan"))


def test_dicom_without_its_intercept_names_the_option(tmp_path):
    assert "--hu-offset -1024" in refusal(write_series(tmp_path, chest(), RescaleIntercept=None))


def _window(hu, low, high):
    return (np.clip(hu, low, high) - low) / (high - low)


LOST = {
    "8-bit lung window": (lambda hu: (255 * _window(hu, -1350, 150)).astype(np.uint8), "HU are lost"),
    "8-bit as floats": (lambda hu: 255 * _window(hu, -160, 240), "HU are lost"),
    "0 to 1": (lambda hu: _window(hu, -1024, 3071), "HU are lost"),
    "z-scores": (lambda hu: (hu - hu.mean()) / hu.std(), "HU are lost"),
    "soft-tissue window": (lambda hu: np.clip(hu, -160, 240), "HU are lost"),
    "16-bit window": (lambda hu: (65535 * _window(hu, -1000, 400)).astype(np.uint16), "HU"),
    "ten times": (lambda hu: hu * 10, "not in HU"),
    "labels": (lambda hu: np.digitize(hu, [-900, -500, 200]).astype(np.int16), "label map"),
    "binary": (lambda hu: (hu > -500) * np.uint8(255), "label map"),
    "MR": (lambda hu: (hu > -500) * np.random.default_rng(0).gamma(3, 120, hu.shape), "MR"),
    "PET": (lambda hu: (hu > -500) * np.random.default_rng(0).lognormal(7, 1, hu.shape), "PET"),
    "air": (lambda hu: np.random.default_rng(0).normal(-1000, 20, hu.shape), "No human lungs"),
    "zeros": (np.zeros_like, "No human lungs"),
    "NaN": (lambda hu: hu * np.nan, "No human lungs"),
}


@pytest.mark.parametrize("kind", LOST)
def test_values_that_are_not_hu(kind):
    change, words = LOST[kind]
    message = refusal(like_chest(change(values().astype(float))))
    assert words in message and "LungSeg needs" in message


@pytest.mark.parametrize("change", [lambda hu: np.clip(hu, -1000, 400), lambda hu: np.where(hu > 150, 1000, hu)])
def test_clipped_or_bony_scans_are_still_hu(change):
    np.testing.assert_array_equal(read_scan(like_chest(change(values()))).hu, change(values()))


@needs_real_ct
def test_a_real_scan_is_hu_when_cropped_or_noisy_and_not_when_shifted():
    image = sitk.ReadImage(scan_path("train/lctsc_202"))[::4, ::4, ::2]
    for variant in (image, image[30:100, 45:85, 20:50], sitk.AdditiveGaussianNoise(image, 150, 0, 1)):
        assert not read_scan(variant).concerns
        assert "--hu-offset -1024" in refusal(variant + 1024)


@pytest.mark.parametrize("name", ["slice.png", "slice.JPG", "stack.tif"])
def test_pictures(tmp_path, name):
    written(sitk.Cast(chest()[:, :, 5] > 0, sitk.sitkUInt8), tmp_path / name.lower()).rename(tmp_path / name)
    assert "HU are lost" in refusal(tmp_path / name)
    assert "HU are lost" in refusal(tmp_path)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha", None])
def test_wrong_shapes(tmp_path, suffix):
    wrong = [
        (sitk.Compose([sitk.Cast(chest() > 0, sitk.sitkUInt8)] * 3), "RGB"),
        (chest()[:, :, 5], "one slice"),
        (chest()[:, :, 5:6], "one slice"),
        (sitk.JoinSeries([chest()] * 2), "4-D"),
    ]
    for image, words in wrong:
        assert words in refusal(written(image, tmp_path / f"ct{suffix}") if suffix else image)


@pytest.mark.parametrize(("modality", "words"), [("MR", "MR"), ("PT", "PET"), ("DX", "radiograph"), ("SEG", "label")])
def test_dicom_of_another_modality(tmp_path, modality, words):
    write_series(tmp_path, chest()[:, :, :4], Modality=modality)
    assert words in refusal(tmp_path) and words in refusal(tmp_path / "000.dcm")


def test_one_dicom_slice(tmp_path):
    assert "one slice" in refusal(write_series(tmp_path, chest()[:, :, 5:6]) / "000.dcm")


@pytest.mark.parametrize("factor", [0.001, 1000])
def test_spacing_in_other_units_gives_the_size_seen(factor):
    image = chest()
    image.SetSpacing(np.multiply(image.GetSpacing(), factor).tolist())
    message = refusal(image)
    assert "No human lungs" in message and f"{image.GetWidth() * image.GetSpacing()[0]:g} x" in message


@pytest.mark.parametrize("suffix", [".nii", ".mha", ".nrrd", ".dcm"])
def test_spacing_of_zero(tmp_path, suffix):
    path = tmp_path / f"ct{suffix}"
    if suffix == ".dcm":
        write_series(path, chest(), PixelSpacing=[0, 0])
    else:
        content = written(chest(), path).read_bytes()
        twelve = {".nii": np.float32(12).tobytes(), ".mha": b"3 12\n", ".nrrd": b"(0,0,12)"}[suffix]
        path.write_bytes(content.replace(twelve, {".nii": bytes(4), ".mha": b"3 0\n", ".nrrd": b"(0,0,0)"}[suffix], 1))
    assert "spacing" in refusal(path)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_truncated_and_empty_files_are_named(tmp_path, suffix, compressed):
    path = tmp_path / f"ct{suffix}"
    sitk.WriteImage(chest(), path, compressed)
    content = path.read_bytes()
    for kept in (0, 3, 100, len(content) // 2, len(content) - 40):
        path.write_bytes(content[:kept])
        message = refusal(path)
        assert str(path) in message and ("truncated" if kept else "empty") in message


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_damage_inside_a_compressed_file(tmp_path, suffix):
    path = written(chest(), tmp_path / f"ct{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[:50_000] + bytes(512) + content[50_512:])
    assert "damaged" in refusal(path)


def test_things_that_are_no_scan(tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.nii.gz")
    assert "holds no scan" in refusal(tmp_path)
    (tmp_path / "notes.txt").write_text("not a scan")
    assert "NIfTI" in refusal(tmp_path / "notes.txt")
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04 and no more")
    assert "cut.zip is truncated" in refusal(tmp_path / "cut.zip")
    assert "SimpleITK image" in refusal(values())


def _oversized(folder):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1024, 1024, 1025))
    (folder / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4000)))
    (folder / "a.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 1024 1024 1025\nendian: little\nencoding: gzip\n\nx"
    )
    (folder / "a.mha").write_text(
        "NDims = 3\nDimSize = 1024 1024 1025\nElementType = MET_SHORT\nElementDataFile = LOCAL\nx"
    )
    save(slices_of(chest()[:4, :4, :], Rows=8192, Columns=8192), folder / "dicom")
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.write(folder / "a.nii.gz", "a.nii.gz")
    with zipfile.ZipFile(folder / "b.zip", "w") as archive:
        archive.writestr("ct.nii", b"x")
        archive.infolist()[0].file_size = 2**36
    return sorted(folder.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_the_limit_is_checked_on_the_header_under_a_memory_cap(tmp_path):
    code = (
        "import os, resource, sys\n"
        "os.environ['OPENBLAS_NUM_THREADS'] = '1'\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\n"
        "from lungseg.io.read import InputError, read_scan\n"
        "for path in sys.argv[1:]:\n"
        "    try: read_scan(path)\n"
        "    except InputError as error: print(error)\n"
    )
    paths = _oversized(tmp_path)
    messages = subprocess.check_output([sys.executable, "-c", code, *paths], text=True).splitlines()
    assert len(messages) == len(paths) == 6
    assert all("limit" in message and str(path) in message for path, message in zip(paths, messages, strict=True))


def test_a_zip_stays_inside_its_temporary_folder_and_leaves_nothing(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    with zipfile.ZipFile(tmp_path / "ct.zip", "w") as archive:
        for name in ("../beside.txt", "../../above.txt", str(tmp_path / "absolute.txt")):
            archive.writestr(name, "text")
    assert refusal(tmp_path / "ct.zip").startswith(f"{tmp_path / 'ct.zip'} holds no scan")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["ct.zip", "temp"]
    monkeypatch.setattr(sources, "MOST_ZIP_FILES", 2)
    assert "limit" in refusal(tmp_path / "ct.zip")
