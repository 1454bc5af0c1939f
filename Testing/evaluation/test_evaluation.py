from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lungseg.imaging.runs import Runs
from lungseg.io.read import read_scan
from lungseg.measure.agreement import agreement
from lungseg.measure.overlap import boundary_band, outer_layer
from lungseg.models.model import Model
from lungseg.pls.stages import Stage
from lungseg.review.chunk import Decision
from lungseg.review.review import Review
from Testing import proposals as small
from Testing.evaluation.cases import CASES, REAL
from Testing.evaluation.models import fair_models
from Testing.evaluation.overlay import write_overlay
from Testing.evaluation.probes import Probe, read_probes
from Testing.evaluation.report import calibration, report
from Testing.evaluation.results import Results
from Testing.evaluation.scoring import rim_hu, score_result, score_review
from Testing.evaluation.simulated.build import paint
from Testing.evaluation.targets import targets
from Testing.evaluation.truth import Truth
from Testing.real_ct import needs_real_ct

SHAPE = small.GRID.shape


def filled(*boxes):
    mask = np.zeros(SHAPE, bool)
    for box in boxes:
        mask[box] = True
    return mask


LUNGS = (filled(small.LUNG_BOXES[1]) + 2 * filled(small.LUNG_BOXES[2])).astype(np.uint8)
TRUTH = Truth(
    SHAPE,
    LUNGS,
    lesions=filled(small.CHUNK_BOXES[small.MASS], small.MISSED),
    effusion=filled(small.CHUNK_BOXES[small.FLUID]),
)


def record(method, scan, truth=TRUTH):
    review = small.small_review()
    figures = score_result(review.result(), review.scan, truth, []) | score_review(review, truth)
    return figures | {"method": method, "scan": scan, "findings": {"presence": {"pathology": True}}}


def test_the_table_of_counts_gives_the_dice_of_lungseg_evaluate():
    result, tumour = np.roll(LUNGS, (2, 3), (0, 2)), filled(np.s_[4:12, 20:30, 10:80])
    truth = Truth(SHAPE, LUNGS, tumour)
    for side, lung in enumerate(truth.dice(truth.counts(Runs.encode(result))), start=1):
        masks = (result == side, side == LUNGS, small.GRID.spacing_mm)
        assert lung["dice"] == agreement(*masks).dice < 1
        assert lung["tolerant_dice"] == agreement(*masks, ignored=tumour).tolerant_dice < 1


def test_lesion_and_effusion_figures_are_shares_of_their_volumes():
    result = LUNGS * ~filled(small.MISSED)
    result[6:18, 62:70, 14:52], result[18:24, 62:70, 14:52] = 3, 1
    figures = score_result(Runs.encode(result), small.small_scan(), TRUTH, [])
    assert (figures["lesion_included"], figures["effusion_in_lung"]) == (0.5, 0.25)
    assert figures["effusion_dice"] == pytest.approx(2 / 3)


def test_the_rim_shows_a_mask_grown_into_the_wall():
    hu = np.where(LUNGS > 0, -850, 40)
    assert rim_hu(Runs.encode(LUNGS), hu) == -850
    assert rim_hu(Runs.encode(((LUNGS > 0) | boundary_band(LUNGS > 0)).view(np.uint8)), hu) == 40


def test_a_probe_needs_four_fifths_of_its_ball_on_the_right_side():
    def passes(index, label, **options):
        probe = Probe(tuple(small.GRID.point_of(index)), 6, label, "mass")
        return probe.score(Runs.encode(LUNGS), small.GRID, **options)["passed"]

    assert passes((20, 30, 30), "right") and passes((20, 30, 60), "outside")
    assert not passes((20, 30, 14), "right") and not passes((20, 30, 30), "outside")
    assert not passes((20, 30, 30), "left") and passes((20, 30, 30), "left", sided=False)


def test_the_scripted_reviewer_mends_the_chunk_that_was_wrongly_rejected():
    review = small.small_review()
    before = TRUTH.dice(TRUTH.counts(review.result()))[1]["tolerant_dice"]
    after = score_review(review, TRUTH)["reviewed_lungs"][1]["tolerant_dice"]
    decisions = [review.chunk(chunk).decision for chunk in (small.MIXED, small.FLUID, small.BUBBLE)]
    assert decisions == [Decision.LUNG, Decision.EFFUSION, Decision.NEITHER]
    assert after > before + 0.02


