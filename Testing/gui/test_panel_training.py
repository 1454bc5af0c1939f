"""From a decision to a model in use, with the real worker."""

import shutil

import pytest

import lungseg
from lungseg.learning.model_store import ModelStore
from lungseg.learning.training_set import TrainingSet


@pytest.fixture(scope="module")
def segmented(chest_file):
    return lungseg.segment(chest_file)


@pytest.fixture
def corrected(user, segmented, tmp_path):
    """The user has overruled the classifier on the largest chunk that it accepted."""
    lungseg.Review(segmented.proposal, segmented.scan).save(tmp_path / "real")
    user.click("Open case", tmp_path / "real")
    user.unfold("Training")
    assert not user.can_click("Add to training set")
    assert not user.can_click("Retrain")
    user.pick(max((chunk for chunk in segmented.chunks if chunk.accepted), key=lambda chunk: chunk.volume_ml).id)
    user.click("Reject")
    return user


def test_a_review_teaches_a_model_that_is_used_only_once_chosen_and_can_be_left_again(corrected, app):
    user = corrected
    user.click("Add to training set")
    user.wait_for_worker()
    assert "Added 1 decision" in user.reads()
    assert [(row["Reviewer"], row["Lung"], row["Neither"]) for row in user.rows("Training set")] == [("ada", "0", "1")]

    user.click("Retrain")
    user.wait_for_worker()
    assert "The new model is ready" in user.reads(), user.workspace.message
    (model,) = ModelStore().list().models
    assert model.text in user.reads()
    assert not user.field("Old against new").pixmap().isNull()
    assert ModelStore().active_id() is None
    user.click("Use this model")
    assert not user.can_click("Use this model")

    user.click("Segment lungs", True)
    user.wait_for_worker()
    assert user.workspace.session.review.proposal.provenance["model"]["fingerprint"] == model.id
    app.select_module("LungPLS")
    user.unfold(f"Training (in use: {model.name})")

    shutil.rmtree(model.path.parent)
    user.click("Segment lungs")
    assert "Choose another, or the shipped one" in user.reads()
    user.choose("Model", "Shipped model")
    user.click("Use this model")
    assert ModelStore().active_id() is None


def test_a_shared_set_is_remembered_its_damaged_files_are_named_and_reviews_can_be_withdrawn(corrected, app, tmp_path):
    user, shared = corrected, TrainingSet(tmp_path / "shared")
    shared.add(user.workspace.session.review)
    (shared.folder / "cut-off.examples").write_bytes(b"PK")
    user.click("Change folder", shared.folder)
    app.restart()
    app.select_module("LungFusionSeg")
    user.unfold("Training")
    assert "Reviews: 1. Patients: 1." in user.reads()
    assert "cut-off.examples" in user.reads()
    user.click("Withdraw")
    assert "Pick the reviews" in user.reads()
    user.pick_rows("Training set", 0)
    user.click("Withdraw", False)
    assert shared.list().entries
    user.click("Withdraw", True)
    assert not shared.list().entries
    assert not user.rows("Training set")
