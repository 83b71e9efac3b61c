"""LabelMe, COCO, Pascal VOC and YOLO."""

from base64 import b64encode

import numpy as np
import pytest
from annotated import AREA, SHAPE, Imported, coco, disc, labelme, picture, save, shape, square, voc, write
from PIL import Image

from mucosa import MucosaError
from mucosa.core.view import Box
from mucosa.data.formats import run_lengths
from mucosa.media.stills import read_image, read_mask


def encoded(path):
    return b64encode(path.read_bytes()).decode()


@pytest.mark.parametrize(
    ("drawn", "inside", "outside"),
    [
        (shape(kind=None), (10, 29), (9, 30)),
        (shape(points=[[29, 10], [10, 29]], kind="rectangle"), (10, 10), (30, 30)),
        (shape(kind="rectangle"), (29, 29), (30, 30)),
        (shape(points=[[30, 5], [45, 20], [30, 35], [15, 20]], kind="oriented_rectangle"), (30, 6), (17, 7)),
        (shape(points=[[30, 24], [36, 32]], kind="circle"), (39, 24), (38, 32)),
        (shape(points=[[5, 20], [50, 20]], kind="line"), (30, 24), (30, 27)),
        (shape(points=[[5, 8], [50, 8], [50, 44]], kind="linestrip"), (52, 30), (38, 22)),
        (shape(points=[[30, 24]], kind="point"), (34, 24), (37, 24)),
        (shape(points=[[10, 24], [50, 24]], kind="points"), (52, 24), (30, 24)),
    ],
    ids=lambda value: value["shape_type"] if isinstance(value, dict) else "",
)
def test_labelme_shapes(tmp_path, drawn, inside, outside):
    mask = Imported(labelme(tmp_path / "set", "a", [drawn]).parent).mask("a")
    assert (mask[inside[::-1]], mask[outside[::-1]]) == (1, 0)


def test_labelme_mask_shape_that_overhangs_the_picture(tmp_path):
    patch = disc(1, (10, 10), 9, (21, 21))
    drawn = shape(points=[[50, -4], [70, 16]], kind="mask", mask=encoded(save(tmp_path / "patch.png", patch)))
    assert np.array_equal(
        Imported(labelme(tmp_path / "set", "a", [drawn]).parent).mask("a"), disc(1, (60, 6), 9)
    )


def test_labelme_order_ignore_negatives_and_spellings(tmp_path):
    source, corner = tmp_path / "set", [[10, 10], [14, 14]]
    labelme(source, "a", [shape("Sessile Polyp"), shape("cancer", corner, "rectangle")])
    labelme(source, "b", [shape("cancer", corner, "rectangle"), shape(" sessile  polyp")])
    labelme(source, "c", [shape("sesile"), shape("__ignore__", corner, "rectangle")])
    labelme(source, "d", [])
    result = Imported(source, rename={"Sesile": "SessilePolyp"})
    assert result.labels == ("background", "cancer", "sessile polyp")
    assert [(result.mask(name)[12, 12], result.mask(name)[20, 20]) for name in "abcd"] == [
        (1, 2),
        (2, 2),
        (255, 2),
        (0, 0),
    ]


def test_labelme_image_data_wins_over_image_path(tmp_path):
    source, inside = tmp_path / "set", save(tmp_path / "inside.png", picture("inside"))
    labelme(source, "stale", [shape()], imageData=encoded(inside))
    labelme(source, "alone", [shape()], imageData=encoded(inside))
    (source / "alone.png").unlink()
    labelme(source, "same", [], imageData=encoded(save(tmp_path / "same.jpg", picture("same"), quality=95)))
    for _ in range(2):
        result = Imported(source)
        assert not result.skipped and len(result.samples) == 3
        for rgb, mask in (result.samples[name].read() for name in ("stale", "alone")):
            outlined = mask == 1  # The gate may blank the rest.
            assert outlined.any() and np.array_equal(rgb[outlined], read_image(inside)[outlined])
        assert result.samples["same"].image == source / "same.png"


@pytest.mark.parametrize(
    "written", ["..\\Frames\\x.png", "C:\\Users\\me\\frames\\X.PNG", "\\\\nas\\frames\\x.png"]
)
def test_labelme_windows_paths(tmp_path, written):
    image = save(tmp_path / "set/Frames/x.png", picture(1))
    write(tmp_path / "set/labels/a.json", {"shapes": [shape()], "imagePath": written})
    assert Imported(tmp_path / "set").samples["x"].image == image


