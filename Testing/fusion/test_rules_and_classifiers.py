import numpy as np
import pytest

from lungseg import InputError
from lungseg.fusion.classifier import CLASSIFIERS, classify_pieces, descriptors
from lungseg.fusion.features import CONTEXT, FEATURES_VERSION, QUANTILES, VOLUMES
from lungseg.fusion.rules import apply_effusion_rule, classify_slivers
from lungseg.learning.chunk_fitting import fit_chunk_part, learn_bins, select
from lungseg.models.model import Model
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER

DENSITY = VOLUMES.index("density")


def pieces(count, seed):
    """Made-up pieces whose class shows in their density alone: lung under -200 HU, fluid up to 20, other above."""
    rng = np.random.default_rng(seed)
    classes = np.arange(count) % 3
    low, high = np.array([{OTHER: (20, 90), LUNG: (-500, -200), EFFUSION: (-200, 20)}[each] for each in classes]).T
    quantiles = rng.random((count, len(VOLUMES), QUANTILES))
    quantiles[:, DENSITY] = rng.uniform(low, high, (QUANTILES, count)).T
    context = np.zeros((count, len(CONTEXT)), np.float32)
    context[:, CONTEXT.index("density_mean")] = quantiles[:, DENSITY].mean(1)
    context[:, CONTEXT.index("log_volume")] = rng.uniform(0, 3, count)
    return {
        "quantiles": np.sort(quantiles).astype(np.float32),
        "context": context,
        "shares": np.eye(3, dtype=np.float32)[classes],
        "patient": rng.integers(0, 4, count),
    }


def test_a_doubtful_sliver_is_lung_up_to_minus_300_hu():
    hu = np.array([-900, -300, -299, 40])
    assert classify_slivers(hu, np.full(4, 0.4), np.zeros(4)).tolist() == [LUNG, LUNG, OTHER, OTHER]


def test_a_sliver_that_is_plainly_bowel_consolidation_or_fluid_is_not_left_to_the_threshold():
    hu, lung, effusion = np.array([(-900, 0.01, 0), (30, 0.95, 0), (10, 0.05, 0.9)]).T
    assert classify_slivers(hu, lung, effusion).tolist() == [OTHER, LUNG, EFFUSION]


@pytest.mark.parametrize(
    ("volume_ml", "fluid_share", "lung", "expected"),
    [(410, 0.5, 0.2, EFFUSION), (390, 0.9, 0.2, OTHER), (900, 0.45, 0.2, OTHER), (900, 0.9, 0.8, LUNG)],
)
def test_a_piece_of_a_fifth_of_its_lung_that_is_half_fluid_is_effusion(volume_ml, fluid_share, lung, expected):
    piece, probabilities = pieces(1, 0), np.zeros((1, 3))
    piece["context"][0, [CONTEXT.index("log_volume"), CONTEXT.index("fluid_share")]] = np.log(volume_ml), fluid_share
    probabilities[0, [LUNG, OTHER]] = lung, 1 - lung
    ruled = apply_effusion_rule(probabilities, piece, np.array([2000.0]))
    assert ruled.argmax() == expected and ruled.sum() == pytest.approx(1)


@pytest.mark.parametrize("shift_hu", [0, 130])
def test_a_bin_edge_is_learned_where_lung_parts_from_the_rest(shift_hu):
    examples = pieces(150, 0)
    examples["quantiles"][:, DENSITY] += shift_hu
    assert np.abs(learn_bins(examples)[DENSITY] - (shift_hu - 200)).min() < 10


def test_a_descriptor_starts_with_normalised_histograms():
    examples = pieces(60, 0)
    edges = learn_bins(examples)
    counts = [
        np.histogram(values, [-np.inf, *cuts[np.isfinite(cuts)], np.inf])[0]
        for values, cuts in zip(examples["quantiles"][7], edges, strict=True)
    ]
    expected = np.r_[np.concatenate(counts) / QUANTILES, examples["context"][7]]
    assert descriptors(examples, edges)[7] == pytest.approx(expected)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_each_kind_of_classifier_learns_and_predicts_from_its_stored_arrays(kind, tmp_path):
    Model().with_part("chunks", fit_chunk_part(pieces(120, 0), kind)).save(tmp_path / "model")
    part, unseen = Model.open(tmp_path / "model").part("chunks"), pieces(90, 1)
    probabilities = classify_pieces(unseen, part)
    assert probabilities.sum(1) == pytest.approx(np.ones(90))
    assert (probabilities.argmax(1) == unseen["shares"].argmax(1)).mean() > 0.9
    assert classify_pieces(select(unseen, np.zeros(90, bool)), part).shape == (0, 3)
    with pytest.raises(InputError, match="other features"):
        classify_pieces(unseen, part | {"features_version": np.array(FEATURES_VERSION + 1)})


def test_a_corpus_with_hardly_any_fluid_still_gives_three_classes():
    examples = pieces(120, 0)
    is_fluid = examples["shares"].argmax(1) == 2
    part = fit_chunk_part(select(examples, ~is_fluid | (np.cumsum(is_fluid) == 1)))
    assert classify_pieces(pieces(30, 1), part).shape == (30, 3)
