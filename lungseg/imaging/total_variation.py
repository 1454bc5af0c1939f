"""TV-L1 filtering, which removes what is small whatever its contrast, and leaves the edges of what is large."""

import numpy as np

_UNITS_PER_HU = 4
_PRIMAL_STEP_HU = 24
_DUAL_SHIFT = 3
"""The dual step is 1/8 of the primal step's inverse."""


def tv_l1(hu: np.ndarray, fidelity: float = 1.5, rounds: int = 16) -> np.ndarray:
    """Approach the u that minimises sum |differences of face neighbours in u| + fidelity * sum |u - hu|.

    A cube vanishes when its side is under 6 / fidelity voxels, and a sheet when it is thinner than 2 / fidelity.
    This is the primal-dual iteration of Chambolle and Pock in 16-bit fixed point, which is several times as fast as
    floating point and gives the same bits on any machine. Values are held within -1024..1023.
    """
    data = np.rint(np.clip(hu, -1024, 1023) * np.float32(_UNITS_PER_HU)).astype(np.int16).reshape(-1)
    # The flows are the dual variables times the primal step, so that they add to the image as they are.
    most_flow = np.int16(_PRIMAL_STEP_HU * _UNITS_PER_HU)
    most_pull = np.int16(round(fidelity * int(most_flow)))
    strides = (hu.shape[1] * hu.shape[2], hu.shape[2], 1)
    flows = np.zeros((3, len(data)), np.int16)
    image, ahead, scratch = data.copy(), data.copy(), np.empty_like(data)
    for _ in range(rounds):
        previous = image.copy()
        for axis, (flow, stride) in enumerate(zip(flows, strides, strict=True)):
            rise = np.subtract(ahead[stride:], ahead[:-stride], out=scratch[:-stride])
            rise += 1 << (_DUAL_SHIFT - 1)
            rise >>= _DUAL_SHIFT
            flow[:-stride] += rise
            flow.clip(-most_flow, most_flow, out=flow)
            flow.reshape(hu.shape).swapaxes(0, axis)[-1] = 0
            image += flow
            image[stride:] -= flow[:-stride]
        image -= np.subtract(image, data, out=scratch).clip(-most_pull, most_pull, out=scratch)
        np.subtract(image, previous, out=ahead)
        ahead += image
    return image.reshape(hu.shape) * np.float32(1 / _UNITS_PER_HU)
