"""The picture that the pages are sent of a live frame: its field of view, at the size that it is shown."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels, Size
from mucosa.core.view import Box, FieldOfView
from mucosa.media.drawing import overlay
from mucosa.media.stills import encode_jpeg, shrink
from mucosa.media.video.yuv import YuvFrame, planes_of
from mucosa.polyps.tracking.tracked import Tracked

_LONGEST_SIDE = 1920
_LARGEST_SCALE = 1.15
_QUALITY = 85


class LivePicture(NamedTuple):
    jpeg: bytes
    box: Box
    """The part of the frame that it shows."""
    size: Size

    def locate(self, points: NDArray[np.float32]) -> list[list[float]]:
        """Where points of the frame lie in this picture."""
        scale = np.divide(self.size, (self.box.width, self.box.height))
        return np.round((points.astype(float) - (self.box.x, self.box.y) + 0.5) * scale, 1).tolist()


def live_picture(frame: Frame, view: FieldOfView, sizes: Iterable[Size | None]) -> LivePicture:
    """`sizes` are what the pages have for it. The largest is served."""
    box = view.box
    scale = min(max(_scale_for(size, box) for size in sizes), _LONGEST_SIDE / max(box.width, box.height))
    width, height = (2 * max(1, round(side * scale) // 2) for side in (box.width, box.height))
    bgr = cv2.copyTo(_scaled_bgr(frame, box, (width, height)), _mask(view, (height, width)))
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
    return LivePicture(jpeg, box, (width, height))


def frozen_picture(tracked: Tracked, is_outlined: bool) -> bytes:
    view = tracked.result.view
    rgb = overlay(tracked.result, keep_border=True, outlines=tracked.outlines if is_outlined else [])
    return encode_jpeg(shrink(view.blank_outside(rgb)[view.box.slices], _LONGEST_SIDE))


@lru_cache(maxsize=1)
def _mask(view: FieldOfView, shape: tuple[int, int]) -> Pixels:
    return view.mask_of(view.box, shape)


def _scale_for(size: Size | None, box: Box) -> float:
    """A browser without a GPU is slow at scaling, but a much larger picture would cost it more."""
    scale = min(size[0] / box.width, size[1] / box.height) if size else 1
    return scale if scale <= _LARGEST_SCALE else 1


def _scaled_bgr(frame: Frame, box: Box, size: Size) -> Pixels:
    filter_ = cv2.INTER_LINEAR if size[0] > box.width / 2 else cv2.INTER_AREA
    if not isinstance(frame, YuvFrame):
        return cv2.cvtColor(cv2.resize(frame.rgb[box.slices], size, interpolation=filter_), cv2.COLOR_RGB2BGR)
    # Scaled before it is converted, as its planes hold half as much as RGB.
    picture = av.VideoFrame(*size, "yuv420p")
    picture.colorspace = frame.picture.colorspace
    halved = Box(box.x // 2, box.y // 2, (box.width + 1) // 2, (box.height + 1) // 2)
    planes = zip(planes_of(frame.picture), (box, halved, halved), planes_of(picture), strict=True)
    for source, part, target in planes:
        cv2.resize(source[part.slices], target.shape[::-1], target, interpolation=filter_)
    return np.asarray(picture.reformat(format="bgr24", threads=1).to_ndarray(), np.uint8)
