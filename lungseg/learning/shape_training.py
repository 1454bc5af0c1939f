"""Fit the point distribution models to lung masks (fusion paper, section 2.3)."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
from scipy.spatial import ConvexHull

from lungseg.errors import InputError
from lungseg.learning.shape_correspondence import template_for
from lungseg.learning.shape_screening import flaw_of, left_out_errors_mm, outliers
from lungseg.learning.shape_surfaces import MaskSource, lung_surfaces
from lungseg.shape.distribution import SIDE_NAMES, PointDistribution
from lungseg.shape.mesh import vertex_normals
from lungseg.storage import Arrays, nest
from lungseg.threads import thread_map

LEAST_MASKS = 5
MOST_MODES = 50
COSTAL_DEPTH_MM = 5.0
BESIDE_SPINE_MM = (28.0, 45.0)
"""Behind this depth in the model's frame each lung lies against the spine. On the left the aorta comes first."""
CHEST_WIDTH_MM = 260.0
"""The size of the mean shape, so that lengths in the model's frame do not depend on who it was fitted to."""


def fit_shape_part(masks: Iterable[MaskSource], on_left_out: Callable[[int, str], None] | None = None) -> Arrays:
    """The "shape" part of a model, from label images or their paths: 1 is the right lung and 2 the left.

    Masks are screened. `on_left_out` is told the position and the flaw of each that is not used, and the part's
    array "used" marks the others.
    """
    chests = thread_map(lung_surfaces, masks)
    flaws = [flaw_of(lungs) for lungs in chests]
    whole = _unflawed(flaws)
    templates = thread_map(lambda side: template_for([chests[index][side] for index in whole]), (0, 1))
    faces = [template.faces for template in templates]
    laid = thread_map(
        lambda index: np.concatenate([templates[side].laid_on(chests[index][side]) for side in (0, 1)]), whole
    )
    shapes_mm = np.array(laid)
    boundary = [len(templates[0].vertices_mm)]
    for aligned_mm, lung_faces in zip(np.split(align(shapes_mm), boundary, axis=1), faces, strict=True):
        normals = np.array([vertex_normals(shape, lung_faces) for shape in aligned_mm])
        for index in whole[outliers(left_out_errors_mm(aligned_mm, normals))]:
            flaws[index] = "has a shape far from any that the other masks can express"
    for index, flaw in enumerate(flaws):
        if flaw and on_left_out:
            on_left_out(index, flaw)

    kept_mm = align(shapes_mm[np.isin(whole, _unflawed(flaws))])
    part = {"used": np.array([not flaw for flaw in flaws])}
    for name, model in zip(SIDE_NAMES.values(), distributions(np.split(kept_mm, boundary, axis=1), faces), strict=True):
        part |= nest(name, model.to_arrays())
    return part


def _unflawed(flaws: list[str]) -> np.ndarray:
    usable = np.flatnonzero([not flaw for flaw in flaws])
    if len(usable) < LEAST_MASKS:
        reasons = "".join(f" Left out: {count} that each {flaw}." for flaw, count in Counter(flaws).items() if flaw)
        raise InputError(
            f"A shape model needs at least {LEAST_MASKS} masks of two whole lungs; {len(usable)} of {len(flaws)} "
            f"can be used.{reasons} Add masks, or keep the shape model that you have."
        )
    return usable


def align(shapes_mm: np.ndarray) -> np.ndarray:
    """Take out position and the scale along each axis, which the pose supplies. Tilt stays in the model."""
    centred = shapes_mm - shapes_mm.mean(1, keepdims=True)
    spreads = centred.std(1, keepdims=True)
    aligned = centred / spreads * np.exp(np.log(spreads).mean(0))
    return aligned * CHEST_WIDTH_MM / np.ptp(aligned.mean(0)[:, 2])


def distributions(lungs_mm: list[np.ndarray], faces: list[np.ndarray]) -> list[PointDistribution]:
    """Principal components of each lung's aligned (shapes, vertices, 3)."""
    hull = ConvexHull(np.concatenate([shapes_mm.mean(0) for shapes_mm in lungs_mm])).equations
    chest_scores, _ = _components(np.concatenate(lungs_mm, axis=1))
    models = []
    for shapes_mm, lung_faces, behind_mm in zip(lungs_mm, faces, BESIDE_SPINE_MM, strict=True):
        mean_mm = shapes_mm.mean(0)
        scores, modes_mm = _components(shapes_mm)
        on_hull = (mean_mm @ hull[:, :3].T + hull[:, 3]).max(1) > -COSTAL_DEPTH_MM
        costal = (on_hull | (mean_mm[:, 1] > behind_mm)) & (vertex_normals(mean_mm, lung_faces)[:, 0] > -0.4)
        models.append(PointDistribution(mean_mm, lung_faces, modes_mm, scores.T @ chest_scores, costal))
    return models


def _components(shapes_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal scores (shapes, modes), and modes one standard deviation long."""
    count = min(len(shapes_mm) - 1, MOST_MODES)
    deviations = (shapes_mm - shapes_mm.mean(0)).reshape(len(shapes_mm), -1)
    scores = np.linalg.eigh(deviations @ deviations.T)[1][:, ::-1][:, :count]
    scores = scores * np.where(scores[0] < 0, -1, 1)
    return scores, (scores.T @ deviations).reshape(count, -1, 3) / np.sqrt(len(shapes_mm) - 1)
