"""From stored values to Hounsfield units, and the refusal of values that are something else."""

import numpy as np

from lungseg.errors import InputError
from lungseg.io.limits import NEEDED, by, not_hounsfield
from lungseg.io.volume import Volume

LOWEST_HU = -1024
HIGHEST_HU = 3071
_SAMPLE_VOXELS = 200_000
_SHIFTS = (1024, 2048, 32768, -1024)
"""What converters add to HU by mistake. A shift of 1000 looks like one of 1024."""


def fill_with_hounsfield(stored: np.ndarray, volume: Volume, offset_hu: float) -> None:
    """Write the volume into an int16 array of its shape. Padding and NaN become air, and metal dense bone."""
    stride = max(1, round((stored.size / _SAMPLE_VOXELS) ** (1 / 3)))
    samples, start = [], 0
    for slab in volume.slabs:
        if offset_hu or slab.dtype.kind == "u" or slab.dtype.itemsize == 1:
            slab = np.add(slab, offset_hu, dtype=np.float32)
        samples.append(slab[-start % stride :: stride, ::stride, ::stride].astype(np.float64).ravel())
        if slab.dtype.kind == "f":
            slab = np.fmax(slab, LOWEST_HU)
            np.rint(np.minimum(slab, HIGHEST_HU, out=slab), out=slab)
        else:
            slab = slab.clip(slab.dtype.type(LOWEST_HU), slab.dtype.type(HIGHEST_HU))
        stored[start : start + len(slab)] = slab
        start += len(slab)
    sample = np.concatenate(samples)
    _check_values(sample[np.isfinite(sample)], volume, offset_hu)


def _check_values(values: np.ndarray, volume: Volume, offset_hu: float) -> None:
    name = volume.name
    if not values.size or values.min() == values.max():
        raise _nothing_there(volume, "the same value throughout")
    _refuse_small_ranges(values - offset_hu, name)
    for shift in _SHIFTS:
        if _is_shifted(values, shift):
            remedy = f"--hu-offset {offset_hu - shift:g}" if shift != offset_hu else "no --hu-offset"
            if shift == 1024 and not offset_hu:
                remedy += " (or -1000, if that is what was added)"
            raise InputError(
                f"The values of {name} are not Hounsfield units (HU): soft tissue lies near {shift}, not near 0. "
                f"If it is a CT, run again with {remedy}."
            )
    if _share(values, -500, np.inf) < 0.001:
        raise _nothing_there(volume, "only air")
    span = f"its values run from {values.min():.0f} to {values.max():.0f}"
    if _share(values, -np.inf, -500) < 0.001:
        raise InputError(
            f"{name} is not in HU, or holds no lungs: {span}, and air would be near -1000. "
            f"It may be MR, PET, a label map, or a CT that was windowed so that the HU are lost. {NEEDED}"
        )
    if _share(values, -250, 250) < _share(values, 250, np.inf) or _share(values, HIGHEST_HU + 1, np.inf) > 0.05:
        raise InputError(
            f"{name} is not in HU: {span}, too many of them far above soft tissue. It may be rescaled. {NEEDED}"
        )


def _refuse_small_ranges(values: np.ndarray, name: str) -> None:
    lowest, highest = values.min(), values.max()
    if lowest < -128 or highest > 256:
        return
    levels = np.unique(values)
    whole = bool((levels == np.rint(levels)).all())
    if whole and lowest >= 0 and (len(levels) <= 3 or (len(levels) <= 128 and highest < 255)):
        raise InputError(f"{name} is a label map ({len(levels)} values up to {highest:g}), not a scan. {NEEDED}")
    if highest - lowest < 30:
        raise not_hounsfield(name, f"normalised (its values run from {lowest:.2g} to {highest:.2g}) or is not a CT")
    raise not_hounsfield(name, f"8-bit or windowed (its values run from {lowest:.0f} to {highest:.0f}) or is not a CT")


def _is_shifted(values: np.ndarray, shift: int) -> bool:
    """Whether there is a peak of soft tissue at `shift`, well apart from the lung and air below it."""
    tissue = _share(values, shift - 200, shift + 200)
    apart = tissue > 2 * _share(values, shift - 650, shift - 300)
    if shift < 0:  # true air lies there too, but then there is tissue above it and no lung below
        return apart and _share(values, shift - 950, shift - 500) > max(0.01, _share(values, -250, 250))
    return (
        apart
        and tissue > max(0.02, 4 * _share(values, -950, -200))
        and _share(values, shift - 1100, shift - 500) > 0.01
    )


def _share(values: np.ndarray, lowest: float, highest: float) -> float:
    return np.count_nonzero((values >= lowest) & (values < highest)) / values.size


def _nothing_there(volume: Volume, content: str) -> InputError:
    extent_mm = np.rint(np.multiply(volume.grid.size, volume.grid.spacing)).tolist()
    return InputError(f"No human lungs were found: {volume.name} ({by(extent_mm)} mm) holds {content}. {NEEDED}")
