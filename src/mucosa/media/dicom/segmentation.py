"""Writing a mask as a DICOM Segmentation (PS3.3 A.51), which a PACS viewer lays over its source image.

highdicom would do this, but it cannot be installed from wheels on Python 3.14. The tests read ours with it.
"""

from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.config import disable_value_validation
from pydicom.pixels import pack_bits
from pydicom.tag import Tag

import mucosa
from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.labels import Colour, LabelSet, label_key
from mucosa.media.dicom.header import dicom_faults, is_video, read_header

_REFERENCES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_PATIENT_AND_TRIAL_GROUPS = (0x0010, 0x0012)
# These may be empty but not absent, and anonymisers often remove them.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "PatientOrientation",
    "AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName",
)  # fmt: skip
_COPIED = (
    *_MAY_BE_EMPTY, "StudyInstanceUID", "StudyDescription", "IssuerOfAccessionNumberSequence",
    "ProcedureCodeSequence", "LossyImageCompression", "LossyImageCompressionRatio",
    "LossyImageCompressionMethod",
)  # fmt: skip
_ALWAYS = {
    "SOPClassUID": uid.SegmentationStorage, "Modality": "SEG", "SpecificCharacterSet": "ISO_IR 192",
    "SeriesNumber": 900, "SeriesDescription": "mucosa segmentation (research only)",
    "Manufacturer": "mucosa", "ManufacturerModelName": "mucosa", "DeviceSerialNumber": "0",
    "ImageType": ["DERIVED", "PRIMARY"], "ContentLabel": "MUCOSA", "ContentDescription": None,
    "SegmentationType": "BINARY", "SegmentsOverlap": "NO", "LossyImageCompression": "00",
    "SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PresentationLUTShape": "IDENTITY",
    "PixelRepresentation": 0, "BitsAllocated": 1, "BitsStored": 1, "HighBit": 0,
}  # fmt: skip


@disable_value_validation()  # Its warnings quote the patient's fields.
def write_dicom_segmentation(
    source_path: PathLike, mask: Pixels, labels: LabelSet, path: PathLike, model_name: str
) -> None:
    """One binary segment for each class after the first. It joins the source's patient and study.

    Raises `InputError` if the source is not a still that a segmentation can refer to.
    """
    source = _read_source(Path(source_path))
    with dicom_faults(source_path):
        segmentation = _joined_to(source, model_name)
        # The mask has square pixels, and the stored picture may not.
        stored = cv2.resize(mask, (source.Columns, source.Rows), interpolation=cv2.INTER_NEAREST_EXACT)
        numbers = range(1, len(labels))
        segmentation.SegmentSequence = [_segment(number, labels, model_name) for number in numbers]
        _add_frames(segmentation, source, np.array([stored == number for number in numbers], np.uint8))
        # Given the file, pydicom would report a full disk without its error number.
        segmentation.save_as(encoded := BytesIO(), enforce_file_format=True)
    with atomic_path(Path(path)) as temporary:
        temporary.write_bytes(encoded.getvalue())


def _read_source(path: Path) -> Dataset:
    source = read_header(path)
    with dicom_faults(path):
        if is_video(source):
            raise InputError(path, "a DICOM Segmentation is written for stills only")
        if missing := [keyword for keyword in _REFERENCES if not source.get(keyword)]:
            raise InputError(path, f"has no {missing[0]}, which a DICOM Segmentation must refer to")
        source.decode()  # Its text is written again as UTF-8.
    return source


