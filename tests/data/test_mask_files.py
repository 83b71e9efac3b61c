import cv2
import numpy as np
import pytest
from annotated import SHAPE, Imported, disc, picture, save, with_masks, write
from PIL import Image

from mucosa import MucosaError
from mucosa.data.formats.mask_files import read_mask_file

BINARY = disc()
TWO = disc(1, (16, 24), 10) + disc(2, (46, 24), 10)
COLOURS = np.array([(0, 0, 0), (255, 0, 0), (0, 160, 255)], np.uint8)


def paletted(mask, *colours, last=(224, 224, 192)):
    table = np.zeros((256, 3), np.uint8)
    table[: len(colours)], table[255] = colours, last
    image = Image.fromarray(mask)
    image.putpalette(table.tobytes())
    return image


@pytest.mark.parametrize(
    "mask",
    [
        pytest.param(BINARY, id="0 and 1"),
        pytest.param(BINARY * 255, id="0 and 255"),
        pytest.param(BINARY * 76, id="a grey"),
        pytest.param(BINARY > 0, id="1-bit"),
        pytest.param(BINARY.astype(np.uint16), id="16-bit 1"),
        pytest.param(BINARY * np.uint16(255), id="16-bit 255"),
        pytest.param(BINARY * np.uint16(4095), id="12-bit"),
        pytest.param(BINARY * np.uint16(65535), id="16-bit white"),
        pytest.param(np.dstack([BINARY * 255] * 3), id="RGB white"),
        pytest.param(COLOURS[BINARY], id="RGB red"),
        pytest.param(np.dstack([np.full((*SHAPE, 3), 255, np.uint8), BINARY * 128]), id="white, transparent"),
        pytest.param(np.dstack([np.zeros((*SHAPE, 3), np.uint8), BINARY * 255]), id="alpha alone"),
        pytest.param(paletted(BINARY, (0, 0, 0), (128, 0, 0)), id="palette"),
        pytest.param(paletted(1 - BINARY, (255, 255, 255), (0, 0, 0)), id="palette with white first"),
        pytest.param(Image.fromarray(BINARY * 255).convert("P"), id="palette of greys"),
    ],
)
def test_black_and_one_other_colour_is_binary(tmp_path, mask):
    result = Imported(with_masks(tmp_path / "set", {"a": mask}))
    assert result.labels == ("background", "polyp")
    assert np.array_equal(result.mask("a"), BINARY)
    assert Image.open(result.samples["a"].mask).mode == "P"


def test_binary_masks_of_different_tools_mix(tmp_path):
    result = Imported(with_masks(tmp_path / "set", {"a": BINARY, "b": BINARY * 255, "c": BINARY * 0}))
    assert [result.mask(name).sum() for name in "abc"] == [BINARY.sum(), BINARY.sum(), 0]


@pytest.mark.parametrize("quality", [30, 75, 95])
@pytest.mark.parametrize("truth", [BINARY, disc(radius=2)], ids=["large", "speck"])
def test_jpeg_edges_neither_grow_a_mask_nor_add_classes(tmp_path, quality, truth):
    source = with_masks(tmp_path / "set", ["a", "b"], ".jpg")
    noisy = save(source / "masks/a.jpg", np.dstack([truth * 255] * 3), quality=quality)
    assert len(np.unique(Image.open(noisy))) > 5
    save(source / "masks/b.png", np.asarray(Image.open(noisy)))
    (source / "masks/b.jpg").unlink()
    result = Imported(source)
    assert result.labels == ("background", "polyp")
    assert (result.mask("a") != truth).sum() <= 4
    assert np.array_equal(result.mask("a"), result.mask("b"))


@pytest.mark.parametrize(("place", "value"), [((0, 0), 1), (np.s_[20:28, 26:34], 254)])
def test_stray_values_do_not_change_what_white_means(tmp_path, place, value):
    stray = BINARY * 255
    stray[place] = value
    result = Imported(with_masks(tmp_path / "set", {"a": stray, "b": BINARY * 255}))
    assert all(np.array_equal(result.mask(name), BINARY) for name in "ab")


def test_smoothed_edges_are_cut_at_half(tmp_path):
    smooth = cv2.resize(disc(255, (120, 96), 48, (192, 256)), SHAPE[::-1], interpolation=cv2.INTER_AREA)
    assert np.array_equal(Imported(with_masks(tmp_path / "set", {"a": smooth})).mask("a"), smooth > 127)


