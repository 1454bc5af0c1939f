from dataclasses import replace

import numpy as np
import pytest

from lungseg.errors import InputError
from lungseg.learning.pls_training import fit_forests
from lungseg.pls.candidates import FEATURE_NAMES, find_candidates
from lungseg.pls.forests import Forests
from lungseg.pls.parenchyma import segment_parenchyma
from lungseg.simulation import chest as labels
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER
from Testing.pls.chests import chest, fitted_model


def candidates_of(scan):
    field = scan.field
    parenchyma = segment_parenchyma(field)
    return field, find_candidates(field, parenchyma, np.zeros_like(parenchyma))


def test_the_search_region_holds_the_disease_and_not_the_aerated_lung():
    scan = chest(disease=True)
    field, candidates = candidates_of(scan)
    region = field.on_lattice(candidates.region)
    assert region[scan.lesions].mean() > 0.9
    assert region[scan.truth == labels.EFFUSION].mean() > 0.9
    assert region[scan.thorax.aerated > 0].mean() < 0.02
    assert not (candidates.region & ~field.hull).any()
    assert candidates.rows.shape == (len(candidates.supervoxels.points), len(FEATURE_NAMES))
    assert len(candidates.rows) < region.sum() / 8
    assert np.isfinite(candidates.rows).all()


def test_one_forest_learns_from_texture_and_the_other_from_position():
    rows = np.random.default_rng(0).random((2000, len(FEATURE_NAMES)), np.float32)
    rows[:, [FEATURE_NAMES.index(name) for name in ("tissue_lung", "tissue_effusion")]] = 0.25
    rough, behind = (rows[:, FEATURE_NAMES.index(name)] > 0.6 for name in ("entropy", "backwardness"))
    classes = np.select([behind, rough], [EFFUSION, LUNG], OTHER)
    forests = Forests.from_arrays(fit_forests(rows[:1500], classes[:1500]).to_arrays())
    lung, effusion = forests.predict(rows[1500:])
    assert (np.argmax([1 - lung - effusion, lung, effusion], 0) == classes[1500:]).mean() > 0.95
    assert (lung + effusion).max() <= 1 + 1e-6


def test_the_forests_and_the_tissue_step_have_equal_say_in_what_is_lung():
    scan = chest(disease=True)
    field, candidates = candidates_of(scan)
    inside = scan.lesions[field.box] & (field.lung > 0.99) & candidates.region
    agreeing = Forests.from_arrays(fitted_model().part("pls"))
    denying = replace(agreeing, texture=replace(agreeing.texture, probability=0 * agreeing.texture.probability))
    assert agreeing.maps(candidates, field)[0][inside].mean() > 0.9
    assert denying.maps(candidates, field)[0][inside].mean() == pytest.approx(0.5, abs=0.1)


def test_examples_take_their_class_from_the_truth_and_leave_out_what_is_unknown():
    scan = chest(disease=True)
    examples = scan.examples()
    assert set(examples["classes"]) == {OTHER, LUNG, EFFUSION}
    for kind, name in ((LUNG, "tissue_lung"), (EFFUSION, "tissue_effusion")):
        assert examples["rows"][examples["classes"] == kind, FEATURE_NAMES.index(name)].mean() > 0.6
    unsure = replace(scan, truth=np.where(scan.truth == labels.EFFUSION, labels.UNKNOWN, scan.truth)).examples()
    assert set(unsure["classes"]) == {OTHER, LUNG}
    assert unsure["missed_ml"][0] < examples["missed_ml"][0]


def test_forests_fitted_on_other_features_are_refused():
    with pytest.raises(InputError, match="other features"):
        Forests.from_arrays(fitted_model().part("pls") | {"features_version": np.array([0])})
