"""What a ray from each voxel hits first, for all voxels at once, by sweeping the array."""

from itertools import product

import numpy as np

DIRECTIONS = [direction for direction in product((-1, 0, 1), repeat=3) if any(direction)]
MOST_STEPS = 63


def first_hit(obstacles: np.ndarray, direction: tuple[int, ...]) -> np.ndarray:
    """64 times the kind (1 to 3) of the first obstacle after each voxel, plus MOST_STEPS less the steps to it.

    It is 0 where there is none within reach. `obstacles` is uint8.
    """
    axis = int(np.flatnonzero(direction)[0])
    across = [step for other, step in enumerate(direction) if other != axis]
    here = tuple(slice(max(-step, 0), -step if step > 0 else None) for step in across)
    ahead = tuple(slice(max(step, 0), step if step < 0 else None) for step in across)
    planes = np.ascontiguousarray(np.moveaxis(obstacles, axis, 0)[:: -direction[axis]])
    fresh, clear = (planes * 64 + MOST_STEPS) * (planes > 0), (planes == 0).view(np.uint8)
    hits = np.zeros_like(planes)
    for index in range(len(planes) - 1):
        seen = hits[index] * clear[index] + fresh[index]
        hits[index + 1][here] = ((seen - 1) * (seen & MOST_STEPS > 1))[ahead]
    return np.moveaxis(hits[:: -direction[axis]], 0, axis)
