"""Fuzzy connectedness (Mansoor et al. 2014, section II-A), between voxels that share a face.

A path is as strong as its weakest affinity, and a voxel as connected as its strongest path from a seed.
"""

from bisect import bisect
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from lungseg.imaging.morphology import neighbour_pairs

_LOWER, _UPPER = zip(*list(neighbour_pairs())[::2], strict=True)


@dataclass(frozen=True)
class Affinity:
    """Equations 3 to 5: the distance affinity times the geometric mean of the homogeneity and object affinities."""

    mean_hu: float
    object_sigma_hu: float
    homogeneity_sigma_hu: float
    one_sided: bool = True
    """Whatever is darker than the mean counts as the mean."""

    def links(
        self, hu: np.ndarray, within: np.ndarray | None = None, spacing_mm: tuple[float, ...] = (1.0, 1.0, 1.0)
    ) -> list[np.ndarray]:
        """Per axis, each voxel's affinity to the next one. It is 0 unless both are `within`."""
        offset = np.subtract(hu, self.mean_hu, dtype=np.float32)
        if self.one_sided:
            np.maximum(offset, 0, out=offset)
        log_object = np.square(offset) * np.float32(-0.25 / self.object_sigma_hu**2)
        links = []
        for lower, upper, step_mm in zip(_LOWER, _UPPER, spacing_mm, strict=True):
            link = np.square(offset[upper] - offset[lower])
            link *= np.float32(-0.25 / self.homogeneity_sigma_hu**2)
            link += np.minimum(log_object[lower], log_object[upper])
            np.exp(np.maximum(link, -60, out=link), out=link)  # subnormal results would be many times slower
            link *= np.float32(min(spacing_mm) / step_mm)
            if within is not None:
                link *= within[lower] & within[upper]
            links.append(link)
        return links


def fuzzy_object(links: list[np.ndarray], seeds: np.ndarray, threshold: float) -> np.ndarray:
    """The voxels whose connectedness to the boolean `seeds` is at least `threshold`, which is above 0.

    They are the seeds' components of the voxel graph without its weaker links. Stretches along x are the nodes.
    """
    strong = [link >= threshold for link in links]
    starts = np.ones(seeds.shape, bool)
    starts[_UPPER[2]] = ~strong[2]
    stretch = np.cumsum(starts, dtype=np.int32).reshape(seeds.shape)
    sources, targets = [], []
    for lower, upper, joined in zip(_LOWER[:2], _UPPER[:2], strong[:2], strict=True):
        new_pair = starts[lower] | starts[upper]
        new_pair[..., 1:] |= ~joined[..., :-1]
        new_pair &= joined
        sources.append(stretch[lower][new_pair])
        targets.append(stretch[upper][new_pair])
    source, target = np.concatenate(sources), np.concatenate(targets)
    size = int(stretch.flat[-1]) + 1
    graph = sparse.csr_array((np.ones(len(source)), (source, target)), shape=(size, size))
    count, component = connected_components(graph, directed=False)
    seeded = np.zeros(count, bool)
    seeded[component[stretch[seeds]]] = True
    return seeded[component][stretch]


def connectedness(links: list[np.ndarray], seeds: np.ndarray, floor: float = 1e-20) -> np.ndarray:
    """Equation 6: every voxel's connectedness to the boolean `seeds`, or 0 where it is below `floor`.

    The strongest path runs along a maximum spanning tree. The cost is a microsecond or so per voxel above the floor.
    """
    reached = fuzzy_object(links, seeds, floor)
    root = int(reached.sum())
    node = np.cumsum(reached, dtype=np.int32).reshape(seeds.shape) - 1
    sources, strengths = [node[seeds]], [np.ones(seeds.sum())]
    targets = [np.full_like(sources[0], root)]
    for lower, upper, link in zip(_LOWER, _UPPER, links, strict=True):
        joined = (link >= floor) & reached[lower]
        sources.append(node[lower][joined])
        targets.append(node[upper][joined])
        strengths.append(link[joined])
    costs = 1 / np.concatenate(strengths)
    graph = sparse.csr_array((costs, (np.concatenate(sources), np.concatenate(targets))), shape=(root + 1,) * 2)
    tree = minimum_spanning_tree(graph)
    parent = breadth_first_order(tree, root, directed=False)[1]
    parent[root] = root
    edges = tree.tocoo()
    strength = np.ones(root + 1, np.float32)
    strength[np.where(parent[edges.row] == edges.col, edges.row, edges.col)] = 1 / edges.data
    while (parent != root).any():  # each round doubles the stretch of path that a node has seen
        strength = np.minimum(strength, strength[parent])
        parent = parent[parent]
    result = np.zeros(seeds.shape, np.float32)
    result[reached] = strength[:root]
    return result


def grow_until_leak(
    links: list[np.ndarray], seeds: np.ndarray, thresholds: np.ndarray, most_voxels: float, leak_voxels: float
) -> np.ndarray:
    """Algorithm 1: the last object, over falling `thresholds`, before one that is too large or grows suddenly."""
    # The map is dear where it floods a lung, and that is never needed: single objects find where to stop.
    count = bisect(thresholds, most_voxels, key=lambda threshold: fuzzy_object(links, seeds, threshold).sum())
    if count == 0:
        return seeds
    strength = connectedness(links, seeds, floor=thresholds[count - 1])
    steady = np.diff((strength[strength > 0] >= thresholds[:count, None]).sum(1)) <= leak_voxels
    return strength >= thresholds[np.logical_and.accumulate(steady).sum()]
