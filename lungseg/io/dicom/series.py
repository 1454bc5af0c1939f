"""A series of slices, and what its headers say about its use for lungs."""

from dataclasses import dataclass
from pathlib import Path

from lungseg.io.dicom.header import Slice


@dataclass(frozen=True)
class Series:
    """`read_scan` takes one of these in place of a path, and does not search or parse the headers again."""

    slices: tuple[Slice, ...]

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
    def files(self) -> list[Path]:
        return [Path(path) for path in sorted({piece.path for piece in self.slices})]

    @property
    def folder(self) -> Path:
        return self.files[0].parent

    @property
    def label(self) -> str:
        """Identifies nobody."""
        return f"series {self.number} ({len(self.slices)} slices)"
