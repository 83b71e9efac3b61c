import tracemalloc
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imagecodecs import jpegls_encode
from lesion_clips import tissue
from PIL import Image
from pydicom import uid
from recordings import PATIENT, card, cards, damaged, dicom, number_of, quarters, read_to_fault, record

from mucosa.core.errors import InputError
from mucosa.core.labels import POLYP, LabelSet
from mucosa.media.dicom.segmentation import write_dicom_segmentation
from mucosa.media.sources import find_sources, read_frames, read_still

YBR = cv2.cvtColor(card(), cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
GREY = {"SamplesPerPixel": 1, "PlanarConfiguration": None}
ADOBE_YCC = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"
AFTER_JFIF = 20
PYDICOM_FILES = Path(pydicom.__file__).parent / "data" / "test_files"


def jpeg(pixels, mode="RGB", **options):
    buffer = BytesIO()
    Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes()).save(buffer, "JPEG", quality=95, **options)
    return buffer.getvalue()


def with_marker(data, marker):
    return data[:2] + marker + data[AFTER_JFIF:]


def jpeg_frames(path, count, **fields):
    fields |= {"PhotometricInterpretation": "YBR_FULL_422", "NumberOfFrames": count}
    return dicom(path, [jpeg(rgb) for rgb in cards(count)], uid.JPEGBaseline8Bit, **fields)


def plain_frames(path, count, **fields):
    return dicom(path, np.array(cards(count)), NumberOfFrames=count, **fields)


def rle_frames(path, count, **fields):
    data = pydicom.dcmread(plain_frames(path, count, **fields))
    data.compress(uid.RLELossless)
    data.save_as(path)
    return path


def recording_inside(path, name, codec, syntax):
    stream = record(path.with_name(name), cards(30), codec).read_bytes()
    fragments = [stream[start : start + 500] for start in range(0, len(stream), 500)]
    return dicom(path, fragments, syntax, PhotometricInterpretation="YBR_PARTIAL_420", NumberOfFrames=7)


@pytest.mark.parametrize(
    ("pixels", "syntax", "colour_space", "fields"),
    [
        (card(), uid.ImplicitVRLittleEndian, "RGB", {}),
        (card(), uid.ExplicitVRBigEndian, "RGB", {}),
        (card(), uid.DeflatedExplicitVRLittleEndian, "RGB", {}),
        (card().transpose(2, 0, 1), uid.ExplicitVRLittleEndian, "RGB", {"PlanarConfiguration": 1}),
        (card() * np.uint16(16), uid.ExplicitVRLittleEndian, "RGB", {"BitsAllocated": 16, "BitsStored": 12}),
        (YBR, uid.ExplicitVRLittleEndian, "YBR_FULL", {}),
        ([jpeg(card())], uid.JPEGBaseline8Bit, "YBR_FULL_422", {}),
        ([jpeg(card())], uid.JPEGBaseline8Bit, "RGB", {}),
        ([with_marker(jpeg(card()), ADOBE_YCC)], uid.JPEGBaseline8Bit, "YBR_FULL_422", {}),
        ([with_marker(jpeg(card()), b"")], uid.JPEGBaseline8Bit, "YBR_FULL_422", {}),
        ([with_marker(jpeg(card(), "YCbCr", subsampling=0), b"")], uid.JPEGBaseline8Bit, "RGB", {}),
        ([with_marker(jpeg(card(), subsampling=1), b"")], uid.JPEGBaseline8Bit, "RGB", {}),
    ],
    ids=[
        "implicit", "big endian", "deflated", "planar", "12-bit", "ybr", "jpeg", "jpeg called rgb",
        "adobe jpeg", "bare jpeg", "bare rgb jpeg", "bare 4:2:2 jpeg called rgb",
    ],
)  # fmt: skip
def test_colours_are_converted_exactly_once(tmp_path, pixels, syntax, colour_space, fields):
    path = dicom(tmp_path / "a.dcm", pixels, syntax, PhotometricInterpretation=colour_space, **fields)
    [frame] = read_frames(path)
    assert frame.time_s is None
    assert quarters(frame.rgb) == pytest.approx(quarters(card()), abs=3)


@pytest.mark.parametrize(
    "name", ["SC_rgb_jpeg_gdcm", "SC_rgb_gdcm_KY", "SC_rgb_jls_lossy_line", "SC_rgb_jls_lossy_sample"]
)
def test_lossless_jpeg_jpeg_2000_and_jpeg_ls(name):
    [frame] = read_frames(PYDICOM_FILES / f"{name}.dcm")
    assert (
        np.abs(frame.rgb - pydicom.dcmread(PYDICOM_FILES / "SC_rgb_rle.dcm").pixel_array.astype(int)).mean()
        < 2
    )


@pytest.mark.parametrize("stored_as", ["RGB", "YCbCr"])
def test_a_bare_full_size_jpeg_called_rgb_gets_its_true_colours(tmp_path, stored_as):
    rgb = tissue()[:48, :64].copy()
    data = with_marker(jpeg(rgb, "YCbCr" if stored_as == "RGB" else "RGB", subsampling=0), b"")
    [frame] = read_frames(dicom(tmp_path / "a.dcm", [data], uid.JPEGBaseline8Bit))
    assert np.abs(frame.rgb - rgb.astype(int)).mean() < 2


