"""Optimal surface finding: one node from each column, at the least total cost, by a minimum cut."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

_UNCUTTABLE = 2**29


def optimal_surface(costs: np.ndarray, neighbours: sparse.csr_array, most_step: int) -> np.ndarray:
    """The node of each row of integer `costs`, such that those of neighbouring rows differ by at most `most_step`.

    The nodes on and under a feasible surface form a closed set of a graph, whose weight is the surface's cost when
    each node weighs its cost less that of the node below. Of equally good surfaces the lowest is returned.
    """
    weights = np.diff(costs, axis=1).astype(np.int32)  # The lowest node is always in the set, so it is left out.
    nodes = np.arange(weights.size, dtype=np.int32).reshape(weights.shape)
    source, sink = weights.size, weights.size + 1
    column, beside = neighbours.nonzero()
    height = max(weights.shape[1] - most_step, 0)
    gains, losses = weights < 0, weights > 0
    arcs: list[tuple[np.ndarray | int, ...]] = [
        (nodes[:, 1:], nodes[:, :-1], _UNCUTTABLE),
        (nodes[column, most_step:], nodes[beside, :height], _UNCUTTABLE),
        (source, nodes[gains], -weights[gains]),
        (nodes[losses], sink, weights[losses]),
    ]
    tails, heads, capacities = (
        np.concatenate([part.ravel() for part in parts], dtype=np.int32)
        for parts in zip(*(np.broadcast_arrays(*arc) for arc in arcs), strict=True)
    )
    graph = sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    unsaturated = (graph - maximum_flow(graph, source, sink).flow) > 0
    closed = np.zeros(sink + 1, bool)
    closed[breadth_first_order(unsaturated, source, return_predecessors=False)] = True
    return closed[:source].reshape(weights.shape).sum(1)