def test_labelme_pair_that_was_renamed(tmp_path):
    labelme(tmp_path / "set", "a", [])
    labelme(tmp_path / "set", "b", [shape()], imagePath="a.png")
    assert np.array_equal(Imported(tmp_path / "set").mask("b"), square())


def test_labelme_points_refer_to_the_picture_after_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    source = labelme(tmp_path / "set", "a", [shape()]).parent
    save(source / "a.png", np.rot90(picture("a")), exif=exif)
    rgb, mask = Imported(source).samples["a"].read()
    assert np.array_equal(rgb, picture("a")) and np.array_equal(mask, square())


def test_capsule_classes_keep_their_standard_order(tmp_path):
    result = Imported(labelme(tmp_path / "set", "a", [shape("Floats")]).parent)
    assert result.labels == ("clean", "dark", "floats")
    assert np.array_equal(result.mask("a"), square(2))


def test_a_label_outside_the_users_list_is_reported(tmp_path):
    labelme(tmp_path / "set", "a", [shape("ulcer")])
    labelme(tmp_path / "set", "b", [shape("ucler")])
    result = Imported(tmp_path / "set", labels="cancer,ulcer")
    assert result.labels == ("background", "cancer", "ulcer")
    assert "'ucler' is not one of --labels" in result.skipped["b.json"]


@pytest.mark.parametrize(
    "annotation",
    [
        {"segmentation": [AREA]},
        {"segmentation": AREA},
        {"segmentation": [[10, 10, 20, 10, 20, 30, 10, 30], [20, 10, 30, 10, 30, 30, 20, 30]]},
        {"segmentation": {"size": SHAPE, "counts": [490, *[20, 28] * 19, 20, 1650]}, "iscrowd": 1},
        {"segmentation": {"size": SHAPE, "counts": "Z?d0l0" + "0" * 37 + "fb1"}, "iscrowd": 1},
    ],
    ids=["polygon", "flat polygon", "two parts", "runs", "compressed runs"],
)
def test_coco_segmentations(tmp_path, annotation):
    assert np.array_equal(
        Imported(coco(tmp_path / "set", [annotation]), tmp_path / "out").mask("a"), square()
    )


def test_compressed_runs_may_shrink():
    assert run_lengths.decode("35:MH", (1, 22)).tolist() == [[0] * 3 + [1] * 5 + [0] * 10 + [1] * 2 + [0] * 2]


def test_coco_files_number_their_categories_differently(tmp_path):
    source = tmp_path / "set"
    coco(source, [{"segmentation": [AREA]}], "a", [(7, "adenoma"), (8, "cancer")], "instances_train2017.json")
    coco(
        source, [{"segmentation": [AREA]}], "b", [(7, "cancer"), (8, "background")], "instances_val2017.json"
    )
    coco(source, [], "c", [], "instances_test.json")
    result = Imported(source)
    assert [result.labels[result.mask(name).max()] for name in "abc"] == ["adenoma", "cancer", "background"]
    assert result.splits == {"a": "train", "b": "val", "c": "test"}


def test_coco_faults_cost_one_picture_each(tmp_path):
    source = tmp_path / "set"
    coco(source, [{"segmentation": [], "bbox": [10, 10, 20, 10]}], "box")
    coco(source, [{"segmentation": [AREA], "category_id": 9}], "b", file="b.json")
    coco(source, [{"segmentation": {"size": SHAPE, "counts": [10**15]}}], "c", file="c.json")
    result = Imported(source)
    assert result.samples["box"].boxes == ((1, Box(10, 10, 20, 10)),)
    assert result.skipped["b.json"] == "b.png: category 9 is not listed"
    assert "do not add up" in result.skipped["c.json"]