def _joined_to(source: Dataset, model_name: str) -> Dataset:
    """A new instance in the source's study."""
    now = datetime.now()
    series = _item(SeriesInstanceUID=source.SeriesInstanceUID, ReferencedInstanceSequence=[_refer_to(source)])
    instance = _item(
        **_ALWAYS,
        **dict.fromkeys(_MAY_BE_EMPTY),
        # Results for one series form one series, as viewers expect.
        SeriesInstanceUID=uid.generate_uid(entropy_srcs=[source.SeriesInstanceUID, model_name]),
        SOPInstanceUID=uid.generate_uid(),
        InstanceNumber=max(1, int(source.get("InstanceNumber") or 1)),
        SoftwareVersions=mucosa.__version__,
        ContentDate=f"{now:%Y%m%d}",
        ContentTime=f"{now:%H%M%S}",
        ReferencedSeriesSequence=[series],
        SourceImageSequence=[_refer_to(source)],
    )
    for element in source:
        is_about_patient = element.tag.group in _PATIENT_AND_TRIAL_GROUPS
        if is_about_patient or (element.keyword in _COPIED and not element.is_empty):
            instance.add(element)
    instance.file_meta = FileMetaDataset(_item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    return instance


def _segment(number: int, labels: LabelSet, model_name: str) -> Dataset:
    name, algorithm = _long_string(labels.names[number]), _long_string(model_name)
    family = _code("123110", "DCM", "Artificial Intelligence")
    return _item(
        SegmentNumber=number,
        SegmentLabel=name,
        SegmentedPropertyCategoryCodeSequence=_code("49755003", "SCT", "Morphologically Abnormal Structure"),
        SegmentedPropertyTypeCodeSequence=(
            _code("41329004", "SCT", "Polyp") if label_key(name) == "polyp" else _code(name, "99MUCOSA", name)
        ),
        SegmentAlgorithmType="AUTOMATIC",
        SegmentAlgorithmName=algorithm,
        SegmentationAlgorithmIdentificationSequence=[
            _item(
                AlgorithmFamilyCodeSequence=family,
                AlgorithmName=algorithm,
                AlgorithmVersion=mucosa.__version__,
            )
        ],
        RecommendedDisplayCIELabValue=_cielab(labels.colour(number)),
    )


def _add_frames(segmentation: Dataset, source: Dataset, frames: Pixels) -> None:
    """One frame for each segment, in their order."""
    organisation = uid.generate_uid()
    segmentation.DimensionOrganizationSequence = [_item(DimensionOrganizationUID=organisation)]
    segmentation.DimensionIndexSequence = [
        _item(
            DimensionOrganizationUID=organisation,
            DimensionIndexPointer=Tag("ReferencedSegmentNumber"),
            FunctionalGroupPointer=Tag("SegmentIdentificationSequence"),
            DimensionDescriptionLabel="Referenced Segment Number",
        )
    ]
    purpose = _code("121322", "DCM", "Source image for image processing operation")
    image = _refer_to(source, SpatialLocationsPreserved="YES", PurposeOfReferenceCodeSequence=purpose)
    derivation = _code("113076", "DCM", "Segmentation")
    segmentation.SharedFunctionalGroupsSequence = [Dataset()]
    segmentation.PerFrameFunctionalGroupsSequence = [
        _item(
            DerivationImageSequence=[_item(SourceImageSequence=[image], DerivationCodeSequence=derivation)],
            FrameContentSequence=[_item(DimensionIndexValues=number)],
            SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=number)],
        )
        for number in range(1, len(frames) + 1)
    ]
    segmentation.NumberOfFrames, segmentation.Rows, segmentation.Columns = frames.shape
    segmentation.add_new("PixelData", "OB", pack_bits(frames))


def _item(**fields: Any) -> Dataset:
    item = Dataset()
    for keyword, value in fields.items():
        setattr(item, keyword, value)
    return item


def _refer_to(source: Dataset, **fields: Any) -> Dataset:
    return _item(
        ReferencedSOPClassUID=source.SOPClassUID, ReferencedSOPInstanceUID=source.SOPInstanceUID, **fields
    )


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    code = {"CodeValue" if len(value) <= 16 else "LongCodeValue": value}
    return [_item(**code, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _cielab(colour: Colour) -> list[int]:
    lightness, a, b = cv2.cvtColor(np.array([[colour]], np.float32) / 255, cv2.COLOR_RGB2Lab)[0, 0].tolist()
    return [round(0xFFFF * share) for share in (lightness / 100, (a + 128) / 255, (b + 128) / 255)]


def _long_string(text: str) -> str:
    """DICOM allows 64 characters, and takes a backslash for a separator."""
    return text.replace("\\", "/")[:64]
