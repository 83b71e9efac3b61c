"""Files that are cut off, damaged, too large or not what they claim."""

import select
import socket
import wave

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import cards, damaged, number_of, read_to_fault, record

from mucosa.media.video import decoder as video_decoder

FASTSTART = {"container_options": {"movflags": "+faststart"}}
RECORDINGS = {
    "index first": ("a.mp4", "libx264", FASTSTART),
    "fragmented": ("a.mp4", "libx264", {"container_options": {"frag_duration": "400000"}}),
    "matroska": ("a.mkv", "libx264", None),
    "live matroska": ("a.mkv", "libx264", {"container_options": {"live": "1"}}),
    "avi": ("a.avi", "mpeg4", None),
    "ts": ("a.ts", "libx264", None),
    "m2ts": ("a.m2ts", "libx264", None),
    "flv": ("a.flv", "libx264", None),
    "wmv": ("a.wmv", "wmv2", None),
    "mpg": ("a.mpg", "mpeg2video", None),
}


def grainy_cards(count):
    """Grain in one corner makes the frames, not the headers, the bulk of the file."""
    pictures = np.array(cards(count))
    pictures[:, :16] = np.random.default_rng(0).integers(0, 256, pictures[:, :16].shape)
    return pictures


@pytest.fixture(params=[1, 4], ids=["one thread", "frame threads"])
def threads(request, monkeypatch):
    monkeypatch.setattr(video_decoder, "usable_cores", lambda: request.param)


@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_cut_off_recording_gives_what_is_readable_and_says_so(tmp_path, threads, kind):
    name, codec, muxer = RECORDINGS[kind]
    path = record(tmp_path / name, grainy_cards(40), codec, muxer=muxer)
    whole, error = read_to_fault(path)
    assert (len(whole), error) == (40, None)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 6 // 10 | 1])
    frames, error = read_to_fault(path)
    assert 17 <= len(frames) <= 28
    assert [number_of(frame.rgb) for frame in frames[:14]] == list(range(14))
    assert error.source == name
    assert error.reason.startswith(f"cut off: {len(frames)} frames were read")


def test_an_mp4_cut_off_before_its_index_is_named_as_such(tmp_path):
    path = record(tmp_path / "a.mp4", grainy_cards(10))
    path.write_bytes(path.read_bytes()[:3000])
    frames, error = read_to_fault(path)
    assert frames == []
    assert "cut off" in error.reason


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
@pytest.mark.parametrize("trailer", [bytes(3001), b"Recorded by a maker's own software, version 2"])
def test_padding_after_a_whole_recording_is_no_fault(tmp_path, name, trailer):
    path = record(tmp_path / name, grainy_cards(10))
    path.write_bytes(path.read_bytes() + trailer)
    frames, error = read_to_fault(path)
    assert (len(frames), error) == (10, None)


@pytest.mark.parametrize("lost", [0, 10, 27, 29])
def test_decoding_carries_on_past_damage_and_reports_it(tmp_path, threads, lost):
    path = record(tmp_path / "a.mp4", grainy_cards(30), gop_size=1)
    with av.open(path) as container:
        packet = list(container.demux())[lost]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\x7f" * packet.size
    path.write_bytes(data)
    frames, error = read_to_fault(path)
    # Frame threads cannot go on from damage among the very last frames.
    assert [number_of(frame.rgb) for frame in frames[:27]] == [n for n in range(30) if n != lost][:27]
    assert error.reason.startswith(f"damaged: {len(frames)} frames")


def test_a_recording_may_begin_between_key_frames(tmp_path, threads):
    path = record(tmp_path / "a.ts", grainy_cards(30), gop_size=10)
    path.write_bytes(path.read_bytes()[188 * 20 :])
    frames, error = read_to_fault(path)
    assert error is None
    assert [number_of(frame.rgb) for frame in frames] == list(range(10, 30))


def test_sound_may_begin_midway(tmp_path):
    def add_sound(stream):
        for _ in range(30):
            stream.container.add_stream("mp2", rate=48000)

    # Long enough that FFmpeg's first look, at both ends of the file, misses the sound.
    silent = record(tmp_path / "1.ts", cards(200, 16, 16)).read_bytes()
    muxer = {"container_options": {"tables_version": "1"}}
    loud = record(tmp_path / "2.ts", cards(5, 16, 16), prepare=add_sound, muxer=muxer).read_bytes()
    (tmp_path / "all.ts").write_bytes(silent + loud + 5 * silent)
    frames, error = read_to_fault(tmp_path / "all.ts")
    assert (len(frames), error) == (1205, None)


@pytest.mark.parametrize(
    ("data", "reason"), [(b"", "the file is empty"), (b"notes\n" * 99, "not a readable")]
)
@pytest.mark.parametrize("name", ["a.mp4", "a.mpg", "a.avi"])
def test_an_empty_or_foreign_file_is_named(tmp_path, name, data, reason):
    (tmp_path / name).write_bytes(data)
    frames, error = read_to_fault(tmp_path / name)
    assert (frames, error.source) == ([], name)
    assert reason in error.reason


def test_sound_alone_is_named(tmp_path):
    with wave.open(str(tmp_path / "a.avi"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    assert read_to_fault(tmp_path / "a.avi")[1].reason == "holds sound but no video"


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_neither_other_files_nor_the_network(tmp_path, name, script):
    record(tmp_path / "other.ts", cards(5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / name).write_text(script.format(port=listener.getsockname()[1]))
        frames, error = read_to_fault(tmp_path / name)
        assert select.select([listener], [], [], 0)[0] == []
    assert frames == []
    assert error is not None


def test_a_file_name_is_never_taken_for_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        record(tmp_path / "a.mp4", cards(2)).rename("10:30 é%d.mp4")
    except OSError:
        pytest.skip("this file system allows no colon in a name")
    assert len(read_to_fault("10:30 é%d.mp4")[0]) == 2


def test_frames_past_the_pixel_limit_are_refused(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 Ip C420\nFRAME\n" + bytes(999))
    assert "limit of 64 million pixels" in read_to_fault(tmp_path / "a.y4m")[1].reason


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return [
        record(tmp_path_factory.mktemp("sample") / name, grainy_cards(6), codec, muxer=muxer)
        for name, codec, muxer in RECORDINGS.values()
    ]


@given(data=st.data())
def test_any_damage_gives_frames_or_a_named_fault(samples, data):
    path = damaged(data.draw(st.sampled_from(samples)), data)
    frames, error = read_to_fault(path)
    assert frames or error.source == path.name
