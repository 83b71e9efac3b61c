"""A picture is a negative only on evidence."""

import shutil

import pytest
from annotated import AREA, Imported, coco, disc, labelme, picture, save, shape, voc, with_masks, write

from mucosa import MucosaError
from mucosa.data.formats.layout import is_negatives_folder

BOX = "0 .5 .5 .3 .4\n"
UNKNOWN = {
    "Annotations/a.txt": "1\n10 10 30 30\n",
    "bbox/a.txt": "polyp 10 10 30 30\n",
    "bbox/a.csv": "class_name,xmin,ymin,xmax,ymax\npolyp,10,10,30,30\n",
    "_annotations.csv": "filename,class,xmin,ymin,xmax,ymax\na.png,polyp,10,10,30,30\n",
    "boxes.json": {"a": {"bbox": [{"label": "polyp", "xmin": 10}]}},
    "via.json": {"a.png1": {"filename": "a.png", "regions": []}},
    "labels/a.nii.gz": "volume",
    "outlines.xml": "<rois/>",
    "outlines.unheard-of": "?",
}


def pictures(folder, names="a"):
    for name in names:
        save(folder / f"{name}.png", picture(name))
    return folder


@pytest.mark.parametrize("folder", ["set", "normal", "cvat_labels"])
@pytest.mark.parametrize("name", UNKNOWN)
def test_files_that_are_not_understood_stop_the_import(tmp_path, name, folder):
    write(pictures(tmp_path / folder / "images").parent / name, UNKNOWN[name])
    with pytest.raises(MucosaError) as refusal:
        Imported([with_masks(tmp_path / "good", "b"), tmp_path / folder])
    message = str(refusal.value)
    assert name in message and "export the annotations as COCO" in message and "--negatives" not in message
    assert not (tmp_path / "dataset").exists()


def test_pictures_alone_are_negatives_only_if_the_user_says_so(tmp_path):
    source = pictures(tmp_path / "frames")
    with pytest.raises(MucosaError, match=r"a\.png; .*--negatives.*--unlabelled"):
        Imported(source)
    assert Imported(source, negatives=source).summary.total.negatives == 1


@pytest.mark.parametrize(
    "name",
    ["normal", "more-negatives", "negativeOnly", "seq1_neg", "Normal frames", "no_polyp", "normal-cecum"],
)
def test_a_folder_whose_name_says_so(tmp_path, name):
    write(pictures(tmp_path / name / "images").parent / "samples.csv", "image,patient\na.png,P1\n")
    write(tmp_path / name / "Thumbs.db", "")
    result = Imported(tmp_path / name)
    assert not result.mask("a").any() and result.samples["a"].patient == "P1"


@pytest.mark.parametrize(
    "name",
    [
        "abnormal",
        "not normal",
        "non-negatives",
        "false-negatives",
        "normalized",
        "normal_light",
        "polyps and negatives",
        "hp_neg",
    ],
)
def test_names_that_only_seem_to_say_so(name):
    assert not is_negatives_folder(name)


def test_the_nearest_folder_that_says_either_way_decides(tmp_path):
    pictures(tmp_path / "normal/polyps")
    with pytest.raises(MucosaError, match="no annotation"):
        Imported(tmp_path / "normal")
    assert Imported(pictures(tmp_path / "polyp-study/normal").parent).summary.total.negatives == 1


def test_masks_under_other_names_are_named_as_masks(tmp_path):
    save(pictures(tmp_path / "set", "1") / "p1.png", disc(255))
    with pytest.raises(MucosaError, match=r"p1\.png look like masks.*--mask-pattern") as refusal:
        Imported(tmp_path / "set")
    assert "--negatives" not in str(refusal.value)


def yolo(source):
    write(pictures(source / "images", "ab").parent / "classes.txt", "polyp\n")
    write(source / "labels/a.txt", BOX)
    write(source / "README.roboflow.txt", "Exported.")
    return source


@pytest.mark.parametrize(
    ("name", "content"),
    [("labels/renamed.txt", BOX), ("boxes/b.txt", "polyp 1 1 9 9"), ("more.json", {"b": [1, 1, 9, 9]})],
)
def test_yolos_rule_holds_only_where_every_file_is_understood(tmp_path, name, content):
    source = yolo(tmp_path / "set")
    assert not Imported(source, tmp_path / "clean").mask("b").any()
    write(source / name, content)
    result = Imported(source)
    assert list(result.samples) == ["a"] and "b.png" in result.skipped


def test_yolos_rule_gives_way_to_another_format(tmp_path):
    write(yolo(tmp_path / "set") / "b.xml", voc((10, 10, 30, 30)))
    assert Imported(tmp_path / "set").mask("b").any()


def test_percent_encoded_names_pair(tmp_path):
    source = yolo(tmp_path / "set")
    pictures(source / "images", ["pólipo 1"])
    write(source / "labels/p%C3%B3lipo%201.txt", BOX)
    assert Imported(source).samples["pólipo 1"].boxes


def test_a_stray_coco_annotation_leaves_no_negative(tmp_path):
    coco(tmp_path / "set", [{"segmentation": [AREA], "image_id": "a"}])
    result = Imported([tmp_path / "set", with_masks(tmp_path / "good", "b")])
    assert list(result.samples) == ["b"] and "stray" in result.skipped["a.png"]


def test_a_tag_without_an_outline_is_no_negative(tmp_path):
    labelme(tmp_path / "set", "a", [], flags={"polyp": True})
    labelme(tmp_path / "set", "b", [], flags={"polyp": False, "no polyp": True})
    result = Imported(tmp_path / "set")
    assert list(result.samples) == ["b"] and "tagged 'polyp'" in result.skipped["a.json"]


def test_voc_objects_count_wherever_they_stand(tmp_path):
    nested = (
        voc((10, 10, 30, 30))
        .replace("<object>", "<objects><object>")
        .replace("</object>", "</object></objects>")
    )
    write(pictures(tmp_path / "set", "ab") / "a.xml", nested)
    write(tmp_path / "set/b.xml", "<annotation><object><name>polyp</name><polygon/></object></annotation>")
    result = Imported(tmp_path / "set")
    assert result.mask("a").any() and "export the annotations" in result.skipped["b.xml"]


def test_a_copy_of_an_annotated_picture_is_no_negative(tmp_path):
    source = with_masks(tmp_path / "set", "a")
    shutil.copytree(source / "images", source / "normal")
    assert Imported(source).summary.total.negatives == 0


def test_a_picture_of_which_nothing_counts_is_no_negative(tmp_path):
    labelme(tmp_path / "set", "a", [shape("__ignore__", [[0, 0], [63, 47]], "rectangle")])
    total = Imported(tmp_path / "set").summary.total
    assert (total.negatives, total.unlabelled) == (0, 1)