@pytest.mark.parametrize("name", ["J2K_pixelrep_mismatch", "MR_small_jp2klossless"])
def test_signed_jpeg_2000_has_the_values_that_pydicom_gives(name):
    data = pydicom.dcmread(path := PYDICOM_FILES / f"{name}.dcm")
    expected = (data.pixel_array.astype(int) + 2 ** (data.BitsStored - 1)) * 255 / (2**data.BitsStored - 1)
    assert np.abs(read_still(path)[..., 0] - expected).max() <= 0.5


def test_signed_jpeg_ls_is_as_the_uncompressed_picture():
    assert np.array_equal(
        *(read_still(PYDICOM_FILES / f"MR_small{end}.dcm") for end in ("", "_jpeg_ls_lossless"))
    )


def test_jpeg_ls_that_stores_one_colour_after_another(tmp_path):
    scans = [jpegls_encode(np.ascontiguousarray(card()[..., channel])) for channel in range(3)]
    scans = [scan[scan.index(b"\xff\xda") : -2] for scan in scans]
    start = bytes.fromhex("ffd8 fff7 0011 08 0030 0040 03 011100 021100 031100")
    stream = (
        start + b"".join(scan[:5] + bytes([n]) + scan[6:] for n, scan in enumerate(scans, 1)) + b"\xff\xd9"
    )
    [frame] = read_frames(dicom(tmp_path / "a.dcm", [stream], uid.JPEGLSLossless))
    assert np.array_equal(frame.rgb, card())


@pytest.mark.parametrize(("colour_space", "shown"), [("MONOCHROME2", 50), ("MONOCHROME1", 205)])
def test_grey(tmp_path, colour_space, shown):
    pixels = np.full((48, 64), 50, np.uint8)
    [frame] = read_frames(dicom(tmp_path / "a.dcm", pixels, PhotometricInterpretation=colour_space, **GREY))
    assert np.array_equal(frame.rgb, np.full((48, 64, 3), shown))


