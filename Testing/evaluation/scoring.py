"""The figures of one result on one case, as JSON."""

import numpy as np

from lungseg.measure.overlap import outer_layer
from lungseg.pls.stages import Stage
from lungseg.review.state import EFFUSION as EFFUSION_LABEL
from Testing.evaluation.truth import ANY_LUNG, EFFUSION, LESION, share_of

REVIEWED_CHUNKS = 5


def score_result(result, scan, truth, probes, sided=True):
    """What can be said of any mask. `result` holds 1 right, 2 left and 3 effusion."""
    counts = truth.counts(result)
    effusion = truth.overlap(counts[EFFUSION_LABEL], EFFUSION)
    return {
        "lungs": truth.dice(counts),
        "probes": [probe.score(result, scan.grid, sided) for probe in probes],
        "rim_hu": rim_hu(result, scan.hu),
        "lesion_included": truth.share_in_lung(counts, LESION),
        "effusion_dice": effusion.dice,
        "effusion_found_ml": (effusion.shared + effusion.extra) * scan.grid.voxel_ml,
        "effusion_true_ml": (effusion.shared + effusion.missed) * scan.grid.voxel_ml,
        "effusion_in_lung": truth.share_in_lung(counts, EFFUSION),
    }


def rim_hu(result, hu):
    """The median of the lung mask's outermost layer in each axial slice."""
    lungs = result.select(result.labels != EFFUSION_LABEL)
    if not len(lungs.starts):
        return float("nan")
    box = lungs.box()
    return float(np.median(hu[box][outer_layer(lungs.decode(box) > 0, (1, 2))]))


def score_review(review, truth):
    """What needs the chunks and the report. The review is left with the scripted reviewer's decisions."""
    report = review.report()
    figures = {name: report[name] for name in ("needs_review", "risk", "reasons", "checks", "findings")}
    figures["chunk_count"] = len(review.chunks)
    if truth.lungs is not None:
        by_chunk = truth.counts(review.chunk_ids, len(review.proposal.chunks) + 1)
        figures["chunks"] = [
            {"probability": chunk.probability, "ml": chunk.volume_ml, "lung": share_of(by_chunk[chunk.id], ANY_LUNG)}
            for chunk in review.chunks
        ]
        if review.proposal.provenance.get("method") == "pls":
            figures["stages"] = stage_scores(review.proposal, truth, by_chunk)
        review_first_chunks(review, by_chunk)
        figures["reviewed_lungs"] = truth.dice(truth.counts(review.result()))
    return figures


def review_first_chunks(review, by_chunk):
    """Give each the label that most of its voxels have. This reviewer neither splits nor edits."""
    for chunk in review.chunks[:REVIEWED_CHUNKS]:
        lung = share_of(by_chunk[chunk.id], ANY_LUNG)
        not_lung = review.mark_effusion if share_of(by_chunk[chunk.id], EFFUSION) > (1 - lung) / 2 else review.reject
        (review.accept if lung > 0.5 else not_lung)(chunk.id)


def stage_scores(proposal, truth, by_chunk):
    """The lungs' Dice after each stage. Until its stage, a chunk is lung if fuzzy connectedness held it."""
    core = truth.counts(proposal.core)
    is_lung = {chunk.id: _lies_in(Stage.CONNECTEDNESS, chunk, proposal) for chunk in proposal.chunks}
    scores = {}
    for stage in Stage:
        is_lung |= {chunk.id: chunk.accepted for chunk in proposal.chunks if chunk.source == stage}
        counts = core.copy()
        for chunk in proposal.chunks:
            counts[chunk.side] += by_chunk[chunk.id] * is_lung[chunk.id]
        scores[stage.value] = truth.dice(counts)
    return scores


def _lies_in(layer, chunk, proposal):
    voxels = proposal.chunk_ids.select(proposal.chunk_ids.labels == chunk.id).flat_indices()
    cells = proposal.lattice.from_scan(np.column_stack(np.unravel_index(voxels, proposal.grid.shape)))
    cells = np.rint(cells).astype(int).clip(0, np.subtract(proposal.lattice.shape, 1))
    return bool(proposal.layers[layer][tuple(cells.T)].mean() > 0.5)
