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
from pydicom.multival import MultiValue
from pydicom.tag import Tag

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
_TAGS = [Tag(keyword) for keyword in _KEYWORDS.split()]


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
    kind = _text(header, "SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID", "")
    if kind == _DICOMDIR:
        return []
    if not (_text(header, "SeriesInstanceUID") or header.get("Rows")):
        raise EOFError
    common = Slice(
        path,
        study_uid=_text(header, "StudyInstanceUID"),
        series_uid=_text(header, "SeriesInstanceUID"),
        sop_uid=_text(header, "SOPInstanceUID"),
        patient=hashlib.sha256(_text(header, "PatientID").encode()).hexdigest()[:16],
        modality=_text(header, "Modality").upper(),
        series_number=_whole(header, "SeriesNumber"),
        description=_text(header, "SeriesDescription"),
        body_part=_text(header, "BodyPartExamined"),
        instance_number=_whole(header, "InstanceNumber"),
        acquisition_number=_whole(header, "AcquisitionNumber"),
        kvp=_number(header, "KVP"),
        rows=header.get("Rows") or 0,
        columns=header.get("Columns") or 0,
        samples=header.get("SamplesPerPixel") or 1,
        bits_allocated=header.get("BitsAllocated") or 16,
        bits_stored=header.get("BitsStored") or 16,
        signed=bool(header.get("PixelRepresentation")),
    )
    if not common.rows or common.modality not in ("CT", ""):
        return [common._replace(damaged=not common.rows and kind.startswith(_CT_IMAGE))]
    common = common._replace(**_frame_facts(header))
    for macro in _macros(header.get("SharedFunctionalGroupsSequence") or []):
        common = common._replace(**_frame_facts(macro))
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
    if (_whole(header, "NumberOfFrames") or 1) != len(per_frame):
        return [common._replace(position_mm=())]
    frame_bytes = common.rows * common.columns * common.samples * common.bits_allocated // 8
    start, whole = _find_pixels(file, header, len(per_frame) * frame_bytes)
    plain = common.bits_allocated == 16 and common.samples == 1
    slices = []
    for frame, groups in enumerate(per_frame):
        facts = {name: value for macro in _macros([groups]) for name, value in _frame_facts(macro).items()}
        pixels_at = start + frame * frame_bytes if start and plain else None
        slices.append(common._replace(frame=frame, pixels_at=pixels_at, damaged=not whole, **facts))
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
        "image_type": (_text(header, "FrameType") or _text(header, "ImageType")).upper(),
        "kernel": _text(header, "ConvolutionKernel"),
        "thickness_mm": _number(header, "SliceThickness"),
        "pixel_mm": _numbers(header, "PixelSpacing")[::-1],
        "position_mm": _numbers(header, "ImagePositionPatient"),
        "cosines": _numbers(header, "ImageOrientationPatient"),
        "slope": _number(header, "RescaleSlope"),
        "intercept": _number(header, "RescaleIntercept"),
    }
    return {name: value for name, value in facts.items() if value}


def _find_pixels(file: BinaryIO, header: Dataset, pixel_bytes: int) -> tuple[int | None, bool]:
    """Where uncompressed little-endian pixels start, and whether the file holds all its pixels; GDCM does not tell."""
    if header.file_meta.get("TransferSyntaxUID") == _DEFLATED:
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


def _values(header: Dataset, keyword: str) -> list[Any]:
    value = header.get(keyword)
    return list(value) if isinstance(value, MultiValue) else [] if value is None or value == "" else [value]


def _text(header: Dataset, keyword: str) -> str:
    return "\\".join(map(str, _values(header, keyword))).strip()


def _numbers(header: Dataset, keyword: str) -> tuple[float, ...]:
    """None at all if one is not a number, as happens with decimal commas and in anonymised files."""
    try:
        numbers = tuple(map(float, _values(header, keyword)))
    except ValueError:
        return ()
    return numbers if math.isfinite(sum(numbers)) else ()


def _number(header: Dataset, keyword: str) -> float | None:
    return next(iter(_numbers(header, keyword)), None)


def _whole(header: Dataset, keyword: str) -> int | None:
    number = _number(header, keyword)
    return None if number is None else int(number)