def test_colour_jpeg_masks_agree_on_their_classes(tmp_path):
    source = with_masks(tmp_path / "set", ["a", "b"], ".jpg")
    save(source / "masks/a.jpg", COLOURS[TWO], quality=70)
    save(source / "masks/b.jpg", COLOURS[TWO * (TWO == 2)], quality=95)
    assert len(Imported(source, tmp_path / "unnamed").labels) == 3
    result = Imported(source, colours={"red": "adenoma", "0,160,255": "cancer"})
    assert (result.mask("a") == TWO).mean() > 0.99
    assert set(np.unique(result.mask("b"))) == {0, 2}


@pytest.mark.parametrize("as_palette", [True, False])
def test_the_index_is_the_class_and_255_is_not_counted(tmp_path, as_palette):
    masks = {"both": TWO.copy(), "second": TWO * (TWO == 2), "neither": TWO * 0}
    for mask in masks.values():
        mask[:3] = 255
    files = {n: paletted(m, (0, 0, 0), (9, 99, 9), (9, 9, 9)) if as_palette else m for n, m in masks.items()}
    result = Imported(with_masks(tmp_path / "set", files), labels="background,adenoma,cancer")
    assert all(np.array_equal(result.mask(name), mask) for name, mask in masks.items())


def test_unnamed_classes_keep_their_order_and_can_be_renamed(tmp_path):
    source = with_masks(tmp_path / "set", {"a": disc(2), "b": disc(10), "c": disc(1)})
    result = Imported(source)
    assert result.labels == ("background", "class 1", "class 2", "class 10")
    assert "Nothing names class 1" in result.warnings
    renamed = Imported(source, tmp_path / "other", rename={"class 1": "x", "class 2": "x", "class 10": "y"})
    assert [renamed.mask(name).max() for name in "abc"] == [1, 2, 1]


def test_a_colour_means_one_class_in_every_file(tmp_path):
    result = Imported(with_masks(tmp_path / "set", {"a": COLOURS[disc(1)], "b": COLOURS[disc(2)]}))
    assert [result.labels[result.mask(name).max()] for name in "ab"] == ["#ff0000", "#00a0ff"]


def test_a_colour_that_the_map_lacks_is_reported(tmp_path):
    source = with_masks(tmp_path / "set", {"a": COLOURS[BINARY], "b": COLOURS[TWO]})
    result = Imported(source, colours={"#ff0000": "adenoma"})
    assert result.skipped == {"b.png": "its colour #00a0ff is not in the label map; name it with --colour"}
    assert list(result.samples) == ["a"]


def test_cvat_label_map_with_background_last(tmp_path):
    source = with_masks(tmp_path / "set", {"a": COLOURS[TWO]})
    write(
        source / "labelmap.txt",
        "# label:color_rgb:parts:actions\ncancer:0,160,255::\nadenoma:255,0,0::\nbackground:0,0,0::\n",
    )
    result = Imported(source)
    assert result.labels == ("background", "cancer", "adenoma")
    assert np.array_equal(result.mask("a"), np.array([0, 2, 1])[TWO])


def test_a_stray_line_does_not_turn_a_label_map_into_a_list_of_names(tmp_path):
    source = with_masks(tmp_path / "set", {"a": TWO})
    write(source / "labelmap.txt", "My labels\nbackground:0,0,0::\nadenoma:1,1,1::\ncancer:2,2,2::\n")
    assert "'My labels' is not of the form" in Imported(source).skipped["labelmap.txt"]


def test_a_negative_value_is_no_class(tmp_path):
    source = with_masks(tmp_path / "set", {"a": TWO.astype(np.int32), "b": -TWO.astype(np.int32)}, ".tif")
    assert "-2 is no class index" in Imported(source).skipped["b.tif"]


def test_each_folder_numbers_its_own_classes(tmp_path):
    write(with_masks(tmp_path / "set/one", {"a": TWO}) / "class_names.txt", "_background_\nadenoma\ncancer\n")
    write(with_masks(tmp_path / "set/two", {"b": TWO}) / "class_names.txt", "Cancer\nbackground\nAdenoma\n")
    result = Imported(tmp_path / "set")
    assert result.labels == ("background", "adenoma", "cancer")
    assert np.array_equal(result.mask("a"), TWO)
    assert np.array_equal(result.mask("b"), np.array([2, 0, 1])[TWO])


@pytest.mark.parametrize("labels", ["ulcer", "background,ulcer", ["Background", " ulcer"]])
def test_binary_masks_take_the_users_label(tmp_path, labels):
    result = Imported(with_masks(tmp_path / "set", ["a"]), labels=labels)
    assert result.labels == ("background", "ulcer")
    assert np.array_equal(result.mask("a"), BINARY)


