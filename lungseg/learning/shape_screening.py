"""Masks made by algorithms leave out disease, leak and are cut off. A shape model would learn all of that."""

import numpy as np

from lungseg.learning.shape_surfaces import MaskSurface

LEAST_LUNG_ML = 150
MOST_CUT_CM2 = 10
MOST_STRAY_SHARE = 0.05
MOST_DEVIATIONS = 3.0
HARMLESS_ERROR_MM = 1.5
"""Half a cell of the surfaces. Where all masks are much alike, even this would stand out."""


def flaw_of(lungs: list[MaskSurface]) -> str:
    """Why a mask is no example of two whole lungs, or nothing."""
    if len(lungs) < 2:
        return "lacks label 1 (right lung) or label 2 (left lung)"
    if lungs[0].vertices_mm[:, 2].mean() > lungs[1].vertices_mm[:, 2].mean():
        return "has label 1 on the patient's left"
    if min(lung.volume_ml for lung in lungs) < LEAST_LUNG_ML:
        return f"has a lung under {LEAST_LUNG_ML} ml"
    if max(lung.cut_cm2 for lung in lungs) > MOST_CUT_CM2:
        return "has a lung that the edge of the image cuts off"
    if max(lung.stray_share for lung in lungs) > MOST_STRAY_SHARE:
        return "has a lung in pieces"
    return ""


def left_out_errors_mm(shapes_mm: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """For each of the aligned (shapes, vertices, 3), how far its surface is from the best blend of the others."""
    flat = (shapes_mm - shapes_mm.mean(0)).reshape(len(shapes_mm), -1)
    # With the inverse Gram matrix P, row i of P @ flat / P[i, i] is what regression on the other rows leaves of row i.
    # The constant makes a blend's weights sum to one.
    gram = flat @ flat.T
    inverse = np.linalg.inv(gram + gram.trace() + 1e-6 * (gram.trace() + 1) * np.eye(len(gram)))
    residuals = (inverse @ flat / inverse.diagonal()[:, None]).reshape(shapes_mm.shape)
    return np.sqrt(((residuals * normals).sum(2) ** 2).mean(1))


def outliers(errors: np.ndarray) -> np.ndarray:
    """The errors that lie far above the median, in robust standard deviations."""
    excess = errors - np.median(errors)
    deviation = max(1.4826 * np.median(np.abs(excess)), 0.1 * np.median(errors))
    return (excess > MOST_DEVIATIONS * deviation) & (errors > HARMLESS_ERROR_MM)
