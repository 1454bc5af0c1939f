"""The "pls" part of a model: the two forests, the examples they were fitted on, and the presence test."""

from dataclasses import astuple

import numpy as np

from lungseg.learning.pls_presence import calibrate_presence
from lungseg.models.forest import Forest
from lungseg.pipeline.analysis import Analysis
from lungseg.pls.candidates import FEATURE_NAMES, find_candidates
from lungseg.pls.cavities import find_cavities
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field
from lungseg.pls.forests import EFFUSION_COLUMNS, Forests
from lungseg.pls.parenchyma import segment_parenchyma
from lungseg.pls.presence import Signs, thick_volumes_ml
from lungseg.simulation import chest
from lungseg.storage import Arrays, nest
from lungseg.threads import thread_count
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER

EXAMPLES_PER_SCAN = 1000
MOST_EXAMPLES = 20_000
MOST_LEAVES = 200
LEAST_LEAF_EXAMPLES = 5
SHARE_OF_FEATURES = 0.25


def pls_examples(analysis: Analysis, truth: np.ndarray) -> Arrays:
    """From one scan. `truth` is on the lattice: 0 other, 1 and 2 lung, 3 effusion, 255 unknown."""
    field = Field.of(analysis.thorax, analysis.tissue)
    parenchyma = segment_parenchyma(field)
    candidates = find_candidates(field, parenchyma, find_cavities(field, parenchyma).found)
    missed = (truth != 0) & (truth != chest.UNKNOWN) & ~field.on_lattice(parenchyma)
    cells = truth[field.box][candidates.region]
    members = {OTHER: cells == 0, LUNG: (cells == 1) | (cells == 2), EFFUSION: cells == chest.EFFUSION}
    shares = np.column_stack([candidates.supervoxels.means(members[kind]) for kind in sorted(members)])
    known = np.flatnonzero(shares.max(1) > 0.5)
    # Most candidates are plainly chest wall. The odds rest on a feature, not the label, so probabilities stay honest.
    claimed = sum(candidates.rows[known, FEATURE_NAMES.index(name)] for name in ("tissue_lung", "tissue_effusion"))
    odds = np.minimum(claimed + 0.03, 0.3) + np.minimum(claimed, 1 - claimed).clip(0)
    drawn = known[np.argsort(np.random.default_rng(0).exponential(size=len(known)) / odds)[:EXAMPLES_PER_SCAN]]
    return {
        "rows": candidates.rows[drawn],
        "classes": shares[drawn].argmax(1).astype(np.uint8),
        "signs": np.array(astuple(Signs.of(parenchyma, field))),
        "missed_ml": np.array(thick_volumes_ml(missed, field)),
    }


def fit_pls_part(examples: list[Arrays]) -> Arrays:
    rows, classes = (np.concatenate([scan[name] for scan in examples]) for name in ("rows", "classes"))
    kept = np.random.default_rng(0).permutation(len(rows))[:MOST_EXAMPLES]
    rows, classes = _rounded(rows[kept]), classes[kept]
    signs = [Signs(*scan["signs"].tolist()) for scan in examples]
    presence = calibrate_presence(signs, np.array([scan["missed_ml"] for scan in examples]))
    return (
        fit_forests(rows, classes).to_arrays()
        | nest("presence", presence.to_arrays())
        | nest("examples", {"rows": np.asfortranarray(rows), "classes": classes})
    )


def fit_forests(rows: np.ndarray, classes: np.ndarray) -> Forests:
    """`classes` are OTHER, LUNG or EFFUSION. Each forest learns its own class against the other two."""
    from sklearn.ensemble import RandomForestClassifier

    def fit(features: np.ndarray, kind: int) -> Forest:
        estimator = RandomForestClassifier(
            PLS.trees,
            max_samples=PLS.share_per_tree,
            max_features=SHARE_OF_FEATURES,
            max_leaf_nodes=MOST_LEAVES,
            min_samples_leaf=LEAST_LEAF_EXAMPLES,
            n_jobs=thread_count(),
            random_state=0,
        )
        return Forest.from_estimator(estimator.fit(features, classes == kind))

    return Forests(fit(rows, LUNG), fit(rows[:, EFFUSION_COLUMNS], EFFUSION))


def _rounded(rows: np.ndarray) -> np.ndarray:
    """To 8 significant bits, which halves the stored size. float16 would overflow on a variance in HU."""
    fraction, exponent = np.frexp(rows)
    return np.ldexp(np.rint(256 * fraction) / 256, exponent).astype(np.float32)
