"""The decisions that are not learned: slivers (section 3.2.3) and large effusions (section 7.2)."""

import numpy as np

from lungseg.fusion.constants import FUSION
from lungseg.fusion.features import CONTEXT
from lungseg.storage import Arrays
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER

_RULED_OUT_BELOW = 0.15
_SURELY_LUNG = 0.5


def classify_slivers(hu: np.ndarray, lung: np.ndarray, effusion: np.ndarray) -> np.ndarray:
    """Lung at or below -300 HU, unless it is plainly bowel or airway. Denser slivers follow the tissue network."""
    is_lung = (hu <= FUSION.sliver_lung_hu) & (lung > _RULED_OUT_BELOW) | (lung > 0.5)
    return np.select([is_lung, effusion > 0.5], [LUNG, EFFUSION], OTHER)


def apply_effusion_rule(probabilities: np.ndarray, features: Arrays, model_lung_ml: np.ndarray) -> np.ndarray:
    """A piece that is a fifth of its lung and half fluid is effusion.

    Airless lung can have the density of fluid too, so the rule yields to a classifier that takes it for lung.
    """
    volume_ml = np.exp(features["context"][:, CONTEXT.index("log_volume")])
    fluid = features["context"][:, CONTEXT.index("fluid_share")] >= FUSION.effusion_fluid_share
    ruled = (
        fluid & (volume_ml >= FUSION.effusion_share_of_lung * model_lung_ml) & (probabilities[:, LUNG] < _SURELY_LUNG)
    )
    probabilities = probabilities.copy()
    probabilities[ruled, EFFUSION] += probabilities[ruled, OTHER]
    probabilities[ruled, OTHER] = 0
    return probabilities
