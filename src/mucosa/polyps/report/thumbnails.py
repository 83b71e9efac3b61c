"""The pictures of a report: a stored thumbnail, with outlines drawn over it by the page."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.media.drawing import draw_mask
from mucosa.media.sources import read_frames
from mucosa.media.stills import encode_jpeg, read_mask, shrink
from mucosa.media.view.gate import gate
from mucosa.polyps.results.schema import Picture, Record, Still, key_frame_files, thumbnail_file
from mucosa.polyps.results.summary import Summary

_SIDE = 360


def thumbnail_of(summary: Summary, record: Record, picture: Picture, folder: Path) -> bytes | None:
    """One that was not stored is made from a larger picture, if any is left, and kept in `folder`."""
    stem = record.stem if isinstance(record, Still) else record.frame_stem(picture.frame)
    with suppress(OSError):
        return summary.file(picture.thumbnail or thumbnail_file(stem)).read_bytes()
    for path in _larger_pictures(summary, record, stem):
        with suppress(InputError):
            rgb = next(read_frames(path)).rgb
            if rgb.shape[1::-1] == picture.size:
                jpeg = _gated(summary, record, picture, rgb)
                (folder / thumbnail_file(stem)).parent.mkdir(parents=True, exist_ok=True)
                (folder / thumbnail_file(stem)).write_bytes(jpeg)
                return jpeg
    return None


def _larger_pictures(summary: Summary, record: Record, stem: str) -> Iterator[Path]:
    if isinstance(record, Still):
        yield from filter(None, [summary.path_of(record), record.overlay and summary.file(record.overlay)])
    else:
        yield summary.file(key_frame_files(stem)[0])


def _gated(summary: Summary, record: Record, picture: Picture, rgb: Pixels) -> bytes:
    drawn = rgb
    if isinstance(record, Still) and not summary.card.task.has_lesions:
        drawn = draw_mask(rgb, read_mask(summary.file(record.mask)), summary.card.label_set)
    return encode_jpeg(shrink(gate(rgb).blank(drawn)[picture.view.slices], _SIDE), quality=75)
