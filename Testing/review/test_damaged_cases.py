import base64
import json
import shutil
import zipfile
import zlib

import numpy as np
import pytest

from lungseg import InputError, Review
from lungseg.review import case
from lungseg.storage import read_archive, write_archive
from Testing.proposals import MIXED, small_review

NEEDED = [case.PROPOSAL, case.DECISIONS, case.SOURCE]


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", NEEDED)
def test_a_file_that_is_cut_off_foreign_or_missing_is_refused_by_name(saved, folder, name):
    whole = (folder / name).read_bytes()
    for content in (whole[: len(whole) // 2], b"", b"[]", b'{"format": "other"}', b"[" * 100_000, None):
        if (name, content) == (case.SOURCE, None):
            continue  # A case may be passed on without it.
        (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
        with pytest.raises(InputError, match=name):
            Review.open(folder)


@pytest.mark.parametrize("name", NEEDED)
def test_a_file_from_another_case_is_refused(saved, folder, name):
    small_review(seed=1).save(folder.with_name("other"))
    shutil.copy(folder.with_name("other") / name, folder)
    with pytest.raises(InputError, match=r"belongs to another scan"):
        Review.open(folder)


def test_a_newer_case_is_refused_and_protected(saved, folder):
    change_json(folder / case.DECISIONS, format_version=case.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match=r"decisions\.json was written by a newer"):
        Review.open(folder)
    assert case.has_decisions(folder)


def runs_text(*rows):
    return base64.b64encode(zlib.compress(np.array(rows, "<i4").tobytes())).decode()


@pytest.mark.parametrize(
    "command",
    [
        {"action": "decide", "ids": [99], "decision": "lung"},
        {"action": "decide", "ids": [1], "decision": "maybe"},
        {"action": "dance"},
        {"action": "add", "chunks": [], "voxels": ""},
        {"action": "edit", "voxels": "nonsense"},
        {"action": "edit", "voxels": runs_text([2**30], [1], [1])},
        {"action": "edit", "voxels": runs_text([0, 1], [5, 5], [1, 1])},
        {"action": "edit", "voxels": runs_text([0], [1], [9])},
    ],
)
def test_a_command_that_cannot_be_replayed_is_refused(saved, folder, command):
    change_json(folder / case.DECISIONS, commands=[{"by": "ada", "at": "2025-01-01T00:00:00+00:00", **command}])
    with pytest.raises(InputError, match=r"decisions\.json is damaged"):
        Review.open(folder)


def test_a_huge_grid_is_refused_from_the_header(saved, folder):
    header, arrays = read_archive(folder / case.PROPOSAL, "proposal", 1)
    header["grid"]["size"] = [4096] * 3
    write_archive(folder / case.PROPOSAL, "proposal", 1, header, arrays)
    with pytest.raises(InputError, match=r"proposal\.lungseg.*2\^30"):
        Review.open(folder)


def test_huge_files_are_refused_before_they_are_read(saved, folder):
    with zipfile.ZipFile(folder / case.PROPOSAL, "a") as archive:
        archive.writestr("features/more.npy", b"")
        archive.infolist()[-1].file_size = 2**30
    with pytest.raises(InputError, match=r"proposal\.lungseg unpacks to more than"):
        Review.open(folder)
    with (folder / case.DECISIONS).open("ab") as file:
        file.truncate(65 * 2**20)
    with pytest.raises(InputError, match=r"decisions\.json is larger than"):
        Review.open(folder)


def test_results_that_were_lost_are_written_again(saved, folder):
    (folder / case.REPORT).write_text("{")
    with pytest.raises(InputError, match=r"report\.json is damaged"):
        case.read_report(folder)
    saved.accept(MIXED)
    saved.save_decisions()
    Review.open(folder)
    assert case.read_report(folder) == saved.report()
