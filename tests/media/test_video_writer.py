import av
import numpy as np
import pytest
from recordings import card, cards, number_of, quarters

from mucosa.media.sources import read_frames
from mucosa.media.video.reader import estimate_frames
from mucosa.media.video.writer import VideoWriter, mend_unclosed


def write(path, pictures, times):
    with VideoWriter(path) as writer:
        for rgb, time_s in zip(pictures, times, strict=True):
            writer.write(rgb, time_s)
    return list(read_frames(path))


@pytest.mark.parametrize("times", [[0], [0, 0.033367, 0.034367, 0.5, 9, 9.04, 3000], np.arange(40) / 240])
def test_every_frame_keeps_its_time(tmp_path, times):
    frames = write(tmp_path / "a.mp4", cards(len(times)), times)
    assert [number_of(frame.rgb) for frame in frames] == list(range(len(times)))
    assert [frame.time_s for frame in frames] == pytest.approx(times, abs=2e-5)


def test_no_frame_is_lost_to_a_missing_or_repeated_time(tmp_path):
    frames = write(tmp_path / "a.mp4", cards(5), [None, None, 1, 1, 0.5])
    assert [number_of(frame.rgb) for frame in frames] == list(range(5))


def test_the_file_is_what_browsers_play(tmp_path):
    frames = write(tmp_path / "a.mp4", cards(10), np.arange(10) / 10)
    assert quarters(frames[0].rgb) == pytest.approx(quarters(card()), abs=4)
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(tmp_path / "a.mp4") as container:
        [stream] = container.streams
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (6, 1, 1, 1)
        assert container.duration == 1_000_000
        assert set(container.metadata) <= {"major_brand", "minor_version", "compatible_brands", "encoder"}


def test_odd_sides_are_padded_and_other_shapes_get_bars(tmp_path):
    first, second = write(tmp_path / "a.mp4", [card(0, 47, 63), card(1, 96, 64)], [0, 1])
    assert first.rgb.shape == second.rgb.shape == (48, 64, 3)
    assert second.rgb[:, :12].max() < 16
    assert quarters(second.rgb[:, 16:48]) == pytest.approx(quarters(card(1)), abs=8)


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (tmp_path / "a.mp4").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write(card(), 0)
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_fragmented_video_plays_before_it_is_closed_and_keeps_its_times_across_a_gap(tmp_path):
    times = [round(index / 10 + (7.31 if index >= 12 else 0) + index % 3 / 100, 4) for index in range(40)]
    with VideoWriter(tmp_path / "a.mp4", fragmented=True) as writer:
        for index, time_s in enumerate(times):
            writer.write(np.full((48, 64, 3), 5 * index, np.uint8), time_s)
        (tmp_path / "killed.mp4").write_bytes(writer.path.read_bytes())
    killed = [frame.time_s for frame in read_frames(tmp_path / "killed.mp4")]
    assert len(killed) >= 30 and killed == pytest.approx(times[: len(killed)], abs=1e-4)
    assert [frame.time_s for frame in read_frames(writer.path)] == pytest.approx(times, abs=1e-4)


@pytest.mark.parametrize("torn_bytes", [0, 40, 5000, 30_000])
def test_an_unclosed_video_is_mended_wherever_it_was_torn(tmp_path, torn_bytes):
    noise, killed = np.random.default_rng(0), tmp_path / "killed.mp4"
    with VideoWriter(tmp_path / "a.mp4", fragmented=True) as writer:
        for index in range(40):
            writer.write(noise.integers(0, 255, (48, 64, 3), np.uint8), index / 10 + 7 * (index >= 12))
        data = writer.path.read_bytes()
    killed.write_bytes(data[: len(data) - torn_bytes])
    whole = writer.path.read_bytes()
    mend_unclosed(killed)
    mend_unclosed(writer.path)
    times = [frame.time_s for frame in read_frames(killed)]
    assert times == pytest.approx([frame.time_s for frame in read_frames(writer.path)][: len(times)])
    assert estimate_frames(killed) == len(times) >= 15 and writer.path.read_bytes() == whole
