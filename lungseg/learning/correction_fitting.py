"""Fit a site's correction: kernel logistic regression that starts from the classifier's own log odds.

The shipped examples take part with the classifier's answers as their labels, and with little weight each. So they
hold the classifier in place where the site has said nothing, and yield where it has.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lungseg.models.correction import FLOOR, Correction, closeness


@dataclass(frozen=True)
class Constants:
    """Widths are in standard deviations of the features."""

    width: float = 0.7
    strength: float = 6.0
    """The prior deviation of the shift in log odds."""
    full_weight_ml: float = 10.0
    shipped_weight: float = 90.0
    """All shipped examples together count as so many decisions."""
    yielding_width: float = 0.5
    """Shipped examples this close to a correction give way to it."""
    support_width: float = 0.6
    support: tuple[float, float] = (0.1, 0.4)
    """A correction counts for nothing, and in full, with so much support from other decisions."""
    most_centres: int = 300


TEACHING = Constants()
_MOST_COMPARED = 1000
_SHIPPED_WEIGHT_IN_RELEVANCE = 18.0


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
    site: SiteRows, shipped: Rows, emphasis: np.ndarray, constants: Constants = TEACHING
) -> tuple[Correction | None, int]:
    """The correction, if there is anything to correct, and how many decisions stand alone and were set aside.

    `emphasis` stretches each feature's part in the distance between examples; 0 leaves it out.
    """
    if not site.corrected.any():
        return None, 0
    total_ml = np.bincount(site.decisions, site.volumes_ml)[site.decisions]
    weights = site.volumes_ml / total_ml * np.sqrt(np.minimum(total_ml / constants.full_weight_ml, 1))
    emphasis = np.append(emphasis, np.ones(3))
    compared, count = emphasis > 0, len(weights)
    described = np.vstack([np.hstack([each.rows, each.probabilities]) for each in (site, shipped)])
    scale = compared / np.sqrt(compared.sum()) / (described.std(0) + 1e-3)
    weights *= _trust(site, weights, (described[:count] * scale)[:, compared] / constants.support_width, constants)
    corrections = weights * site.corrected
    alone = len(np.setdiff1d(site.decisions[site.corrected], site.decisions[corrections > 0]))
    if not corrections.any():
        return None, alone

    classes = np.append(site.classes, shipped.probabilities.argmax(1))
    scale[compared] *= np.sqrt(_relevance(described[:, compared], classes, site.corrected, weights)) / constants.width
    scale *= emphasis
    points = (described * scale)[:, compared]
    overruling = _drawn(corrections, constants.most_centres // 2)
    centres = np.union1d(overruling, _drawn(weights, constants.most_centres // 2))
    yielding = closeness(points[count:], points[overruling]).max(1) ** (constants.width / constants.yielding_width) ** 2
    # In this basis the prior on the shifts is a unit Gaussian, which the optimiser finds easy.
    variances, axes = np.linalg.eigh(closeness(points[centres], points[centres]))
    basis = constants.strength * axes[:, variances > 1e-3] / np.sqrt(variances[variances > 1e-3])
    coefficients = _most_probable(
        closeness(points, points[centres]) @ basis,
        np.log(described[:, -3:] + FLOOR),
        classes,
        np.append(weights, (1 - yielding) * constants.shipped_weight / len(yielding)),
    )
    return Correction(scale, described[centres] * compared, basis @ coefficients), alone


def _trust(site: SiteRows, weights: np.ndarray, points: np.ndarray, constants: Constants) -> np.ndarray:
    """From 0 to 1. To overrule the classifier, a decision needs another that corrects something alike the same way."""
    surprise = weights * (1 - site.probabilities[np.arange(len(weights)), site.classes])
    trust = np.ones(len(weights))
    for kind in range(3):
        own = np.flatnonzero(site.corrected & (site.classes == kind))
        others = _drawn(surprise * (site.classes == kind), _MOST_COMPARED)
        apart = site.decisions[own, None] != site.decisions[others]
        support = closeness(points[own], points[others]) * apart @ surprise[others]
        trust[own] = np.interp(support, constants.support, (0, 1))
    return trust


def _relevance(rows: np.ndarray, classes: np.ndarray, corrected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How well each feature tells the corrections, and the classes, apart. The mean is 1. The site's rows are first."""
    from sklearn.ensemble import ExtraTreesClassifier

    drawn, shipped = _drawn(weights, _MOST_COMPARED), np.arange(len(weights), len(rows))
    labels = np.append(classes[drawn] + 3 * corrected[drawn], classes[shipped])
    weights = np.append(weights[drawn], np.full(len(shipped), _SHIPPED_WEIGHT_IN_RELEVANCE / len(shipped)))
    trees = ExtraTreesClassifier(100, max_features=0.2, min_weight_fraction_leaf=1 / weights.sum(), random_state=0)
    importance = trees.fit(rows[np.append(drawn, shipped)], labels, weights).feature_importances_ + 1e-3
    return importance / importance.mean()


def _drawn(weights: np.ndarray, most: int) -> np.ndarray:
    """Rows with weight, the heavier the likelier, and the same ones every time."""
    rows = np.flatnonzero(weights)
    return rows[np.argsort(np.random.default_rng(0).exponential(size=len(rows)) / weights[rows])[:most]]


def _most_probable(design: np.ndarray, offsets: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic regression with offsets, which scikit-learn's does not take."""
    targets = np.eye(3)[classes] * weights[:, None]

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(-1, 3)
        logs = log_softmax(offsets + design @ coefficients, axis=1)
        gradient = design.T @ (np.exp(logs) * weights[:, None] - targets) + coefficients
        return 0.5 * flat @ flat - (targets * logs).sum(), gradient.reshape(-1)

    start = np.zeros(3 * design.shape[1])
    return minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x.reshape(-1, 3)
