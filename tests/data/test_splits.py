from collections import Counter
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pytest
from annotated import Imported, disc, picture, save, with_masks, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mucosa import MucosaError
from mucosa.data.dataset import Sample
from mucosa.data.duplicates import fingerprint, near_duplicates
from mucosa.media.stills import read_image
from mucosa.training.folds import assign_folds

PATTERN = r"^(.+)_"


def study(folder, patients, frames="ab"):
    return with_masks(folder, [f"{patient}_{frame}" for patient in patients for frame in frames])


def people(count, start=0):
    return [f"P{number:02}" for number in range(start, start + count)]


def table(folder, header, rows):
    write(folder / "samples.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return folder


def splits_by_patient(result):
    pairs = {(sample.patient, sample.split) for sample in result.dataset.samples}
    assert len(pairs) == len(dict(pairs)), "a patient is in two splits"
    return dict(pairs)


def test_eight_one_one_by_patient_and_seeded(tmp_path):
    source = study(tmp_path / "set", people(20))
    first, again, other = (
        Imported(source, tmp_path / name, patient_pattern=PATTERN, seed=seed)
        for name, seed in [("first", 0), ("again", 0), ("other", 1)]
    )
    assert Counter(splits_by_patient(first).values()) == {"train": 16, "val": 2, "test": 2}
    assert first.splits == again.splits != other.splits
    assert not first.warnings


def test_a_small_study_has_lesions_in_each_split(tmp_path):
    masks = {f"P{number}_a": disc(255 * (number < 3)) for number in range(7)}
    result = Imported(with_masks(tmp_path / "set", masks), patient_pattern=PATTERN)
    assert {result.splits[f"P{number}_a"] for number in range(3)} == {"train", "val", "test"}


def test_ratio(tmp_path):
    source = study(tmp_path / "set", people(10), "a")
    assert Imported(source, ratio="70:30:0").summary.total.splits == {"train": 7, "val": 3, "test": 0}
    with pytest.raises(MucosaError, match="train:val:test"):
        Imported(source, ratio="80/20")


def test_unknown_patients_are_said_to_be(tmp_path):
    result = Imported(study(tmp_path / "set", people(2)))
    assert "Patients are unknown for 4 of 4" in result.warnings
    assert {sample.patient for sample in result.dataset.samples} == {""}


def test_patients_from_folders_and_ids_that_differ(tmp_path):
    for patient in ("Ann Lee", "P2"):
        with_masks(tmp_path / "set" / patient, ["1", patient[0]])
    result = Imported(tmp_path / "set", patients_from_folders=True)
    patients = {name: sample.patient for name, sample in result.samples.items()}
    assert patients == {"Ann Lee_1": "Ann Lee", "A": "Ann Lee", "P2_1": "P2", "P": "P2"}


def test_a_name_without_the_pattern_is_reported(tmp_path):
    result = Imported(with_masks(tmp_path / "set", ["P1_a", "stray"]), patient_pattern=PATTERN)
    assert "patient pattern" in result.skipped["stray.png"]


def test_given_test_is_kept_and_val_is_carved_from_train(tmp_path):
    rows = [(f"{p}_{f}.png", p, "test" if p < "P03" else "Training", "NBI") for p in people(21) for f in "ab"]
    result = Imported(table(study(tmp_path / "set", people(21)), "Image,Patient,Split,Mode", rows))
    splits = splits_by_patient(result)
    assert sorted(patient for patient in splits if splits[patient] == "test") == people(3)
    assert Counter(splits.values())["val"] == 2
    assert result.samples["P00_a"].attributes == {"source": "set", "mode": "NBI"}
    assert Imported(tmp_path / "set").splits == result.splits


def test_table_as_a_spreadsheet_saves_it(tmp_path):
    source = with_masks(tmp_path / "set", ["a", "b", "c", "d"])
    write(
        source / "samples.csv",
        "\ufeffImage ;Patient ID;id\r\nimages\\a.png;p 1;=1+1\r\nB;P1;\r\nc.jpg;007;\r\nx.png;9;\r\n",
    )
    result = Imported(source)
    assert [result.samples[name].patient for name in "abcd"] == ["p 1", "p 1", "007", ""]
    assert result.samples["a"].attributes["given_id"] == "=1+1"
    assert ",=1+1" not in (result.summary.folder / "samples.csv").read_text()
    assert "x.png" in result.warnings and "d.png" in result.warnings


def test_doubtful_rows_stop_the_import_and_are_all_named(tmp_path):
    for patient in "xy":
        with_masks(tmp_path / "set" / patient, ["1", patient])
    rows = [("1.png", "train"), ("x.png", "holdout"), ("y.png", "val"), ("y.png", "test")]
    with pytest.raises(MucosaError, match=r"(?s)line 2.*could be.*line 3.*holdout.*line 5.*twice"):
        Imported(table(tmp_path / "set", "image,split", rows))
    assert not (tmp_path / "dataset").exists()


def test_numbered_patients_of_two_sources_are_different_people(tmp_path):
    for name, split in [("clinic", "train"), ("colon", "test")]:
        table(with_masks(tmp_path / name, ["1"]), "image,patient,split", [("1.png", 1, split)])
    result = Imported([tmp_path / "clinic", tmp_path / "colon"])
    assert splits_by_patient(result) == {"1": "train", "colon/1": "test"}
    assert set(result.samples) == {"clinic_1", "colon_1"}
    assert len({sample.group for sample in result.dataset.samples}) == 2


@pytest.mark.parametrize("patients", [people(10), list(map(str, range(10)))], ids=["names", "numbers"])
def test_a_later_batch_follows_its_patients(tmp_path, patients):
    first = Imported(study(tmp_path / "first", patients, "a"), patient_pattern=PATTERN)
    later = Imported(
        study(tmp_path / "later", patients + people(10, 50), "b"), patient_pattern=PATTERN, seed=5
    )
    assert all(later.splits[f"{p}_{frame}"] == first.splits[f"{p}_a"] for p in patients for frame in "ab")
    assert later.summary.total.splits == {"train": 24, "val": 3, "test": 3}


@pytest.mark.parametrize(("patient", "same", "count"), [("P1", None, 1), ("P1", False, 2), ("1", True, 1)])
def test_the_user_says_whether_namesakes_are_one_person(tmp_path, patient, same, count):
    sources = [study(tmp_path / name, [patient], name) for name in "ab"]
    assert Imported(sources, patient_pattern=PATTERN, same_patients=same).summary.total.patients == count


def test_an_earlier_split_beats_a_given_one(tmp_path):
    source = table(study(tmp_path / "set", ["P1"], "a"), "image,patient,split", [("P1_a.png", "P1", "test")])
    Imported(source)
    table(study(source, ["P1"]), "image,patient,split", [(f"P1_{f}.png", "P1", "train") for f in "ab"])
    result = Imported(source)
    assert set(result.splits.values()) == {"test"}
    assert "overrules" in result.warnings


def test_patients_named_later_are_gathered(tmp_path):
    source = study(tmp_path / "set", people(10), "abc")
    Imported(source)
    result = Imported(source, patient_pattern=PATTERN)
    assert set(splits_by_patient(result).values()) == {"train", "val", "test"}
    assert "Train again" in result.warnings


def recompressed(rgb):
    buffer = BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=50)
    return np.asarray(Image.open(buffer))