def test_labels_may_leave_background_out_where_that_is_plain(tmp_path):
    result = Imported(with_masks(tmp_path / "set", {"a": TWO}), labels="adenoma,cancer")
    assert result.labels == ("background", "adenoma", "cancer")
    assert np.array_equal(result.mask("a"), TWO)


def test_labels_that_could_be_off_by_one_are_refused(tmp_path):
    with pytest.raises(MucosaError, match="value 0"):
        Imported(with_masks(tmp_path / "set", {"a": BINARY}), labels="adenoma,cancer")


def test_a_value_beyond_the_labels_is_reported(tmp_path):
    result = Imported(with_masks(tmp_path / "set", {"a": BINARY, "b": disc(3)}), labels="clean,dark,floats")
    assert "value 3" in result.skipped["b.png"]
    assert not result.dataset.labels.task.has_lesions


def test_sadeghi_layout_where_dark_is_contaminated(tmp_path):
    view, soiled = disc(1, (80, 80), 78, (160, 160)), disc(1, (60, 80), 20, (160, 160))
    for subset in ("Kvasir", "SEE-AI"):
        save(tmp_path / f"set/{subset}/imgs/1.jpg", picture(subset, view.shape) * view[..., None])
        save(tmp_path / f"set/{subset}/masks/1.jpg", (view - soiled) * 255)
    assert "--colour white=clean" in Imported(tmp_path / "set", tmp_path / "as polyps").warnings
    result = Imported(tmp_path / "set", colours={"white": "clean", "black": "non-clean"})
    assert result.labels == ("clean", "non-clean")
    mask = result.mask("SEE-AI_1")
    assert (mask[80, 60], mask[80, 120], mask[2, 2]) == (1, 0, 255)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a.jpg", "a_mask.png"),
        ("a.JPG", "A-MASK.PNG"),
        ("Images/a.png", "Masks/a_gt.png"),
        ("Original/a.bmp", "Ground Truth/a.tif"),
        ("C1/images_C1/a.jpg", "C1/masks_C1/a_mask.png"),
        ("images/train/a.jpg", "annotations/train/a.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
        ("imgs/img_7.jpg", "labels/mask_7.png"),
        ("a.v2.jpg", "masks/a.v2.jpg.png"),
        ("a_json/img.png", "a_json/label.png"),
        ("images/caf\u00e9.jpg", "masks/cafe\u0301.png"),
        ("bilder/a.jpg", "umrisse/a.png"),
        ("a.jpg", "a.png"),
    ],
)
def test_layouts(tmp_path, image, mask):
    source = tmp_path / "set"
    original = save(source / image, picture(1))
    save(source / mask, BINARY * 255)
    for litter in ("Thumbs.db", ".DS_Store", "notes.txt", "__MACOSX/a.png", "._a.png"):
        write(source / litter, "Not a picture.")
    result = Imported(source)
    assert not result.skipped
    assert np.array_equal(result.mask(original.stem), BINARY)
    assert [sample.image for sample in result.dataset.samples] == [original]


def test_masks_apart_from_their_pictures(tmp_path):
    source = with_masks(tmp_path / "set", ["a"])
    assert Imported(source / "masks", images=source / "images").mask("a").any()


def test_masks_follow_the_picture_as_displayed(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    source = with_masks(tmp_path / "set", {"a": np.rot90(BINARY, -1), "b": BINARY})
    for name in "ab":
        save(source / f"images/{name}.png", picture(name), exif=exif)
    result = Imported(source)
    assert result.mask("a").shape == SHAPE[::-1]
    assert "turned by 90 degrees" in result.skipped["b.png"]


def test_what_is_not_a_mask_is_reported(tmp_path):
    slope = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (SHAPE[0], 1))
    noise = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
    source = with_masks(
        tmp_path / "set", {"good": BINARY, "photo": picture(1), "slope": slope, "noise": noise}
    )
    with_masks(source, {"faint": BINARY}, ".jpg")
    result = Imported(source)
    assert list(result.samples) == ["good"]
    assert all("not a mask" in result.skipped[f"{name}.png"] for name in ("photo", "slope", "noise"))
    assert "save masks as PNG" in result.skipped["faint.jpg"]


def test_real_photographs_are_not_masks_and_real_masks_are(shared_data):
    for path in sorted((shared_data / "kvasir-seg/images").iterdir())[:12]:
        with pytest.raises(MucosaError, match="not a mask"):
            read_mask_file(path)
        mask = path.parents[1] / "masks" / path.name
        assert np.array_equal(read_mask_file(mask).mask, np.asarray(Image.open(mask).convert("L")) > 127)
