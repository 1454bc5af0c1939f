"""Pathological lung segmentation (Mansoor et al. 2014), stage by stage."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.models.model import Model
from lungseg.pls.candidates import FEATURES_VERSION, Candidates, find_candidates
from lungseg.pls.cavities import Cavities, find_cavities
from lungseg.pls.chunks import cavity_changes, cut_chunks, doubt_small_pools, forest_changes, nodule_changes
from lungseg.pls.field import Field
from lungseg.pls.forests import Forests
from lungseg.pls.parenchyma import add_user_seeds, segment_parenchyma
from lungseg.pls.presence import PresenceTest, Signs
from lungseg.pls.stages import Stage
from lungseg.pls.trachea import add_trachea
from lungseg.review.assemble import Draft, Verdict
from lungseg.review.chunk import Decision
from lungseg.storage import Arrays, nest, unnest
from lungseg.tissue.classify import Tissue

ROWS_PER_CHUNK = 48


def propose_pls(
    thorax: Thorax,
    tissue: Tissue,
    model: Model,
    *,
    seeds_mm: Sequence[Sequence[float]] = (),
    refine: bool | None = None,
    keep_trachea: bool = False,
) -> Draft:
    """`refine` forces the refinement stages on or off; by default the presence test decides."""
    part = model.part("pls")
    test, forests = PresenceTest.from_arrays(unnest("presence", part)), Forests.from_arrays(part)
    field = Field.of(thorax, tissue)
    parenchyma = segment_parenchyma(field)
    if len(seeds_mm):
        field, parenchyma = add_user_seeds(field, parenchyma, seeds_mm)
    presence: dict[str, Any] = test.judge(Signs.of(parenchyma, field)) | {"forced": refine, "after_cavities": None}
    stages = [Stage.CONNECTEDNESS]
    labels = np.zeros(parenchyma.shape, np.int16)
    verdicts: list[Verdict] = []
    features: Arrays = {}

    if presence["pathology"] if refine is None else refine:
        stages.append(Stage.CAVITIES)
        cavities = find_cavities(field, parenchyma)
        presence["after_cavities"] = test.judge(Signs.of(parenchyma | cavities.accepted, field))
        if refine or presence["after_cavities"]["pathology"]:
            stages += [Stage.TEXTURE, Stage.EFFUSION]
            labels, verdicts, features = _classify(field, parenchyma, cavities, forests)
        else:
            changes = np.where(cavities.probability > 0, cavity_changes(cavities), nodule_changes(field, parenchyma))
            lung = np.maximum(cavities.probability, field.lung * ~cavities.found)
            labels, verdicts = cut_chunks(changes, lung, field.effusion * ~cavities.found, field)
    elif refine is None:
        labels, verdicts = cut_chunks(nodule_changes(field, parenchyma), field.lung, field.effusion, field)

    core, labels = field.on_lattice(parenchyma), field.on_lattice(labels)
    add_trachea(labels, verdicts, thorax.airways, tissue.sides, keep_trachea)
    stages.append(Stage.TRACHEA)
    layers = {stage.value: _layer(stage, labels, verdicts) for stage in stages[1:]}
    findings = {"presence": presence, "stages": [stage.value for stage in stages]}
    return Draft(core, labels, verdicts, {Stage.CONNECTEDNESS.value: core} | layers, features, findings)


def _classify(
    field: Field, parenchyma: np.ndarray, cavities: Cavities, forests: Forests
) -> tuple[np.ndarray, list[Verdict], Arrays]:
    """The chunks of the cavities and of both forests, and the rows that a decision on a chunk would label."""
    candidates = find_candidates(field, parenchyma, cavities.found)
    lung, effusion = forests.maps(candidates, field)
    changes, region = cavity_changes(cavities), candidates.region
    changes[region] = forest_changes(lung[region], effusion[region], parenchyma[region])
    doubt_small_pools(changes, lung, field)
    lung[cavities.found], effusion[cavities.found] = cavities.probability[cavities.found], 0
    labels, verdicts = cut_chunks(changes, lung, effusion, field)
    return labels, verdicts, _rows_of_chunks(candidates, labels)


def _layer(stage: Stage, labels: np.ndarray, verdicts: list[Verdict]) -> np.ndarray:
    """What the stage found."""
    found = [v.source == stage and (stage is Stage.TRACHEA or v.decision is not Decision.NEITHER) for v in verdicts]
    return np.array([False, *found]).take(labels)


def _rows_of_chunks(candidates: Candidates, labels: np.ndarray) -> Arrays:
    """For each chunk, the features of some supervoxels spread through it: a decision on the chunk labels them."""
    found = candidates.supervoxels
    numbers = labels[*found.points.T]
    numbers = numbers * (found.means(labels[candidates.region] == numbers[found.numbers]) > 0.5)
    chosen = np.zeros(len(numbers), bool)
    for number in np.unique(numbers[numbers > 0]):
        inside = np.flatnonzero(numbers == number)
        chosen[inside[np.linspace(0, len(inside) - 1, ROWS_PER_CHUNK).astype(int)]] = True
    rows = {"rows": candidates.rows[chosen], "chunk_ids": numbers[chosen], "version": np.array([FEATURES_VERSION])}
    return nest("pls", rows)
