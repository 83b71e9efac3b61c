"""Writing a mask as a DICOM Segmentation, which a PACS viewer lays over its source image."""

from io import BytesIO
from pathlib import Path

import cv2
import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.config import disable_value_validation
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

import mucosa
from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet, label_key
from mucosa.media.dicom.header import dicom_faults, is_video, read_header

_ABNORMAL_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")
_POLYP = Code("41329004", "SCT", "Polyp")
_ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
_REFERENCES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
# These may be empty but not absent, and anonymisers often remove them.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "AccessionNumber", "StudyID", "StudyDate", "StudyTime",
)  # fmt: skip
_CHECKED_BY_HIGHDICOM = ("PatientName", "PatientBirthDate", "PatientSex")
"""It logs a name without a `^` in full, and refuses a sex of `U`. So these are copied past it."""
_SERIES_NUMBER = 900


@disable_value_validation()  # Its warnings quote the patient's fields.
def write_dicom_segmentation(
    source_path: PathLike, mask: Pixels, labels: LabelSet, path: PathLike, model_name: str
) -> None:
    """One binary segment for each class after the first. It joins the source's patient and study.

    Raises `InputError` if the source is not a still that a segmentation can refer to.
    """
    source = _read_source(Path(source_path))
    patient = [source.pop(keyword) for keyword in _CHECKED_BY_HIGHDICOM]
    for keyword in _CHECKED_BY_HIGHDICOM:
        setattr(source, keyword, None)
    # The mask has square pixels, and the stored picture may not.
    stored = cv2.resize(mask, (source.Columns, source.Rows), interpolation=cv2.INTER_NEAREST_EXACT)
    try:
        segmentation = highdicom.seg.Segmentation(
            source_images=[source],
            pixel_array=np.where(stored < len(labels), stored, 0)[np.newaxis],
            segmentation_type="BINARY",
            segment_descriptions=[_describe(index, labels, model_name) for index in range(1, len(labels))],
            # Results for one series form one series, as viewers expect.
            series_instance_uid=generate_uid(entropy_srcs=[source.SeriesInstanceUID, model_name]),
            series_number=_SERIES_NUMBER,
            series_description="mucosa segmentation (research only)",
            sop_instance_uid=highdicom.UID(),
            instance_number=max(1, int(source.get("InstanceNumber") or 1)),
            content_label="MUCOSA",
            manufacturer="mucosa",
            manufacturer_model_name="mucosa",
            software_versions=mucosa.__version__,
            device_serial_number="0",
            omit_empty_frames=False,
            specific_character_set="ISO_IR 192",
        )
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(source_path, "its header is too irregular for a DICOM Segmentation") from error
    for element in patient:
        segmentation.add(element)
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
    for keyword in _MAY_BE_EMPTY:
        source.setdefault(keyword, None)
    return source


def _describe(index: int, labels: LabelSet, model_name: str) -> highdicom.seg.SegmentDescription:
    name = _long_string(labels.names[index])
    return highdicom.seg.SegmentDescription(
        segment_number=index,
        segment_label=name,
        segmented_property_category=_ABNORMAL_STRUCTURE,
        segmented_property_type=_POLYP if label_key(name) == "polyp" else Code(name, "99MUCOSA", name),
        algorithm_type="AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            name=_long_string(model_name), family=_ARTIFICIAL_INTELLIGENCE, version=mucosa.__version__
        ),
        display_color=highdicom.color.CIELabColor.from_rgb(*labels.colour(index)),
    )


def _long_string(text: str) -> str:
    """DICOM allows 64 characters, and takes a backslash for a separator."""
    return text.replace("\\", "/")[:64]
