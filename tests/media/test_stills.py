import struct
import warnings
from io import BytesIO

import cv2
import numpy as np
import pytest
from imagecodecs import png_encode, tiff_encode
from PIL import Image, TiffImagePlugin
from recordings import card, dicom

from mucosa.core.errors import InputError
from mucosa.media.sources import find_sources, read_still
from mucosa.media.stills import read_pages

PICTURE = card() + np.arange(64, dtype=np.uint8)[:, None] % 7
DEEP = {
    "png": png_encode,
    "rgba.png": lambda values: png_encode(np.dstack([values, np.full((48, 64), 0xFFFF, np.uint16)])),
    "tif": lambda values: cv2.imencode(".tif", values[..., ::-1])[1].tobytes(),
}


def saved(rgb, kind, **options):
    Image.fromarray(rgb).save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def read(folder, name, data):
    (folder / name).write_bytes(data)
    return read_still(folder / name)


@pytest.mark.parametrize("compression", [None, "packbits", "tiff_lzw"])
def test_a_colour_tiff_that_calls_itself_grey(tmp_path, compression):
    says_rgb, says_grey = (struct.pack("<HHIH", 262, 3, 1, value) for value in (2, 1))
    data = saved(PICTURE, "TIFF", compression=compression)
    assert data.count(says_rgb) == 1
    assert np.array_equal(read(tmp_path, "a.tif", data.replace(says_rgb, says_grey)), PICTURE)


@pytest.mark.parametrize("suffix", DEEP)
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_16_bit_file(tmp_path, suffix, bits):
    noise = np.random.default_rng(0).integers(2 ** (bits - 8), size=PICTURE.shape, dtype=np.uint16)
    values = (PICTURE.astype(np.uint16) << bits - 8) + noise
    assert np.array_equal(read(tmp_path, f"a.{suffix}", DEEP[suffix](values)), PICTURE)


def test_a_deep_tiff_that_stores_one_colour_after_another(tmp_path):
    planes = np.ascontiguousarray(PICTURE.transpose(2, 0, 1)) * np.uint16(4)
    try:
        data = tiff_encode(planes, photometric="rgb", planarconfig="separate")
    except NotImplementedError:
        pytest.skip("this imagecodecs reads TIFF but does not write it")
    assert np.array_equal(read(tmp_path, "a.tif", data), PICTURE)


def test_10_bit_grey(tmp_path):
    grey = PICTURE[..., 0]
    assert np.array_equal(read(tmp_path, "a.png", png_encode(grey * np.uint16(4)))[..., 1], grey)


@pytest.mark.parametrize("scale", [256, 257])
def test_a_dark_picture_that_was_scaled_to_16_bits_stays_dark(tmp_path, scale):
    dark = PICTURE // 20
    assert np.array_equal(read(tmp_path, "a.png", png_encode(dark * np.uint16(scale))), dark)


def test_a_cut_off_deep_picture_is_named(tmp_path):
    with pytest.raises(InputError, match="damaged or cut off"):
        read(tmp_path, "a.png", png_encode(PICTURE * np.uint16(4))[:-60])


@pytest.mark.parametrize("name", ["a.heic", "a.jpg"])
def test_heic_is_to_be_converted(tmp_path, name):
    with pytest.raises(InputError, match=r"HEIC.*convert it to JPEG or PNG"):
        read(tmp_path, name, b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(50))


def test_every_kind_of_still_is_read_by_one_function(tmp_path):
    assert np.array_equal(read_still(dicom(tmp_path / "IM1", card())), card())
    assert np.array_equal(read(tmp_path, "a.jp2", saved(card(), "JPEG2000")), card())
    assert np.abs(read(tmp_path, "a.avif", saved(card(), "AVIF", speed=10)) - card().astype(int)).mean() < 4
    with pytest.raises(InputError, match="No such file"):
        read_still(tmp_path / "gone.dcm")


def test_pictures_without_a_suffix_are_found_in_a_folder(tmp_path):
    for name, kind in {"IMG1": "JPEG", "exam.002": "PNG", "x": "BMP", "preview.thm": "JPEG"}.items():
        (tmp_path / name).write_bytes(saved(card(), kind))
    (tmp_path / "BMI").write_text("BMI of each patient")
    assert [source.name for source in find_sources(tmp_path)[0]] == ["exam.002", "IMG1", "x"]


def test_10_bit_data_in_a_dicom_still_that_claims_16(tmp_path):
    path = dicom(tmp_path / "a.dcm", PICTURE * np.uint16(4), BitsAllocated=16, BitsStored=16)
    assert np.array_equal(read_still(path), PICTURE)


def test_every_page_of_a_tiff_but_its_preview(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for value, size, subfile_type in [(1, (8, 6), 2), (9, (4, 3), 1), (2, (8, 6), 2)]:
            Image.new("L", size, value).save(file, "TIFF", tiffinfo={254: subfile_type})
            file.newFrame()
    pages = list(read_pages(tmp_path / "a.tif"))
    assert [(page.format, page.getextrema()) for page in pages] == [("TIFF", (1, 1)), ("TIFF", (2, 2))]
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-120])
    with pytest.raises(InputError, match="cut off"), warnings.catch_warnings(action="ignore"):
        list(read_pages(tmp_path / "a.tif"))


@pytest.mark.parametrize("suffix", DEEP)
@pytest.mark.parametrize(("stored", "value"), [(1, 1), (255, 255), (0xFFFF, 255)])
def test_a_mask_in_16_bit_colour_keeps_its_lesion(tmp_path, suffix, stored, value):
    values = np.zeros((48, 64, 3), np.uint16)
    values[10:20, 10:20] = stored
    (path := tmp_path / f"a.{suffix}").write_bytes(DEEP[suffix](values))
    [page] = read_pages(path)
    assert np.array_equal(np.asarray(page)[..., :3], (values > 0) * value)
