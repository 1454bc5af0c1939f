"""DICOM files made from an image, the way scanners and archives write them."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, RLELossless, generate_uid

IDENTITY = {"PatientName": "Doe^Jane", "PatientID": "MRN7654321", "PatientBirthDate": "19510203"}
STUDY_UID = generate_uid(entropy_srcs=["study"])


def dataset(**tags):
    """A header. A tag that is None is left out."""
    usual = {
        "SOPClassUID": CTImageStorage,
        "SOPInstanceUID": generate_uid(),
        "StudyInstanceUID": STUDY_UID,
        "SeriesInstanceUID": generate_uid(),
        "StudyDate": "20200304",
        "Modality": "CT",
        "SeriesNumber": 2,
    }
    header = item(**usual | IDENTITY | tags)
    header.file_meta = FileMetaDataset()
    header.file_meta.MediaStorageSOPClassUID = header.SOPClassUID
    header.file_meta.MediaStorageSOPInstanceUID = header.SOPInstanceUID
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return header


def item(**tags):
    header = Dataset()
    for keyword, value in tags.items():
        if value is not None:
            setattr(header, keyword, value)
    return header


def slices_of(image, slopes=(1,), intercept=-1024, stored_type=np.int16, **tags):
    """One dataset a slice. The slopes are taken in turn."""
    shared = {
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(entropy_srcs=["frame"]),
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ConvolutionKernel": "B30f",
        "SliceThickness": _decimals([image.GetSpacing()[2]])[0],
        "PixelSpacing": _decimals(image.GetSpacing()[1::-1]),
        "ImageOrientationPatient": _decimals(np.reshape(image.GetDirection(), (3, 3)).T[:2].ravel()),
        "Rows": image.GetHeight(),
        "Columns": image.GetWidth(),
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": int(stored_type == np.int16),
        "RescaleIntercept": intercept,
    }
    slices = []
    for index, values in enumerate(sitk.GetArrayFromImage(image)):
        slope = slopes[index % len(slopes)]
        position = _decimals(image.TransformIndexToPhysicalPoint((0, 0, index)))
        own = {"InstanceNumber": index + 1, "ImagePositionPatient": position, "RescaleSlope": slope}
        slices.append(dataset(**shared | own | tags))
        stored = np.rint((values.astype(float) - intercept) / slope).astype(int).astype(stored_type)
        slices[-1].add_new("PixelData", "OW", stored.tobytes())
    return slices


def enhanced(slices):
    """The slices as the frames of one enhanced CT."""
    first = slices[0]
    moved = ("PixelSpacing", "SliceThickness", "ImageOrientationPatient", "ImagePositionPatient", "ConvolutionKernel")
    skipped = (*moved, "RescaleSlope", "RescaleIntercept", "PixelData")
    kept = {element.keyword: element.value for element in first if element.keyword not in skipped}
    header = dataset(**kept | {"SOPClassUID": EnhancedCTImageStorage, "NumberOfFrames": len(slices)})
    header.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness)],
            PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
            CTReconstructionSequence=[item(ConvolutionKernel=first.ConvolutionKernel)],
        )
    ]
    header.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=frame.ImagePositionPatient)],
            PixelValueTransformationSequence=[
                item(RescaleSlope=frame.RescaleSlope, RescaleIntercept=frame.RescaleIntercept, RescaleType="HU")
            ],
        )
        for frame in slices
    ]
    header.add_new("PixelData", "OW", b"".join(frame.PixelData for frame in slices))
    return header


def compress(header, codec):
    """Without loss, as "RLE", "JPEG" or "JPEG2000". For the last two, ITK's GDCM makes the code stream."""
    if codec == "RLE":
        header.compress(RLELossless)
        return header
    streams = []
    with tempfile.TemporaryDirectory() as folder:
        for frame in header.pixel_array.reshape(-1, header.Rows, header.Columns):
            path = Path(folder) / "frame.dcm"
            sitk.WriteImage(sitk.GetImageFromArray(frame), path, True, compressor=codec)
            encoded = pydicom.dcmread(path)
            streams.append(encoded.PixelData[16 + int.from_bytes(encoded.PixelData[4:8], "little") :])
    header.add_new("PixelData", "OB", encapsulate(streams))
    header["PixelData"].is_undefined_length = True
    header.file_meta.TransferSyntaxUID = encoded.file_meta.TransferSyntaxUID
    return header


def save(slices, folder, name="{:03}.dcm"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, header in enumerate(slices):
        if pydicom.__version__.startswith("2."):
            syntax = header.file_meta.TransferSyntaxUID
            header.is_little_endian, header.is_implicit_VR = syntax.is_little_endian, syntax.is_implicit_VR
            header.save_as(folder / name.format(index), write_like_original=False)
        else:
            header.save_as(folder / name.format(index), enforce_file_format=True)
    return folder


def write_series(folder, image, name="{:03}.dcm", **tags):
    return save(slices_of(image, **tags), folder, name)


def _decimals(values):
    return [f"{value:.8g}" for value in values]