@pytest.mark.parametrize("make", [plain_frames, jpeg_frames, rle_frames])
def test_frames_can_be_read_in_order_singly_and_up_to_a_cut(tmp_path, make):
    [source], _ = find_sources(make(tmp_path / "a.dcm", 20, FrameTime=40))
    assert (source.is_video, source.estimated_frames()) == (True, 20)
    assert [number_of(frame.rgb) for frame in source.frames()] == list(range(20))
    frame = source.frame_at(13)
    assert (frame.index, number_of(frame.rgb), frame.time_s) == (13, 13, 0.52)
    source.path.write_bytes(source.path.read_bytes()[: source.path.stat().st_size // 2])
    frames, error = read_to_fault(source.path)
    assert len(frames) == 9
    assert error.reason == "cut off: 9 of its 20 frames could be read"


@pytest.mark.parametrize(
    ("fields", "times"),
    [
        ({"FrameTimeVector": [0, 500, 100], "FrameTime": 40}, [0, 0.5, 0.6]),
        ({"FrameTime": 0, "CineRate": 10}, [0, 0.1, 0.2]),
        ({}, [0, 1, 2]),
    ],
)
def test_frame_times(tmp_path, fields, times):
    assert [frame.time_s for frame in read_frames(plain_frames(tmp_path / "a.dcm", 3, **fields))] == times


def test_a_long_file_is_never_in_memory_at_once(tmp_path):
    path = dicom(tmp_path / "a.dcm", np.zeros((1000, 48, 64, 3), np.uint8), NumberOfFrames=1000)
    next(read_frames(path))
    tracemalloc.start()
    count = sum(1 for _ in read_frames(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 1000
    assert peak < path.stat().st_size / 10


@pytest.mark.parametrize(
    ("name", "codec", "syntax"),
    [
        ("a.mp4", "libx264", uid.MPEG4HP41F),
        ("a.ts", "libx264", uid.MPEG4HP41),
        ("a.h264", "libx264", uid.MPEG4HP41),
        ("a.mp4", "libx265", uid.HEVCMP51),
        ("a.mpg", "mpeg2video", uid.MPEG2MPML),
    ],
)
def test_a_recording_cut_into_fragments_is_joined(tmp_path, name, codec, syntax):
    frames = list(read_frames(recording_inside(tmp_path / "IM0001", name, codec, syntax)))
    assert [number_of(frame.rgb) for frame in frames] == list(range(30))
    assert frames[-1].time_s == pytest.approx(29 / 25)
    assert quarters(frames[0].rgb) == pytest.approx(quarters(card()), abs=5)


def test_a_cut_off_recording_inside_dicom_keeps_its_start(tmp_path):
    path = recording_inside(tmp_path / "a.dcm", "a.h264", "libx264", uid.MPEG4HP41)
    path.write_bytes(path.read_bytes()[:-300])
    frames, error = read_to_fault(path)
    assert 10 < len(frames) < 30
    assert error.reason.startswith("cut off")


def test_a_folder_yields_its_pictures_whatever_their_names(tmp_path):
    dicom(tmp_path / "1.2.840.5", card())
    whole = dicom(tmp_path / "IM2", card()).read_bytes()
    (tmp_path / "IM3").write_bytes(whole[132:])
    dicom(tmp_path / "DICOMDIR", None, SOPClassUID=uid.MediaStorageDirectoryStorage, Rows=None)
    dicom(tmp_path / "report.dcm", None, SOPClassUID=uid.BasicTextSRStorage, Rows=None)
    write_dicom_segmentation(tmp_path / "IM2", np.ones((48, 64), np.uint8), POLYP, tmp_path / "s.dcm", "m")
    sources, problems = find_sources(tmp_path)
    assert ([source.stem for source in sources], problems) == (["1.2.840.5", "IM2", "IM3"], [])
    assert all(np.array_equal(frame.rgb, card()) for frame in read_frames(tmp_path))


def test_huge_pictures_are_refused(tmp_path):
    assert "limit" in read_to_fault(dicom(tmp_path / "a.dcm", card(), Rows=60000, Columns=60000))[1].reason


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return jpeg_frames(tmp_path_factory.mktemp("sample") / "a.dcm", 2, FrameTime=40)


@pytest.mark.filterwarnings("ignore")
@given(data=st.data())
def test_any_damage_gives_frames_or_a_fault_that_names_no_patient(sample, data):
    frames, error = read_to_fault(damaged(sample, data, start=400))
    assert frames or error
    assert PATIENT not in str(error)


def test_real_files_match_pydicom(shared_data):
    sources, _ = find_sources(shared_data / "formats" / "dicom")
    assert len(sources) == 6
    for source in sources:
        data = pydicom.dcmread(source.path)
        expected = data.pixel_array
        if data.PhotometricInterpretation == "PALETTE COLOR":
            expected = pydicom.pixels.apply_color_lut(expected, data) >> 8
        found = np.array([frame.rgb for frame in source.frames()], int)
        assert found.shape[1:] == (data.Rows, data.Columns, 3)
        assert np.abs(found - expected).max() <= 1


@pytest.mark.parametrize("is_empty", [False, True])
def test_highdicom_reads_the_segmentation_back(tmp_path, is_empty):
    highdicom = pytest.importorskip("highdicom")
    fields = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Jo"}
    source = pydicom.dcmread(dicom(tmp_path / "a.dcm", card(), **fields))
    mask = np.zeros((48, 64), np.uint8)
    if not is_empty:
        mask[5:20, 7:30], mask[30:, 41:] = 1, 2
    labels = LabelSet(("background", "polyp", "潰瘍 of an unusually long name"))
    write_dicom_segmentation(tmp_path / "a.dcm", mask, labels, tmp_path / "s.dcm", "polyp")
    written = highdicom.seg.segread(tmp_path / "s.dcm")
    [found] = written.get_pixels_by_source_instance([source.SOPInstanceUID], combine_segments=True)
    assert np.array_equal(found, mask)
    assert [segment.SegmentLabel for segment in written.SegmentSequence] == list(labels.names[1:])
    assert (written.PatientName, written.StudyInstanceUID) == ("Müller^Jo", source.StudyInstanceUID)


def test_irregular_patient_fields_are_copied_and_never_printed(tmp_path, caplog, recwarn):
    fields = {
        "PatientName": "Jo Smith",
        "PatientSex": "U",
        "PatientBirthDate": "1960",
        "OtherPatientIDs": "7" * 70,
    }
    source = dicom(tmp_path / "a.dcm", card(), **fields)
    caplog.clear()
    recwarn.clear()
    write_dicom_segmentation(source, np.ones((48, 64), np.uint8), POLYP, tmp_path / "s.dcm", "polyp")
    assert not caplog.text and not recwarn.list
    written = pydicom.dcmread(tmp_path / "s.dcm")
    assert (written.PatientName, written.PatientSex, written.PatientBirthDate) == ("Jo Smith", "U", "1960")


def test_non_square_pixels_are_shown_square_and_segmented_as_stored(tmp_path):
    [frame] = read_frames(dicom(tmp_path / "a.dcm", card(), PixelAspectRatio=[2, 3]))
    assert frame.rgb.shape == (48, 96, 3)
    mask = np.zeros((48, 96), np.uint8)
    mask[:, 48:] = 1
    write_dicom_segmentation(tmp_path / "a.dcm", mask, POLYP, tmp_path / "s.dcm", "polyp")
    assert (pydicom.dcmread(tmp_path / "s.dcm").pixel_array == (np.arange(64) >= 32)).all()


def test_a_segmentation_needs_something_to_refer_to(tmp_path):
    path = dicom(tmp_path / "a.dcm", card(), SeriesInstanceUID=None)
    with pytest.raises(InputError, match="SeriesInstanceUID"):
        write_dicom_segmentation(path, np.zeros((48, 64), np.uint8), POLYP, tmp_path / "s.dcm", "polyp")
