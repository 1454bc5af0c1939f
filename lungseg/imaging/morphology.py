"""Binary morphology on isotropic grids, as shifted ORs: ten times as fast as scipy.ndimage's."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


def neighbour_pairs(axes: tuple[int, ...] = (0, 1, 2)) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Index pairs that line each voxel up with its face neighbour, in both directions along each axis."""
    for axis in axes:
        low, high = ((slice(None),) * axis + (part,) for part in (slice(None, -1), slice(1, None)))
        yield low, high
        yield high, low


def grow(mask: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    grown = mask.copy()
    for here, beside in neighbour_pairs(axes):
        grown[here] |= mask[beside]
    return grown


def dilate(mask: np.ndarray, radius_mm: float, step_mm: float) -> np.ndarray:
    """Dilate by a polyhedron close to a ball: two octahedra for each cube."""
    for step in range(round(radius_mm / step_mm)):
        mask = grow(grow(grow(mask, (0,)), (1,)), (2,)) if step % 3 == 2 else grow(mask, (0, 1, 2))
    return mask


def erode(mask: np.ndarray, radius_mm: float, step_mm: float) -> np.ndarray:
    """The edge of the array does not erode."""
    return ~dilate(~mask, radius_mm, step_mm)


def close(mask: np.ndarray, radius_mm: float, step_mm: float) -> np.ndarray:
    return erode(dilate(mask, radius_mm, step_mm), radius_mm, step_mm)


def open_(mask: np.ndarray, radius_mm: float, step_mm: float) -> np.ndarray:
    return dilate(erode(mask, radius_mm, step_mm), radius_mm, step_mm)


def open_by_cube(mask: np.ndarray) -> np.ndarray:
    """Open by 2 x 2 x 2 voxels, the smallest element that removes a layer one voxel thick."""
    padded = np.pad(mask, 1)
    for low, high in list(neighbour_pairs())[::2]:
        padded = padded[low] & padded[high]
    for low, high in list(neighbour_pairs())[::2]:
        padded = padded[low] | padded[high]
    return padded


def fill_slices(mask: np.ndarray) -> np.ndarray:
    """Fill the holes of each axial slice."""
    labels, count = ndimage.label(~mask, IN_PLANE)
    inside = np.ones(count + 1, bool)
    for edge in (labels[:, 0], labels[:, -1], labels[:, :, 0], labels[:, :, -1]):
        inside[edge] = False
    return mask | inside[labels]


def keep_components(mask: np.ndarray, at_least: float) -> np.ndarray:
    """The components with at least so many voxels."""
    labels, count = ndimage.label(mask)
    kept = np.bincount(labels[mask], minlength=count + 1) >= max(at_least, 1)
    return kept[labels]


def largest_component(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    return labels == np.bincount(labels[mask]).argmax() if count else mask


def components_touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    kept = np.zeros(count + 1, bool)
    kept[labels[seeds & mask]] = True
    return kept[labels]


def extend_labels(labels: np.ndarray, into: np.ndarray, steps: int) -> np.ndarray:
    """Spread non-zero labels into the unlabelled voxels of `into`, one face neighbour a step."""
    padded = np.pad(labels, 1)
    flat = padded.reshape(-1)
    waiting = np.flatnonzero(np.pad(into & (labels == 0), 1))
    strides = (1, padded.shape[2], padded.shape[1] * padded.shape[2])
    for _ in range(steps):
        found = np.zeros(len(waiting), labels.dtype)
        for offset in (sign * stride for stride in strides for sign in (-1, 1)):
            found = np.where(found != 0, found, flat[waiting + offset])
        if not found.any():
            break
        flat[waiting] = found
        waiting = waiting[found == 0]
    return np.ascontiguousarray(padded[1:-1, 1:-1, 1:-1])


def bounding_box(mask: np.ndarray, margin: int = 0) -> tuple[slice, ...]:
    """Of a mask that is not empty."""
    plane = mask.max(0)
    spans = [np.flatnonzero(line) for line in (mask.any((1, 2)), plane.any(1), plane.any(0))]
    return tuple(
        slice(max(int(span[0]) - margin, 0), min(int(span[-1]) + 1 + margin, size))
        for span, size in zip(spans, mask.shape, strict=True)
    )
