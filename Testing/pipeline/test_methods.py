"""Each method on the synthetic chest, whose lungs are known."""

import numpy as np
import pytest
import SimpleITK as sitk
from SimpleITK import GetArrayFromImage as voxels

import lungseg
from lungseg.pipeline.options import METHODS, Options
from lungseg.pipeline.propose import propose
from lungseg.simulation.phantom import synthetic_chest
from Testing.volumes import dice


@pytest.fixture(scope="module")
def reviews(phantom_analysis):
    scan = phantom_analysis.thorax.scan
    return {method: lungseg.Review(propose(phantom_analysis, Options(method)), scan) for method in METHODS}


@pytest.fixture(scope="module")
def results(reviews):
    return {method: voxels(review.finish()) for method, review in reviews.items()}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_each_lung_on_its_side(phantom, results, method):
    for side in (1, 2):
        assert dice(results[method] == side, voxels(phantom.lungs) == side) > 0.92


@pytest.mark.parametrize("method", METHODS)
def test_no_method_takes_in_the_trachea_the_stomach_or_the_air_outside(phantom, results, method):
    for point_mm in ((-2, -8, -20), (-3, -1, -60), (68, -36, -232), (0, -130, -100)):
        assert results[method][phantom.image.TransformPhysicalPointToIndex(point_mm)[::-1]] == 0


@pytest.mark.parametrize("method", ["fusion", "pls"])
@pytest.mark.parametrize("lesion", [1, 2])
def test_dense_disease_that_region_growing_misses_is_lung(phantom, results, method, lesion):
    inside = voxels(phantom.lesions) == lesion
    assert (results["region-growing"][inside] > 0).mean() < 0.3
    assert (results[method][inside] == lesion).mean() > 0.7


def test_fusion_is_better_than_either_input_and_keeps_the_effusion_out(phantom, results):
    scores = {method: dice(result > 0, voxels(phantom.lungs) > 0) for method, result in results.items()}
    assert scores["fusion"] > max(scores["region-growing"], scores["shape-model"], 0.97)
    assert (results["fusion"][voxels(phantom.effusion) > 0] > 0).mean() < 0.2


@pytest.mark.parametrize("method", METHODS)
def test_a_proposal_has_no_overlap_and_says_how_it_was_made(phantom_analysis, reviews, method):
    proposal = reviews[method].proposal
    held = np.r_[proposal.core.flat_indices(), proposal.chunk_ids.flat_indices()]
    assert np.bincount(held).max() == 1
    assert all(0 <= chunk.probability <= 1 and chunk.volume_ml > 0 for chunk in proposal.chunks)
    assert proposal.provenance["method"] == method
    assert proposal.provenance["model"]["fingerprint"] == phantom_analysis.model.fingerprint


@pytest.fixture(scope="module")
def thick_slices():
    return synthetic_chest((5.0, 2.5, 2.5), seed=3).image


def test_the_result_is_the_same_on_any_number_of_threads(thick_slices, monkeypatch):
    def run(threads):
        monkeypatch.setenv("LUNGSEG_THREADS", threads)
        return lungseg.segment(thick_slices, inputs="region-growing,shape-model,pls")

    one, many = run("1"), run("4")
    assert one.chunks == many.chunks
    assert np.array_equal(voxels(one.chunk_labels), voxels(many.chunk_labels))
    assert np.array_equal(voxels(one.finish()), voxels(many.finish()))


def test_a_scan_stored_in_another_order_gets_the_same_lungs_on_its_own_grid(phantom, results):
    turned, steps = sitk.DICOMOrient(phantom.image, "IRA"), []
    lungs = lungseg.segment(turned, progress=lambda fraction, step: steps.append(fraction)).finish()
    for geometry in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(lungs, geometry)() == getattr(turned, geometry)()
    assert dice(voxels(sitk.DICOMOrient(lungs, "LPS")) == 1, results["fusion"] == 1) > 0.999
    assert len(steps) > 2 and steps == sorted(steps)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "unet"}, "no method 'unet'"),
        ({"inputs": ["region-growing", "atlas"]}, "no input 'atlas'"),
        ({"inputs": []}, "at least one input"),
        ({"method": "pls", "inputs": ["pls"]}, "for the method fusion"),
        ({"method": "pls", "masks": ["a.nii"]}, "inputs to the method fusion"),
        ({"masks": ["a.nii"] * 6}, "at most 5"),
        ({"seeds_mm": [(0, 0, 0)], "inputs": ["shape-model"]}, "belong to PLS"),
        ({"method": "pls", "seeds_mm": [(0, 0)]}, "Each seed is a point"),
        ({"keep_trachea": True}, "Only the method pls"),
        ({"model": "absent.lungseg"}, "absent.lungseg does not exist"),
    ],
)
def test_bad_options_are_refused_before_the_scan_is_read(options, message):
    with pytest.raises(lungseg.InputError, match=message):
        lungseg.segment("no such scan", **options)