def test_voc_boxes_become_inscribed_ellipses(tmp_path):
    source = tmp_path / "set"
    for name, text in {"a": voc((10, 8, 50.0, 38), (55, 40, 99, 99)), "b": voc()}.items():
        save(source / f"JPEGImages/{name}.jpg", picture(name))
        write(source / f"Annotations/{name}.xml", text)
    write(source / "ImageSets/Main/test.txt", "a\n")
    write(source / "ImageSets/Main/train.txt", "b\n")
    result = Imported(source)
    assert result.labels == ("background", "polyp")
    assert result.samples["a"].boxes == ((1, Box(10, 8, 40, 30)), (1, Box(55, 40, 9, 8)))
    assert result.mask("a")[8:38, 10:50].mean() == pytest.approx(np.pi / 4, abs=0.02)
    assert not result.mask("b").any()
    assert result.splits == {"a": "test", "b": "train"}


def test_voc_masks_go_before_boxes(tmp_path):
    save(tmp_path / "set/JPEGImages/a.jpg", picture(1))
    save(tmp_path / "set/SegmentationClass/a.png", square())
    save(tmp_path / "set/SegmentationObject/a.png", square(5))
    write(tmp_path / "set/Annotations/a.xml", voc((1, 1, 40, 40)))
    result = Imported(tmp_path / "set")
    assert np.array_equal(result.mask("a"), square())
    assert not result.samples["a"].boxes and not result.skipped


def test_xml_entities_are_refused(tmp_path):
    save(tmp_path / "set/a.jpg", picture(1))
    write(tmp_path / "set/a.xml", voc(prolog='<!DOCTYPE annotation [<!ENTITY a "aaaa">]>'))
    with pytest.raises(MucosaError, match="DOCTYPE"):
        Imported(tmp_path / "set")


def test_yolo(tmp_path):
    source = tmp_path / "set"
    polygon = " ".join(str(value / SHAPE[1 - index % 2]) for index, value in enumerate(AREA))
    texts = {
        "a": f"1 {polygon}\n",
        "b": "0 0.5 0.5 0.25 0.5",
        "c": "",
        "e": "0 30 30 10 10",
        "f": "2 .5 .5 .1 .1",
    }
    for name in "abcdef":
        save(source / f"images/val/{name}.jpg", picture(name))
    for name, text in texts.items():
        write(source / f"labels/val/{name}.txt", text)
    write(source / "data.yaml", "names: [ulcer, polyp]\n")
    result = Imported(source)
    assert result.labels == ("background", "ulcer", "polyp")
    assert np.array_equal(result.mask("a"), square(2))
    assert result.samples["b"].boxes == ((1, Box(24, 12, 16, 24)),)
    assert not result.mask("c").any() and not result.mask("d").any()
    assert "shares" in result.skipped["e.txt"] and "class 2" in result.skipped["f.txt"]
    assert set(result.splits.values()) == {"val"}


def test_yolo_without_names_beside_its_pictures(tmp_path):
    save(tmp_path / "set/a.jpg", picture(1))
    write(tmp_path / "set/a.txt", "0 0.1 0.1 0.9 0.1 0.5 0.9\n")
    result = Imported(tmp_path / "set")
    assert result.labels == ("background", "polyp") and result.mask("a").any()


def names_of(mask, labels):
    return np.array([*labels, *["ignored"] * (256 - len(labels))])[mask]


@pytest.mark.parametrize(
    ("source", "masks", "names"),
    [
        ("annotated", "voc/SegmentationClass/{}.png", "voc/class_names.txt"),
        ("voc", "voc/SegmentationClass/{}.png", "voc/class_names.txt"),
        ("embedded", "embedded-expected/label.png", "embedded-expected/label_names.txt"),
    ],
)
def test_masks_match_labelmes_own_exports(shared_data, tmp_path, source, masks, names):
    folder = shared_data / "formats/labelme"
    result = Imported(folder / source, tmp_path)
    labels = ["background", *(folder / names).read_text().splitlines()[1:]]
    assert not result.skipped
    for name in result.samples:
        expected = names_of(read_mask(folder / masks.format(name)), labels)
        assert (names_of(result.mask(name), result.labels) == expected).mean() >= 0.9995


@pytest.mark.parametrize(
    ("source", "samples", "classes"),
    [("labelme/coco", 3, 6), ("labelme/primitives", 1, 7), ("coco", 2, 1), ("yolo", 1, 2)],
)
def test_other_tools_files_import(shared_data, tmp_path, source, samples, classes):
    result = Imported(shared_data / "formats" / source, tmp_path)
    assert not result.skipped and len(result.samples) == samples
    assert sum(count > 0 for count in result.summary.pictures_with.values()) == classes
