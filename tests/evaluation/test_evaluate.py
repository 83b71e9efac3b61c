import csv
import json
import re
import shutil
import threading
from base64 import b64decode
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scored_datasets import painted, squares, write_dataset, write_predictions
from tiny_models import colour_model

import mucosa
from mucosa.core.files import write_json
from mucosa.core.labels import POLYP, LabelSet
from mucosa.data.dataset import data_digest, open_dataset
from mucosa.evaluation.lesions.scorer import LesionScorer
from mucosa.media.stills import write_mask
from mucosa.training.recipe import load_recipe
from mucosa.training.run import RunRecord

MASKS = [squares((8, 8, 24)), squares((24, 16, 32)), squares((16, 32, 16)), squares()]
TWO_LESIONS = LabelSet(("background", "polyp", "ulcer"))


@pytest.fixture
def dataset(tmp_path):
    columns = {"patient": list("aabc"), "centre": ["<b>east", "<b>east", "=west", "=west"]}
    return write_dataset(tmp_path / "data", MASKS, **columns)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_command_writes_figures_tables_and_a_report(cli, dataset, tmp_path):
    masks = write_predictions(tmp_path / "masks", [MASKS[0], MASKS[1], squares(), squares((5, 5, 9))])
    out = tmp_path / "out"
    result = cli("evaluate", dataset, "--predictions", masks, "-o", out, "--json")
    assert result.exit_code == 0
    assert result.json == json.loads((out / "metrics.json").read_text())
    assert (result.json["samples"], result.json["patients"]) == (4, 3)
    assert result.json["classes"]["polyp"]["dice"] == pytest.approx(2 / 3)
    by_centre = {name: part["mean_dice"] for name, part in result.json["by"]["centre"].items()}
    assert by_centre == {"<b>east": 1, "=west": 0}
    cells = [(row["polyp_dice"], row["false_alarm"], row["centre"]) for row in rows(out / "samples.csv")]
    assert cells[1:] == [("1.0", "", "<b>east"), ("0.0", "", "'=west"), ("", "1", "'=west")]
    assert [row["mean_dice"] for row in rows(out / "patients.csv")] == ["1.0", "0.0", ""]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;east" in page and "<b>east" not in page
    assert page.count("data:image/jpeg") == 2
    assert "Patients are unknown" not in page


def test_the_gallery_shows_only_what_the_gate_keeps(dataset, tmp_path, monkeypatch):
    def closed(rgb, view):
        return SimpleNamespace(rgb=np.zeros_like(rgb))

    monkeypatch.setattr("mucosa.evaluation.datasets.gallery.gate", closed)
    mucosa.evaluate(dataset, tmp_path / "out", predictions=write_predictions(tmp_path / "p", [squares()] * 4))
    panels = re.findall('data:image/jpeg;base64,([^"]+)', (tmp_path / "out" / "report.html").read_text())
    assert [np.median(Image.open(BytesIO(b64decode(panel)))) < 8 for panel in panels] == [True] * 3


def test_a_model_against_saved_masks(cli, dataset, tmp_path):
    empty = write_predictions(tmp_path / "empty", [squares()] * 4)
    model = colour_model(tmp_path / "model")
    result = cli("evaluate", dataset, "--model", model, "--against", empty, "-o", tmp_path / "out")
    assert result.exit_code == 0 and "Difference" in result.stdout
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert metrics["against"]["difference"]["mean_dice"] == metrics["mean_dice"] > 0.95
    assert rows(tmp_path / "out" / "samples.csv")[0]["against_polyp_dice"] == "0.0"


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("s{}.png", lambda mask: mask * 255),
        ("S{}.JPG", lambda mask: mask * 255),
        ("s{}.bmp", lambda mask: mask.astype(bool)),
        ("s{}.png", lambda mask: mask.astype(np.uint16) * 65535),
        ("s{}.tif", lambda mask: mask[..., None] * np.array([200, 0, 0], np.uint8)),
    ],
)
def test_saved_masks_of_any_kind(dataset, tmp_path, name, encode):
    folder = write_predictions(tmp_path / "masks", map(encode, MASKS), name)
    (folder / "._s0.png").write_text("macOS litter")
    result = mucosa.evaluate(dataset, predictions=folder)
    assert (result.metrics["mean_dice"], result.metrics["negatives"]["false_alarms"]) == (1, 0)


