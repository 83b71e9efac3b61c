"""The command as a whole: negatives, errors, limits, and importing again."""

import shutil
from base64 import b64encode
from pathlib import Path

import cv2
import numpy as np
import pytest
from annotated import Imported, disc, labelme, picture, save, shape, snapshot, square, with_masks, write
from PIL import Image
from recordings import dicom
from tiny_models import colour_model

import mucosa
from mucosa import MucosaError


def plain(folder, names):
    for name in names:
        save(folder / f"{name}.png", picture(name))
    return folder


def test_sources_merge_into_the_documented_layout(cli, tmp_path):
    sources = [with_masks(tmp_path / "one", "a"), labelme(tmp_path / "two", "b", [shape("Polyp")]).parent]
    sources.append(plain(tmp_path / "normal", "c"))
    before = [snapshot(source) for source in sources]
    result = cli("import", *sources, "-o", tmp_path / "out", "--json")
    assert (result.exit_code, result.json["samples"], result.json["labels"]) == (
        0,
        3,
        ["background", "polyp"],
    )
    header, first, *_ = (tmp_path / "out/samples.csv").read_text().splitlines()
    assert header.startswith("id,patient,split,image,mask,source")
    assert first.split(",")[3:6] == ["../one/images/a.png", "masks/a.png", "one"]
    assert [snapshot(source) for source in sources] == before
    assert "normal (1) were taken as NEGATIVES" in cli("import", *sources, "-o", tmp_path / "out").stdout


def test_every_bad_file_is_named_at_once(cli, tmp_path):
    source = with_masks(tmp_path / "set", ["good", "bare", "orphan", "small", "cut", "empty", "twice"])
    (source / "masks/bare.png").unlink()
    (source / "images/orphan.png").unlink()
    save(source / "masks/small.png", disc()[:20])
    (source / "images/cut.png").write_bytes((source / "images/cut.png").read_bytes()[:200])
    write(source / "masks/empty.png", "")
    save(source / "images/twice.jpg", picture(0))
    write(labelme(source / "more", "broken", []), '{"shapes": [')
    labelme(source / "more", "resized", [], imageWidth=640)
    labelme(source / "more", "gone", []).with_suffix(".png").unlink()
    result = cli("import", source, "-o", tmp_path / "out", "--json")
    reasons = {Path(each["source"]).stem: each["reason"] for each in result.json["skipped"]}
    expected = {
        "bare": "no mask", "orphan": "without a picture", "small": "size mismatch", "cut": "cut off",
        "empty": "empty", "twice": "cannot tell", "broken": "not valid JSON", "resized": "size mismatch",
        "gone": "missing",
    }  # fmt: skip
    assert (result.exit_code, result.json["samples"], len(result.json["skipped"])) == (1, 1, len(expected))
    assert all(cause in reasons[name] for name, cause in expected.items())


@pytest.mark.parametrize(
    "options", [[], ["--rename", "x"], ["--colour", "blurple=x"], ["--patient-pattern", "("]]
)
def test_nothing_done_leaves_nothing(cli, tmp_path, options):
    result = cli("import", tmp_path / "absent", "-o", tmp_path / "out", *options)
    assert result.exit_code == 2 and result.stderr.count("Error:") == 1
    assert not (tmp_path / "out").exists()


def test_doubtful_folders_are_not_taken_as_negatives(tmp_path):
    source = with_masks(tmp_path / "set", "a")
    with pytest.raises(MucosaError, match="import their parent"):
        Imported(source / "images")
    with pytest.raises(MucosaError, match="look like masks"):
        Imported(source / "masks")
    write(plain(tmp_path / "via", "b") / "regions.json", {"b.png": {"regions": []}})
    assert not Imported(source, negatives=tmp_path / "via").mask("b").any()


def test_a_folder_called_negatives_within_a_source(tmp_path):
    plain(with_masks(tmp_path / "set", "a") / "Normal", "b")
    result = Imported(tmp_path / "set")
    assert not result.skipped and not result.mask("b").any()


