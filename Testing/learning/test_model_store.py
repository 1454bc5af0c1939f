import shutil

import pytest
from PIL import Image

import lungseg
from lungseg import InputError
from lungseg.learning.model_store import ModelStore
from lungseg.models.model import Model
from lungseg.storage import write_archive
from Testing.lessons import without_mass


@pytest.fixture(scope="module")
def trainings():
    return [lungseg.train([without_mass(seed) for seed in range(scans)], name=f"of {scans}") for scans in (2, 3)]


def test_a_new_model_is_used_only_when_chosen_and_any_earlier_one_can_be(trainings):
    store = ModelStore()
    first, second = map(store.add, trainings)
    assert store.active_path() is None
    assert [model.name for model in store.list().models] == ["of 3", "of 2"]
    assert second.text == trainings[1].text and Image.open(second.plot).width == 720
    for stored, training in ((second, trainings[1]), (first, trainings[0])):
        store.use(stored.id)
        assert Model.open(ModelStore().active_path()).fingerprint == training.model.fingerprint
    store.use(None)
    assert store.active_path() is None


def test_the_same_model_is_kept_once(trainings):
    store = ModelStore()
    assert store.add(trainings[0]) == store.add(trainings[0])
    assert len(store.list().models) == 1


def test_removing_the_model_in_use_returns_to_the_shipped_one(trainings):
    store = ModelStore()
    stored = store.add(trainings[0])
    store.use(stored.id)
    with pytest.raises(InputError, match="has no model"):
        store.remove("..")
    store.remove(stored.id)
    assert (store.active_id(), store.list().models) == (None, [])


def test_a_chosen_model_that_is_gone_is_not_replaced_in_silence(trainings):
    store = ModelStore()
    stored = store.add(trainings[0])
    store.use(stored.id)
    shutil.rmtree(stored.path.parent)
    with pytest.raises(InputError, match=stored.id):
        store.active_path()


@pytest.mark.parametrize(
    "spoil", [lambda path: path.write_text("x"), lambda path: write_archive(path, "model", 99, {}, {})]
)
def test_a_bad_model_is_named_and_the_others_stay(trainings, spoil):
    store = ModelStore()
    good, bad = map(store.add, trainings)
    store.use(good.id)
    spoil(bad.path)
    listing = store.list()
    assert listing.models == [good] and str(bad.path) in listing.refused[0]
    with pytest.raises(InputError, match=bad.id):
        store.use(bad.id)
    assert store.active_id() == good.id
