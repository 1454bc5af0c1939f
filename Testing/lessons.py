"""Small reviews whose chunks have real features, taken from the shipped examples, so that no scan need be analysed."""

from dataclasses import replace
from functools import cache

import numpy as np

from lungseg.learning.teachable import TEACHABLE, piece_features
from lungseg.models.model import shipped_model
from lungseg.review.review import Review
from lungseg.storage import nest
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER
from Testing.proposals import BUBBLE, FLUID, MASS, MIXED, SLIVERS, small_proposal, small_scan

ROWS_PER_CHUNK = 2
_DENSITY = {"fusion": "density_mean", "pls": "supervoxel_hu"}


@cache
def _typical(method):
    """For each chunk, a shipped example of which the shipped model is sure."""
    teachable, model = TEACHABLE[method], shipped_model()
    rows = teachable.shipped_rows(model)[:3000]
    sure = teachable.classify(rows, model.part(teachable.part))
    dense = rows[:, teachable.feature_names.index(_DENSITY[method])] > -150
    wanted = {MASS: (LUNG, dense), FLUID: (EFFUSION, dense), MIXED: (OTHER, dense), BUBBLE: (LUNG, ~dense)}
    typical = {chunk: rows[(sure[:, kind] * among).argmax()] for chunk, (kind, among) in wanted.items()}
    return typical | {SLIVERS: typical[BUBBLE]}, rows.std(0)


def rows_like(chunk, method="fusion", seed=0):
    """Another seed gives the same finding in another scan."""
    typical, spread = _typical(method)
    noise = np.random.default_rng([seed, chunk]).normal(0, 0.02, (ROWS_PER_CHUNK, len(spread)))
    return (typical[chunk] + noise * spread).astype(np.float32)


def verdict_on(chunk, model, method="fusion"):
    """The class that a model gives the finding in a scan that no test teaches."""
    teachable = TEACHABLE[method]
    return int(teachable.classify(rows_like(chunk, method, 999), model.part(teachable.part)).mean(0).argmax())


def teachable_review(seed=0, method="fusion", reviewer="ada", scan=None, version=None):
    scan = scan or small_scan(seed)
    chunks = [MASS, FLUID, MIXED, BUBBLE, SLIVERS]
    rows = np.concatenate([rows_like(chunk, method, seed) for chunk in chunks])
    features = piece_features(rows) if method == "fusion" else {"rows": rows}
    features["chunk_ids"] = np.repeat(chunks, ROWS_PER_CHUNK)
    features["version"] = np.array(TEACHABLE[method].features_version if version is None else version)
    proposal = small_proposal(scan)
    provenance = proposal.provenance | {"method": method}
    return Review(replace(proposal, features=nest(method, features), provenance=provenance), scan, reviewer)


def without_mass(seed=0, method="fusion", reviewer="ada", scan=None):
    """As a site that leaves solid lesions out would review it."""
    review = teachable_review(seed, method, reviewer, scan)
    review.reject(MASS, MIXED)
    review.accept(BUBBLE)
    return review


def saved(review, folder):
    review.save(folder)
    return folder
