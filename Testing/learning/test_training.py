from dataclasses import replace

import numpy as np
import pytest

import lungseg
from lungseg import InputError, TrainingSet
from lungseg.learning import teaching
from lungseg.learning.training_set import FORMAT_VERSION
from lungseg.models.model import shipped_model
from lungseg.storage import write_archive
from lungseg.tissue.classify import LUNG, OTHER
from Testing.lessons import saved, teachable_review, verdict_on, without_mass
from Testing.proposals import BUBBLE, FLUID, MASS, MIXED


def site(method="fusion", scans=6):
    return [without_mass(seed, method) for seed in range(scans)]


@pytest.mark.parametrize(("method", "other_part"), [("fusion", "pls"), ("pls", "chunks")])
def test_a_convention_is_learned_and_nothing_else_changes(method, other_part):
    old, training = shipped_model(), lungseg.train(site(method))
    assert (verdict_on(MASS, old, method), verdict_on(MASS, training.model, method)) == (LUNG, OTHER)
    for chunk in (FLUID, MIXED, BUBBLE):
        assert verdict_on(chunk, training.model, method) == verdict_on(chunk, old, method)
    assert training.model.part(other_part).keys() == old.part(other_part).keys()
    assert training.is_better and training.text.startswith("The new model is better")
    (comparison,) = training.comparisons
    assert (comparison.patients, comparison.decisions, comparison.wrong_decisions) == (6, 18, (6, 0))


def test_no_patient_is_tested_on_their_own_examples(training_set):
    """Only one patient has the convention, so a fair test cannot find it learned."""
    for review in site():
        training_set.add(review, patient="one")
    other = teachable_review(7)
    other.accept(BUBBLE)
    training_set.add(other, patient="two")
    first = lungseg.train(training_set)
    assert verdict_on(MASS, first.model) == OTHER
    assert (first.is_better, first.comparisons[0].wrong_decisions) == (None, (6, 6))
    # Nor is the old model, if it was taught with them.
    assert lungseg.train(training_set, against=first.model).comparisons[0].wrong_decisions == (6, 6)


def test_a_worse_model_is_called_worse():
    old = lungseg.train(site()).model
    training = lungseg.train([without_mass(seed) for seed in (10, 11)], against=old)
    assert training.is_better is False and "Keep the old one" in training.text


def test_a_model_of_other_features_cannot_be_taught_but_can_be_succeeded():
    model = shipped_model()
    outdated = model.with_part("chunks", model.part("chunks") | {"features_version": np.array(0)})
    with pytest.raises(InputError, match="other features"):
        lungseg.train(site(), model=outdated)
    training = lungseg.train(site(), against=outdated)
    assert training.is_better and "does not fit this LungSeg" in training.text


def test_one_patient_gives_a_model_but_no_verdict(training_set, tmp_path):
    for review in site():
        training_set.add(review, patient="one")
    training = lungseg.train(training_set.folder)
    assert training.is_better is None and "cannot be told" in training.text
    training.save(tmp_path / "site.lungseg")
    assert (tmp_path / "site.lungseg.png").exists()


def test_withdrawn_examples_leave_the_next_model(training_set):
    ids = [training_set.add(review).entries[0].id for review in site()]
    taught = lungseg.train(training_set).model
    training_set.withdraw(*ids[1:])
    training = lungseg.train(training_set, model=taught)
    assert training.model.fingerprint == shipped_model().fingerprint
    assert "Set aside: 1 correction" in training.text


def test_a_review_counts_once_whatever_way_it_comes(training_set, tmp_path):
    cases = [saved(review, tmp_path / "cases" / str(n)) for n, review in enumerate(site(scans=3))]
    other_set = TrainingSet(tmp_path / "other")
    for case in cases:
        training_set.add(case)
        other_set.add(case)
    every_way = lungseg.train([other_set, *cases[::-1], tmp_path / "cases", training_set.folder])
    assert every_way.comparisons[0].decisions == 9
    assert every_way.model.fingerprint == lungseg.train(cases).model.fingerprint != shipped_model().fingerprint


def test_a_case_takes_the_place_of_its_older_examples_in_a_set(training_set):
    training_set.add(without_mass())
    newer = teachable_review()
    newer.accept(BUBBLE)
    assert lungseg.train([training_set, newer]).comparisons[0].decisions == 1


def stored_as(entry, **changes):
    facts = {name: getattr(entry, name) for name in ("patient", "scan", "reviewer", "added_at")}
    write_archive(entry.path, "file of examples", FORMAT_VERSION, facts, replace(entry.examples, **changes).to_arrays())


def test_older_examples_are_used_for_the_features_they_have(training_set):
    for review in site():
        (entry,) = training_set.add(review).entries
        names, rows = entry.examples.feature_names, entry.examples.rows
        stored_as(
            entry, features_version=0, feature_names=("gone", *names[:2:-1]), rows=np.c_[rows[:, 0], rows[:, :2:-1]]
        )
    training = lungseg.train(training_set)
    assert verdict_on(MASS, training.model) == OTHER
    assert "6 scans have older features" in training.text


def test_what_cannot_be_used_is_named_and_the_rest_is_trained_on(training_set, tmp_path):
    newer, foreign, cut, *_ = (training_set.add(review).entries[0] for review in site(scans=9))
    stored_as(newer, features_version=99)
    stored_as(foreign, feature_names=tuple(f"x{name}" for name in foreign.examples.feature_names))
    cut.path.write_bytes(b"PK")
    damaged, gutted = (saved(without_mass(20), tmp_path / "Doe" / name) for name in ("damaged", "gutted"))
    (damaged / "decisions.json").write_text("[]")
    (gutted / "proposal.lungseg").unlink()
    saved(teachable_review(21), tmp_path / "Doe" / "unreviewed")

    training = lungseg.train([training_set, tmp_path / "Doe"])
    assert len(training.refused) == 5 and "1 case that nobody has reviewed" in training.text
    assert all(str(path) in training.text for path in (newer.path, foreign.path, cut.path, damaged, gutted))
    assert verdict_on(MASS, training.model) == OTHER
    assert "Doe" not in str(training.model.card)


def test_the_papers_classifier_can_be_chosen():
    model = lungseg.train([without_mass(seed) for seed in range(1)], classifier="knn").model
    assert str(model.part("chunks")["kind"]) == "knn"
    assert verdict_on(BUBBLE, model) == LUNG
    assert verdict_on(MASS, lungseg.train(site(), model=model).model) == OTHER


def test_thinning_many_rows_keeps_every_decision_and_its_volume(monkeypatch):
    whole = lungseg.train(site()).comparisons[0]
    monkeypatch.setattr(teaching, "MOST_ROWS", 10)
    thinned = lungseg.train(site()).comparisons[0]
    assert thinned.decisions == whole.decisions
    np.testing.assert_allclose(thinned.wrong_ml, whole.wrong_ml)


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        (lambda _: [teachable_review()], {}, "no example to train on"),
        (lambda folder: folder, {}, "holds no examples"),
        (lambda folder: folder / "missing", {}, "does not exist"),
        (lambda _: site(scans=1), {"classifier": "svm"}, "no classifier 'svm'"),
        (lambda _: site("pls", 1), {"classifier": "knn"}, "no example for fusion"),
        (lambda _: site(scans=1), {"refit_shape": True}, "at least 5 masks"),
    ],
)
def test_refusals(tmp_path, sources, options, message):
    with pytest.raises(InputError, match=message):
        lungseg.train(sources(tmp_path), **options)
