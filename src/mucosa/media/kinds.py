"""Which files are media, and of what kind."""

import re
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.media.stills import IMAGE_SUFFIXES, open_image

VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mpe", ".m1v", ".m2v", ".mpv", ".m2p",
    ".vob", ".ts", ".mts", ".m2ts", ".m2t", ".wmv", ".asf", ".flv", ".mxf", ".ogv", ".dv", ".3gp", ".y4m",
    ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg",
})  # fmt: skip
DICOM_SUFFIXES = frozenset({".dcm", ".dicom", ".dic", ".ima"})
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | DICOM_SUFFIXES
_PICTURE_START = re.compile(rb"\xff\xd8\xff|\x89PNG|II\*\0|MM\0\*|BM....\0{4}|RIFF....WEBP", re.DOTALL)


class Kind(Enum):
    IMAGE = auto()
    VIDEO = auto()
    DICOM_STILL = auto()
    DICOM_VIDEO = auto()


def kind_of(path: Path) -> Kind | None:
    """Go by the suffix. DICOM and pictures often have none, and are known by content. None: not media."""
    suffix = path.suffix.lower()
    if suffix == ".gif":
        return Kind.VIDEO if _is_animated(path) else Kind.IMAGE
    if suffix in IMAGE_SUFFIXES:
        return Kind.IMAGE
    if suffix in VIDEO_SUFFIXES:
        return Kind.VIDEO
    if suffix in DICOM_SUFFIXES or _begins_like_dicom(head := _head(path)):
        return _dicom_kind(path)
    # Under a real suffix, such as .thm or .bak, a picture is a preview or a copy.
    return Kind.IMAGE if not suffix[1:].isalpha() and _PICTURE_START.match(head) else None


def is_still(path: Path) -> bool:
    return kind_of(path) in (Kind.IMAGE, Kind.DICOM_STILL)


def kind_by_content(path: Path) -> Kind | None:
    """For a file that the user named, whose suffix says nothing."""
    from mucosa.media.video.reader import open_video

    with suppress(InputError), open_image(path) as image:
        if image.format != "MPEG":  # Pillow recognises it, but cannot read it.
            return Kind.IMAGE
    with suppress(InputError), open_video(path, path.name):
        return Kind.VIDEO
    return None


def _is_animated(path: Path) -> bool:
    with suppress(InputError, IndexError), open_image(path) as image:
        return getattr(image, "is_animated", False)
    return False


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)


def _begins_like_dicom(head: bytes) -> bool:
    # Old archives leave out the preamble, and start with a tag of group 2 or 8; UIDs follow soon.
    is_bare = head[:2] in (b"\x02\x00", b"\x08\x00") and b"1.2.840.10008." in head
    return head[128:] == b"DICM" or is_bare


def _dicom_kind(path: Path) -> Kind | None:
    from mucosa.media.dicom import header as dicom_header

    with suppress(InputError), dicom_header.dicom_faults(path):
        header = dicom_header.read_header(path)
        if not dicom_header.holds_pictures(header):
            return None
        if dicom_header.is_video(header):
            return Kind.DICOM_VIDEO
    return Kind.DICOM_STILL  # If it is damaged, reading it will say so.
