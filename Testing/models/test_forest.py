import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from lungseg.errors import InputError
from lungseg.models.forest import Forest

ROWS = np.random.default_rng(0).normal(size=(2600, 5)).astype(np.float32)
LABELS = ROWS[:, 0] * ROWS[:, 1] + ROWS[:, 2] ** 2 > 0.7


def fitted(labels):
    return RandomForestClassifier(7, min_samples_leaf=2, random_state=0).fit(ROWS[:400], labels[:400])


def test_stored_arrays_predict_as_scikit_learn_does_even_on_the_thresholds():
    estimator = fitted(LABELS)
    forest = Forest.from_arrays(Forest.from_estimator(estimator).to_arrays(), 5)
    on_thresholds = np.tile(estimator.estimators_[0].tree_.threshold.astype(np.float32)[:, None], 5)
    rows = np.concatenate([ROWS, on_thresholds])
    np.testing.assert_allclose(forest.predict(rows), estimator.predict_proba(rows)[:, 1], atol=1e-6)
    assert forest.predict(ROWS[:0]).shape == (0,)


@pytest.mark.parametrize("label", [False, True])
def test_a_forest_that_saw_one_class_always_gives_it(label):
    assert (Forest.from_estimator(fitted(np.full(400, label))).predict(ROWS[:9]) == label).all()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("children", lambda array: array * 0),
        ("children", lambda array: array + 1),
        ("children", lambda array: array.astype(float)),
        ("feature", lambda array: array + 5),
        ("threshold", lambda array: array[:-1]),
        ("probability", lambda array: array * np.nan),
        ("roots", lambda array: array[:0]),
    ],
)
def test_a_damaged_forest_is_refused(name, damage):
    arrays = Forest.from_estimator(fitted(LABELS)).to_arrays()
    with pytest.raises(InputError, match="damaged"):
        Forest.from_arrays(arrays | {name: damage(arrays[name])}, 5)
