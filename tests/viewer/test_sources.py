"""Naming and opening live sources."""

import io
import socket
from threading import Event, Thread
from types import SimpleNamespace

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lesion_clips import monitor, write_clip

from mucosa.core.errors import InputError, MucosaError
from mucosa.media.live import lag
from mucosa.media.live import sources as live
from mucosa.media.live.sources import Camera, Stream, live_source


@given(st.text("abc:/@?#&=%. ", max_size=8), st.text("abc:/@?#&=%. ", max_size=8))
def test_no_password_reaches_a_streams_name(before, after):
    secret = f"{before}SECRET{after}"
    for address in (f"rtsp://me:{secret}@tower:554/1", f"http://tower/video?key={secret}"):
        source = live_source(address)
        assert isinstance(source, Stream) and "SECRET" not in source.name + repr(source)


@pytest.mark.parametrize("text", ["rstp://me:SECRET@tower/1", "me:SECRET@tower/1"])
def test_a_mistyped_address_is_not_repeated(cli, text, tmp_path):
    result = cli("serve", text, "-o", tmp_path, "--json")
    assert result.exit_code == 2 and "rtsp" in result.json["error"] and "SECRET" not in result.output


@pytest.mark.parametrize(
    ("platform", "text", "opened"),
    [
        ("linux", "camera", ("/dev/video0", "v4l2", {})),
        ("linux", "2", ("/dev/video2", "v4l2", {})),
        ("linux", "/dev/video1?video_size=1920x1080", ("/dev/video1", "v4l2", {"video_size": "1920x1080"})),
        ("linux", "camera:usb capture", ("id-7", "v4l2", {})),
        ("win32", "camera:0", ("video=id-7", "dshow", {})),
        ("win32", "camera:USB Capture?framerate=60", ("video=id-7", "dshow", {"framerate": "60"})),
        ("darwin", "camera:1", ("1:none", "avfoundation", {"framerate": "30"})),
    ],
)
def test_each_system_opens_a_camera_through_its_own_driver(monkeypatch, platform, text, opened):
    devices = [
        SimpleNamespace(name="id-3", description="Microphone", media_types=["audio"]),
        SimpleNamespace(name="id-7", description="USB Capture", media_types=["video"]),
    ]
    monkeypatch.setattr(live, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(av, "enumerate_input_devices", lambda driver: devices)
    monkeypatch.setattr(live, "capture_frames", lambda name, *arguments: arguments[:3])
    assert live_source(text).capture(Event()) == opened
    if platform != "darwin":
        with pytest.raises(InputError, match="connected: USB Capture"):
            Camera("Other", {}).capture(Event())


def test_a_device_driver_delivers_stamped_frames():
    """FFmpeg's test pattern comes through the same device interface as a capture card."""
    captured = list(
        live.capture_frames("pattern", "testsrc=size=64x48:rate=5:duration=1", "lavfi", {}, Event())
    )
    assert [frame.rgb.shape for frame, _ in captured] == [(48, 64, 3)] * 5
    assert [at for _, at in captured] == sorted(at for _, at in captured)


@pytest.mark.parametrize(("container", "codec"), [("mpegts", "mpeg2video"), ("mjpeg", "mjpeg")])
def test_other_network_streams_are_read_too(container, codec):
    with av.open(recorded := io.BytesIO(), "w", container) as file:
        stream = file.add_stream(codec, 25, width=320, height=240)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for picture in [*(av.VideoFrame.from_ndarray(monitor()) for _ in range(10)), None]:
            file.mux(stream.encode(picture))

    def send(listener):
        with listener.accept()[0] as connection:
            connection.sendall(recorded.getvalue())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=send, args=(listener,), daemon=True).start()
        captured = list(live_source(f"tcp://127.0.0.1:{listener.getsockname()[1]}").capture(Event()))
    assert [frame.rgb.shape for frame, _ in captured] == [(240, 320, 3)] * 10


def test_a_stream_that_is_read_too_slowly_is_dropped_rather_than_shown_late(camera, monkeypatch):
    monkeypatch.setattr(lag, "_LONGEST_LAG_S", 0.3)
    with pytest.raises(InputError, match="too late"):
        for _ in live_source(camera.url).capture(stop := Event()):
            stop.wait(0.3)


def test_what_cannot_be_played_is_refused_at_once(tmp_path):
    (tmp_path / "noise.mp4").write_bytes(b"not a video at all")
    write_clip(tmp_path / "clip.mp4", 2)
    for name, cause in [("gone.mp4", "no such file"), ("noise.mp4", "not a readable"), ("", "not a video")]:
        with pytest.raises(MucosaError, match=cause):
            live_source(str(tmp_path / name))
