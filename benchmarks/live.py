"""The browser app: the delay of a 1080p 30 fps source, reviews of two sizes, and memory over a long watch."""

import itertools
import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
from common import MUCOSA, machine, parser, print_table
from websockets.sync.client import connect

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rtsp_camera import RtspCamera, annex_b, encode
from viewer_app import QUIET, chromium, find_chromium, until

from mucosa.media.video.reader import estimate_frames
from mucosa.phantoms.capsule import write_capsule_study
from mucosa.phantoms.polyp import PolypPhantom

FPS = 30
SIZE = (1920, 1080)
WARM_UP_S = 3
LOG_PAINTS = """
    window.paints = [];
    addEventListener("framepainted", ({ detail }) => paints.push([detail.index, Date.now(), detail.delayMs]));
"""
HAS_RESULT = "() => document.querySelector('#canvas').ariaBusy === 'false'"


@contextmanager
def served(output, *arguments):
    """Yield the server's process and its address."""
    command = [*MUCOSA, "serve", *map(str, arguments), "-o", output, "--port", "0", "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server, json.loads(server.stdout.readline())["url"]
        finally:
            server.send_signal(signal.SIGINT)
            server.send_signal(signal.SIGTERM)  # A second signal spares it the overlay video.


@contextmanager
def monitor(profile):
    """Yield a way to send commands to a 1080p page. Playwright would copy out every frame that it is sent."""
    options = [
        "--headless",
        "--no-sandbox",
        "--remote-debugging-port=0",
        f"--user-data-dir={profile}",
        *QUIET,
    ]
    with subprocess.Popen([find_chromium(), *options, "about:blank"], stderr=subprocess.DEVNULL) as browser:
        try:
            port_file = profile / "DevToolsActivePort"
            port = until(lambda: port_file.exists() and port_file.read_text()).split()[0]
            targets = f"http://127.0.0.1:{port}/json"
            [page] = until(
                lambda: [t for t in httpx.get(targets, trust_env=False).json() if t["type"] == "page"]
            )
            with connect(page["webSocketDebuggerUrl"], proxy=None, max_size=None) as socket:

                def command(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    return json.loads(socket.recv())["result"]

                screen = {"width": SIZE[0], "height": SIZE[1], "deviceScaleFactor": 1, "mobile": False}
                command("Emulation.setDeviceMetricsOverride", **screen)
                yield command
        finally:
            browser.terminate()


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def watch(command, server, url, seconds):
    """Each paint as (frame, wall time in ms, the page's own delay), and the server's CPU seconds."""

    def evaluate(script):
        return command("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    command("Page.navigate", url=url)
    until(lambda: evaluate("!!document.querySelector('[data-state=live], [data-state=delayed]')"))
    time.sleep(WARM_UP_S)
    evaluate(LOG_PAINTS)
    before = cpu_s(server)
    time.sleep(seconds)
    paints, used = np.array(evaluate("paints"), float), cpu_s(server) - before
    command("Page.navigate", url="about:blank")
    return paints, used


def delay_row(name, paints, delays, used_s, examination):
    [video] = json.loads((examination / "result/summary.json").read_text())["videos"]
    return [
        name,
        f"{1000 * (len(paints) - 1) / np.ptp(paints[:, 1]):.1f}",
        *(f"{delay:.0f}" for delay in np.nanpercentile(delays, [50, 95])),
        f"{np.nanmedian(paints[:, 2]):.0f}",
        f"{estimate_frames(examination / 'private/examination.mp4') / video['duration_s']:.1f}",
        f"{1000 * used_s / len(paints):.0f}",
    ]


def delay_rows(folder, seconds, models, with_file):
    frames = phantom(SIZE, crf="23")
    with monitor(folder / "profile") as command:
        with RtspCamera(frames, FPS) as camera, served(folder / "rtsp", camera.url, *models) as app:
            paints, used_s = watch(command, *app, seconds)
            drops, sent_at = camera.connections - 1, camera.sent_at
            with httpx.Client(base_url=f"{app[1]}api/live", trust_env=False, timeout=60) as client:
                client.post("/examination/end?wait_s=0").raise_for_status()
                client.post("/examination").raise_for_status()
            later_paints, later_used_s = watch(command, *app, seconds / 2)
        first, second = sorted(folder.glob("rtsp/*_examination*"))
        if drops:  # Frames can then no longer be matched with their sending.
            name, delays = f"RTSP, dropped {drops} times; from arrival", paints[:, 2]
        else:
            sent_ms = 1000 * np.array(sent_at)[paints[:, 0].astype(int)]
            name, delays = "RTSP, from sending", paints[:, 1] - sent_ms
        yield delay_row(name, paints, delays, used_s, first)
        name = "RTSP, while the last overlay video is drawn; from arrival"
        yield delay_row(name, later_paints, later_paints[:, 2], later_used_s, second)
        if not with_file:
            return

        clip = write_loop(folder / "loop.h264", frames, seconds + 5 * WARM_UP_S)
        with served(folder / "file", clip, *models) as app:
            paints, used_s = watch(command, *app, seconds)
        yield delay_row(
            "file, from falling due", paints, paints[:, 2], used_s, *folder.glob("file/*_examination")
        )


def memory_rows(folder, minutes, models):
    """The server does all its work, but the page is a bare client that decodes nothing."""
    with (
        RtspCamera(phantom(SIZE, crf="23"), FPS) as camera,
        served(folder / "memory", camera.url, *models) as (server, url),
        connect(f"{url.replace('http', 'ws')}api/live/stream", proxy=None, compression=None) as socket,
    ):
        began, frames = time.monotonic(), 0
        for minute in range(1, minutes + 1):
            megabytes = []
            while time.monotonic() < began + 60 * minute:
                if isinstance(message := socket.recv(), bytes):
                    frames += 1
                    socket.send("1560x1030")
                else:
                    megabytes.append(server.memory_info().rss / 2**20)
                    examination = json.loads(message)["examination"]
            assert not (examination["problem"] or examination["warning"]), examination
            sizes = (f"{size:.0f}" for size in (np.median(megabytes), max(megabytes)))
            yield minute, frames, len(examination["findings"]), camera.connections - 1, *sizes


def phantom(size, **options):
    return encode((each.frame.rgb for each in PolypPhantom(size, fps=FPS)), FPS, **options)


def write_loop(path, frames, seconds):
    path.write_bytes(annex_b(itertools.islice(itertools.cycle(frames), round(seconds * FPS))))
    return path


def copies(folder, files, count):
    folder.mkdir()
    for index, file in zip(range(count), itertools.cycle(files)):
        (folder / f"{index}{file.suffix}").write_bytes(file.read_bytes())
    return folder


def review_uploads(folder, data):
    """The task, a description, and what to choose in the page."""
    images = sorted((data / "kvasir-seg").glob("images/*"))
    for count in (30, 300) if images else ():
        yield "segment", f"{count} Kvasir images", copies(folder / f"images-{count}", images, count)
    frames = phantom((720, 576))
    for seconds in (5, 50):
        yield "segment", f"576p video, {seconds} s", write_loop(folder / f"{seconds}.h264", frames, seconds)
    write_capsule_study(folder / "frames", frames=20, seed=1)
    study = sorted((folder / "frames").iterdir())
    for count in (200, 2000):
        yield "score", f"{count:,} capsule frames", copies(folder / f"study-{count}", study, count)


def review_rows(folder, data, models):
    with served(folder / "reviews", *models) as (server, url), chromium() as browser:
        page = browser.new_page(viewport={"width": SIZE[0], "height": SIZE[1]})
        page.set_default_timeout(600_000)
        page.goto(url)
        for task, name, path in review_uploads(folder, data):
            page.click("#tab-reviews")
            page.wait_for_selector("#reviews")
            chooser = "webkitdirectory" if path.is_dir() else "multiple"
            began = time.perf_counter()
            with page.expect_request("**/analysis"):
                page.set_input_files(f"[data-task={task}] input[{chooser}]", path)
            uploaded = time.perf_counter()
            until(lambda: page.wait_for_selector("#review") and page.evaluate(HAS_RESULT))
            times = (uploaded - began, time.perf_counter() - began)
            yield name, *(f"{seconds:.1f}" for seconds in times), f"{server.memory_info().rss / 2**20:.0f}"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["delay", "review", "memory"], help="memory runs only if named")
    arguments.add_argument("--seconds", type=float, default=25, help="for each row of delay")
    arguments.add_argument("--short", action="store_true", help="the delay over RTSP alone, within a minute")
    arguments.add_argument("--minutes", type=int, default=20, help="for memory")
    arguments.add_argument("--model", default="polyp")
    arguments.add_argument("--capsule-model", default="capsule")
    options = arguments.parse_args()
    if options.short:
        options.only, options.seconds = "delay", min(options.seconds, 16)
    models = ["--model", options.model, "--capsule-model", options.capsule_model]
    print(f"{machine()}, shared by the source, the server and the page; model {options.model}\n")
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        if options.only in (None, "delay"):
            columns = ["Source", "Frames shown a second", "Delay p50, ms", "Delay p95, ms"]
            columns += [
                "The page's own meter, ms",
                "Recording, frames a second",
                "Server CPU a frame, ms",
            ]
            print_table(columns, delay_rows(Path(name), options.seconds, models, not options.short))
            print()
        if options.only in (None, "review"):
            columns = ["Upload", "Uploaded after, s", "Result on the page after, s", "Server MB"]
            print_table(columns, review_rows(Path(name), options.data, models))
        if options.only == "memory":
            columns = ["Minute", "Frames so far", "Findings", "Reconnections", "Median MB", "Peak MB"]
            print_table(columns, memory_rows(Path(name), options.minutes, models))


if __name__ == "__main__":
    main()
