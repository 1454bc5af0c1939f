"""The few facts that we need from a DICOM file, read in one pass that stops before the pixels."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pydicom import Dataset, dcmread
from pydicom.multival import MultiValue
from pydicom.tag import Tag

_NATIVE_LITTLE_ENDIAN = {"1.2.840.10008.1.2": 8, "1.2.840.10008.1.2.1": 12}
"""Transfer syntaxes whose pixels lie in the file as they do in memory, with the bytes from the tag to the value."""
_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_KEYWORDS = """
    SOPClassUID SOPInstanceUID StudyInstanceUID SeriesInstanceUID PatientID Modality SeriesNumber SeriesDescription
    ImageType AcquisitionNumber ConvolutionKernel SliceThickness KVP Rows Columns NumberOfFrames SamplesPerPixel
    BitsAllocated BitsStored PixelRepresentation PixelSpacing ImagePositionPatient ImageOrientationPatient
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
    image_type: str = ""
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


@contextmanager
def ignoring_nonconformance() -> Iterator[None]:
    """pydicom warns of every value that breaks the standard, and quotes it; few real files have none."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_slices(path: Path) -> list[Slice]:
    """The frames of a DICOM file; none if it is some other file."""
    try:
        with path.open("rb") as file, ignoring_nonconformance():
            return _parse(file, str(path)) if starts_like_dicom(file) else []
    except Exception:  # pydicom raises a dozen unrelated types on a damaged file
        return [Slice(str(path), damaged=True)]


def starts_like_dicom(file: BinaryIO) -> bool:
    """Old archives leave out the preamble, and start with the file meta group or the identifying group."""
    start = file.read(132)
    file.seek(0)
    return start[128:] == b"DICM" or (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00")


def _parse(file: BinaryIO, path: str) -> list[Slice]:
    header = dcmread(file, stop_before_pixels=True, force=True, specific_tags=_TAGS)
    if header.file_meta.get("MediaStorageSOPClassUID") == "1.2.840.10008.1.3.10":  # DICOMDIR
        return []
    common = Slice(
        path,
        study_uid=_text(header, "StudyInstanceUID"),
        series_uid=_text(header, "SeriesInstanceUID"),
        sop_uid=_text(header, "SOPInstanceUID"),
        patient=hashlib.sha256(_text(header, "PatientID").encode()).hexdigest()[:16],
        modality=_text(header, "Modality").upper(),
        series_number=_whole(header, "SeriesNumber"),
        description=_text(header, "SeriesDescription"),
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
        return [common._replace(damaged=not common.modality)]
    common = common._replace(**_frame_facts(header))
    for macro in _macros(header.get("SharedFunctionalGroupsSequence") or []):
        common = common._replace(**_frame_facts(macro))
    start = _plain_pixels_at(file, header) if common.bits_allocated == 16 and common.samples == 1 else None
    slices = []
    for frame, groups in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]):
        facts = {name: value for macro in _macros([groups]) for name, value in _frame_facts(macro).items()}
        pixels_at = None if start is None else start + 2 * frame * common.rows * common.columns
        slices.append(common._replace(frame=frame, pixels_at=pixels_at, **facts))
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


def _plain_pixels_at(file: BinaryIO, header: Dataset) -> int | None:
    """pydicom leaves the file at the tag before which it stopped."""
    skip = _NATIVE_LITTLE_ENDIAN.get(header.file_meta.get("TransferSyntaxUID", ""))
    tag_at = file.tell()
    opening = file.read(6)
    explicit = opening[4:] in (b"OW", b"OB")
    return tag_at + skip if skip and opening[:4] == _PIXEL_DATA and explicit == (skip == 12) else None


def _values(header: Dataset, keyword: str) -> list[Any]:
    value = header.get(keyword)
    return list(value) if isinstance(value, MultiValue) else [] if value is None or value == "" else [value]


def _text(header: Dataset, keyword: str) -> str:
    return "\\".join(map(str, _values(header, keyword))).strip()


def _numbers(header: Dataset, keyword: str) -> tuple[float, ...]:
    return tuple(map(float, _values(header, keyword)))


def _number(header: Dataset, keyword: str) -> float | None:
    return next(iter(_numbers(header, keyword)), None)


def _whole(header: Dataset, keyword: str) -> int | None:
    number = _number(header, keyword)
    return None if number is None else int(number)