@pytest.mark.parametrize(
    "change",
    [
        np.copy,
        recompressed,
        np.fliplr,
        np.rot90,
        pytest.param(lambda rgb: cv2.resize(rgb, (96, 96)), id="resized"),
        pytest.param(lambda rgb: (rgb * 0.7).astype(np.uint8), id="darker"),
        pytest.param(lambda rgb: np.roll(rgb, (5, 6), (0, 1)), id="moved"),
        pytest.param(lambda rgb: np.pad(rgb, ((20, 20), (70, 10), (0, 0))), id="on a monitor"),
    ],
)
def test_near_duplicates_are_found_and_nothing_else(change):
    pictures = [picture(number, (160, 160)) for number in range(30)]
    pictures.append(np.ascontiguousarray(change(pictures[7])))
    assert [pair[:2] for pair in near_duplicates(list(map(fingerprint, pictures)))] == [(7, 30)]


def test_of_real_frames_only_neighbours_are_near_duplicates(shared_data):
    paths = [shared_data / f"cvc-clinicdb/images/{number}.jpg" for number in (99, 100, *range(130, 600, 50))]
    paths += sorted((shared_data / "polypgen/images").glob("C3_*"))[::30]
    pairs = near_duplicates([fingerprint(read_image(path)) for path in paths])
    assert [pair[:2] for pair in pairs] == [(0, 1)]


def test_duplicates_stay_together_even_under_two_patients(tmp_path):
    source = study(tmp_path / "set", people(20), "a")
    for number in range(10):
        save(
            source / f"images/P{number + 10}_a.png",
            recompressed(read_image(source / f"images/P0{number}_a.png")),
        )
    result = Imported(source, patient_pattern=PATTERN)
    assert all(result.splits[f"P0{number}_a"] == result.splits[f"P{number + 10}_a"] for number in range(10))
    assert result.summary.total.splits == {"train": 16, "val": 2, "test": 2}


def test_leaks_in_given_splits_are_reported_and_kept(tmp_path):
    source = with_masks(tmp_path / "set", ["a", "b", "c"])
    save(source / "images/b.png", read_image(source / "images/a.png"))
    rows = [("a.png", "", "train"), ("b.png", "P1", "test"), ("c.png", "P1", "val")]
    result = Imported(table(source, "image,patient,split", rows))
    assert result.summary.straddling_duplicates == [{"a": "train", "b": "test"}]
    assert result.summary.straddling_patients == ["P1"]
    assert "a (train) = b (test)" in result.warnings


@given(st.lists(st.integers(1, 9), min_size=5, max_size=30), st.integers(2, 5), st.integers(0, 9))
def test_folds_keep_groups_whole_and_are_balanced(sizes, k, seed):
    groups = [str(group) for group, size in enumerate(sizes) for _ in range(size)]
    samples = [Sample("", "", "train", Path(), Path(), group) for group in groups]
    folds = assign_folds(samples, k, seed)
    totals = Counter(folds)
    assert len(set(zip(groups, folds, strict=True))) == len(sizes)
    assert sorted(totals) == list(range(k))
    assert max(totals.values()) - min(totals.values()) <= max(sizes)
    assert assign_folds(samples[::-1], k, seed) == folds[::-1]


def test_more_folds_than_patients():
    with pytest.raises(MucosaError, match="1 here"):
        assign_folds([Sample("a", "P1", "train", Path(), Path(), "P1")], 2, 0)
