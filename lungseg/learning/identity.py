"""Which scans belong to one patient. What is found here is never stored, only salted keys of it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Identity:
    scan: str
    patient: str
    """The same as `scan` if nothing says who the patient is."""


def identify(source: Mapping[str, Any], voxel_hash: str, patient: str | None = None) -> Identity:
    """The patient is the one named, or else the DICOM header's, or else the DICOM study, or else just this scan."""
    named = _digest(patient.strip()) if patient and patient.strip() else _patient_in_header(source)
    return Identity(voxel_hash, named or str(source.get("study_uid") or voxel_hash))


def _digest(patient_id: str) -> str:
    """As the DICOM reader makes it, so that a patient who is named matches their own headers."""
    return hashlib.sha256(patient_id.encode()).hexdigest()[:16]


def _patient_in_header(source: Mapping[str, Any]) -> str | None:
    if not source.get("series_uid") or not source.get("path"):
        return None
    from lungseg.io.dicom.discover import files_under
    from lungseg.io.dicom.header import read_slices

    path = Path(str(source["path"]))
    with suppress(OSError):
        for file in files_under(path) if path.is_dir() else filter(Path.is_file, [path]):
            for piece in read_slices(file)[:1]:
                if piece.series_uid == source["series_uid"]:
                    return piece.patient if piece.patient != _digest("") else None
    return None
