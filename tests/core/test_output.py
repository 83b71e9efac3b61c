from pathlib import Path

import pytest

from mucosa.core.errors import InputError
from mucosa.core.output import locked, output_folder, written_by

WRITES = ["summary.json", "masks", "labelme"]


def write(folder, files, command="segment"):
    with output_folder(folder, command, WRITES, editable=["labelme/*.json"]) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    names = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_text() for name, path in names.items() if not name.startswith(".")}


def test_a_rerun_replaces_our_files_and_keeps_the_users(tmp_path):
    write(tmp_path, {"summary.json": "1", "masks/old/a.png": "1"})
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, {"summary.json": "2", "masks/b.png": "2"})
    assert contents(tmp_path) == {"summary.json": "2", "masks/b.png": "2", "notes.txt": "mine"}
    assert not (tmp_path / "masks" / "old").exists()
    assert written_by(tmp_path) == "segment"


def test_a_failure_leaves_the_earlier_result_and_no_new_folder(tmp_path):
    write(tmp_path / "out", {"summary.json": "1"})
    for folder in ("out", "new"):
        with (
            pytest.raises(OSError, match="full"),
            output_folder(tmp_path / folder, "segment", WRITES) as staging,
        ):
            (staging / "summary.json").write_text("half")
            raise OSError("full")
    assert contents(tmp_path / "out") == {"summary.json": "1"}
    assert not (tmp_path / "new").exists()


def test_files_that_we_did_not_write_are_never_replaced(tmp_path):
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks" / "a.png").write_text("drawn by the user")
    with pytest.raises(InputError, match="not written by mucosa"):
        write(tmp_path, {"summary.json": "1", "masks/a.png": "1"})
    assert contents(tmp_path) == {"masks/a.png": "drawn by the user"}


def test_corrected_annotations_are_never_replaced(tmp_path):
    files = {"summary.json": "1", "labelme/ward/a.json": "1"}
    write(tmp_path, files)
    (tmp_path / "labelme/ward/a.json").write_text("corrected")
    with pytest.raises(InputError, match="was edited"):
        write(tmp_path, files)
    assert contents(tmp_path)["labelme/ward/a.json"] == "corrected"


def test_another_commands_result_is_not_replaced(tmp_path):
    write(tmp_path, {"summary.json": "1"})
    with pytest.raises(InputError, match="mucosa segment"):
        write(tmp_path, {"summary.json": "2"}, command="score")


def test_two_commands_cannot_write_one_folder(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="another mucosa command"):
        write(tmp_path, {"summary.json": "1"})


@pytest.mark.parametrize("moves_before_kill", range(5))
def test_a_kill_while_publishing_never_passes_for_a_whole_result(tmp_path, monkeypatch, moves_before_kill):
    old = {"summary.json": "1", "masks/a.png": "1", "masks/stale.png": "1"}
    new = {"summary.json": "2", "masks/a.png": "2", "masks/b.png": "2"}
    write(tmp_path, old)
    replace, moves = Path.replace, iter(range(moves_before_kill))

    def dying(self, target):
        if next(moves, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        write(tmp_path, new)
    found = contents(tmp_path)
    assert found in (old, new) or "summary.json" not in found
    write(tmp_path, new)
    assert contents(tmp_path) == new
