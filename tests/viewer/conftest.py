import os
import shutil
from functools import partial

import pytest
from lesion_clips import monitor, write_clip
from PIL import Image
from rtsp_camera import RtspCamera, encode
from tiny_models import colour_model
from viewer_app import PATIENCE_S, chromium, find_chromium, serving

from mucosa.core.labels import CAPSULE
from mucosa.media.live import capture
from mucosa.media.live.lag import Lag
from mucosa.polyps.segment import segment
from mucosa.runtime.segmenter import load

FPS = 10


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return {
        "model": load(colour_model(tmp_path_factory.mktemp("polyp")), threads=1),
        "capsule_model": load(colour_model(tmp_path_factory.mktemp("capsule"), CAPSULE), threads=1),
    }


@pytest.fixture
def start(models, tmp_path):
    """Start a server, always on this test's one output folder."""
    return partial(serving, output=tmp_path / "out", **models)


@pytest.fixture(autouse=True)
def outlining_model(models, monkeypatch):
    monkeypatch.setattr("mucosa.viewer.review.library.OUTLINING_MODEL", models["model"])


@pytest.fixture(scope="session")
def segmented(models, tmp_path_factory):
    """Two videos and two stills in `recordings`, with their `result`."""
    folder = tmp_path_factory.mktemp("segmented")
    (folder / "recordings").mkdir()
    write_clip(folder / "recordings/clip.mp4", 60, [*range(12), *range(45, 53)], fps=10)
    write_clip(folder / "recordings/empty.mp4", 10, fps=10)
    Image.fromarray(monitor()).save(folder / "recordings/none.png")
    Image.fromarray(monitor((150, 80, 30), (250, 170, 20))).save(folder / "recordings/two.png")
    segment(folder / "recordings", folder / "result", model=models["model"])
    return folder


@pytest.fixture
def result(segmented, tmp_path):
    return shutil.copytree(segmented, tmp_path / "study") / "result"


@pytest.fixture
def server(start):
    with start(None) as client:
        yield client


@pytest.fixture(scope="session")
def moving_polyp():
    return encode((monitor((170 + 3 * abs(index - FPS), 120, 30)) for index in range(2 * FPS)), FPS)


@pytest.fixture(scope="session")
def frozen_picture():
    """The view stands still, while a clock in the border goes on."""
    pictures = [monitor() for _ in range(2 * FPS)]
    for index, rgb in enumerate(pictures):
        rgb[200:210, 10 + 2 * index : 16 + 2 * index] = 255
    return encode(pictures, FPS)


@pytest.fixture
def camera(moving_polyp):
    with RtspCamera(moving_polyp, FPS) as camera:
        yield camera


@pytest.fixture
def never_reconnecting(monkeypatch):
    """Connecting anew would end a false delay too."""
    monkeypatch.setattr(Lag, "is_hopeless", False)
    monkeypatch.setattr(capture, "_TIMEOUTS_S", (PATIENCE_S, PATIENCE_S))


@pytest.fixture(scope="module")
def browser():
    if not find_chromium() and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_S * 1000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that fails the test if a script throws, or if it asks any other host for anything."""
    with browser.new_context(viewport={"width": 1000, "height": 640}) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(request.url)
            ),
        )
        yield page
    assert not faults
