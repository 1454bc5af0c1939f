"""Examples that take an analysis of the scan, and the whole loop, on the synthetic chest."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import lungseg
from lungseg import InputError, Review
from lungseg.imaging import morphology
from lungseg.io.read import read_mask
from lungseg.learning import harvest, reference_masks
from lungseg.learning.statements import pure_chunks, statements_in
from lungseg.learning.teachable import FUSION_PIECES
from lungseg.pipeline.options import Options
from lungseg.pipeline.propose import propose
from lungseg.tissue.classify import LUNG, OTHER
from Testing.lessons import saved, teachable_review
from Testing.proposals import BUBBLE, CHUNK_BOXES, MASS


@pytest.fixture(autouse=True)
def analyses(monkeypatch, phantom_analysis):
    """Every scan here is the phantom, which is analysed once. Counts how often that is asked for."""
    asked = []
    for module in (harvest, reference_masks):
        monkeypatch.setattr(module, "analyse", lambda *_: asked.append(1) or phantom_analysis)
    return asked


@pytest.fixture(scope="module")
def lesions(phantom, phantom_analysis):
    return read_mask(phantom.lesions, phantom_analysis.thorax.scan.grid)


def segmented(analysis, method, model=None):
    return Review(propose(replace(analysis, model=model or analysis.model), Options(method)), analysis.thorax.scan)


def erased(review, where):
    review.edit(review.result().decode() * ~where)
    return review


@pytest.mark.parametrize(("slices", "is_example"), [(10, True), (9, True), (8, False), (1, False)])
def test_an_edit_labels_a_chunk_that_it_covers_by_nine_tenths(slices, is_example):
    review = teachable_review()
    where = np.zeros(review.proposal.grid.shape, bool)
    where[CHUNK_BOXES[MASS]][:slices] = True
    said, numbers = statements_in(erased(review, where))
    found = pure_chunks(review.proposal.chunk_ids, said, numbers)
    assert {chunk: said[number].kind for chunk, number in found.items()} == ({MASS: OTHER} if is_example else {})


def test_an_accepted_chunk_that_was_then_half_erased_is_no_example():
    review = teachable_review()
    review.accept(MASS)
    where = np.zeros(review.proposal.grid.shape, bool)
    where[CHUNK_BOXES[MASS]][:5] = True
    assert pure_chunks(review.proposal.chunk_ids, *statements_in(erased(review, where))) == {}


def test_without_its_scan_a_case_still_gives_its_decisions(training_set, tmp_path):
    review = teachable_review()
    review.reject(BUBBLE)
    review.accept(review.split(MASS)[0].id)
    (saved(review, tmp_path / "case") / "scan.nii.gz").unlink()
    added = training_set.add(tmp_path / "case")
    assert added.entries[0].decisions == 1 and "without the scan" in added.text


def test_an_edit_outside_every_chunk_is_described_once(phantom_review, training_set, tmp_path, analyses):
    deep = morphology.erode(phantom_review.proposal.core.decode() == 1, 3, 1)
    middle = int(deep.sum((1, 2)).argmax())
    deep[:middle] = deep[middle + 6 :] = False
    case = saved(erased(phantom_review, deep), tmp_path / "case")
    examples = training_set.add(case).entries[0].examples
    assert set(examples.classes) == {OTHER}
    assert examples.volumes_ml.sum() == pytest.approx(deep.sum() * phantom_review.proposal.grid.voxel_ml, rel=0.25)
    assert examples.rows_with(("density_mean",)).max() < -700
    lungseg.train(case)
    assert len(analyses) == 1


@pytest.mark.parametrize("method", ["fusion", "pls"])
def test_only_the_decided_part_of_a_split_chunk_is_an_example(phantom_analysis, training_set, method):
    review = segmented(phantom_analysis, method)
    parent = max((chunk for chunk in review.chunks if chunk.mean_hu > -200), key=lambda chunk: chunk.volume_ml)
    part = max(review.split(parent.id), key=lambda chunk: chunk.volume_ml)
    review.accept(part.id)
    examples = training_set.add(review).entries[0].examples
    assert set(examples.classes) == {LUNG}
    assert 0.5 * part.volume_ml < examples.volumes_ml.sum() < 1.1 * part.volume_ml


def test_features_of_another_version_are_computed_again_from_the_case(segmented_phantom, training_set, tmp_path):
    features = segmented_phantom.proposal.features | {"fusion/version": np.array(0), "fusion/context": np.zeros((1, 3))}
    review = Review(replace(segmented_phantom.proposal, features=features), segmented_phantom.scan)
    chunk = max((chunk for chunk in review.chunks if chunk.mean_hu > -200), key=lambda chunk: chunk.volume_ml)
    review.reject(chunk.id)
    examples = training_set.add(saved(review, tmp_path / "case")).entries[0].examples
    assert FUSION_PIECES.made(examples)
    assert examples.volumes_ml.sum() == pytest.approx(chunk.volume_ml, rel=0.3)


@pytest.mark.parametrize("method", ["fusion", "pls"])
def test_erasing_lesions_teaches_the_next_result_to_leave_them_out(phantom_analysis, lesions, training_set, method):
    def in_lung(review):
        return np.isin(review.result().decode(), (1, 2))

    before = segmented(phantom_analysis, method)
    for reviewer in "abcdef":
        training_set.add(erased(Review(before.proposal, before.scan, reviewer), lesions > 0))
    model = lungseg.train(training_set, name="site").model
    after = segmented(phantom_analysis, method, model)
    assert in_lung(after)[lesions > 0].sum() < 0.4 * in_lung(before)[lesions > 0].sum()
    assert in_lung(after)[in_lung(before) & (before.scan.hu < -700)].mean() > 0.99
    assert after.report()["provenance"]["model"] == {"name": "site", "fingerprint": model.fingerprint}


@pytest.mark.parametrize(("scan", "mask"), [("p1/ct.nii", "p1/lungs.nrrd"), ("p1.nii", "p1_mask.nii.gz")])
def test_scans_with_masks_teach_both_methods(phantom, tmp_path, analyses, scan, mask):
    (tmp_path / "p1").mkdir()
    sitk.WriteImage(phantom.image, tmp_path / scan)
    sitk.WriteImage(phantom.lungs, tmp_path / mask)
    training = lungseg.train(tmp_path)
    assert [(each.title, each.scans) for each in training.comparisons] == [("Fusion", 1), ("PLS", 1)]
    assert lungseg.train([(phantom.image, phantom.lungs)]).model.fingerprint == training.model.fingerprint
    assert len(analyses) == 1


def test_a_mask_of_something_else_is_refused(phantom):
    with pytest.raises(InputError, match="does not outline the lungs"):
        lungseg.train([(phantom.image, phantom.lesions)])


def test_the_shape_model_is_refitted_when_asked(phantom, tmp_path):
    small = phantom.lungs[::2, ::2, :]
    for number in range(6):
        small.SetSpacing((3 + 0.05 * number, 3 - 0.04 * number, 2.5))
        sitk.WriteImage(small, tmp_path / f"{number}.nii")
    (tmp_path / "cut.nii").write_bytes((tmp_path / "0.nii").read_bytes()[:1000])
    training = lungseg.train(tmp_path, refit_shape=True)
    assert len(training.model.part("shape")["used"]) == 6
    assert "cut.nii" in training.refused[0] and "fitted anew" in training.text
