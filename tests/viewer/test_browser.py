"""The pages, driven in Chromium."""

import sys
from base64 import b64encode
from zipfile import ZipFile

import pytest
from capsule_frames import frame, write_study
from lesion_clips import monitor, write_clip
from PIL import Image
from playwright.sync_api import expect
from tiny_models import LESION
from viewer_app import until

from mucosa.core.labels import POLYP

COUNT_TONES = """
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) { window.tones++; start.call(this, when); };
"""
COUNT_PIXELS = """(canvas, colour) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = Array.from({ length: data.length / 4 }, (_, at) => data.subarray(4 * at, 4 * at + 3));
    return pixels.filter((pixel) => pixel.every((value, at) => Math.abs(value - colour[at]) <= 6)).length;
}"""
DROP = """([name, data]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    return transfer;
}"""


def expect_picture(page, selector):
    until(lambda: page.locator(selector).evaluate("image => image.complete && image.naturalWidth"))


def pixels_of(page, colour):
    return page.locator("#live-picture").evaluate(COUNT_PIXELS, list(colour))


def freeze(page):
    """On a slow machine the picture may be stale at that very moment, and then there is none to freeze."""
    with page.expect_response("**/freeze") as response:
        page.keyboard.press("Space")
    return response.value.ok


def test_the_live_view_is_run_from_the_keyboard(page, start, camera):
    page.add_init_script(COUNT_TONES)
    with start(camera.url) as client:
        page.goto(client.served.url)
        expect(page.locator("#signal")).to_have_text("Live")
        until(lambda: pixels_of(page, POLYP.colour(1)) > 50)
        expect(page.locator("#live-findings li").last).to_contain_text("Polyp 1")
        for meter in ("#rate", "#delay"):
            expect(page.locator(meter)).not_to_have_text("–")  # noqa: RUF001
        assert pixels_of(page, LESION) > 1500

        page.keyboard.press("+")
        expect(page.locator("#sensitivity-level")).to_have_text("6 of 9")
        page.keyboard.press("o")
        until(lambda: not pixels_of(page, POLYP.colour(1)))
        page.keyboard.press("f")
        expect(page.locator("header")).to_be_hidden()
        assert page.evaluate("tones") == 0
        page.keyboard.press("m")
        tones = until(lambda: page.evaluate("tones"))

        until(lambda: freeze(page))
        expect(page.locator("#banner")).to_have_text("Frozen")
        expect_picture(page, "#frozen-picture")
        page.keyboard.press("s")
        until(lambda: list(client.served.output.glob("*/snapshots/001.png")))
        page.keyboard.press("Space")
        expect(page.locator("#frozen-picture")).to_be_hidden()

        page.keyboard.press("e")
        assert client.get("/api/live").json()["examination"]["running"]
        page.keyboard.type("ee")
        expect(page.locator("#recording")).to_have_text("not recording")
        until(lambda: list(client.served.output.glob("*/result/findings.csv")))
        page.keyboard.press("n")
        expect(page.locator("#recording")).to_have_text("recording")
        until(lambda: page.evaluate("tones") > tones)


def test_an_old_picture_never_looks_live(page, start, camera, moving_polyp, frozen_picture):
    signal, picture = page.locator("#signal"), page.locator("#live-picture")
    page.add_init_script(
        "delete window.ImageDecoder"
    )  # As in Safari, so that both ways of decoding are tried.
    with start(camera.url) as client:
        page.goto(client.served.url)
        for fault, healthy in [("is_stalled", False), ("is_plugged", True)]:
            expect(signal).to_have_text("Live")
            setattr(camera, fault, not healthy)
            expect(signal).to_have_text("No signal")
            expect(picture).to_be_hidden()
            setattr(camera, fault, healthy)
        camera.frames = frozen_picture
        expect(page.locator("#banner")).to_have_text("The picture is not changing")
        camera.frames = moving_polyp
        expect(signal).to_have_text("Live")
    expect(signal).to_have_text("No connection")
    expect(picture).to_be_hidden()
    with start(camera.url, port=client.base_url.port):
        expect(signal).to_have_text("Live")
        expect(picture).to_be_visible()
        until(lambda: pixels_of(page, LESION) > 1500)


