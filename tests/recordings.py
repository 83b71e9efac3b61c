"""Small video and DICOM files, made as recorders and archives make them."""

from fractions import Fraction

import av
import numpy as np
from hypothesis import strategies as st
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from mucosa.core.errors import InputError
from mucosa.media.sources import read_frames

RED, GREEN, BLUE = (200, 60, 50), (40, 170, 70), (50, 70, 190)
PATIENT = "Doe^Jane"


def card(number=0, height=48, width=64):
    """Red, green and blue quarters, and a grey one at the bottom right that tells the frame's number."""
    rgb = np.full((height, width, 3), 20 + 5 * (number % 44), np.uint8)
    rgb[: height // 2, : width // 2] = RED
    rgb[: height // 2, width // 2 :] = GREEN
    rgb[height // 2 :, : width // 2] = BLUE
    return rgb


def cards(count, height=48, width=64):
    return [card(number, height, width) for number in range(count)]


def quarters(rgb):
    """The colour at the middle of each quarter."""
    height, width = rgb.shape[:2]
    return np.array([rgb[height * y // 4, width * x // 4] for y in (1, 3) for x in (1, 3)], int)


def number_of(rgb):
    return round((quarters(rgb)[3].mean() - 20) / 5)


def record(path, pictures, codec="libx264", *, times=None, muxer=None, prepare=None, **settings):
    """Encode `pictures` at 25 a second, or at `times`. `settings` are attributes of the codec."""
    with av.open(str(path), "w", **(muxer or {})) as container:
        stream = container.add_stream(codec, rate=25)
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt, context.thread_count = "yuv420p", 1
        context.bit_rate = 0 if codec == "libx264" else 2_000_000
        context.options = (
            {"preset": "veryfast", "crf": "10"} if codec == "libx264" else {"qmin": "2", "qmax": "4"}
        )
        context.time_base = Fraction(1, 25 if times is None else 1000)
        for name, value in settings.items():
            setattr(context, name, value)
        if prepare:
            prepare(stream)
        for index, rgb in enumerate(pictures):
            picture = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
                format=context.pix_fmt,
                dst_colorspace="itu709" if context.colorspace == 1 else "itu601",
                dst_color_range=context.color_range,
            )
            picture.pts = index if times is None else round(times[index] * 1000)
            picture.time_base = context.time_base
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def read_to_fault(path):
    """Every frame that is delivered, and the error that follows them, if any."""
    frames = []
    try:
        for frame in read_frames(path):
            frames.append(frame)
    except InputError as error:
        return frames, error
    return frames, None


def damaged(path, data, start=0):
    """A copy of a file with some bytes from `start` on changed and its end cut off, as hypothesis draws."""
    content = bytearray(path.read_bytes())
    for position in data.draw(st.lists(st.integers(start, len(content) - 1), max_size=8)):
        content[position] = data.draw(st.integers(0, 255))
    copy = path.with_stem("damaged")
    copy.write_bytes(content[: len(content) - data.draw(st.integers(0, len(content)))])
    return copy


def dicom(path, pixels, syntax=uid.ExplicitVRLittleEndian, *, has_offsets=False, **fields):
    """An endoscopic image of 48 x 64 RGB pixels, unless `fields` say otherwise. A list holds fragments."""
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    usual = {
        "SOPClassUID": uid.VLEndoscopicImageStorage, "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.3", "SeriesInstanceUID": "1.2.3.4", "Modality": "ES",
        "PatientName": PATIENT, "PatientID": "4711", "Rows": 48, "Columns": 64, "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0, "PixelRepresentation": 0,
        "BitsAllocated": 8, "BitsStored": 8, "HighBit": 7,
    }  # fmt: skip
    data.update({keyword: value for keyword, value in (usual | fields).items() if value is not None})
    if isinstance(pixels, list):
        data.add_new("PixelData", "OB", encapsulate(pixels, has_bot=has_offsets))
    elif pixels is not None:
        data.add_new("PixelData", "OB" if pixels.itemsize == 1 else "OW", pixels.tobytes())
    data.save_as(path, enforce_file_format=True)
    return path