def test_a_stage_is_credited_with_what_it_adds_and_with_what_it_removes():
    proposal, stages = small.small_proposal(), {small.MASS: Stage.TEXTURE, small.BUBBLE: Stage.TRACHEA}
    proposal = replace(
        proposal,
        chunks=tuple(replace(chunk, source=stages.get(chunk.id, Stage.EFFUSION)) for chunk in proposal.chunks),
        layers={Stage.CONNECTEDNESS: proposal.layers["region-growing"]},
        provenance={"method": "pls"},
    )
    scores = score_review(Review(proposal, small.small_scan()), TRUTH)["stages"]
    right, left = ([lungs[side]["tolerant_dice"] for lungs in scores.values()] for side in (0, 1))
    assert np.sign(np.diff(right)).tolist() == [0, 1, 0, 0]
    assert np.sign(np.diff(left)).tolist() == [0, 0, 0, 1]


def test_calibration_has_the_worked_error():
    chunks = [{"probability": 0.8, "lung": share} for share in (1, 0.9, 0.2, 0)] + [{"probability": 0, "lung": 0}]
    _, error, brier = calibration(chunks)
    assert (error, brier) == pytest.approx((0.3 * 4 / 5, (2 * 0.04 + 2 * 0.64) / 5))


def test_a_training_patient_is_scored_only_by_a_model_that_lacks_it(tmp_path):
    cards = {"a": {}, "b": {"patients": ["lctsc_101", "lctsc_202"]}, "c": {"patients": ["lctsc_103", "lctsc_202"]}}
    for name, card in cards.items():
        Model({}, card).save(tmp_path / f"{name}.lungseg")
    cases = [CASES[name] for name in ("lctsc_101", "cavity_103", "lctsc_202", "lung1_001")]
    chosen = fair_models(cases, tmp_path / "a.lungseg", tmp_path)
    assert {name: path.stem for name, path in chosen.items()} == {"lctsc_101": "c", "cavity_103": "b", "lung1_001": "a"}
    assert list(fair_models(cases, tmp_path / "a.lungseg", None)) == ["lung1_001"]


def test_the_report_keeps_real_and_simulated_apart_and_says_what_was_not_measured():
    exact = Truth(SHAPE, small.small_review().result().relabel(np.array([0, 1, 2, 0])).decode())
    scans = (("lctsc_101", exact), ("cavity_103", TRUTH), ("effusion_101", TRUTH))
    results = Results([record(method, *scan) for method in ("default", "fusion-pair", "pls") for scan in scans])
    verdicts = {target.figure: target.verdict for target in targets(results)["default"]}
    assert verdicts["Real: mean Dice"] == "met"
    assert verdicts["Simulated: mean Dice"] == "MISSED"
    assert verdicts["Real: dense probes passed"] == "not measured"
    real, simulated = report(results).split("## Real scans")[1].split("## Simulated disease")
    assert "lctsc_101" in real and "cavity_103" not in real and "cavity_103" in simulated


def test_an_overlay_shows_what_was_missed(tmp_path):

    for name, labels in (("whole", LUNGS), ("short", LUNGS * ~filled(small.MISSED))):
        write_overlay(tmp_path / f"{name}.png", small.small_scan(), Runs.encode(labels), TRUTH, [])
    pictures = (np.asarray(Image.open(tmp_path / f"{name}.png"), int) for name in ("whole", "short"))
    whole, short = (((p[..., 0] > 200) & (p[..., 1] > 200) & (p[..., 2] < 120)).sum() for p in pictures)
    assert whole == 0 and short > 1000


@needs_real_ct
def test_every_probe_falls_into_a_group():
    groups = [probe.group for case in REAL for probe in read_probes(case.folder)]
    assert [groups.count(group) for group in ("dense", "aerated", "outside")] == [46, 27, 70]


@needs_real_ct
def test_a_painted_mass_is_solid_up_to_the_wall_and_spares_the_other_lung():
    case, patient = CASES["pleural-mass_101"], CASES["lctsc_101"]
    scan = read_scan(patient.scan_path)
    lungs = patient.mask("lungs", scan.grid)
    volumes, _ = paint(case.recipe, scan, lungs)
    lesion = volumes["lesions"] > 0
    at_pleura = lesion & outer_layer(lungs == 1)
    assert 10 < np.median(volumes["ct"][lesion]) < 60
    assert np.percentile(volumes["ct"][at_pleura], 20) > 0 > -300 > np.percentile(scan.hu[at_pleura], 20)
    assert np.array_equal(volumes["ct"][lungs == 2], scan.hu[lungs == 2])