def test_unlabelled_pictures_are_not_counted_and_only_train(tmp_path):
    source = plain(labelme(tmp_path / "set", "a", [shape()]).parent, range(12))
    result = Imported(source, unlabelled=source)
    assert not result.skipped and np.array_equal(result.mask("a"), square())
    assert all((result.mask(str(n)) == 255).all() and result.splits[str(n)] == "train" for n in range(12))


def test_contact_sheet_shows_outlines_and_nothing_outside_the_view(tmp_path):
    monitor = np.pad(picture(1, (200, 200)), ((0, 0), (120, 0), (0, 0)))
    monitor[20:22, 10:90] = (0, 0, 255)
    save(tmp_path / "set/a.png", monitor)
    save(tmp_path / "set/a_mask.png", disc(255, (220, 100), 40, monitor.shape[:2]))
    sheet = np.asarray(Image.open(Imported(tmp_path / "set").summary.folder / "contact-sheet.jpg"))[40:220]
    red, green, blue = sheet.astype(int).transpose(2, 0, 1)
    assert (green - red > 100).sum() > 100
    assert not (blue - np.maximum(red, green) > 60).any()


def test_importing_again_changes_nothing(tmp_path):
    source = with_masks(tmp_path / "set", "abcde")
    Imported(source, source / "dataset")
    before = snapshot(source)
    assert Imported(source, source / "dataset").summary.changes["updated"] == 5
    assert snapshot(source) == before


def test_adding_keeps_earlier_samples_ids_and_classes(tmp_path):
    first = Imported(labelme(tmp_path / "first", "a", [shape("ulcer")]).parent)
    save(labelme(tmp_path / "later", "a", [shape("cancer")]).with_suffix(".png"), picture("another"))
    result = Imported(tmp_path / "later")
    assert result.labels == ("background", "ulcer", "cancer")
    assert result.samples["a"] == first.samples["a"]
    assert np.array_equal(result.mask("a"), square(1)) and np.array_equal(result.mask("later_a"), square(2))


def test_a_correction_in_another_folder_replaces_the_annotation(tmp_path):
    source = with_masks(tmp_path / "set", "abcdefghij")
    write(
        source / "samples.csv", "image,patient,centre\n" + "".join(f"{n}.png,P{n},C1\n" for n in "abcdefghij")
    )
    first = Imported(source)
    name = first.dataset.split("test")[0].id
    fixed = labelme(tmp_path / "fixed", name, [shape()]).with_suffix(".png")
    save(fixed, first.samples[name].read()[0], format="JPEG")
    result = Imported(tmp_path / "fixed")
    assert result.splits == first.splits and np.array_equal(result.mask(name), square())
    assert (result.samples[name].patient, result.samples[name].attributes["centre"]) == (f"P{name}", "C1")


def test_a_correction_outlasts_imports_of_the_original(tmp_path):
    source, fixed = (
        labelme(tmp_path / "set", "a", []).parent,
        labelme(tmp_path / "fixed", "a", [shape()]).parent,
    )
    Imported(source)
    for sources in ([fixed, source], [source], [source, fixed]):
        result = Imported(sources)
        assert list(result.samples) == ["a"] and np.array_equal(result.mask("a"), square())
    labelme(source, "a", [shape("ulcer"), shape(points=[[1, 1], [5, 5]], kind="rectangle")])
    assert Imported(source).labels == ("background", "polyp", "ulcer")


def test_a_mended_typo_leaves_no_label_behind(tmp_path):
    labelme(tmp_path / "set", "a", [shape("polip")])
    Imported(tmp_path / "set")
    Imported(labelme(tmp_path / "more", "b", [shape("ulcer")]).parent)
    labelme(tmp_path / "set", "a", [shape("polyp")])
    result = Imported(tmp_path / "set")
    assert result.labels == ("background", "ulcer", "polyp")
    assert [result.mask(name).max() for name in "ab"] == [2, 1]
    assert Imported(tmp_path / "set", rename={"ulcer": "polyp"}, labels="polyp").mask("b").max() == 1