def test_bad_masks_are_named_all_at_once(cli, tmp_path):
    dataset = write_dataset(tmp_path / "data", [MASKS[0]] * 5)
    folder = write_predictions(tmp_path / "masks", [MASKS[0], squares(size=32), MASKS[0] * 3, MASKS[0]])
    Image.fromarray(MASKS[0]).save(folder / "s3.bmp")
    result = cli("evaluate", dataset, "--predictions", folder, "-o", tmp_path / "out", "--json")
    assert (result.exit_code, result.json["samples"]) == (1, 1)
    causes = ["size mismatch", "class 3", "same sample", "missing"]
    for problem, cause in zip(result.json["skipped"], causes, strict=True):
        assert cause in problem["reason"] and problem["source"] in result.stderr
    page = (tmp_path / "out" / "report.html").read_text()
    assert "s4.png: missing" in page and "Patients are unknown" in page


def test_the_output_of_segment_scores_as_its_model_does(dataset, tmp_path):
    model = colour_model(tmp_path / "model")
    mucosa.segment(sorted(dataset.glob("*.png")), tmp_path / "out", model=model)
    saved = mucosa.evaluate(dataset, predictions=tmp_path / "out").metrics
    assert saved["confusion"] == mucosa.evaluate(dataset, model=model).metrics["confusion"]


def test_labels_are_matched_by_name(tmp_path):
    seen = squares((4, 4, 24, 1), (36, 36, 16, 2))
    swapped = LabelSet(("background", "Ulcer", "POLYP"))
    truth = np.array([0, 2, 1], np.uint8)[seen]
    dataset = write_dataset(tmp_path / "data", [truth], swapped, [painted(seen, TWO_LESIONS)])
    model = colour_model(tmp_path / "model", TWO_LESIONS)
    assert mucosa.evaluate(dataset, model=model).metrics["lesions"]["recall"] == 1
    masks = write_predictions(tmp_path / "masks", [seen])
    assert mucosa.evaluate(dataset, predictions=masks).metrics["mean_dice"] == 0
    assert mucosa.evaluate(dataset, predictions=masks, labels=TWO_LESIONS.names).metrics["mean_dice"] == 1


def test_a_model_with_several_classes_compares_with_one_that_has_one(cli, tmp_path):
    types = LabelSet(("background", "adenoma", "hyperplastic"))
    truth = [squares((8, 8, 24, 1)), squares((8, 8, 24, 1)), squares((8, 8, 24, 2)), squares((8, 8, 24, 2))]
    seen = [truth[0], truth[2], truth[2], squares((40, 40, 16, 1))]
    dataset = write_dataset(tmp_path / "data", truth, types, [painted(mask, types) for mask in seen])
    typed, plain = colour_model(tmp_path / "typed", types), colour_model(tmp_path / "plain")
    alone = mucosa.evaluate(dataset, tmp_path / "out", model=typed).metrics
    assert (alone["lesions"]["recall"], alone["any_lesion"]["recall"]) == (0.5, 0.75)
    assert alone["lesion_confusion"]["counts"] == [[0, 1, 0], [0, 1, 1], [1, 0, 1]]
    assert "Marked as hyperplastic" in (tmp_path / "out" / "report.html").read_text()

    both = cli(
        "evaluate", dataset, "--model", typed, "--against", plain, "-o", tmp_path / "out", "--json"
    ).json
    assert both["mean_dice"] == alone["any_lesion"]["dice"] == pytest.approx(0.75, abs=0.03)
    assert both["lesion_confusion"] == alone["lesion_confusion"]
    assert both["against"]["lesion_confusion"]["counts"] == [[0, 1], [1, 1], [2, 0]]
    assert both["against"]["difference"]["lesions"]["recall"] == 0.5


