"""The picture that the pages are sent of a live frame: its field of view, at the size that it is shown."""

from collections.abc import Iterable
from typing import NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels, Size
from mucosa.core.view import Box, FieldOfView
from mucosa.media.stills import encode_jpeg
from mucosa.media.video.yuv import YuvFrame, planes_of, to_rgb
from mucosa.viewer.review.pictures import LONGEST_SIDE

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
    scale = min(max(_scale_for(size, box) for size in sizes), LONGEST_SIDE / max(box.width, box.height))
    width, height = (2 * max(1, round(side * scale) // 2) for side in (box.width, box.height))
    picture = cv2.copyTo(_scaled(frame, box, (width, height)), view.mask_of(box, (height, width)))
    return LivePicture(encode_jpeg(picture, _QUALITY), box, (width, height))


def _scale_for(size: Size | None, box: Box) -> float:
    """A browser without a GPU is slow at scaling, but a much larger picture would cost it more."""
    scale = min(size[0] / box.width, size[1] / box.height) if size else 1
    return scale if scale <= _LARGEST_SCALE else 1


def _scaled(frame: Frame, box: Box, size: Size) -> Pixels:
    filter_ = cv2.INTER_LINEAR if size[0] > box.width / 2 else cv2.INTER_AREA
    if not isinstance(frame, YuvFrame):
        return cv2.resize(frame.rgb[box.slices], size, interpolation=filter_)
    # Scaled before it is converted, as its planes hold half as much as RGB.
    picture = av.VideoFrame(*size, "yuv420p")
    picture.colorspace = frame.picture.colorspace
    halved = Box(box.x // 2, box.y // 2, (box.width + 1) // 2, (box.height + 1) // 2)
    planes = zip(planes_of(frame.picture), (box, halved, halved), planes_of(picture), strict=True)
    for source, part, target in planes:
        cv2.resize(source[part.slices], target.shape[::-1], target, interpolation=filter_)
    return to_rgb(picture)
