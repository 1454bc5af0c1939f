"""What is no human chest CT is refused by the command line and by the API alike, and nothing is written."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import lungseg
from Testing.command_line import refusal
from Testing.inputs import chests
from Testing.inputs.chests import healthy


def with_values(change):
    return lambda chest: replace(chest, hu=change(chest.hu))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (chests.abdomen, "No human lungs.*384 x 273 x 500 mm"),
        (with_values(lambda hu: np.minimum(hu, -990)), "No human lungs.*only air"),
        (lambda chest: chests.scaled(chest, 0.07), "No human lungs.*26.88 x 19.11 x 22.4 mm"),
        (lambda chest: chests.scaled(chest, 0.001), "No human lungs.*not metres"),
        (with_values(lambda hu: hu + 1024), "not Hounsfield units.*--hu-offset -1024"),
        (with_values(lambda hu: np.interp(hu, (-1000, 400), (0, 255))), "HU are lost"),
        (lambda chest: replace(chest, hu=chest.lungs), "label map"),
        (lambda chest: chest[60:61], "one slice"),
    ],
    ids=["abdomen", "air", "mouse", "metres", "shifted", "windowed", "labels", "slice"],
)
def test_the_message_names_the_cause(change, words, tmp_path):
    scan = tmp_path / "ct.nii"
    sitk.WriteImage(change(healthy()).image, scan)
    with pytest.raises(lungseg.InputError, match=words) as refused:
        lungseg.segment(scan)
    assert refusal("segment", scan, "-o", tmp_path / "case") == f"Error: {refused.value}"
    assert list(tmp_path.iterdir()) == [scan]


def _npy_that_claims(shape):
    header = repr({"descr": "|u1", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize("oversized", ["scan", "zip", "model", "array in a case"])
def test_the_command_refuses_what_is_past_a_limit_within_1_gb(oversized, phantom_file, phantom_case, tmp_path):
    path, words = tmp_path / ("huge.mha" if oversized == "scan" else "huge.zip"), "limit"
    arguments = ["segment", path, "-o", tmp_path / "new"]
    if oversized == "scan":
        path.write_text("NDims = 3\nDimSize = 1024 1024 1025\nElementType = MET_SHORT\nElementDataFile = LOCAL\nx")
    elif oversized == "array in a case":
        path, words, arguments = phantom_case / "proposal.lungseg", "damaged", ["finish", phantom_case]
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("features/huge.npy", _npy_that_claims((2**34,)))
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("huge", b"x")
            archive.infolist()[0].file_size = 2**36
        if oversized == "model":
            arguments = ["segment", phantom_file, "-o", tmp_path / "new", "--model", path]
    capped = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)); "
        "from lungseg.cli.main import main; main()"
    )
    outcome = subprocess.run([sys.executable, "-c", capped, *arguments], capture_output=True, text=True, timeout=120)
    message = outcome.stderr.splitlines()[-1]
    assert outcome.returncode == 2 and words in message and path.name in message, outcome.stderr
