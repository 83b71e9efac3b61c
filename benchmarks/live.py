"""The browser app in Chromium: a 1080p 30 fps source shown live, and reviews of two sizes of upload."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from common import MUCOSA, machine, parser, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rtsp_camera import RtspCamera, encode
from viewer_app import chromium

from mucosa.media.video import estimate_frames
from mucosa.phantoms.capsule import write_capsule_study
from mucosa.phantoms.polyp import PolypPhantom

FPS = 30
SIZE = (1920, 1080)
WARM_UP_S = 5
LOG_PAINTS = """
    window.paints = [];
    addEventListener("framepainted", ({ detail }) => paints.push([detail.index, Date.now(), detail.delayMs]));
"""


@contextmanager
def served(browser, output, arguments):
    """Yield the server's process, and a page on a monitor of 1080p."""
    command = [*MUCOSA, "serve", *map(str, arguments), "-o", output, "--port", "0", "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            with browser.new_context(viewport={"width": SIZE[0], "height": SIZE[1]}) as context:
                context.set_default_timeout(600_000)
                page = context.new_page()
                page.add_init_script(LOG_PAINTS)
                page.goto(json.loads(server.stdout.readline())["url"])
                yield server, page
        finally:
            server.send_signal(signal.SIGINT)


def watch(server, page, seconds):
    """Each paint as (frame, wall time in ms, the page's own delay), and the server's MB every few seconds."""
    page.wait_for_selector("#live[data-state=live]")
    time.sleep(WARM_UP_S)
    page.evaluate("paints.length = 0")
    paints, memory, end = [], [], time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 5))
        paints += json.loads(page.evaluate("JSON.stringify(paints.splice(0))"))
        memory.append(server.memory_info().rss / 2**20)
    return np.array(paints, float), memory


def live_row(name, seconds, paints, delays, memory, output):
    [result] = output.glob("*/result")
    [video] = json.loads((result / "summary.json").read_text())["videos"]
    tenth = max(1, len(memory) // 10)
    stretches = (memory[tenth : 2 * tenth] or memory, memory[len(memory) // 2 :][:tenth], memory[-tenth:])
    return [
        name,
        f"{seconds / 60:.1f}",
        f"{len(paints) / seconds:.1f}",
        *(f"{delay:.0f}" for delay in np.nanpercentile(delays, [50, 95])),
        f"{estimate_frames(result / video['overlay']) / video['duration_s']:.1f}",
        " / ".join(f"{np.median(stretch):.0f}" for stretch in stretches),
    ]


def live_rows(browser, folder, minutes, models):
    frames = encode((each.frame.rgb for each in PolypPhantom(SIZE, fps=FPS)), FPS, crf="23")
    with RtspCamera(frames, FPS) as camera, served(browser, folder / "rtsp", [camera.url, *models]) as app:
        paints, memory = watch(*app, minutes * 60)
    if drops := camera.connections - 1:  # Frames can then no longer be matched with their sending.
        name, delays = f"RTSP, dropped {drops} times; from arrival", paints[:, 2]
    else:
        sent_ms = 1000 * np.array(camera.sent_at)[paints[:, 0].astype(int)]
        name, delays = "RTSP, from sending", paints[:, 1] - sent_ms
    yield live_row(name, minutes * 60, paints, delays, memory, folder / "rtsp")

    seconds = min(60, minutes * 60)
    clip = write_loop(folder / "loop.h264", frames, seconds + 3 * WARM_UP_S)
    with served(browser, folder / "file", [clip, *models]) as app:
        paints, memory = watch(*app, seconds)
    yield live_row("file, from falling due", seconds, paints, paints[:, 2], memory, folder / "file")


def write_loop(path, frames, seconds):
    with path.open("wb") as file:
        for index in range(round(seconds * FPS)):
            file.writelines(b"\0\0\0\1" + unit for unit in frames[index % len(frames)])
    return path


def review_uploads(folder, data):
    """The task, a description, and what to choose in the page."""
    frames = encode((each.frame.rgb for each in PolypPhantom((720, 576), fps=FPS, seed=1)), FPS)
    images = sorted((data / "kvasir-seg").glob("images/*"))
    write_capsule_study(folder / "frames", frames=50, seed=1)
    capsule = sorted((folder / "frames").iterdir())
    for scale in (1, 10):
        yield "segment", f"576p video, {8 * scale} s", write_loop(folder / f"{scale}.h264", frames, 8 * scale)
    for task, name, files, count in [
        ("segment", "Kvasir images", images, 50),
        ("score", "capsule frames", capsule, 500),
    ]:
        for size in (count, 10 * count) if files else ():
            (copies := folder / f"{task}-{size}").mkdir()
            for index in range(size):
                file = files[index % len(files)]
                (copies / f"{index}{file.suffix}").write_bytes(file.read_bytes())
            yield task, f"{size:,} {name}", copies


def review_rows(browser, folder, data, models):
    with served(browser, folder / "reviews", models) as (server, page):
        for task, name, path in list(review_uploads(folder, data)):
            page.click("#tab-reviews")
            chooser = "webkitdirectory" if path.is_dir() else "multiple"
            began = time.perf_counter()
            page.set_input_files(f"[data-task={task}] input[{chooser}]", path)
            page.wait_for_event("request", lambda request: request.url.endswith("/analysis"))
            uploaded = time.perf_counter()
            page.wait_for_selector("#review")
            times = (uploaded - began, time.perf_counter() - began)
            yield name, *(f"{seconds:.1f}" for seconds in times), f"{server.memory_info().rss / 2**20:.0f}"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--minutes", type=float, default=20, help="how long to watch the stream")
    arguments.add_argument("--only", choices=["live", "review"])
    arguments.add_argument("--model", default="polyp")
    arguments.add_argument("--capsule-model", default="capsule")
    options = arguments.parse_args()
    models = ["--model", options.model, "--capsule-model", options.capsule_model]
    print(f"{machine()}, shared by the source, the server and headless Chromium without a GPU\n")
    with TemporaryDirectory() as name, chromium() as browser:
        if options.only != "review":
            columns = ["Source", "Minutes", "Frames shown a second", "Delay p50, ms", "Delay p95, ms"]
            columns += ["Overlay video, frames a second", "Server MB: early / middle / end"]
            print_table(columns, live_rows(browser, Path(name), options.minutes, models))
            print()
        if options.only != "live":
            columns = ["Upload", "Uploaded after, s", "Ready to review after, s", "Server MB"]
            print_table(columns, review_rows(browser, Path(name), options.data, models))


if __name__ == "__main__":
    main()
