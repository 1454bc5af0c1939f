"""Failure rates and the comparison of methods, as in section 5 of the fusion paper."""

from collections.abc import Sequence

import numpy as np

FAILURE_LIMITS = (0.92, 0.93, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99)
_EXACT_UP_TO_PAIRS = 16
_RANDOM_PERMUTATIONS = 20_000


def failure_rates(dice: Sequence[float]) -> dict[float, float]:
    """For each limit, the share of lungs whose Dice is at or below it."""
    return {limit: float(np.mean(np.less_equal(dice, limit))) for limit in FAILURE_LIMITS}


def paired_permutation_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p-value of the mean difference: exact for few pairs, else from seeded random swaps."""
    differences = np.subtract(first, second)
    pairs = len(differences)
    as_extreme = abs(differences.sum()) * (1 - 1e-9)
    if pairs <= _EXACT_UP_TO_PAIRS:
        swapped = np.arange(2**pairs)[:, None] >> np.arange(pairs) & 1
        return float(np.mean(np.abs((1 - 2 * swapped) @ differences) >= as_extreme))
    rng = np.random.default_rng(0)
    sums = [(1 - 2 * rng.integers(0, 2, (100, pairs))) @ differences for _ in range(_RANDOM_PERMUTATIONS // 100)]
    return (1 + int(np.count_nonzero(np.abs(sums) >= as_extreme))) / (1 + _RANDOM_PERMUTATIONS)
