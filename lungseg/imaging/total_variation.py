"""TV-L1 filtering, which removes what is small whatever its contrast, and leaves the edges of what is large."""

from itertools import product

import numpy as np

_UNITS_PER_HU = 4
_MOST_FLOW = np.int16(32 * _UNITS_PER_HU)
"""The primal step. Flows are the dual variables times this, so that they add to the image as they are."""
_DUAL_SHIFT = 3
"""The dual step is 1/8 of the primal step's inverse. Such a long step is best for few rounds; hundreds would ring."""
_SLAB_VOXELS = 120_000
"""So many stay in the processor's cache."""


def tv_l1(hu: np.ndarray, fidelity: float = 1.5, rounds: int = 14) -> np.ndarray:
    """Approach the u that minimises sum |differences of face neighbours in u| + fidelity * sum |u - hu|.

    A cube vanishes when its side is under 6 / fidelity voxels, and a sheet when it is thinner than 2 / fidelity.
    This is the primal-dual iteration of Chambolle and Pock in 16-bit fixed point, which is several times as fast as
    floating point and gives the same bits on any machine. Values are held within -1024..1023.
    """
    data = np.rint(np.clip(hu, -1024, 1023) * np.float32(_UNITS_PER_HU)).astype(np.int16).reshape(-1)
    most_pull = np.int16(round(fidelity * int(_MOST_FLOW)))
    plane = hu.shape[1] * hu.shape[2]
    strides = (plane, hu.shape[2], 1)
    # Spare planes, one before the flows and one after the extrapolated image, give every voxel all its neighbours.
    flows = np.zeros((3, plane + len(data)), np.int16)
    image, ahead = data.copy(), np.pad(data, (0, plane))
    slab = max(_SLAB_VOXELS // plane, 1) * plane
    for _, start in product(range(rounds), range(0, len(data), slab)):
        stop = min(start + slab, len(data))
        moved = image[start:stop].copy()
        for axis, stride in enumerate(strides):
            rise = ahead[start + stride : stop + stride] - ahead[start:stop]
            rise += 1 << (_DUAL_SHIFT - 1)
            rise >>= _DUAL_SHIFT
            if axis or stop == len(data):
                rise.reshape(-1, *hu.shape[1:]).swapaxes(0, axis)[-1] = 0
            flow = flows[axis, plane + start : plane + stop]
            flow += rise
            moved += flow.clip(-_MOST_FLOW, _MOST_FLOW, out=flow)
            moved -= flows[axis, plane + start - stride : plane + stop - stride]
        moved -= (moved - data[start:stop]).clip(-most_pull, most_pull)
        np.subtract(moved + moved, image[start:stop], out=ahead[start:stop])
        image[start:stop] = moved
    return image.reshape(hu.shape) * np.float32(1 / _UNITS_PER_HU)
