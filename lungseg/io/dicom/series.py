"""Slices sorted into series that can each be stacked, and what their headers say about their use for lungs."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lungseg.io.dicom.header import Slice
from lungseg.io.dicom.kernels import kernel_name
from lungseg.io.limits import FEWEST_SLICES

SAME_PLACE_MM = 0.02
_NOT_CT = {
    "MR": "MR, not CT",
    "PT": "PET, not CT",
    "NM": "nuclear medicine, not CT",
    "US": "ultrasound, not CT",
    **dict.fromkeys(("CR", "DX", "RG", "MG", "XA", "RF"), "a radiograph, not CT"),
    **dict.fromkeys(("SEG", "RTSTRUCT"), "a segmentation (label map or contours), not CT"),
    **dict.fromkeys(("SR", "DOC"), "a report, not CT"),
}


@dataclass(frozen=True)
class Series:
    """`read_scan` takes one of these in place of a path, and does not search or parse the headers again."""

    slices: tuple[Slice, ...]
    part: int = 0
    """Counts from 1 where one DICOM series holds several stacks, such as two breath-holds."""
    broken_files: tuple[str, ...] = ()
    """Files of this series that are cut off."""
    unreadable_neighbours: int = 0
    """DICOM files in its folder that are too damaged to tell whose they are."""

    @property
    def uid(self) -> str:
        return self.slices[0].series_uid

    @property
    def study_uid(self) -> str:
        return self.slices[0].study_uid

    @property
    def number(self) -> int | None:
        return self.slices[0].series_number

    @property
    def selector(self) -> str:
        """The value of --series that picks exactly this one, in any folder."""
        return self.uid + self._part_suffix

    @property
    def short_selector(self) -> str:
        return ("unnumbered" if self.number is None else str(self.number)) + self._part_suffix

    @property
    def _part_suffix(self) -> str:
        return f":{self.part}" if self.part else ""

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in sorted({piece.path for piece in self.slices})]

    @property
    def folder(self) -> Path:
        return Path(os.path.commonpath([path.parent for path in self.files]))

    @property
    def label(self) -> str:
        """Identifies nobody."""
        if self.flaw:
            return f"series {self.short_selector}"
        facts = [f"{len(self.stack)} slices {self.step_mm:.3g} mm apart", kernel_name(self.slices[0].kernel)]
        return f"series {self.short_selector} ({', '.join(filter(None, facts))})"

    @cached_property
    def flaw(self) -> str:
        """Why it cannot be segmented, if so."""
        first = self.slices[0]
        if first.modality not in ("CT", ""):
            return _NOT_CT.get(first.modality, "not CT")
        if first.damaged and not first.rows:
            return "truncated or damaged"
        if "LOCALIZER" in first.image_type:
            return "a scout (a radiograph for planning)"
        if not first.rows:
            return "not an image"
        if first.samples > 1 or first.bits_allocated <= 8:
            return "8-bit or colour pictures, in which the HU are lost"
        if not first.is_placed:
            return "without slice positions or a pixel spacing above 0, as screenshots and dose reports are"
        if len(self.stack) < FEWEST_SLICES:
            return "one slice" if len(self.stack) == 1 else f"only {len(self.stack)} slices"
        return ""

    @cached_property
    def cosines(self) -> np.ndarray:
        """Unit vectors, as columns: along a row, down a column, and normal to the slices."""
        across, down = np.reshape(self.slices[0].cosines, (2, 3))
        axes = np.column_stack([across, down, np.cross(across, down)])
        return axes / np.linalg.norm(axes, axis=0)

    @cached_property
    def places(self) -> list[list[Slice]]:
        """The slices at each position along the normal; of those at one position, the first acquired comes first."""
        places: list[list[Slice]] = []
        last_mm = -np.inf
        for height_mm, piece in sorted((self.height_mm(piece), piece) for piece in self.slices):
            if height_mm - last_mm > SAME_PLACE_MM:
                places.append([])
            places[-1].append(piece)
            last_mm = height_mm
        return [sorted(place, key=lambda piece: (piece.damaged, piece.instance_number or 0)) for place in places]

    @cached_property
    def stack(self) -> list[Slice]:
        return [place[0] for place in self.places]

    @cached_property
    def steps_mm(self) -> np.ndarray:
        return np.diff([self.height_mm(piece) for piece in self.stack])

    @property
    def step_mm(self) -> float:
        """The usual step: one that occurs, so that most slices keep their place on a regular grid."""
        return float(np.quantile(self.steps_mm, 0.5, method="lower"))

    def height_mm(self, piece: Slice) -> float:
        return float(self.cosines[:, 2] @ piece.position_mm)


def sort_into_series(slices: Iterable[Slice], unreadable: Callable[[Path], int] = lambda folder: 0) -> list[Series]:
    """The slices are of one study. `unreadable` counts the hopeless files in a folder."""
    found = []
    for members in _grouped(slices, lambda piece: piece.series_uid):
        broken = tuple(piece.path for piece in members if piece.damaged and not piece.rows)
        images = [piece for piece in members if piece.path not in broken] or members
        stacks = [stack for alike in _alike(images) for stack in _split_repeats(alike)]
        stacks.sort(key=lambda stack: (-len(stack), min((p.acquisition_number or 0, p.sop_uid) for p in stack)))
        several = sum(len(stack) >= FEWEST_SLICES for stack in stacks) > 1
        for part, stack in enumerate(stacks, start=1):
            neighbours = unreadable(Path(stack[0].path).parent)
            found.append(Series(tuple(stack), part if several or part > 1 else 0, broken, neighbours))
    return sorted(found, key=lambda series: (series.number or 0, series.selector))


def _grouped(slices: Iterable[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for piece in slices:
        groups[key(piece)].append(piece)
    return list(groups.values())


def _alike(slices: list[Slice]) -> list[list[Slice]]:
    """Groups with one matrix, pixel size and orientation, but for rounding. A series can hold its own scout."""
    groups: list[list[Slice]] = []
    for exact in _grouped(slices, lambda piece: (_kind(piece), piece.pixel_mm, piece.cosines)):
        same = next((group for group in groups if _stackable(group[0], exact[0])), None)
        if same:
            same += exact
        else:
            groups.append(exact)
    return groups


def _kind(piece: Slice) -> Hashable:
    return piece.modality, piece.rows, piece.columns, piece.samples, piece.is_placed, "LOCALIZER" in piece.image_type


def _stackable(one: Slice, other: Slice) -> bool:
    return _kind(one) == _kind(other) and (
        not one.is_placed or np.allclose(one.pixel_mm + one.cosines, other.pixel_mm + other.cosines, rtol=0, atol=1e-3)
    )


def _split_repeats(slices: list[Slice]) -> list[list[Slice]]:
    """Acquisitions or kernels that cover the same ground are scans of their own; those that follow on are one."""
    parts = _grouped(slices, lambda piece: (piece.acquisition_number, piece.kernel))
    if len(parts) == 1 or not slices[0].is_placed:
        return [slices]
    whole = Series(tuple(slices))
    lengths_mm = [np.ptp([whole.height_mm(piece) for piece in part]) for part in parts]
    overlap_mm = sum(lengths_mm) - whole.steps_mm.sum()
    return parts if overlap_mm > 0.5 * sorted(lengths_mm)[-2] > 0 else [slices]
