"""Every writing command, killed at every change to its folder and out of disk at some.

A kill leaves exactly what is on disk at that moment, so one run with a copy before each change tries all.
"""

import os
import random
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path, PurePath

import pytest
from annotated import disc, save, with_masks, write
from capsule_frames import frame, write_study
from drawn_datasets import drawn_dataset
from file_events import before_each_change
from lesion_clips import monitor, write_clip
from tiny_models import colour_model

from mucosa.core.labels import CAPSULE, POLYP

RERUNS = 3
"""How many kills are followed by a rerun, and how many full disks and users' files are tried."""
RECIPE = """
extends = "yan2023"
network = { architecture = "light", encoder = "test_resnet", pretrained = false }
input = { size = 64 }
budget = { samples = 8, checks = 2 }
optimiser = { batch = 4 }
"""


@dataclass(frozen=True)
class Case:
    earlier: str
    """The command whose result is in the folder already, if any."""
    command: str
    seals: str
    """Patterns for the files that say that their folder's result is whole."""
    leaves: str = ""
    """A pattern for files of the earlier result that the new one has no use for."""
    varies: str = ""
    """A pattern for files that hold a time, and so differ from run to run."""

    @property
    def trains(self):
        return "--recipe" in self.command


CASES = {
    "demo": Case("demo --seed 1", "demo", "*/truth.json */summary.json */study.json", varies="study.json"),
    "stills": Case(
        "segment stills --model lesions --labelme",
        "segment stills/ward --model lesions --coco --replace",
        "summary.json",
        "labelme/*",
    ),
    "video": Case(
        "segment stills --model lesions",
        "segment clip.mp4 --model lesions --replace",
        "summary.json",
        "overlays/*",
    ),
    "score": Case(
        "score a b --model soiling",
        "score c --model soiling --replace",
        "stud*.* studies/*/study.json",
        "studies*",
    ),
    "cohort": Case(
        "score a b --model soiling",
        "score b c --model soiling --replace",
        "stud*.* studies/*/study.json",
        "studies/a*",
    ),
    "sample": Case("sample a --model soiling", "sample b --model soiling", "samples.csv", "a_*"),
    "import": Case("", "import first", "dataset.json"),
    "import more": Case("import first", "import second", "dataset.json"),
    "evaluate": Case(
        "evaluate dataset --model lesions --split val", "evaluate dataset --model lesions", "metrics.json"
    ),
    "rank": Case("rank table.csv --blend 0", "rank table.csv", "ranking.csv"),
    "export": Case("export polyp", "export lesions", "card.json", "*.safetensors"),
    "train": Case("", "train dataset --recipe tiny.toml", "model/card.json", varies="*"),
    "sweep": Case(
        "sweep dataset --recipe tiny.toml --stage train -c light/test_resnet",
        "sweep dataset --recipe tiny.toml --stage train -c linknet/test_resnet",
        "runs/*/model/card.json",
        varies="*",
    ),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    colour_model(folder / "lesions", POLYP)
    colour_model(folder / "soiling", CAPSULE)
    for number, name in enumerate(["a", "ward/b", "ward/c"]):
        save(folder / f"stills/{name}.png", monitor((170, 120, 20 + number)))
    write_clip(folder / "clip.mp4", 10, lesion_in=range(10))
    for number, name in enumerate("abc"):
        write_study(folder / name, [frame(0.1 * number, floats, size=96) for floats in (0, 0.4)])
    with_masks(folder / "first", "abc")
    with_masks(folder / "second", {"d": disc(255, radius=8)})
    drawn_dataset(folder, patients=4)
    write(folder / "table.csv", "name,iou,fps\na,0.8,20\nb,0.7,40\nc,0.6,45\n")
    write(folder / "tiny.toml", RECIPE)
    return folder


def contents(folder):
    """Each file's bytes, and None for each folder."""
    found = {}
    for parent, _, names in os.walk(folder):
        found[Path(parent).relative_to(folder)] = None
        for path in (Path(parent, name) for name in names if name != ".mucosa-lock"):
            found[path.relative_to(folder)] = path.read_bytes()
    return found


def restore(folder, state):
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in state.items():
        (folder / name).mkdir() if data is None else (folder / name).write_bytes(data)


def results(state, seals):
    """The visible files of each folder that is marked as whole, less those of such folders within it."""
    patterns = [f"/{pattern}" for pattern in seals.split()]
    found = {name.parent: {} for name in state if any(map(PurePath("/", name).match, patterns))}
    for name, data in state.items():
        home = next((parent for parent in name.parents if parent in found), None)
        is_apart = any(part.startswith(".") for part in name.parts) or (
            home == Path() and name.parts[0] == "studies"
        )
        if data is not None and home is not None and not is_apart:
            found[home][name] = data
    return found


class Trial:
    """A command's folder before and after an undisturbed run, and at each moment between."""

    def __init__(self, case, cli, folder):
        self.case, self.folder = case, folder
        self.run = lambda command=case.command: cli(*command.split(), "-o", folder)
        assert not case.earlier or self.run(case.earlier).exit_code == 0
        self.before, self.moments, self.events = contents(folder), [], []
        with before_each_change(folder, self._copy):
            assert self.run().exit_code == 0
        self.after = contents(folder)

    def _copy(self, event):
        self.events.append(event)
        if (state := contents(self.folder)) not in self.moments[-1:]:
            self.moments.append(state)

    def check_whole_or_unsealed(self, state):
        old, new, found = (results(each, self.case.seals) for each in (self.before, self.after, state))
        for home, files in found.items():
            assert files in (old.get(home), new.get(home)), f"{home} passes for whole"
        for home in (old.keys() & new.keys()) - found.keys():
            assert set(new[home].values()) <= set(state.values()), f"{home} has neither result"

    def check_finished(self):
        found = contents(self.folder)
        for name in found.keys() | self.after.keys():
            data, expected = found.get(name), self.after.get(name)
            if self.case.varies and name.match(self.case.varies):
                data, expected = bool(data), bool(expected)
            assert data == expected or name.name.startswith(".partial"), name

    def check_rerun(self):
        rerun = self.run()
        assert rerun.exit_code == 0, rerun.stderr
        self.check_finished()

    def check_keeps_a_users_file(self, name):
        restore(self.folder, {})
        write(self.folder / name, "mine")
        assert self.run().exit_code and (self.folder / name).read_text() == "mine", name

    def some(self, moments):
        reruns = 1 if self.case.trains else RERUNS
        return random.Random(self.case.command).sample(moments, min(len(moments), reruns))


@pytest.fixture(params=CASES)
def trial(request, inputs, cli, tmp_path, monkeypatch):
    case, demo = CASES[request.param], import_module("mucosa.phantoms.demo")
    if case.trains:
        pytest.importorskip("torch")
    monkeypatch.chdir(inputs)
    monkeypatch.setattr(demo, "PolypPhantom", partial(demo.PolypPhantom, size=(128, 96), seconds=0.1))
    monkeypatch.setattr(demo, "_STUDY_FRAMES", 2)
    return Trial(case, cli, tmp_path / "out")


def check_full_disk(trial, changes):
    """After each of the numbered `changes`, and until the next, no file can grow past 20 bytes."""
    import resource

    unlimited, numbers = resource.getrlimit(resource.RLIMIT_FSIZE), count()

    def limit(event):
        is_full = next(numbers) in changes
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, unlimited[1]) if is_full else unlimited)

    restore(trial.folder, trial.before)
    try:
        with before_each_change(trial.folder, limit):
            result = trial.run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    if result.exit_code:
        assert result.exit_code == 2 and "free some space" in result.stderr, result.stderr
        old, found = (results(state, trial.case.seals) for state in (trial.before, contents(trial.folder)))
        assert old.keys() <= found.keys()
        if not trial.case.trains:
            trial.check_whole_or_unsealed(contents(trial.folder))
        trial.check_rerun()
    else:  # Nothing was written just then.
        trial.check_finished()


def test_nothing_is_lost_or_left_half_done(trial, monkeypatch):
    if trial.case.leaves:
        assert any(name.match(trial.case.leaves) for name in trial.before)
        assert not any(name.match(trial.case.leaves) for name in trial.after)
    for state in trial.moments:
        trial.check_whole_or_unsealed(state)
    for state in [*trial.some(trial.moments), trial.moments[-3]]:
        restore(trial.folder, state)
        trial.check_rerun()
    for name in trial.some(sorted(n for n, data in trial.after.items() if data and n.name[0] != ".")):
        trial.check_keeps_a_users_file(name)
    if os.name != "posix":
        return
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a cut-off file.
    changes = range(len(trial.events))
    check_full_disk(trial, changes)
    # Space may come back before the next file, so an error that a library overlooks would go unseen.
    for number in trial.some([number for number in changes if trial.events[number] == "open"]):
        check_full_disk(trial, [number])
