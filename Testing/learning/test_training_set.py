import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lungseg import InputError, Review, TrainingSet
from lungseg.io.read import read_scan
from lungseg.learning.training_set import SETTINGS, SUFFIX
from lungseg.models.model import Model
from lungseg.storage import read_archive, write_archive
from Testing.dicom_files import IDENTITY, write_series
from Testing.lessons import rows_like, saved, teachable_review, without_mass
from Testing.proposals import BUBBLE, FLUID, MASS, SLIVERS, small_scan


def counts(entry):
    return entry.lung, entry.effusion, entry.neither


@pytest.mark.parametrize("method", ["fusion", "pls"])
@pytest.mark.parametrize("from_folder", [False, True])
def test_only_what_a_person_decided_is_stored(training_set, tmp_path, method, from_folder):
    review = teachable_review(method=method)
    review.reject(MASS)
    review.mark_effusion(FLUID)  # Confirms the classifier.
    review.reject(SLIVERS)
    review.accept(BUBBLE)
    review.undo()
    training_set.add(saved(review, tmp_path / "case") if from_folder else review)

    (entry,) = training_set.list().entries
    assert (entry.method, entry.reviewer, counts(entry)) == (method, "ada", (0, 1, 1))
    np.testing.assert_array_equal(entry.examples.rows[entry.examples.classes == 0], rows_like(MASS, method))
    assert entry.examples.volumes_ml.sum() == pytest.approx(
        review.chunk(MASS).volume_ml + review.chunk(FLUID).volume_ml
    )


def test_reviewing_again_replaces_only_that_reviewers_examples(training_set):
    training_set.add(without_mass(reviewer="ada"))
    training_set.add(without_mass(reviewer="bo"))
    again = teachable_review(reviewer="ada")
    again.accept(MASS)
    assert "in place of" in training_set.add(again).text
    assert {entry.reviewer: counts(entry) for entry in training_set.list().entries} == {
        "ada": (1, 0, 0),
        "bo": (1, 0, 2),
    }


def test_a_decision_that_a_colleague_overruled_in_the_case_goes(training_set, tmp_path):
    review = teachable_review(reviewer="ada")
    review.reject(MASS)
    training_set.add(saved(review, tmp_path / "case"))
    second = Review.open(tmp_path / "case", reviewer="bo")
    second.accept(MASS)
    second.save_decisions()
    training_set.add(tmp_path / "case")
    assert [(entry.reviewer, counts(entry)) for entry in training_set.list().entries] == [("bo", (1, 0, 0))]


def test_an_unreviewed_scan_is_refused_and_erases_nothing(training_set):
    training_set.add(without_mass())
    with pytest.raises(InputError, match="Nobody has decided"):
        training_set.add(teachable_review())
    assert len(training_set.list().entries) == 1


def test_withdrawing_takes_all_named_entries_or_none(training_set):
    first, second = (training_set.add(without_mass(seed)).entries[0].id for seed in (0, 1))
    with pytest.raises(InputError, match="no entry"):
        training_set.withdraw(first, "../other")
    assert len(training_set.list().entries) == 2
    training_set.withdraw(first)
    assert [entry.id for entry in training_set.list().entries] == [second]


def dicom_review(folder, seed, **tags):
    scan = small_scan(seed)
    write_series(folder, scan.grid.to_image(scan.hu), StudyInstanceUID=f"1.2.{seed + 1}", **tags)
    return without_mass(seed, scan=read_scan(folder))


def test_studies_of_one_patient_share_a_key_that_tells_nothing(training_set, tmp_path):
    reviews = [
        dicom_review(tmp_path / f"Doe{n}", n, PatientID=id) for n, id in enumerate(["MRN7654321"] * 2 + ["other"])
    ]
    keys = [
        training_set.add(saved(review, tmp_path / f"case{n}")).entries[0].patient for n, review in enumerate(reviews)
    ]
    assert keys[0] == keys[1] != keys[2]
    assert training_set.add(without_mass(5), patient="MRN7654321").entries[0].patient == keys[0]
    assert TrainingSet(tmp_path / "other").add(reviews[0]).entries[0].patient != keys[0]

    stored = (training_set.folder / SETTINGS).read_bytes()
    for path in training_set.folder.glob(f"*{SUFFIX}"):
        with zipfile.ZipFile(path) as archive:
            stored += path.name.encode() + b"".join(map(archive.read, archive.namelist()))
    for secret in (*IDENTITY.values(), "Doe", str(tmp_path), reviews[0].voxel_hash, reviews[0].source["series_uid"]):
        assert secret.encode() not in stored