def test_black_and_white_cannot_say_which_of_several_lesions(tmp_path):
    dataset = write_dataset(tmp_path / "data", MASKS[:1], TWO_LESIONS)
    masks = write_predictions(tmp_path / "masks", [MASKS[0] * 255])
    with pytest.raises(mucosa.MucosaError, match="--labels"):
        mucosa.evaluate(dataset, predictions=masks)
    assert mucosa.evaluate(dataset, predictions=masks, labels="background,polyp").metrics["mean_dice"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "one of --model and --predictions"),
        (("--predictions", "ulcers"), "give it as --model"),
        (("--predictions", "nowhere"), "not a folder of masks"),
        (("--predictions", "data/masks", "--split", "val"), "test has 4"),
        (("--predictions", "data/masks", "--split", "dev"), "must be test, val"),
        (("--predictions", "data/masks", "--by", "site"), "no column site; they have centre"),
        (("--predictions", "data/masks", "--min-confidence", "0.5"), "no confidence"),
        (("--predictions", "data/masks", "--false-alarm-rate", "0.1"), "no confidence"),
        (("--model", "ulcers", "--false-alarm-rate", "2"), "such as 0.02"),
        (("--model", "ulcers", "--false-alarm-rate", "0.1"), "never chosen on test"),
        (("--model", "ulcers", "--false-alarm-rate", "0.1", "--min-confidence", "0.5"), "only one"),
        (("--model", "ulcers", "--threshold", "0.5"), "for saved probability maps"),
        (("--predictions", "data/masks", "--threshold", "128"), "between 0 and 1"),
        (("--predictions", "data/masks", "-o", "data"), "not written by mucosa"),
    ],
)
def test_refusals(cli, dataset, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    colour_model(tmp_path / "ulcers", TWO_LESIONS)
    result = cli("evaluate", dataset, "-o", "out", *options)
    assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_patient_in_the_training_split_too_is_pointed_out(tmp_path):
    dataset = write_dataset(tmp_path / "data", MASKS, patient=list("aabc"), split=["train"] + ["test"] * 3)
    caveats = mucosa.evaluate(dataset, predictions=dataset / "masks").metrics["caveats"]
    assert any(caveat.startswith("For 1 of 3 samples, the same patient") for caveat in caveats)


def test_a_cross_validated_run_is_scored_on_its_out_of_fold_masks(tmp_path):
    dataset = write_dataset(tmp_path / "data", MASKS, split=["train", "train", "test", "val"])
    run = colour_model(tmp_path / "run" / "model").parent
    record = RunRecord(data=data_digest(open_dataset(dataset)), recipe=load_recipe("default"), folds=2)
    write_json(run / "run.json", record.model_dump(mode="json"))
    for n in range(4):
        write_mask(run / "predictions" / f"s{n}.png", MASKS[n] * (n == 0), POLYP)

    pooled = mucosa.evaluate(dataset, model=run).metrics
    assert (pooled["out_of_fold"], pooled["samples"], pooled["mean_dice"]) == (True, 4, pytest.approx(1 / 3))
    assert not any("flatters" in caveat for caveat in pooled["caveats"])
    assert mucosa.evaluate(dataset, model=run, split="test").metrics["mean_dice"] > 0.9

    other = shutil.copytree(dataset, tmp_path / "same ids")
    write_mask(other / "masks" / "s0.png", squares(), POLYP)
    final = mucosa.evaluate(other, model=run).metrics
    assert (final["out_of_fold"], final["samples"]) == (False, 1)
    assert "final model" in final["caveats"][-1]


@pytest.mark.parametrize("threads", [1, 2])
def test_as_many_samples_are_scored_at_once_as_there_are_threads(dataset, tmp_path, monkeypatch, threads):
    together, seen, score = threading.Barrier(threads, timeout=60), set(), LesionScorer.score

    def watched(*arguments):
        seen.add(threading.get_ident())
        together.wait()
        return score(*arguments)

    monkeypatch.setattr(LesionScorer, "score", watched)
    mucosa.evaluate(dataset, predictions=write_predictions(tmp_path / "masks", MASKS), threads=threads)
    assert len(seen) == threads


def test_one_patient_has_no_intervals_and_is_told_so(tmp_path):
    data = write_dataset(tmp_path / "data", MASKS, patient=list("aaaa"))
    metrics = mucosa.evaluate(data, predictions=write_predictions(tmp_path / "masks", MASKS)).metrics
    assert metrics["intervals"]["mean_dice"] is None
    assert ["no intervals" in caveat for caveat in metrics["caveats"]] == [True]
