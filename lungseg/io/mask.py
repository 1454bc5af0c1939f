"""Read a mask that some other program made, onto the grid of a scan."""

import os
import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.grid import Grid
from lungseg.io.itk import grid_of, quietly, reading, volume_of_image
from lungseg.io.limits import check_placement, check_size, damaged
from lungseg.io.regrid import corners_mm, resample
from lungseg.io.sources import FORMATS, existing, is_volume_file, open_volume_file
from lungseg.io.text_headers import NRRD
from lungseg.io.volume import Volume, slabs_of

_SAME_PLACE_VOXELS = 0.05


def read_mask(source: str | os.PathLike[str] | sitk.Image, grid: Grid) -> np.ndarray:
    """Unsigned labels in the anatomical view of `grid`. A mask on another grid is resampled."""
    return _on_grid(_open(source), grid)


def check_mask(source: str | os.PathLike[str] | sitk.Image, grid: Grid) -> None:
    """Refuse by its header what `read_mask` would refuse."""
    _check_overlap(_open(source), grid)


def read_labels(source: str | os.PathLike[str] | sitk.Image) -> tuple[np.ndarray, Grid]:
    """A mask in the anatomical view of its own grid, and that grid."""
    volume = _open(source)
    return _on_grid(volume, volume.grid), volume.grid


def _open(source: str | os.PathLike[str] | sitk.Image) -> Volume:
    if isinstance(source, sitk.Image):
        volume = volume_of_image(source, "The mask", fewest_slices=1)
    else:
        with existing(source) as path:
            volume = _open_mask(path)
    check_placement(volume.grid, volume.name)
    return volume


def _open_mask(path: Path) -> Volume:
    if path.is_dir() or not is_volume_file(path):
        raise InputError(f"{path} is not a mask that LungSeg reads. Give a label volume as {FORMATS}.")
    segmentation = _slicer_segmentation(path) if path.suffix.lower() == ".nrrd" else None
    return segmentation or open_volume_file(path, fewest_slices=1)


def _on_grid(volume: Volume, grid: Grid) -> np.ndarray:
    _check_overlap(volume, grid)
    stored = np.concatenate([_labels(slab, volume.name) for slab in volume.slabs])
    tolerance_mm = _SAME_PLACE_VOXELS * min(grid.spacing)
    if volume.grid.size == grid.size and np.abs(corners_mm(volume.grid) - corners_mm(grid)).max() < tolerance_mm:
        return np.ascontiguousarray(grid.to_anatomical(stored))
    return resample(volume.grid.to_anatomical(stored), volume.grid, grid, labels=True)


def _labels(slab: np.ndarray, name: str) -> np.ndarray:
    """Rounding takes a probability at one half, and restores labels that were saved as floats."""
    if slab.dtype.kind == "f":
        slab = np.floor(np.nan_to_num(slab, posinf=0, neginf=0) + 0.5)
    if (lowest := slab.min()) < -100:
        raise InputError(f"{name} has values down to {lowest:g}, so it is a scan, not a mask. Give a label volume.")
    return (slab if lowest >= 0 else np.maximum(slab, 0)).astype(np.min_scalar_type(int(np.clip(slab.max(), 0, None))))


def _check_overlap(volume: Volume, grid: Grid) -> None:
    (low, high), (scan_low, scan_high) = boxes = [_box_mm(volume.grid), _box_mm(grid)]
    if (high <= scan_low).any() or (low >= scan_high).any():
        mask, scan = (
            ", ".join(f"{axis} {start:.0f} to {end:.0f}" for axis, start, end in zip("xyz", *box, strict=True))
            for box in boxes
        )
        raise InputError(
            f"{volume.name} does not overlap the scan: it covers {mask}, and the scan {scan} (LPS mm). "
            "Check that it belongs to this scan, and that it was saved with the scan's origin and direction."
        )


def _box_mm(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    corners, half_voxel = corners_mm(grid), np.abs(grid.cosines) @ grid.spacing / 2
    return corners.min(axis=0) - half_voxel, corners.max(axis=0) + half_voxel


def _slicer_segmentation(path: Path) -> Volume | None:
    """In a .seg.nrrd the numbers follow the order in which segments were made; their names say what they are."""
    with quietly(), reading(path, NRRD) as reader:
        fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        segments = [key.removesuffix("ID") for key in fields if re.fullmatch(r"Segment\d+_ID", key)]
        if not segments:
            return None
        grid = grid_of(reader, str(path), fewest_slices=1)
        check_size((*grid.size[:2], grid.size[2] * reader.GetNumberOfComponents()), str(path), fewest_slices=1)
        layers = sitk.GetArrayFromImage(reader.Execute()).reshape(*grid.size[::-1], -1)
    segments.sort(key=lambda prefix: (len(prefix), prefix))
    labels = np.zeros(layers.shape[:3], np.min_scalar_type(len(segments)))
    numbers = _numbers_for([fields.get(f"{prefix}Name", "") for prefix in segments])
    for index, (prefix, number) in enumerate(zip(segments, numbers, strict=True)):
        try:  # before Slicer 4.11, each segment had a layer to itself and neither field
            inside = layers[..., int(fields.get(f"{prefix}Layer", index))] == int(fields.get(f"{prefix}LabelValue", 1))
        except (IndexError, ValueError) as error:
            raise damaged(path) from error
        if number:
            labels[inside] = number
    return Volume(str(path), grid, slabs_of(labels))


def _numbers_for(names: list[str]) -> list[int]:
    """1 for the right lung, 2 for the left and 0 for the rest; 1, 2, 3... if no segment is named as a lung."""
    words = [set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())) for name in names]
    lungs = [bool(each & {"lung", "lungs", "lobe"}) or each in ({"right"}, {"left"}) for each in words]
    sides = [
        lung * (1 if each & {"right", "r", "rt", "middle"} else 2 if each & {"left", "l", "lt"} else 0)
        for lung, each in zip(lungs, words, strict=True)
    ]
    return sides if any(sides) else list(map(int, lungs)) if any(lungs) else list(range(1, len(names) + 1))