def test_scans_with_an_empty_patient_id_are_not_one_patient(training_set, tmp_path):
    added = [training_set.add(dicom_review(tmp_path / str(n), n, PatientID="")) for n in range(2)]
    assert added[0].entries[0].patient != added[1].entries[0].patient


def test_the_key_finds_a_case_that_has_moved(training_set, tmp_path):
    (entry,) = training_set.add(saved(without_mass(), tmp_path / "case")).entries
    saved(without_mass(1), tmp_path / "archive" / "other")
    moved = (tmp_path / "case").rename(tmp_path / "archive" / "moved")
    assert training_set.find_cases([tmp_path / "archive"])[entry.scan] == moved


def test_reviewers_who_start_a_set_at_once_lose_nothing(tmp_path):
    reviews = [without_mass(reviewer=f"reviewer {number}") for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda review: TrainingSet(tmp_path / "set").add(review), reviews))
    entries = TrainingSet(tmp_path / "set").list().entries
    assert len(entries) == 8
    assert len({entry.patient for entry in entries}) == 1


_DIES_WHILE_WRITING = """
import os, sys, numpy, lungseg
numpy.lib.format.write_array = lambda *_, **__: os._exit(9)
lungseg.TrainingSet(sys.argv[1]).add(sys.argv[2])
"""


def test_a_crash_while_replacing_an_entry_keeps_the_old_one(training_set, tmp_path):
    training_set.add(without_mass())
    again = teachable_review()
    again.accept(MASS)
    arguments = [training_set.folder, saved(again, tmp_path / "case")]
    assert subprocess.run([sys.executable, "-c", _DIES_WHILE_WRITING, *arguments], check=False).returncode == 9
    listing = training_set.list()
    assert ([counts(entry) for entry in listing.entries], listing.refused) == ([(1, 0, 2)], [])


def rewrite(path, version=1, **changes):
    header, arrays = read_archive(path, "file of examples", 1)
    del header["format"], header["format_version"]
    write_archive(path, "file of examples", version, header, arrays | changes)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "damaged"),
        (lambda path: Model().save(path), "it says it is a lungseg model"),
        (lambda path: rewrite(path, version=2), "newer LungSeg"),
        (lambda path: rewrite(path, classes=np.full(6, 7)), "damaged"),
        (lambda path: rewrite(path, volumes_ml=np.full(6, np.nan)), "damaged"),
        (lambda path: rewrite(path, rows=np.zeros(())), "damaged"),
    ],
)
def test_a_bad_entry_is_named_and_can_be_withdrawn(training_set, spoil, cause):
    good, bad = (training_set.add(without_mass(seed)).entries[0] for seed in (0, 1))
    spoil(bad.path)
    listing = training_set.list()
    assert [entry.id for entry in listing.entries] == [good.id]
    assert bad.path.name in listing.refused[0] and cause in listing.refused[0]
    training_set.withdraw(bad.id)
    assert not training_set.list().refused


@pytest.mark.parametrize("settings", [None, "{", json.dumps({"format": "lungseg training set", "format_version": 2})])
def test_a_set_that_has_lost_its_salt_can_be_read_but_gets_no_new_one(training_set, settings):
    training_set.add(without_mass())
    path = training_set.folder / SETTINGS
    path.unlink() if settings is None else path.write_text(settings)
    reopened = TrainingSet(training_set.folder)
    with pytest.raises(InputError, match=SETTINGS):
        reopened.add(without_mass(1))
    assert len(reopened.list().entries) == 1


def test_the_default_set_is_in_the_users_data_directory(home):
    assert TrainingSet().list().entries == []
    assert TrainingSet().add(without_mass()).entries[0].path.is_relative_to(home / "data")
