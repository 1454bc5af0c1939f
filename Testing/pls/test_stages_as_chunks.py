from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lungseg.pls.chunks import MOST_CHUNKS, Change, cut_chunks, doubt_small_pools, forest_changes
from lungseg.pls.stages import Stage
from lungseg.review.chunk import Decision
from lungseg.simulation.chest import EFFUSION
from Testing.pls.chests import IN_RIGHT_LUNG, chest
from Testing.volumes import dice


@cache
def refined():
    scan, cavity = chest(disease=True).walled_off(-1000)
    return scan, cavity, scan.propose()


def main_verdict(draft, where):
    return draft.verdicts[np.bincount(draft.labels[where & (draft.labels > 0)]).argmax() - 1]


def test_each_finding_is_a_chunk_of_its_stage_with_a_probability():
    scan, cavity, draft = refined()
    for where, stage, decision in (
        (cavity, Stage.CAVITIES, Decision.LUNG),
        (scan.lesions & (scan.truth == 1), Stage.TEXTURE, Decision.LUNG),
        (scan.lesions & (scan.truth == 2), Stage.TEXTURE, Decision.LUNG),
        (scan.truth == EFFUSION, Stage.EFFUSION, Decision.EFFUSION),
        (scan.thorax.airways, Stage.TRACHEA, Decision.NEITHER),
    ):
        verdict = main_verdict(draft, where)
        assert (verdict.source, verdict.decision, verdict.is_group) == (stage, decision, False)
        assert (verdict.probability > 0.5) == (decision is Decision.LUNG)
        assert (verdict.effusion_probability > 0.5) == (decision is Decision.EFFUSION)
        assert draft.layers[stage][where].mean() > 0.85


def test_the_stages_together_give_the_lungs_and_keep_the_fluid_apart():
    scan, _, draft = refined()
    assert dice(draft.lung(), scan.lungs) > max(0.98, dice(draft.core, scan.lungs) + 0.02)
    assert dice(draft.layers[Stage.EFFUSION], scan.truth == EFFUSION) > 0.85
    assert not (draft.lung() & draft.layers[Stage.EFFUSION]).any()


def test_every_chunk_is_on_one_side_and_the_forests_chunks_keep_rows_to_learn_from():
    scan, _, draft = refined()
    for number, verdict in enumerate(draft.verdicts, start=1):
        assert len(set(scan.tissue.sides[draft.labels == number])) == 1
        if verdict.source in (Stage.TEXTURE, Stage.EFFUSION) and not verdict.is_group:
            assert number in draft.features["pls/chunk_ids"]
    assert len(draft.features["pls/rows"]) == len(draft.features["pls/chunk_ids"])


def test_air_joined_to_the_lung_that_is_not_lung_is_removed_as_a_chunk():
    healthy = chest(disease=False)
    bowel = healthy.ball(IN_RIGHT_LUNG, 20)
    draft = healthy.painted(bowel, -1000).believing(bowel, 0).propose()
    assert draft.core[bowel].all()
    assert draft.lung()[bowel].mean() < 0.2
    assert main_verdict(draft, bowel).decision is Decision.NEITHER


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("refine", [False, True])
def test_the_trachea_is_removed_unless_it_is_kept(keep, refine):
    scan = chest(disease=False)
    assert scan.thorax.airways.sum() * scan.thorax.lattice.cell_ml > 20
    assert set(scan.propose(keep_trachea=keep, refine=refine).lung()[scan.thorax.airways]) == {keep}


def test_a_scan_without_a_trachea_has_no_chunk_for_it():
    scan = chest(disease=False)
    scan = replace(scan, thorax=replace(scan.thorax, airways=np.zeros_like(scan.thorax.airways)))
    assert scan.propose(refine=False).verdicts == []


@pytest.mark.parametrize(
    ("lung", "effusion", "connected", "change"),
    [
        (0.9, 0.0, True, Change.NONE),
        (0.9, 0.0, False, Change.LUNG),
        (0.4, 0.3, False, Change.UNSURE_LUNG),
        (0.3, 0.4, False, Change.FLUID),
        (0.1, 0.0, True, Change.REMOVED),
        (0.3, 0.1, False, Change.POSSIBLE_LUNG),
        (0.1, 0.3, False, Change.POSSIBLE_FLUID),
        (0.1, 0.1, False, Change.NONE),
    ],
)
def test_a_cell_gets_one_label_from_both_forests(lung, effusion, connected, change):
    assert forest_changes(*(np.array([value]) for value in (lung, effusion, connected))) == [change]


@pytest.mark.parametrize(
    ("radius_mm", "lung", "change"),
    [(16, 0.4, Change.FLUID), (10, 0.4, Change.UNSURE_LUNG), (10, 0.1, Change.POSSIBLE_FLUID)],
)
def test_a_small_pool_is_not_reported_as_an_effusion(radius_mm, lung, change):
    scan = chest(disease=False)
    pool = scan.ball(IN_RIGHT_LUNG, radius_mm)
    changes = pool * np.uint8(Change.FLUID)
    doubt_small_pools(changes, pool * lung, scan.field)
    np.testing.assert_array_equal(changes, pool * change)


def test_hundreds_of_patches_make_a_short_list_and_none_is_lost():
    field = chest(disease=False).field
    patches = (np.indices(field.hu.shape) % 16 < 8).all(0)
    lung = np.where(patches, 0.9, 0)
    labels, verdicts = cut_chunks(patches * np.uint8(Change.LUNG), lung, 0 * lung, field)
    np.testing.assert_array_equal(labels > 0, patches)
    assert [verdict.is_group for verdict in verdicts] == [False] * MOST_CHUNKS + [True] * 2
    assert [verdict.probability for verdict in verdicts] == pytest.approx([0.9] * len(verdicts))


def test_the_result_is_the_same_on_any_number_of_threads(monkeypatch):
    drafts = []
    for threads in "13":
        monkeypatch.setenv("LUNGSEG_THREADS", threads)
        drafts.append(chest(disease=True).propose())
    np.testing.assert_array_equal(drafts[0].labels, drafts[1].labels)
    assert drafts[0].verdicts == drafts[1].verdicts


def test_with_no_aerated_lung_at_all_the_forests_supply_both_lungs():
    healthy = chest(disease=False)
    draft = healthy.painted(healthy.lungs | (healthy.thorax.aerated > 0), 30).propose()
    assert not draft.core.any()
    assert dice(draft.lung(), healthy.lungs) > 0.9


def test_where_nothing_may_be_lung_every_stage_runs_and_finds_none():
    healthy = chest(disease=False)
    everywhere = np.ones_like(healthy.lungs)
    assert not healthy.painted(everywhere, 30).believing(everywhere, 0).propose(refine=True).lung().any()