def test_a_video_is_uploaded_scrubbed_reviewed_and_downloaded(page, server, tmp_path):
    clip = write_clip(tmp_path / "clip #1.mp4", 50, [*range(8), *range(40, 48)], fps=10)
    page.goto(server.served.url)
    page.locator("[data-task=segment] input[multiple]").set_input_files(clip)
    rows = page.locator("#review-findings li")
    expect(rows).to_have_count(2)
    expect_picture(page, "#picture")

    page.locator("#position").fill("2.5")
    expect(page.locator("#position-text")).to_have_text("0:02.5 / 0:05")
    until(lambda: page.locator("#video").evaluate("v => v.readyState >= 2 && v.currentTime == 2.5"))
    expect(page.locator("#accept")).to_be_disabled()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#caption")).to_contain_text("Polyp 2")
    page.keyboard.type("kaaur")
    until(lambda: '"1": "rejected"' in next(server.served.output.glob("*/review.json")).read_text())
    page.reload()
    expect(rows.locator(".tag")).to_have_text(["Accepted", "Rejected"])

    with page.expect_download() as download:
        page.locator("#annotations").click()
    assert sum(name.endswith(".json") for name in ZipFile(download.value.path()).namelist()) == 2
    with page.expect_download() as download:
        page.locator("#report").click()
    assert "<b>rejected</b>" in download.value.path().read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_a_dropped_files_name_stays_text(page, server, tmp_path):
    name = "<img src=x onerror=alert(1)> & 'é'%20.png"
    Image.fromarray(monitor((200, 120, 30))).save(tmp_path / "a.png")
    page.goto(server.served.url)
    transfer = page.evaluate_handle(DROP, [name, b64encode((tmp_path / "a.png").read_bytes()).decode()])
    page.locator("[data-task=segment]").dispatch_event("drop", {"dataTransfer": transfer})
    for selector in ("#review-name", "#caption", "#review-findings .muted"):
        expect(page.locator(selector)).to_have_text(name)
    expect_picture(page, "#picture")
    page.locator("#tab-reviews").click()
    expect(page.locator("#review-list b")).to_have_text(name)
    assert page.locator("img[src=x]").count() == 0


def test_a_capsule_folder_is_scored_and_stepped_through(page, server, tmp_path):
    study = write_study(tmp_path / "P7", [frame(floats=share) for share in (0, 0.7, 0.7, 0.2)])
    page.goto(server.served.url)
    page.locator("[data-task=score] input[webkitdirectory]").set_input_files(study)
    expect(page.locator("#headline")).to_contain_text("Visualization scale 0.6")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#caption")).to_have_text("2.png")
    expect_picture(page, "#picture")


def test_another_page_in_the_same_browser_can_neither_read_nor_drive_it(page, start, camera, tmp_path):
    with start(camera.url) as client, start(None, output=tmp_path / "other") as other:
        until(lambda: client.get("/api/live").json()["examination"]["findings"])
        with page.context.browser.new_context(bypass_csp=True) as context:
            stranger = context.new_page()
            stranger.goto(other.served.url)
            outcomes = stranger.evaluate(
                """async (url) => {
                    const outcome = (thing, good) => new Promise((resolve) => {
                        thing[good] = () => resolve("read");
                        thing.onerror = () => resolve("refused");
                    });
                    const post = { method: "POST", mode: "no-cors" };
                    await fetch(`${url}/examination/end`, post).catch(() => {});
                    return Promise.all([
                        fetch(url).then(() => "read", () => "refused"),
                        outcome(new WebSocket(`${url.replace("http", "ws")}/stream`), "onopen"),
                        outcome(Object.assign(new Image(), { src: `${url}/findings/1.jpg` }), "onload"),
                    ]);
                }""",
                f"{client.served.url}api/live",
            )
        assert outcomes == ["refused"] * 3
        assert client.get("/api/live").json()["examination"]["running"]
