"""Section III-A: the initial segmentation, by fuzzy connectedness."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lungseg.imaging import morphology
from lungseg.imaging.fuzzy import Affinity, fuzzy_object
from lungseg.imaging.runs import Runs
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field
from lungseg.pls.seeds import automatic_seeds, user_seeds
from lungseg.review.chunk import Side
from lungseg.threads import thread_map


def segment_parenchyma(field: Field) -> np.ndarray:
    """What hangs together with the automatic seeds."""
    return _grow(field, automatic_seeds(field), field.open_to_lung & ~field.thorax.gas[field.box])


def add_user_seeds(
    field: Field, parenchyma: np.ndarray, points_mm: Sequence[Sequence[float]]
) -> tuple[Field, np.ndarray]:
    """Add what only these points reach. The field then calls it lung, so that no later stage removes it."""
    seeds = user_seeds(field, points_mm)
    added = _grow(field, seeds[~parenchyma[*seeds.T]], field.open_to_lung & ~parenchyma) & ~parenchyma
    return replace(field, lung=np.maximum(field.lung, added), effusion=field.effusion * ~added), parenchyma | added


def _grow(field: Field, cells: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The fuzzy object of the seed `cells`, with its vessels and nodules."""
    seeds = np.zeros_like(within)
    seeds[*cells.T] = True
    affinity = Affinity(PLS.parenchyma_hu, PLS.affinity_sigma_hu, PLS.affinity_sigma_hu)
    grown = fuzzy_object(affinity.links(field.hu, within), seeds, PLS.parenchyma_strength)
    # Each side apart, so that the closing does not bridge the mediastinum.
    right, left = thread_map(
        lambda side: morphology.close(grown & (field.sides == side.value), PLS.vessel_closing_mm, field.step_mm), Side
    )
    closed = right | left
    return (closed | _nodules(closed, PLS.nodule_ml / field.cell_ml)) & field.open_to_lung


def _nodules(lung: np.ndarray, most_cells: float) -> np.ndarray:
    """The small holes in the mask: what has lung all round it is lung."""
    holes = Runs.encode(~lung).components()
    return holes.relabel(holes.counts() <= most_cells).decode()
