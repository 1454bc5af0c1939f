"""The tie between a review and its scan, which may move or be gone."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.grid import Grid
from lungseg.io.read import read_linked, read_scan
from lungseg.io.scan import Scan, voxel_hash
from lungseg.review import case

_OWN_FIELDS = ("format", "format_version", "voxel_hash", "relative_path", "scan_in_case")


@dataclass(frozen=True)
class ScanFacts:
    """What the report says of the scan. Nothing here identifies a patient."""

    acquisition: dict[str, Any]
    warnings: tuple[str, ...]
    concerns: tuple[str, ...]
    regridded: bool

    @classmethod
    def of(cls, scan: Scan) -> "ScanFacts":
        def without_path(text: str) -> str:
            return text.replace(str(scan.source["path"]), "the scan") if scan.source.get("path") else text

        warnings, concerns = (tuple(map(without_path, texts)) for texts in (scan.warnings, scan.concerns))
        return cls(scan.acquisition, warnings, concerns, scan.regridded)


class ScanLink:
    def __init__(self, grid: Grid, facts: ScanFacts, source: dict[str, Any], scan: Scan | None = None) -> None:
        self.facts = facts
        self.source = {name: value for name, value in source.items() if name not in _OWN_FIELDS}
        self._grid, self._scan = grid, scan
        self._has_looked = False
        self._copy: Path | None = None
        self._moved_with_case: Path | None = None

    @classmethod
    def from_case(cls, folder: Path, grid: Grid, facts: ScanFacts, expected_hash: str) -> "ScanLink":
        stored = case.read_source(folder)
        if stored["voxel_hash"] != expected_hash:
            raise InputError(f"{folder / case.SOURCE} belongs to another scan than the rest of the case. Restore it.")
        link = cls(grid, facts, stored)
        link.voxel_hash = expected_hash
        link._copy = folder / case.SCAN if stored.get("scan_in_case") else None
        link._moved_with_case = folder / str(stored["relative_path"]) if stored.get("relative_path") else None
        return link

    @cached_property
    def voxel_hash(self) -> str:
        return voxel_hash(self.scan())

    def stored(self, folder: Path, scan_in_case: bool) -> dict[str, Any]:
        """The content of source.json in `folder`."""
        stored = self.source | {"voxel_hash": self.voxel_hash, "scan_in_case": scan_in_case}
        if self.source.get("path"):
            with suppress(ValueError):  # On Windows, no relative path leads to another drive.
                stored["relative_path"] = Path(os.path.relpath(self.source["path"], folder)).as_posix()
        return stored

    def scan(self) -> Scan:
        if self._scan is None:
            self._find()
        assert self._scan is not None
        return self._scan

    def scan_if_found(self) -> Scan | None:
        """Looks only once, since finding that a scan has changed takes as long as reading it."""
        if not self._has_looked:
            self._has_looked = True
            with suppress(InputError):
                self.scan()
        return self._scan

    def _find(self) -> None:
        if self._copy:
            with suppress(InputError):
                self._scan = self._checked(read_scan(self._copy, orientation=self._grid.orientation))
                return
        problem = "The scan of this case " + (
            f"is no longer at {self.source['path']}." if self.source.get("path") else "is linked to no file."
        )
        places = (Path(str(place)).resolve() for place in (self.source.get("path"), self._moved_with_case) if place)
        for place in filter(os.path.exists, dict.fromkeys(places)):
            try:
                return self.attach(place)
            except InputError as error:
                problem = f"{place} is no longer the scan of this case. {error}"
        raise InputError(f"{problem} Link it again: lungseg finish CASE --scan SCAN, or review.link(scan).")

    def attach(self, source: Scan | str | Path | sitk.Image) -> None:
        scan = self._checked(source if isinstance(source, Scan) else read_linked(self.source, source))
        self._scan = scan
        if scan.source.get("path"):
            self.source = self.source | scan.source

    def _checked(self, scan: Scan) -> Scan:
        if voxel_hash(scan) != self.voxel_hash:
            raise InputError("This is not the scan that the case was made from: its voxels differ.")
        corners = list(product(*((0, size - 1) for size in self._grid.shape)))
        shift_mm = np.abs(scan.grid.point_of(corners) - self._grid.point_of(corners)).max()
        if shift_mm > min(self._grid.spacing) / 2:
            raise InputError(
                f"This scan has the case's voxels, but lies up to {shift_mm:.1f} mm from where they were, so the masks "
                "would not fit it. Use the scan as it was segmented."
            )
        return scan
