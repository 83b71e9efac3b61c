"""Public datasets and tools' exports, laid out as they are published."""

import shutil
from itertools import product

import cv2
import numpy as np
import pytest
from annotated import (
    SHAPE,
    Imported,
    coco,
    disc,
    labelme,
    picture,
    save,
    shape,
    square,
    voc,
    with_masks,
    write,
)
from PIL import Image, TiffImagePlugin

from mucosa import MucosaError
from mucosa.core.view import Box

EDD = ["BE", "suspicious", "HGD", "cancer", "polyp"]
LARGE, SMALL, EMPTY = disc(255, radius=20), disc(255, radius=5), disc(0)


def names(result, name):
    return np.array(result.labels)[result.mask(name)]


def test_clinicdb_whose_colour_tiffs_say_grey(tmp_path):
    path = save(tmp_path / "set/Original/1.tif", picture(1))
    rgb_tag = TiffImagePlugin.PHOTOMETRIC_INTERPRETATION.to_bytes(2, "little") + b"\3\0\1\0\0\0"
    path.write_bytes(path.read_bytes().replace(rgb_tag + b"\2", rgb_tag + b"\1"))
    save(tmp_path / "set/Ground Truth/1.tif", disc(255))
    rgb, mask = Imported(tmp_path / "set").samples["1"].read()
    assert np.array_equal(rgb, picture(1)) and np.array_equal(mask, disc())


@pytest.mark.parametrize(
    "folders", [("", ""), ("ETIS-LaribPolypDB", "Ground Truth")], ids=["ColonDB", "ETIS"]
)
def test_masks_with_a_prefix(cli, tmp_path, folders):
    images, masks = (tmp_path / "set" / name for name in folders)
    for name in ("1", "11"):
        save(images / f"{name}.tiff", picture(name))
        save(masks / f"p{name}.tiff", disc(255, radius=len(name) * 6))
        save(images / f"cp{name}.tiff", LARGE - disc(255, radius=19))
    refusal = cli("import", tmp_path / "set", "-o", tmp_path / "out")
    assert refusal.exit_code == 2 and "--mask-pattern" in refusal.stderr
    assert cli("import", tmp_path / "set", "-o", tmp_path / "out", "--mask-pattern", "p{name}").exit_code == 0
    result = Imported(tmp_path / "set", mask_pattern="P{name}.tiff")
    assert {name: result.mask(name).sum() for name in result.samples} == {
        "1": disc(radius=6).sum(),
        "11": disc(radius=12).sum(),
    }


@pytest.mark.parametrize("pattern", ["p", "{label}", "{name}{name}", "{stem}_{name}"])
def test_a_pattern_needs_one_name(tmp_path, pattern):
    with pytest.raises(MucosaError, match="--mask-pattern"):
        Imported(with_masks(tmp_path / "set", "a"), mask_pattern=pattern)