@pytest.mark.parametrize("rename", [{"adenoma": "polyp", "cancer": "polyp"}, {"cancer": "background"}])
@pytest.mark.parametrize("again", ["set", "other"])
def test_stored_classes_are_merged_or_dropped_only_on_request(tmp_path, rename, again):
    for name, label in (("a", "adenoma"), ("b", "cancer")):
        labelme(tmp_path / "set", name, [shape(label)])
    labelme(tmp_path / "other", "c", [shape("adenoma")])
    before = snapshot(Imported(tmp_path / "set").summary.folder)
    with pytest.raises(
        MucosaError, match=r"would merge or drop .*cancer\. Import into a new folder"
    ) as refusal:
        Imported(tmp_path / again, rename=rename)
    assert snapshot(tmp_path / "dataset") == before
    advised = str(refusal.value).split("--labels ")[1].strip("'")
    assert len(Imported(tmp_path / again, rename=rename, labels=advised).labels) == 2


def test_a_forgotten_option_discards_no_class(tmp_path):
    source = with_masks(tmp_path / "set", {"a": np.dstack([disc(255, (9, 9), 6), disc(255), disc(0)])})
    assert "#ff0000" in Imported(source).labels
    Imported(source, colours={"red": "adenoma", "green": "cancer"})
    with pytest.raises(MucosaError, match="drop the dataset's adenoma, cancer"):
        Imported(source)
    more = Imported(with_masks(tmp_path / "more", "b"), rename={"cancer": "carcinoma"})
    assert more.labels == ("background", "adenoma", "carcinoma", "polyp")


def test_every_still_that_segment_reads(tmp_path):
    source = with_masks(tmp_path / "set", "abcde")
    for path in (source / "images").iterdir():
        path.unlink()
    save(source / "images/a.jp2", picture("a"))
    save(source / "images/b.avif", picture("b"), quality=100, subsampling="4:4:4")
    save(source / "images/c", picture("c"), format="PNG")
    dicom(source / "images/d.dcm", picture("d"))
    cv2.imwrite(str(source / "images/e.png"), picture("e")[..., ::-1].astype(np.uint16) * 4)
    result = Imported(source)
    for name in "abcde":
        rgb, mask = result.samples[name].read()
        assert np.abs(rgb.astype(int) - picture(name)).mean() < 2 and np.array_equal(mask, disc())


def test_a_picture_from_within_an_annotation_is_blank_outside_the_view(tmp_path):
    monitor = np.pad(picture(1, (200, 200)), ((0, 0), (120, 0), (0, 0)))
    monitor[20:22, 10:90] = 255
    data = b64encode(save(tmp_path / "monitor.png", monitor).read_bytes()).decode()
    outline = [[200, 80], [240, 80], [240, 120]]
    write(tmp_path / "set/a.json", {"shapes": [shape(points=outline)], "imageData": data})
    rgb, mask = Imported(tmp_path / "set").samples["a"].read()
    assert not rgb[:, :100].any() and np.array_equal(rgb[mask == 1], monitor[mask == 1])


def test_neither_a_bad_file_nor_a_bare_picture_replaces_an_annotation(tmp_path):
    source = tmp_path / "set"
    files = [labelme(source, name, [shape()]) for name in "abc"]
    Imported(source)
    write(files[0], "{")
    files[1].unlink()
    result = Imported(source, negatives=source)
    assert set(result.skipped) == {"a.json", "b.png"}
    assert all(np.array_equal(result.mask(name), square()) for name in "abc")


def test_a_deleted_picture_goes_and_its_patient_is_remembered(tmp_path):
    source = with_masks(tmp_path / "set", [f"P{n}_a" for n in range(10)])
    name = Imported(source, patient_pattern="P.").dataset.split("test")[0].id
    for folder in ("images", "masks"):
        (source / folder / f"{name}.png").unlink()
    result = Imported(with_masks(source, [f"Q{n}_a" for n in range(3)]), patient_pattern="[PQ].")
    assert name not in result.samples and not (result.summary.folder / f"masks/{name}.png").exists()
    assert Imported(with_masks(source, [f"{name}2"]), patient_pattern="[PQ].").splits[f"{name}2"] == "test"


