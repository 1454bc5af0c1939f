from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lungseg.shape.optimal_surface import optimal_surface
from Testing.volumes import quick


@quick
@given(st.integers(0, 2**16), st.integers(0, 3), st.sampled_from([3, 100]))
def test_the_cut_is_the_lowest_of_the_cheapest_surfaces_that_brute_force_finds(seed, most_step, most_cost):
    rng = np.random.default_rng(seed)
    costs, links = rng.integers(-most_cost, most_cost, (5, 5)), np.triu(rng.random((5, 5)) < 0.5, 1)
    first, second = np.nonzero(links)
    surfaces = np.array(list(product(range(5), repeat=5)))
    surfaces = surfaces[(np.abs(surfaces[:, first] - surfaces[:, second]) <= most_step).all(1)]
    totals = costs[np.arange(5), surfaces].sum(1)
    found = optimal_surface(costs, sparse.csr_array(links | links.T), most_step)
    assert found.tolist() == surfaces[totals == totals.min()].min(0).tolist()


def test_neighbours_hold_a_column_back_from_a_stronger_edge_far_off():
    costs = np.zeros((7, 12), int)
    costs[:, 8], costs[3, 0] = -10, -25
    chain = sparse.csr_array(np.eye(7, k=1) + np.eye(7, k=-1))
    assert optimal_surface(costs, chain, most_step=2).tolist() == [8] * 7
    assert optimal_surface(costs, chain, most_step=11).tolist() == [8, 8, 8, 0, 8, 8, 8]
