"""Fit a site's correction: kernel logistic regression that starts from the classifier's own log odds.

The shipped examples take part with the classifier's answers as their labels, and with little weight each. So they
hold the classifier in place where the site has said nothing, and yield where it has.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from lungseg.models.correction import FLOOR, Correction, closeness


@dataclass(frozen=True)
class Constants:
    width: float = 1.0
    """Of the kernel, in standard deviations of the features."""
    strength: float = 3.0
    """The prior deviation of the shift in log odds."""
    shipped_weight: float = 18.0
    """All shipped examples together count as so many decisions."""
    full_weight_ml: float = 10.0
    slip_rate: float = 0.0
    support_width: float = 0.7
    support: tuple[float, float] = (0.1, 0.4)
    """A correction counts for nothing, and in full, with so much support from other decisions."""
    relevance: float = 1.0
    most_centres: int = 300


TEACHING = Constants()


@dataclass(frozen=True)
class Rows:
    rows: np.ndarray
    probabilities: np.ndarray
    """What the classifier says of them before it is taught."""


@dataclass(frozen=True)
class SiteRows(Rows):
    classes: np.ndarray
    decisions: np.ndarray
    """Numbered from 0 with no gap."""
    volumes_ml: np.ndarray

    @property
    def corrected(self) -> np.ndarray:
        return self.probabilities.argmax(1) != self.classes


def fit_correction(
    site: SiteRows, shipped: Rows, compared: np.ndarray, constants: Constants = TEACHING
) -> tuple[Correction | None, int]:
    """The correction, if there is anything to correct, and how many decisions stand alone and were set aside."""
    if not site.corrected.any():
        return None, 0
    total_ml = np.bincount(site.decisions, site.volumes_ml)[site.decisions]
    weights = site.volumes_ml / total_ml * np.sqrt(np.minimum(total_ml / constants.full_weight_ml, 1))
    plain = compared / np.sqrt(compared.sum()) / (np.vstack([shipped.rows, site.rows]).std(0) + 1e-3)
    trust = _trust(site, weights, plain / constants.support_width, constants)
    weights = weights * trust
    alone = len(np.setdiff1d(site.decisions[site.corrected], site.decisions[site.corrected & (trust > 0)]))
    if not (corrected := site.corrected & (trust > 0)).any():
        return None, alone

    scale = plain.copy()
    scale[compared] *= np.sqrt(_relevance(site, shipped, weights, compared, constants)) / constants.width
    scale = scale.astype(np.float32)
    share = constants.most_centres // 2
    centres = site.rows[np.union1d(_drawn(weights * corrected, share), _drawn(weights, share))]
    points = np.vstack([site.rows, shipped.rows])[:, compared] * scale[compared].astype(float)
    scaled = centres[:, compared] * scale[compared].astype(float)
    # In this basis the prior on the shifts is a unit Gaussian, which the optimiser finds easy.
    variances, axes = np.linalg.eigh(closeness(scaled, scaled))
    basis = constants.strength * axes[:, variances > 1e-3] / np.sqrt(variances[variances > 1e-3])
    coefficients = _most_probable(
        closeness(points, scaled) @ basis,
        np.log(np.vstack([site.probabilities, shipped.probabilities]) + FLOOR),
        np.vstack([np.eye(3)[site.classes], (shipped.probabilities + FLOOR) / (1 + 3 * FLOOR)]),
        np.append(weights, np.full(len(shipped.rows), constants.shipped_weight / len(shipped.rows))),
        constants.slip_rate,
    )
    return Correction(scale, centres * compared, basis @ coefficients), alone


def _trust(site: SiteRows, weights: np.ndarray, scale: np.ndarray, constants: Constants) -> np.ndarray:
    """From 0 to 1. To overrule the classifier, a decision needs another that corrects something alike the same way."""
    doubted = 1 - site.probabilities[np.arange(len(weights)), site.classes]
    points, trust = site.rows[:, scale > 0] * scale[scale > 0].astype(float), np.ones(len(weights))
    for kind in range(3):
        own = np.flatnonzero(site.corrected & (site.classes == kind))
        others = _drawn(weights * doubted * (site.classes == kind), 1000)
        apart = site.decisions[own, None] != site.decisions[others]
        support = closeness(points[own], points[others]) * apart @ (weights * doubted)[others]
        trust[own] = np.interp(support, constants.support, (0, 1))
    return trust


def _relevance(
    site: SiteRows, shipped: Rows, weights: np.ndarray, compared: np.ndarray, constants: Constants
) -> np.ndarray:
    """How much each feature tells the site's corrections, and the classes, apart. The mean is 1."""
    from sklearn.ensemble import ExtraTreesClassifier

    drawn = _drawn(weights, 1000)
    labels = np.append((site.classes + 3 * site.corrected)[drawn], shipped.probabilities.argmax(1))
    weights = np.append(weights[drawn], np.full(len(shipped.rows), constants.shipped_weight / len(shipped.rows)))
    trees = ExtraTreesClassifier(60, max_features=0.2, min_weight_fraction_leaf=1 / weights.sum(), random_state=0)
    importance = trees.fit(
        np.vstack([site.rows[drawn], shipped.rows])[:, compared], labels, weights
    ).feature_importances_
    importance = (importance + 1e-3) ** constants.relevance
    return importance / importance.mean()


def _drawn(weights: np.ndarray, most: int) -> np.ndarray:
    """Rows with weight, the heavier the likelier, and the same ones every time."""
    rows = np.flatnonzero(weights)
    return rows[np.argsort(np.random.default_rng(0).exponential(size=len(rows)) / weights[rows])[:most]]


def _most_probable(
    design: np.ndarray, offsets: np.ndarray, targets: np.ndarray, weights: np.ndarray, slip_rate: float
) -> np.ndarray:
    weighted = targets * weights[:, None]

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(-1, 3)
        meant = softmax(offsets + design @ coefficients, axis=1)
        clicked = (1 - slip_rate) * meant + slip_rate / 3
        believed = weighted * (1 - slip_rate) * meant / clicked
        gradient = design.T @ (meant * believed.sum(1, keepdims=True) - believed) + coefficients
        return 0.5 * flat @ flat - (weighted * np.log(clicked)).sum(), gradient.reshape(-1)

    start = np.zeros(3 * design.shape[1])
    return minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x.reshape(-1, 3)
