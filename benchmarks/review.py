"""Review in a browser: how soon a result of 200 procedures opens, and how soon the next finding shows.

One 1080p recording is made from public stills and analysed. Its stored result is then repeated, with the
timeline of a 20-minute procedure, since analysing 200 recordings would take hours and change nothing here.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import MUCOSA, machine, parser, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from viewer_app import chromium

import mucosa
from mucosa.core.files import write_stored
from mucosa.core.origins import write_origins
from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.results.schema import INDEX_FILE, RecordFile, Video, record_file
from mucosa.polyps.results.timeline import Timeline

FPS, POLYPS, PROCEDURE_S, STEPS = 25, 6, 1200, 20
SHOWN = """(key) => new Promise((resolve) => {
    const [stage, began] = [document.querySelector("#canvas"), performance.now()];
    const chosen = () => document.querySelector("#review-findings [aria-current=true]")?.row.id;
    const before = chosen();
    if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const look = () => {
        const isThere = stage.ariaBusy === "false" && (!key || chosen() !== before);
        if (isThere) setTimeout(() => resolve(performance.now() - (key ? began : 0)));
        else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
})"""
"""Milliseconds from a key press, or from the page's start, until another finding's picture is painted."""


def write_recording(path: Path, data: Path) -> None:
    polyps = sorted((data / "kvasir-seg/images").iterdir())[:POLYPS]
    between = sorted((data / "more-negatives").rglob("*.jpg"))[:POLYPS]
    stills = [still for pair in zip(polyps, between, strict=True) for still in pair]
    with VideoWriter(path) as writer:
        for number, still in enumerate(stills):
            view = cv2.resize(next(mucosa.read_frames(still)).rgb, (1350 + 2 * FPS, 1080))
            for shift in range(2 * FPS):
                rgb = np.pad(view[:, shift : shift + 1350], ((0, 0), (570, 0), (0, 0)))
                writer.write(rgb, 2 * number + shift / FPS)


def repeat(summary: mucosa.Summary, recording: Path, times: int) -> None:
    [video], folder = summary.videos, summary.folder
    scenes = ["clear", "blurred"] * (PROCEDURE_S // 2)
    video.timeline = Timeline(starts_s=list(range(PROCEDURE_S)), scenes=scenes, end_s=PROCEDURE_S)
    summary.index.stems = [f"case-{number:03d}" for number in range(times)]
    for stem in summary.index.stems:
        copy = Video.model_validate_json(video.model_dump_json().replace(video.stem, stem))
        for own, other in zip(video.files(), copy.files(), strict=True):
            if (folder / own).exists() and own != record_file(video.stem) and not (folder / other).exists():
                (folder / other).parent.mkdir(parents=True, exist_ok=True)
                os.link(folder / own, folder / other)
        os.link(recording, recording.with_stem(stem))
        write_stored(folder / record_file(stem), RecordFile(record=copy))
    write_stored(folder / INDEX_FILE, summary.index)
    write_origins(folder, folder, {stem: recording.with_stem(stem) for stem in summary.index.stems})


def step_through(page, key: str, pause_s: float) -> list[str]:
    times = []
    for _ in range(STEPS):
        page.wait_for_timeout(1000 * pause_s)
        page.wait_for_selector("#accept:enabled" if key == "a" else "#accept")
        times.append(page.evaluate(SHOWN, key))
    return [f"{each:.0f}" for each in (np.median(times), np.percentile(times, 90), max(times))]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--procedures", type=int, default=200)
    options = arguments.parse_args()
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        write_recording(recording := folder / "recording.mp4", options.data)
        summary = mucosa.segment(recording, folder / "result", overlay=False)
        repeat(summary, recording, options.procedures)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        command = [*MUCOSA, "review", summary.folder, "-o", folder / "viewer", "--port", "0", "--json"]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                started_s = time.perf_counter() - began
                page.goto(url)
                page_s = page.evaluate(SHOWN, None) / 1000
                rows = [
                    ["Accept, a second after it shows", *step_through(page, "a", 1)],
                    ["Next, a second after it shows", *step_through(page, "j", 1)],
                    ["Next, five a second", *step_through(page, "j", 0.2)],
                ]
            finally:
                server.send_signal(signal.SIGINT)
    print(f"{machine()}; {options.procedures} procedures with {len(summary.findings)} findings each")
    columns = ["Starting the command and reading the result, s", "From the address to the first finding, s"]
    print_table(columns, [[f"{started_s:.2f}", f"{page_s:.2f}"]])
    print_table(["Until the next finding is painted", "Median ms", "90th percentile", "Slowest"], rows)


if __name__ == "__main__":
    main()
