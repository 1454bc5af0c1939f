"""A series as a volume: its grid from the slice positions, and its pixels."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.dicom.choice import is_projection
from lungseg.io.dicom.header import Slice
from lungseg.io.dicom.kernels import kernel_name
from lungseg.io.dicom.series import Series
from lungseg.io.grid import Grid
from lungseg.io.itk import quietly, reading
from lungseg.io.limits import NEEDED, check_size, damaged
from lungseg.io.volume import Volume, rescale, slab_starts
from lungseg.threads import thread_map

_ROUNDING_MM = 0.11
"""Some scanners give positions to a tenth of a millimetre."""
_WIDEST_GAP_MM = 50


def volume_of_series(series: Series, passed_over: tuple[str, ...] = ()) -> Volume:
    name = f"{series.folder} ({series.label})"
    if series.flaw:
        raise InputError(f"{name} is {series.flaw}. {NEEDED}")
    first = series.stack[0]
    check_size((first.columns, first.rows, len(series.stack)), name)
    if broken := [*series.broken_files, *(piece.path for piece in series.stack if piece.damaged)]:
        raise damaged(broken[0])
    grid, heights = _grid(series, name)
    warnings = [f"Took {series.label}. Passed over {'; '.join(passed_over)}. --series picks another."]
    acquisition = {"slice_thickness_mm": first.thickness_mm, "kernel": kernel_name(first.kernel), "kvp": first.kvp}
    return Volume(
        name,
        grid,
        _slabs(series.stack),
        heights,
        series,
        link={"study_uid": series.study_uid, "series_uid": series.uid, "series": series.selector or None},
        acquisition={key: value for key, value in acquisition.items() if value},
        warnings=tuple(warnings if passed_over else ()),
        concerns=tuple(_concerns(series, grid, uneven=heights is not None)),
    )


def _grid(series: Series, name: str) -> tuple[Grid, np.ndarray | None]:
    """The third axis runs from the first slice to the last, so under gantry tilt it is not normal to them."""
    first = series.stack[0]
    offsets_mm = np.array([piece.position_mm for piece in series.stack]) - first.position_mm
    heights_mm = offsets_mm @ series.cosines[:, 2]
    tolerance_mm = max(_ROUNDING_MM, min(first.pixel_mm) / 2)
    for axis in (series.cosines[:, 2], offsets_mm[-1] / heights_mm[-1]):
        if np.abs(offsets_mm - np.outer(heights_mm, axis)).max() <= tolerance_mm:
            break
    else:
        raise InputError(f"The slices of {name} do not line up: it mixes several scans. Export one of them alone.")
    if series.steps_mm.max() > _WIDEST_GAP_MM:
        raise InputError(
            f"{name} has a gap of {series.steps_mm.max():.0f} mm between slices, too wide to fill. "
            "Copy or export the whole series again."
        )
    count, heights = len(heights_mm), None
    step_mm = heights_mm[-1] / (count - 1)
    if np.abs(heights_mm - step_mm * np.arange(count)).max() > max(_ROUNDING_MM, 0.05 * step_mm):
        usual = series.steps_mm[np.abs(series.steps_mm - series.step_mm) <= _ROUNDING_MM]
        count = round(heights_mm[-1] / usual.mean()) + 1
        step_mm = heights_mm[-1] / (count - 1)
        heights = heights_mm / step_mm
    stretch = np.linalg.norm(axis)
    direction = np.column_stack([series.cosines[:, :2], axis / stretch])
    spacing = (*first.pixel_mm, float(step_mm * stretch))
    size = (first.columns, first.rows, count)
    return Grid(size, spacing, first.position_mm, tuple(direction.ravel().tolist())), heights


def _concerns(series: Series, grid: Grid, uneven: bool) -> Iterator[str]:
    if uneven:
        yield (
            f"Slices are missing or unevenly spaced: the steps run from {series.steps_mm.min():.3g} to "
            f"{series.steps_mm.max():.3g} mm. They were placed by their positions and interpolated to "
            f"{grid.spacing[2]:.3g} mm."
        )
    if series.unreadable_neighbours:
        yield f"{series.unreadable_neighbours} DICOM files beside the scan cannot be read; slices may be missing."
    if is_projection(series):
        yield "The series is described as a projection (MIP), which distorts the lungs' outline and density."
    repeated = [place for place in series.places if len(place) > 1 and not place[-1].damaged]
    samples = repeated[len(repeated) // 2 :: max(1, len(repeated) // 4)]
    pairs = (_pixels([place[0], place[-1]]) for place in samples)
    if len(repeated) > 2 and any(not np.array_equal(first, last) for first, last in pairs):
        yield (
            f"{len(repeated)} slice positions hold several different images, as in a 4-D or multi-phase scan. "
            "The first at each was taken; check that they belong together."
        )


def _slabs(stack: list[Slice]) -> Iterator[np.ndarray]:
    if any(piece.frame and piece.pixels_at is None for piece in stack):  # compressed frames are decoded all at once
        for _, frames in groupby(stack, key=lambda piece: piece.path):
            yield from (frame[None] for frame in _decoded_frames(list(frames)))
        return
    starts = slab_starts((len(stack), stack[0].rows, stack[0].columns))
    for start in starts:
        yield np.stack(_pixels(stack[start : start + starts.step]))


def _pixels(slices: list[Slice]) -> list[np.ndarray]:
    if all(piece.pixels_at is not None for piece in slices):
        return [_plain_pixels(piece) for piece in slices]
    with quietly():
        return thread_map(lambda piece: _frame(_decode(piece), piece, piece), slices)


def _plain_pixels(piece: Slice) -> np.ndarray:
    """Straight from where pydicom found them, so that no header is parsed twice."""
    count = piece.rows * piece.columns
    try:
        stored = np.fromfile(piece.path, "<i2" if piece.signed else "<u2", count, offset=piece.pixels_at or 0)
        stored = stored.reshape(piece.rows, piece.columns)
    except (OSError, ValueError) as error:
        raise damaged(piece.path) from error
    if (spare_bits := 16 - piece.bits_stored) > 0:  # they can hold an overlay, or lack the sign
        stored = stored << spare_bits >> spare_bits
    return rescale(stored, piece.slope, piece.intercept)


def _decoded_frames(frames: list[Slice]) -> Iterator[np.ndarray]:
    with quietly():
        decoded = _decode(frames[0])
    first = min(frames, key=lambda piece: piece.frame)
    return (_frame(decoded, piece, first) for piece in frames)


def _decode(piece: Slice) -> np.ndarray:
    with reading(Path(piece.path), "GDCMImageIO") as reader:
        if reader.GetSize()[:2] != (piece.columns, piece.rows):
            raise damaged(piece.path)
        return sitk.GetArrayFromImage(reader.Execute())


def _frame(decoded: np.ndarray, piece: Slice, first: Slice) -> np.ndarray:
    """GDCM rescales every frame of a file as it does the first."""
    if piece.frame >= len(decoded):
        raise damaged(piece.path)
    gain = piece.slope / first.slope
    return rescale(decoded[piece.frame], gain, piece.intercept - gain * first.intercept)
