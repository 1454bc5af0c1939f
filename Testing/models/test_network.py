import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from lungseg.models.network import Network


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_stored_weights_on_raw_features_predict_what_scikit_learn_does_on_standardised_ones():
    features = np.random.default_rng(0).normal((-500, 3, 0.1), (200, 1, 0.02), (300, 3))
    mean, scale = features.mean(0), features.std(0)
    standard = (features - mean) / scale
    fitted = MLPClassifier((8, 6), max_iter=30, learning_rate_init=0.02, random_state=0).fit(
        standard, standard.argmax(1)
    )
    network = Network.from_arrays(Network.from_fitted(fitted, mean, scale).to_arrays())
    assert network.predict(features) == pytest.approx(fitted.predict_proba(standard), abs=1e-4)
