"""However a chest was scanned and stored, the same lungs come out, on the scan's own grid."""

from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk

import lungseg
from Testing.command_line import run
from Testing.dicom_files import write_series
from Testing.inputs import chests
from Testing.inputs.chests import dice, healthy
from Testing.real_ct import CT, needs_real_ct


@pytest.mark.parametrize(
    "change",
    [
        chests.whole_body,
        chests.tight_field_of_view,
        chests.table_blanket_and_arms,
        chests.thick_slices,
        chests.large_oblong_matrix,
        chests.low_dose,
        chests.contrast,
    ],
)
def test_the_lungs_are_found_and_raise_no_concern(change):
    chest = change(healthy())
    review = lungseg.segment(chest.image)
    # In 10 mm slices the apex and the dome are blurred over a whole slice.
    assert min(dice(review.finish(), chest.lungs)) > (0.97 if change is chests.thick_slices else 0.98)
    assert review.proposal.concerns == ()
    assert not review.report()["measurements"]["both"]["partial"]


def stored_otherwise(image, seed):
    """With padding, another origin, axis order and data type. Also returns the shift of the origin."""
    rng = np.random.default_rng(seed)
    kind, padding = (("int16", -3024), ("int32", -32768), ("float32", np.nan), ("float64", -2000))[seed % 4]
    before, after = rng.integers(0, 14, (2, 3)).tolist()
    padded = sitk.ConstantPad(image, before, after, -5000)
    values = sitk.GetArrayFromImage(padded).astype(kind)
    values[values == -5000] = padding
    changed = sitk.GetImageFromArray(values)
    changed.CopyInformation(padded)
    shift_mm = rng.uniform(-900, 900, 3).round(1)
    changed.SetOrigin((padded.GetOrigin() + shift_mm).tolist())
    letters = [pair[rng.integers(2)] for pair in list(permutations(("LR", "PA", "SI")))[rng.integers(6)]]
    return sitk.DICOMOrient(changed, "".join(letters)), shift_mm


def assert_same_lungs(scan, lungs, shift_mm, expected):
    assert lungs.GetSize() == scan.GetSize()
    for field in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(lungs, field)() == pytest.approx(getattr(scan, field)(), abs=1e-3)
    moved_back = sitk.TranslationTransform(3, shift_mm.tolist())
    assert min(dice(sitk.Resample(lungs, expected, moved_back, sitk.sitkNearestNeighbor), expected)) >= 0.99


@pytest.mark.parametrize(("seed", "suffix"), [(0, ".nii"), (1, ".nrrd"), (2, ".mha"), (3, ".nii")])
def test_axis_order_origin_type_and_padding_change_nothing(seed, suffix, phantom, segmented_phantom, tmp_path):
    scan, shift_mm = stored_otherwise(phantom.image, seed)
    sitk.WriteImage(scan, tmp_path / f"ct{suffix}")
    assert run("segment", tmp_path / f"ct{suffix}", "-o", tmp_path / "case").exit_code == 0
    assert_same_lungs(scan, sitk.ReadImage(tmp_path / "case" / "lungs.nii.gz"), shift_mm, segmented_phantom.finish())


@needs_real_ct
def test_nor_do_they_in_a_real_diseased_scan():
    image = sitk.ReadImage(CT / "train" / "lungdx_A0001" / "ct.nii.gz")
    scan, shift_mm = stored_otherwise(image, seed=6)
    assert_same_lungs(scan, lungseg.segment(scan).finish(), shift_mm, lungseg.segment(image).finish())


def test_a_prone_feet_first_dicom_series_beside_a_thicker_one(phantom, segmented_phantom, tmp_path):
    scan, folder = sitk.DICOMOrient(phantom.image, "LAI"), tmp_path / "患者 1"
    write_series(folder, scan, "IM{}")
    write_series(folder, scan[:, :, ::4], "thick{}", SeriesNumber=3)
    outcome = run("segment", folder, "-o", tmp_path / "case")
    assert outcome.exit_code == 0 and "thicker slices" in outcome.output
    lungs = sitk.ReadImage(tmp_path / "case" / "lungs.nii.gz")
    assert_same_lungs(scan, lungs, np.zeros(3), segmented_phantom.finish())