def test_a_source_that_has_moved_or_is_offline_loses_nothing(tmp_path):
    first = Imported(with_masks(tmp_path / "set", "abc"))
    shutil.move(tmp_path / "set", tmp_path / "moved")
    offline = Imported(with_masks(tmp_path / "other", "d"))
    assert len(offline.samples) == 4 and "cannot be reached" in offline.warnings
    assert (offline.summary.changes["kept"], offline.summary.changes["unreachable"]) == (0, 3)
    result = Imported(tmp_path / "moved")
    assert first.splits.items() < result.splits.items() and len(result.samples) == 4
    assert all(sample.image.exists() for sample in result.dataset.samples)


def test_cleanliness_and_lesions_do_not_mix(tmp_path):
    Imported(labelme(tmp_path / "capsule", "a", [shape("dark")]).parent)
    with pytest.raises(MucosaError, match="different tasks"):
        Imported(with_masks(tmp_path / "polyps", "b"))


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    source, theirs = with_masks(tmp_path / "set", "a"), with_masks(tmp_path / "theirs", "b")
    before = snapshot(tmp_path)
    for output in (source, theirs):
        with pytest.raises(MucosaError):
            Imported(source, output)
    assert snapshot(tmp_path) == before


def test_a_models_masks_within_a_source_are_not_truth(tmp_path):
    source = save(tmp_path / "set/a.png", picture("a")).parent
    labelme(source, "b", [shape()])
    mucosa.segment(source, source / "out", model=colour_model(tmp_path / "model"))
    result = Imported(source)
    assert list(result.samples) == ["b"] and "has no mask" in result.skipped["a.png"]


def test_names_that_look_alike_are_one(tmp_path):
    source = labelme(tmp_path / "set", "a", [shape("ulc\u00e8re")]).parent
    labelme(source, "b", [shape("ulce\u0300re\0")])
    write(source / "samples.csv", "image,centre\na,Z\u00fcrich\nb,Zu\u0308rich\n")
    result = Imported(source)
    assert result.labels == ("background", "ulc\u00e8re")
    assert {sample.attributes["centre"] for sample in result.samples.values()} == {"Z\u00fcrich"}


@pytest.mark.parametrize(
    ("name", "old", "new"), [("fingerprints.npy", b"40, 40)", b"40, 40("), ("samples.csv", b"masks/", b"\0")]
)
def test_a_damaged_dataset_is_named_and_left_alone(tmp_path, name, old, new):
    path = Imported(with_masks(tmp_path / "set", "a")).summary.folder / name
    path.write_bytes(path.read_bytes().replace(old, new))
    before = snapshot(path.parent)
    with pytest.raises(MucosaError, match=name):
        Imported(with_masks(tmp_path / "more", "b"))
    assert snapshot(path.parent) == before


def test_the_task_is_named_once_and_kept(cli, tmp_path):
    source = labelme(tmp_path / "set", "a", [shape("bile")]).parent
    result = cli("import", source, "-o", tmp_path / "dataset", "--task", "cleanliness", "--json")
    assert (result.json["task"], result.json["labels"]) == ("cleanliness", ["clean", "bile"])
    assert Imported(source).dataset.labels.task == "cleanliness"
    with pytest.raises(MucosaError, match="different tasks"):
        Imported(source, task="lesions")


def test_a_lesion_may_be_called_what_a_capsule_class_is(tmp_path):
    source = labelme(tmp_path / "set", "a", [shape("dark")]).parent
    for options in ({"task": "lesions"}, {}):
        labels = Imported(source, **options).dataset.labels
        assert (labels.task, labels.names) == ("lesions", ("background", "dark"))


def test_checksums_of_annotations_are_those_of_format_1(tmp_path):
    """Otherwise an annotation that was corrected before an upgrade would replace its correction after it."""
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/format-1", tmp_path / "stored")
    before = (stored / "dataset/origins.csv").read_text()
    Imported(stored / "source", stored / "dataset")
    assert (stored / "dataset/origins.csv").read_text() == before