@pytest.mark.parametrize(
    ("places", "pattern"),
    [
        (["masks/{name}_{label}", "masksPerClass/{label}/{name}_{label}"], "{name}_{label}"),
        (["masksPerClass/{label}/{name}_{label}"], "{name}_{label}"),
        (["originalImages/{label}-{name}"], "{label}-{name}"),
        (["masks/{label}/{name}"], "{label}/{name}"),
    ],
)
def test_a_file_for_each_class(tmp_path, places, pattern):
    truth = {("case_1", "polyp"): SMALL, ("case_1_2", "cancer"): SMALL, ("case_1_2", "long_BE"): LARGE}
    for ((name, label), mask), place in product(truth.items(), places):
        save(tmp_path / f"set/originalImages/{name}.jpg", picture(name))
        save(tmp_path / "set" / f"{place}.tif".format(name=name, label=label), mask)
        write(tmp_path / f"set/bbox/{name}.txt", f"10 10 30 30 {label}\n")
    result = Imported(tmp_path / "set", mask_pattern=pattern)
    assert not result.skipped and result.labels == ("background", "cancer", "long_BE", "polyp")
    assert np.array_equal(result.mask("case_1"), SMALL // 255 * 3)
    assert np.array_equal(result.mask("case_1_2"), LARGE // 255 * 2 - SMALL // 255)


def test_a_pattern_leaves_plainly_named_masks_alone(tmp_path):
    source = with_masks(tmp_path / "set", ["a", "a_1", "b"])
    (source / "masks/b.png").rename(source / "masks/b_mask.png")
    result = Imported(source, mask_pattern="{name}_{label}")
    assert result.labels == ("background", "polyp") and len(result.samples) == 3


def paged(source, **masks):
    for name, pages in masks.items():
        first, *rest = map(Image.fromarray, pages)
        save(source / f"images/{name}.jpg", picture(name))
        save(source / f"masks/{name}_mask.tif", first, save_all=True, append_images=rest)
    return source


@pytest.mark.parametrize("listed", [EDD, ["background", *EDD], None])
def test_a_page_for_each_class(tmp_path, listed):
    source = paged(tmp_path / "set", a=[*[EMPTY] * 4, SMALL], b=[SMALL // 255, EMPTY, EMPTY, LARGE, EMPTY])
    if listed:
        write(source / "class_list.txt", "\n".join(listed))
    result = Imported(source, labels=() if listed else EDD)
    assert result.labels == ("background", *EDD)
    assert np.array_equal(result.mask("a"), SMALL // 255 * 5)
    assert np.array_equal(result.mask("b"), np.where(SMALL, 1, LARGE // 255 * 4))


def test_pages_that_nothing_names_are_refused(tmp_path):
    with pytest.raises(MucosaError, match=r"each of its 2 pages, in a class_list\.txt or with --labels"):
        Imported(paged(tmp_path / "set", a=[EMPTY, SMALL]))


@pytest.mark.parametrize(
    ("listed", "mask"), [("ulcer", disc(255)), ("ulcer", disc()), ("scar\nulcer", disc(2))]
)
def test_a_class_list_may_leave_the_background_out(tmp_path, listed, mask):
    write(with_masks(tmp_path / "set", {"a": mask}) / "classes.txt", listed)
    assert np.array_equal(names(Imported(tmp_path / "set"), "a"), np.where(mask, "ulcer", "background"))


def test_a_class_list_that_could_be_off_by_one_is_refused(tmp_path):
    write(with_masks(tmp_path / "set", {"a": disc()}) / "classes.txt", "mucosa\npolyp\n")
    with pytest.raises(MucosaError, match="is 'mucosa' its value 0"):
        Imported(tmp_path / "set")
    assert np.array_equal(Imported(tmp_path / "set", rename={"mucosa": "background"}).mask("a"), disc())


def test_polypgen(tmp_path):
    source = tmp_path / "set"
    for folder, part in (("data_C1", "C1"), ("sequenceData/positive/seq1", "seq1")):
        image = save(source / folder / f"images_{part}/{part}_0.jpg", picture(part))
        save(source / folder / f"masks_{part}/{part}_0_mask.jpg", disc(255))
        save(source / folder / f"bbox_image_{part}/{part}_0_mask_bbox.jpg", picture(part))
        write(source / folder / f"bbox_{part}/{part}_0.txt", "polyp 10 10 30 30\n")
        (source / "imagesAll_positive").mkdir(exist_ok=True)
        shutil.copyfile(image, source / "imagesAll_positive" / image.name)
    save(source / "sequenceData/negativeOnly/seq1_neg/n1.jpg", picture("n"))
    write(source / "dataDetails_PolypGen_SingleFrames/dataDetails_C1.csv", "name,size\n")
    result = Imported(source)
    assert not result.skipped
    assert {name: result.mask(name).any() for name in result.samples} == {"C1_0": 1, "seq1_0": 1, "n1": 0}


def test_bkai_whose_green_is_the_brightest(tmp_path):
    mask = np.dstack([disc(255, (16, 24), 10), disc(255, (46, 24), 10), EMPTY])
    save(tmp_path / "set/train/train/a.jpeg", picture(1))
    save(tmp_path / "set/train_gt/train_gt/a.jpeg", mask)
    save(tmp_path / "set/test/test/b.jpeg", picture(2))
    colours = {"red": "neoplastic", "green": "non-neoplastic"}
    result = Imported(tmp_path / "set/train_gt", images=tmp_path / "set/train", colours=colours)
    assert not result.skipped and list(names(result, "a")[24, [16, 46]]) == list(colours.values())


def test_sun_seg(tmp_path):
    parts = ["TrainDataset", "TestEasyDataset/Seen", "TestEasyDataset/Unseen", "TestHardDataset/Unseen"]
    for number, part in enumerate(parts):
        save(tmp_path / f"set/{part}/Frame/case{number}_1/image{number}.jpg", picture(part))
        for kind in ("GT", "Edge", "Polygon", "Scribble"):
            save(
                tmp_path / f"set/{part}/{kind}/case{number}_1/image{number}.png",
                LARGE if kind == "GT" else SMALL,
            )
        write(tmp_path / f"set/{part}/Detection/bbox_annotation.json", {"images": [], "annotation": []})
        write(tmp_path / f"set/{part}/Classification/classification.txt", f"image{number}.jpg\tadenoma\n")
    result = Imported(tmp_path / "set", patient_pattern=r"case\d+")
    assert not result.skipped and all(np.array_equal(result.mask(name), LARGE > 0) for name in result.samples)
    assert result.splits == {"image0": "train", "image1": "test", "image2": "test", "image3": "test"}
    assert result.samples["image3"].patient == "case3"


def test_sources_that_are_a_published_split(tmp_path):
    sources = [with_masks(tmp_path / "TrainDataset", "a"), with_masks(tmp_path / "TestDataset", "bcd")]
    assert Imported(sources).splits == {"a": "train", "b": "test", "c": "test", "d": "test"}
    trial = with_masks(tmp_path / "other/my test", "abcde")
    assert Imported(trial).summary.total.splits["train"] == 3


def test_roboflows_augmented_copies_share_a_split(tmp_path):
    write(tmp_path / "set/data.yaml", "names: [polyp]")
    for number, copy in product(range(10), range(3)):
        name = f"p{number}_jpg.rf.{copy}{number}ab"
        save(tmp_path / f"set/train/images/{name}.jpg", picture(name))
        write(tmp_path / f"set/train/labels/{name}.txt", "0 .5 .5 .3 .3")
    splits = {(name.partition("_")[0], split) for name, split in Imported(tmp_path / "set").splits.items()}
    assert len(splits) == 10 and {split for _, split in splits} == {"train", "val"}


def test_roboflows_class_list(tmp_path):
    save(tmp_path / "set/valid/a_jpg.rf.ab12.jpg", picture(1))
    save(tmp_path / "set/valid/a_jpg.rf.ab12_mask.png", disc())
    write(tmp_path / "set/valid/_classes.csv", "Pixel Value, Class\n0, background\n1, instrument\n")
    result = Imported(tmp_path / "set")
    assert result.labels == ("background", "instrument") and result.splits == {"a_jpg.rf.ab12": "val"}


def test_oriented_yolo(tmp_path):
    save(tmp_path / "set/train/images/a.jpg", picture(1))
    write(tmp_path / "set/train/labelTxt/a.txt", "10 10 30.0 10 30 30 10 30 ulcer 0\n")
    result = Imported(tmp_path / "set")
    assert result.labels == ("background", "ulcer") and np.array_equal(result.mask("a"), square())


def cvat(folder, shapes):
    save(folder / "images/Test/a.png", picture("a"))
    labels = "<label><name>polyp</name></label><label><name>blurred</name><type>tag</type></label>"
    image = f'<image name="a.png" subset="Test" width="{SHAPE[1]}" height="{SHAPE[0]}">{shapes}</image>'
    text = f"<annotations><meta><task><labels>{labels}</labels></task></meta>{image}</annotations>"
    return write(folder / "annotations.xml", text).parent


@pytest.mark.parametrize(
    "shapes",
    [
        '<polygon label="polyp" points="10,10;30,10;30,30;10,30"/><tag label="blurred"/>',
        f'<mask label="polyp" left="9" top="10" width="21" height="20" rle="{", ".join(["1, 20"] * 20)}"/>',
        '<polygon label="bg" z_order="1" points="30,0;60,0;60,40;30,40"/>'
        '<polygon label="polyp" z_order="0" points="10,10;50,10;50,30;10,30"/>',
    ],
)
def test_cvats_xml(tmp_path, shapes):
    result = Imported(cvat(tmp_path / "cvat_labels", shapes))
    assert (result.labels, result.splits) == (("background", "polyp"), {"a": "test"})
    assert np.array_equal(result.mask("a"), square())


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ('<polyline label="polyp" points="1,1;9,9"/>', "encloses no area"),
        ('<tag label="polyp"/>', "tagged 'polyp'"),
        ('<box label="polyp" xtl="1" ytl="1" xbr="1e99"/>', "needs numbers"),
        ('</image><track label="polyp"/><image>', "export as CVAT for images"),
    ],
)
def test_what_cvat_draws_without_an_area_is_refused(tmp_path, shapes, cause):
    with pytest.raises(MucosaError, match=cause):
        Imported(cvat(tmp_path / "set", shapes))


def test_turned_boxes(tmp_path):
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes></object>"
    coco(tmp_path / "coco", [{"bbox": [12, 19, 40, 10], "attributes": {"rotation": 90.0}}])
    cvat(tmp_path / "cvat", '<box label="polyp" xtl="12" ytl="19" xbr="52" ybr="29" rotation="90"/>')
    write(
        save(tmp_path / "voc/a.png", picture(1)).with_suffix(".xml"),
        voc((12, 19, 52, 29)).replace("</object>", turn),
    )
    for name in ("coco", "cvat", "voc"):
        result = Imported(tmp_path / name, tmp_path / f"{name}-dataset")
        assert result.samples["a"].boxes == ((1, Box(27, 4, 10, 40)),)
        assert cv2.boundingRect(result.mask("a")) == (27, 4, 10, 40)


def test_cvat_turns_clockwise(tmp_path):
    source = cvat(tmp_path / "set", '<ellipse label="polyp" cx="32" cy="24" rx="20" ry="5" rotation="45"/>')
    mask = Imported(source).mask("a")
    assert (mask[34, 42], mask[14, 42]) == (1, 0) and mask.sum() == pytest.approx(np.pi * 100, rel=0.03)


def test_x_anylabelings_turned_rectangle(tmp_path):
    labelme(tmp_path / "set", "a", [shape(kind="rotation", direction=0.5)])
    assert np.array_equal(Imported(tmp_path / "set").mask("a"), square())


def test_masks_go_before_cocos_boxes(tmp_path):
    coco(tmp_path / "set", [{"bbox": [1, 1, 50, 40]}])
    save(tmp_path / "set/masks/a.png", square())
    assert np.array_equal(Imported(tmp_path / "set").mask("a"), square())
