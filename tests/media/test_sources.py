import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from recordings import card, cards, number_of, read_to_fault, record

from mucosa.core.names import natural_key
from mucosa.core.output import output_folder
from mucosa.media.sources import find_sources, read_frames


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def names_in(*inputs):
    sources, problems = find_sources(inputs)
    assert problems == []
    return [source.name for source in sources]


def test_media_are_found_in_natural_order_and_the_rest_is_passed_over(tmp_path):
    media = ["Day 2/f2.JPG", "Day 2/F10.png", "day 10/a.mp4", "z.bmp"]
    litter = ["Thumbs.db", ".DS_Store", "notes.txt", "README", "._z.bmp", "__MACOSX/a.jpg", ".cache/b.jpg"]
    assert names_in(touch(tmp_path, *media, *litter)) == media
    assert names_in(tmp_path / "z.bmp", tmp_path / "notes.txt") == ["z.bmp"]


@given(st.lists(st.text("aB/_.019²", max_size=8)))
def test_any_names_sort_one_way(names):
    assert sorted(names, key=natural_key) == sorted(names[1:] + names[:1], key=natural_key)


def test_outputs_never_clash(tmp_path):
    touch(tmp_path, "a.jpg", "A.png", "a_jpg.bmp", "b.v2.jpg", "sub/a.jpg")
    stems = {source.name: source.stem for source in find_sources(tmp_path)[0]}
    assert stems == {
        "a.jpg": "a_jpg_2", "A.png": "A_png", "a_jpg.bmp": "a_jpg", "b.v2.jpg": "b.v2", "sub/a.jpg": "sub/a",
    }  # fmt: skip


def test_inputs_that_hold_the_same_name_are_told_apart_by_their_folders(tmp_path):
    touch(tmp_path, "one/exam/1.jpg", "two/exam/1.jpg")
    assert names_in(tmp_path / "one/exam", tmp_path / "two/exam/1.jpg") == [
        "one/exam/1.jpg",
        "two/exam/1.jpg",
    ]


def test_a_file_is_read_once_however_often_it_is_named(tmp_path):
    touch(tmp_path, "sub/a.jpg")
    assert names_in(tmp_path, tmp_path / "sub", tmp_path / "sub/a.jpg", tmp_path) == ["sub/a.jpg"]
    assert names_in(tmp_path / "sub/a.jpg", tmp_path) == ["a.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "in/a.jpg", "elsewhere/b.jpg")
    (tmp_path / "in/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/up").symlink_to(tmp_path / "in")
    (tmp_path / "in/gone.jpg").symlink_to(tmp_path / "nothing")
    sources, [problem] = find_sources(tmp_path / "in")
    assert ([source.name for source in sources], problem.source) == (["a.jpg", "more/b.jpg"], "gone.jpg")


@pytest.mark.parametrize(("command", "found"), [("segment", []), ("sample", ["out/masks/a.png"])])
def test_earlier_results_are_no_input_but_sampled_frames_are(tmp_path, command, found):
    with output_folder(tmp_path / "out", command, ["summary.json", "masks"]) as staging:
        touch(staging, "summary.json", "masks/a.png")
    assert names_in(touch(tmp_path, "a.jpg", "out/own.jpg")) == ["a.jpg", *found, "out/own.jpg"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("gone", "no such file"), ("notes", "holds no image"), ("notes/a.txt", "not an image")],
)
def test_an_input_with_nothing_to_read_is_named(tmp_path, name, reason):
    sources, [problem] = find_sources(str(touch(tmp_path, "notes/a.txt") / name))
    assert (sources, problem.source) == ([], str(tmp_path / name))
    assert reason in problem.reason


@pytest.mark.parametrize("name", ["sub/a.jpg", "sub/a.mp4", "sub/a.dcm", "sub/a.gif"])
def test_a_fault_names_the_file_relative_to_the_input(tmp_path, name):
    assert read_to_fault(touch(tmp_path, name))[1].to_json() == {
        "source": name,
        "reason": "the file is empty",
    }


def test_a_named_file_needs_no_suffix(tmp_path):
    Image.fromarray(card()).save(tmp_path / "still", "PNG")
    record(tmp_path / "a.mkv", cards(2)).rename(tmp_path / "clip.001")
    sources, _ = find_sources([tmp_path / "still", tmp_path / "clip.001"])
    assert [(source.is_video, len(list(source.frames()))) for source in sources] == [(False, 1), (True, 2)]


def test_an_animated_gif_is_a_video(tmp_path):
    first, *rest = map(Image.fromarray, cards(3))
    first.save(tmp_path / "a.gif", append_images=rest, duration=200)
    found = [(number_of(frame.rgb), frame.time_s) for frame in read_frames(tmp_path)]
    assert found == [(0, 0), (1, 0.2), (2, 0.4)]


def test_an_image_loads_neither_the_video_nor_the_dicom_library(tmp_path):
    Image.fromarray(card()).save(touch(tmp_path, "notes.txt") / "a.png")
    code = (
        "import sys; from mucosa.media.sources import read_frames; list(read_frames(sys.argv[1]));"
        "sys.exit(bool({'av', 'pydicom'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path], check=False).returncode == 0
