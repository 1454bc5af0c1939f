"""A DICOM Segmentation that refers to the slices it was made from."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pydicom
from skimage.color import rgb2lab

from lungseg.errors import InputError
from lungseg.io.dicom.header import ignoring_nonconformance
from lungseg.io.dicom.series import Series
from lungseg.io.read import read_scan
from lungseg.io.regrid import resample
from lungseg.io.scan import voxel_hash
from lungseg.io.sources import existing, opening
from lungseg.io.terminology import Code, Segment
from lungseg.io.volume import Volume
from lungseg.review import case
from lungseg.review.review import Review
from lungseg.version import __version__

try:
    import highdicom
except ImportError:
    raise InputError('DICOM SEG needs highdicom. Install it with: pip install "highdicom>=0.23"') from None

_SERIES_NUMBER = 900
_ARTIFICIAL_INTELLIGENCE = Code("DCM", "123110", "Artificial Intelligence")
_MAY_BE_EMPTY = "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime"
"""The standard wants these present, if only empty, but anonymisers remove them."""


def dicom_segmentation(review: Review, segments: list[Segment]) -> pydicom.Dataset:
    """It carries the patient and study of the source, as it must for an archive to file it there."""
    link = review.scan.source
    if "series_uid" not in link and review.folder:  # the case holds its own regular copy of the scan
        link = case.read_source(review.folder)
    not_dicom = InputError(
        "A DICOM SEG refers to the slices of a DICOM series, and this case was not made from one. "
        "Give the series that the scan was converted from with --scan, or export .seg.nrrd."
    )
    if "series_uid" not in link:
        raise not_dicom
    with existing(link["path"]) as path, opening(path, link.get("series")) as volume:
        if volume.series is None:
            raise not_dicom
        labels = _labels_on_slices(review, volume, volume.series, link, segments)
        with ignoring_nonconformance():
            warnings.filterwarnings("ignore", module="highdicom")  # it quotes patients' names that it dislikes
            try:
                return _segmentation(labels, volume.series, segments, bool(review.commands))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"The headers of {path} do not allow a valid DICOM SEG ({error}). Export .seg.nrrd instead."
                ) from error


def _labels_on_slices(
    review: Review, volume: Volume, series: Series, link: dict[str, Any], segments: list[Segment]
) -> np.ndarray:
    """Segment numbers, which must have no gaps, for each slice of the stack as it was acquired."""
    scan = review.scan
    if scan.source is not link:
        scan = read_scan(series, hu_offset=link.get("hu_offset", 0), orientation=link.get("orientation"))
        if voxel_hash(scan) != review.voxel_hash:
            raise InputError(f"{link['path']} is no longer the scan of this case. Give the right one with --scan.")
    numbers = np.zeros(256, np.uint8)
    numbers[[segment.label for segment in segments]] = range(1, len(segments) + 1)
    labels = review.result().relabel(numbers).decode()
    acquired = replace(volume.grid, orientation=scan.grid.orientation)
    stored = acquired.to_stored(labels if acquired == scan.grid else resample(labels, scan.grid, acquired, labels=True))
    return stored if volume.heights is None else stored[np.rint(volume.heights).astype(int)]


def _segmentation(labels: np.ndarray, series: Series, segments: list[Segment], reviewed: bool) -> pydicom.Dataset:
    paths = list(dict.fromkeys(piece.path for piece in series.stack))
    sources = [_source(path, series) for path in paths]
    if len(paths) < len(series.stack):
        if len(paths) > 1:
            raise ValueError("the series is split over several multi-frame files")
        frames = np.zeros((int(sources[0].NumberOfFrames), *labels.shape[1:]), np.uint8)
        frames[[piece.frame for piece in series.stack]] = labels
        labels = frames
    return highdicom.seg.Segmentation(
        source_images=sources,
        pixel_array=np.ascontiguousarray(labels),
        segmentation_type=highdicom.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_description(number, each, reviewed) for number, each in enumerate(segments, start=1)],
        series_instance_uid=highdicom.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="LungSeg",
        manufacturer_model_name="LungSeg",
        software_versions=__version__,
        device_serial_number="0",
        series_description="LungSeg lungs (research use)",
        content_label="LUNGS",
        specific_character_set="ISO_IR 192",
    )


def _source(path: str, series: Series) -> pydicom.Dataset:
    """The header, made consistent in memory: readers of a SEG take the slice step from these fields."""
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    header.decode()
    for keyword in _MAY_BE_EMPTY.split():
        header.setdefault(keyword, "")
    if "ImagePositionPatient" in header:
        header.SliceThickness = header.SpacingBetweenSlices = f"{series.step_mm:.8g}"
        header.ImageOrientationPatient = [f"{cosine:.8g}" for cosine in series.slices[0].cosines]
    return header


def _description(number: int, segment: Segment, reviewed: bool) -> highdicom.seg.SegmentDescription:
    kinds = highdicom.seg.SegmentAlgorithmTypeValues
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment.name,
        segmented_property_category=_concept(segment.category),
        segmented_property_type=_concept(segment.kind),
        algorithm_type=kinds.SEMIAUTOMATIC if reviewed else kinds.AUTOMATIC,
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            name="LungSeg", family=_concept(_ARTIFICIAL_INTELLIGENCE), version=__version__
        ),
    )
    if segment.side:
        kind = description.SegmentedPropertyTypeCodeSequence[0]
        kind.SegmentedPropertyTypeModifierCodeSequence = [_concept(segment.side)]
    description.RecommendedDisplayCIELabValue = list(
        highdicom.color.CIELabColor(*rgb2lab(np.array(segment.color)).tolist()).value
    )
    return description


def _concept(code: Code) -> highdicom.sr.CodedConcept:
    return highdicom.sr.CodedConcept(code.value, code.scheme, code.meaning)
