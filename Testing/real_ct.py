"""The real CT beside the checkout, for the tests that need it."""

from pathlib import Path

import pytest

CT = Path(__file__).resolve().parents[2] / "shared" / "ct"
NO_REAL_CT = "real CT is not in ../shared/ct"
needs_real_ct = pytest.mark.skipif(not CT.is_dir(), reason=NO_REAL_CT)


def scan_path(name):
    """The scan of a patient such as "train/lctsc_101"."""
    folder = CT / name
    return folder / "dicom" if (folder / "dicom").is_dir() else folder / "ct.nii.gz"
