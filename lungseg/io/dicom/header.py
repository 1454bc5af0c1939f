"""The few facts that we need from a DICOM file, read in one pass that stops before the pixels."""

import hashlib
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pydicom import Dataset, dcmread

from lungseg.io.dicom.values import number, numbers, tag_of, text, whole

_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_CT_IMAGE = "1.2.840.10008.5.1.4.1.1.2"
_DICOMDIR = "1.2.840.10008.1.3.10"
_DEFLATED = "1.2.840.10008.1.2.1.99"
_KEYWORDS = """
    SOPClassUID SOPInstanceUID StudyInstanceUID SeriesInstanceUID PatientID Modality SeriesNumber SeriesDescription
    ImageType AcquisitionNumber ConvolutionKernel SliceThickness KVP Rows Columns NumberOfFrames SamplesPerPixel
    BitsAllocated BitsStored PixelRepresentation PixelSpacing ImagePositionPatient ImageOrientationPatient
    InstanceNumber BodyPartExamined
    RescaleSlope RescaleIntercept SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
"""
_TAGS = [tag_of(keyword) for keyword in _KEYWORDS.split()]


class Slice(NamedTuple):
    """One frame of a file. A file without pixels gives one with no rows. Plain values only, so it fits in JSON."""

    path: str
    frame: int = 0
    study_uid: str = ""
    series_uid: str = ""
    sop_uid: str = ""
    patient: str = ""
    """A digest of the patient's ID: enough to tell patients apart."""
    modality: str = ""
    series_number: int | None = None
    description: str = ""
    """Free text that can hold a name. For --series to match; never shown or stored."""
    body_part: str = ""
    image_type: str = ""
    instance_number: int | None = None
    acquisition_number: int | None = None
    kernel: str = ""
    thickness_mm: float | None = None
    kvp: float | None = None
    rows: int = 0
    columns: int = 0
    samples: int = 1
    bits_allocated: int = 16
    bits_stored: int = 16
    signed: bool = False
    pixel_mm: tuple[float, ...] = ()
    """Between columns, then between rows."""
    position_mm: tuple[float, ...] = ()
    cosines: tuple[float, ...] = ()
    slope: float = 1.0
    intercept: float = 0.0
    pixels_at: int | None = None
    """Where the frame starts in the file, if it is stored as plain 16-bit values."""
    damaged: bool = False

    @property
    def is_placed(self) -> bool:
        if (len(self.pixel_mm), len(self.position_mm), len(self.cosines)) != (2, 3, 6):
            return False
        across, down = self.cosines[:3], self.cosines[3:]
        return min(self.pixel_mm) > 0 and min(math.hypot(*across), math.hypot(*down), math.dist(across, down)) > 0.9


@contextmanager
def ignoring_nonconformance() -> Iterator[None]:
    """pydicom warns of every value that breaks the standard, and quotes it; few real files have none."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_slices(path: Path) -> list[Slice]:
    """The frames of a DICOM file; none if it is some other file."""
    certain = path.suffix.lower() in (".dcm", ".ima")
    try:
        with path.open("rb") as file, ignoring_nonconformance():
            start = file.read(132)
            certain |= start[128:] == b"DICM"
            # Old archives leave out the preamble, and start with the file meta group or the identifying group.
            if certain or (start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0"):
                file.seek(0)
                return _parse(file, str(path))
    except Exception:  # pydicom raises a dozen unrelated types on a damaged file
        return [Slice(str(path), damaged=True)] if certain else []
    return []


def _parse(file: BinaryIO, path: str) -> list[Slice]:
    header = dcmread(file, stop_before_pixels=True, force=True, specific_tags=_TAGS)
    kind = text(header, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID")
    if kind == _DICOMDIR:
        return []
    if not (text(header, "SeriesInstanceUID") or whole(header, "Rows")):
        raise EOFError
    common = Slice(
        path,
        study_uid=text(header, "StudyInstanceUID"),
        series_uid=text(header, "SeriesInstanceUID"),
        sop_uid=text(header, "SOPInstanceUID"),
        patient=hashlib.sha256(text(header, "PatientID").encode()).hexdigest()[:16],
        modality=text(header, "Modality").upper(),
        series_number=whole(header, "SeriesNumber"),
        description=text(header, "SeriesDescription"),
        body_part=text(header, "BodyPartExamined"),
        instance_number=whole(header, "InstanceNumber"),
        acquisition_number=whole(header, "AcquisitionNumber"),
        kvp=number(header, "KVP"),
        rows=whole(header, "Rows") or 0,
        columns=whole(header, "Columns") or 0,
        samples=whole(header, "SamplesPerPixel") or 1,
        bits_allocated=whole(header, "BitsAllocated") or 16,
        bits_stored=whole(header, "BitsStored") or 16,
        signed=bool(whole(header, "PixelRepresentation")),
    )
    if not common.rows or common.modality not in ("CT", ""):
        return [common._replace(damaged=not common.rows and kind.startswith(_CT_IMAGE))]
    common = common._replace(**_frame_facts(header))
    for macro in _macros(header.get("SharedFunctionalGroupsSequence") or []):
        common = common._replace(**_frame_facts(macro))
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
    if (whole(header, "NumberOfFrames") or 1) != len(per_frame):
        return [common._replace(position_mm=())]
    frame_bytes = common.rows * common.columns * common.samples * common.bits_allocated // 8
    start, complete = _find_pixels(file, header, len(per_frame) * frame_bytes)
    plain = common.bits_allocated == 16 and common.samples == 1
    slices = []
    for frame, groups in enumerate(per_frame):
        facts = {name: value for macro in _macros([groups]) for name, value in _frame_facts(macro).items()}
        pixels_at = start + frame * frame_bytes if start and plain else None
        slices.append(common._replace(frame=frame, pixels_at=pixels_at, damaged=not complete, **facts))
    return slices


def _macros(functional_groups: list[Dataset]) -> list[Dataset]:
    """Enhanced CT keeps the usual attributes one level down, each in a sequence of one item."""
    return [
        element.value[0]
        for groups in functional_groups
        for element in groups
        if element.VR == "SQ" and element.value and not element.is_private
    ]


def _frame_facts(header: Dataset) -> dict[str, Any]:
    facts = {
        "image_type": (text(header, "FrameType") or text(header, "ImageType")).upper(),
        "kernel": text(header, "ConvolutionKernel"),
        "thickness_mm": number(header, "SliceThickness"),
        "pixel_mm": numbers(header, "PixelSpacing")[::-1],
        "position_mm": numbers(header, "ImagePositionPatient"),
        "cosines": numbers(header, "ImageOrientationPatient"),
        "slope": number(header, "RescaleSlope"),
        "intercept": number(header, "RescaleIntercept"),
    }
    return {name: value for name, value in facts.items() if value}


def _find_pixels(file: BinaryIO, header: Dataset, pixel_bytes: int) -> tuple[int | None, bool]:
    """Where uncompressed little-endian pixels start, and whether the file holds all its pixels; GDCM does not tell."""
    if text(header.file_meta, "TransferSyntaxUID") == _DEFLATED:
        return None, True
    tag_at = file.tell()  # pydicom leaves the file at the tag before which it stopped
    opening = file.read(12)
    length_at = 8 if opening[4:6] in (b"OW", b"OB") else 4
    size = file.seek(0, os.SEEK_END)
    if opening[length_at : length_at + 4] == b"\xff" * 4:
        file.seek(max(tag_at, size - 2**14))
        return None, _END_OF_FRAGMENTS in file.read()
    start = tag_at + length_at + 4
    return start if opening[:4] == _PIXEL_DATA else None, start + pixel_bytes <= size
