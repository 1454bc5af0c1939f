import json
import zipfile

import numpy as np
import pytest

from lungseg import InputError
from lungseg.models.model import FORMAT_VERSION, Model, load_model
from lungseg.storage import MOST_BYTES, read_archive, replacing, write_archive

ARRAYS = {
    "shape/right/mean": np.arange(12, dtype=np.float32).reshape(4, 3).T,
    "shape/used": np.array([True, False]),
    "chunks/names": np.array(["größe", "hu"]),
    "chunks/k": np.array(7),
    "chunks/none": np.empty((0, 3), np.int8),
}


@pytest.fixture
def path(tmp_path):
    Model(ARRAYS, {"name": "Ward ü", "scans": 3}).save(tmp_path / "ward.lungseg")
    return tmp_path / "ward.lungseg"


def test_a_saved_model_opens_with_the_same_arrays_card_and_fingerprint(path):
    model = load_model(str(path))
    assert model.card == {"name": "Ward ü", "scans": 3}
    assert model.fingerprint == Model(ARRAYS).fingerprint
    assert list(model.arrays) == list(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(model.arrays[name], array, strict=True)


def test_saving_again_on_another_day_gives_the_same_bytes(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr("time.time", lambda: 1e9)
    Model.open(path).save(path)
    assert path.read_bytes() == before


def test_replacing_a_part_keeps_the_others_and_changes_the_fingerprint():
    model = Model(ARRAYS)
    changed = model.with_part("chunks", {"k": np.array(9)})
    assert changed.part("chunks") == {"k": 9} and model.part("chunks")["k"] == 7
    assert set(changed.part("shape")) == {"right/mean", "used"}
    assert changed.fingerprint != model.fingerprint


def test_a_missing_part_is_named(path):
    with pytest.raises(InputError, match="'Ward ü' has no 'tissue' part"):
        Model.open(path).part("tissue")


def test_a_model_that_is_cut_short_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 41):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"ward\.lungseg is damaged"):
            Model.open(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    whole, fingerprint = path.read_bytes(), Model(ARRAYS).fingerprint
    refused = 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x21]) + whole[place + 1 :])
        try:
            assert Model.open(path).fingerprint == fingerprint, place
        except InputError:
            refused += 1
    assert refused > len(whole) / 3


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": "lungseg proposal", "format_version": 1}, "not a LungSeg model: it says it is a lungseg proposal"),
        ({"format": "lungseg model", "format_version": FORMAT_VERSION + 1}, "newer LungSeg.*Upgrade"),
        ({"format": "lungseg model", "format_version": "one"}, "damaged"),
        ({"format": "lungseg model", "format_version": FORMAT_VERSION, "card": 3}, "damaged"),
        (["a", "list"], "damaged"),
    ],
)
def test_a_foreign_or_newer_header_is_refused(path, header, message):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps(header))
    with pytest.raises(InputError, match=message):
        Model.open(path)


def test_other_files_and_missing_ones_are_refused_by_name(tmp_path):
    np.savez(tmp_path / "weights.npz", weights=np.ones(3))
    (tmp_path / "folder").mkdir()
    for name in ("weights.npz", "folder", "absent.lungseg"):
        with pytest.raises(InputError, match=f"{name} .*LungSeg model"):
            Model.open(tmp_path / name)


def test_pickled_arrays_are_not_read(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("chunks/object.npy", "w") as member:
        np.save(member, np.array([{"harmless": 1}]), allow_pickle=True)
    with pytest.raises(InputError, match="damaged"):
        Model.open(path)


def test_an_archive_that_unpacks_to_too_much_is_refused(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("large.npy", b"")
        archive.getinfo("large.npy").file_size = MOST_BYTES
    with pytest.raises(InputError, match="unpacks to more than"):
        Model.open(path)


def test_only_the_arrays_that_are_asked_for_are_read(path):
    assert set(read_archive(path, "model", FORMAT_VERSION, prefix="shape/")[1]) == {"shape/right/mean", "shape/used"}


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        write_archive(path, "model", FORMAT_VERSION, {}, {"fine": np.ones(3), "object": np.array([{}])})
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
