import json
import re
import shlex
from pathlib import Path

from annotated import save, write
from drawn_datasets import drawn_dataset

from mucosa.data.annotations import write_labelme
from mucosa.data.dataset import open_dataset

TUTORIAL = Path(__file__).resolve().parents[2] / "docs" / "tutorial.md"


def test_the_tutorials_commands_run_as_written(tmp_path, monkeypatch, cli):
    drawn = open_dataset(drawn_dataset(tmp_path / "drawn"))
    for sample in drawn.samples:
        is_new = sample.patient in ("P0", "P1")
        image = tmp_path / ("new-pictures" if is_new else "annotated") / sample.patient / sample.image.name
        image.parent.mkdir(parents=True, exist_ok=True)
        image.write_bytes(sample.image.read_bytes())
        if not is_new:
            write_labelme(image.with_suffix(".json"), image, sample.read()[1], drawn.labels)
    for number, sample in enumerate(drawn.samples):
        rgb, mask = sample.read()
        save(tmp_path / f"bkai/images/{number}.png", rgb[::-1, ::-1])
        save(tmp_path / f"bkai/masks/{number}.png", mask[::-1, ::-1] * (1 + number % 2))
    write(tmp_path / "bkai/class_names.txt", "background\nneoplastic\nnon-neoplastic\n")
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"^mucosa (.*)$", TUTORIAL.read_text(encoding="utf-8"), re.MULTILINE):
        result = cli(*shlex.split(command.replace("--minutes 10", "--minutes 0.02")))
        assert result.exit_code == 0, f"{command}\n{result.output}"
    assert len(open_dataset("dataset").samples) == 24
    assert json.loads(Path("evaluation/metrics.json").read_text())["samples"] == 2
    assert [len(open_dataset(name).labels) for name in ("kinds", "merged")] == [3, 2]
    summary = json.loads(Path("results/summary.json").read_text())
    assert (summary["model"], summary["frames"]) == ("ward-model", 4)
