"""The live page, driven in Chromium."""

import numpy as np
from live_client import await_frames, status, succeeds
from playwright.sync_api import expect
from tiny_models import LESION
from viewer_app import PATIENCE_S, until

from mucosa.core.labels import POLYP
from mucosa.core.view import FieldOfView
from mucosa.runtime.session import Session

COUNT_TONES = """
    window.tones = [];
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) {
        tones.push(this.frequency.value);
        start.call(this, when);
    };
"""
NOTE_STATES = """
    window.states = [];
    new MutationObserver(() => {
        states.push([document.querySelector("#live").dataset.state, !!document.querySelector(".in-view")]);
    }).observe(document, { subtree: true, attributeFilter: ["data-state"] });
"""
NOTE_FIRST_SIGHT = """(selector) => {
    const button = document.querySelector(selector);
    const note = () => button.hidden || (window.firstSight ??= button.disabled ? "disabled" : "enabled");
    new MutationObserver(note).observe(button, { attributes: true });
}"""
GREEN = "rgb(0, 230, 118)"
TABLET = {"width": 820, "height": 1180}
COUNT_PIXELS = """(canvas, colour) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = Array.from({ length: data.length / 4 }, (_, at) => data.subarray(4 * at, 4 * at + 3));
    return pixels.filter((pixel) => pixel.every((value, at) => Math.abs(value - colour[at]) <= 6)).length;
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
        assert page.evaluate("tones.length") == 0
        page.keyboard.press("m")
        tones = until(lambda: page.evaluate("tones.length"))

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
        until(lambda: page.evaluate("tones.length") > tones)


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


def examinations(client):
    return [review["state"] for review in client.get("/api/reviews").json()["reviews"]]


def test_a_paused_sender_is_live_again_with_the_polyps_green_frame(page, start, camera, never_reconnecting):
    page.add_init_script(NOTE_STATES)
    with start(camera.url) as client:
        page.goto(client.served.url)
        expect(page.locator("#live-findings .tag").first).to_have_text("In view")
        page.evaluate("states.length = 0")
        camera.paused_s = 1.5
        until(lambda: ["stalled", False] in page.evaluate("states"))
        expect(page.locator("#signal")).to_have_text("Live")
        expect(page.locator("#live .stage")).to_have_css("border-top-color", GREEN)
        assert ["stalled", True] not in page.evaluate("states")


def test_a_repeated_frame_sounds_and_never_turns_live_again(page, start, camera, frozen_picture, monkeypatch):
    page.add_init_script(COUNT_TONES)
    with start(camera.url) as client:
        page.goto(client.served.url)
        expect(page.locator("#live-findings li").last).to_be_visible()
        page.keyboard.press("m")
        camera.frames = frozen_picture
        expect(page.locator("#signal")).to_have_text("Not moving")
        assert page.evaluate("tones.slice(-9)").count(440) >= 3
        width = await_frames(client, 0)["width"]
        narrower = FieldOfView(
            (240, 320), np.array([[120, 20], [300, 20], [300, 220], [120, 220]], np.float32)
        )
        monkeypatch.setattr(Session, "view", lambda *_: narrower)  # As a followed view settles after a while.
        until(lambda: await_frames(client, 0)["width"] != width)
        assert all(await_frames(client, 0)["still"] for _ in range(5))


def test_a_double_click_does_one_thing_and_not_recording_is_never_green(page, start, camera):
    signal, warning = page.locator("#signal"), page.locator("#unrecorded")
    with start(camera.url) as client:
        page.goto(client.served.url)
        expect(page.locator("#live-findings li").last).to_be_visible()
        for pressed, other, expected in [
            ("#end", "#begin", ["done"]),
            ("#begin", "#end", ["recording", "done"]),
        ]:
            page.locator(pressed).hover()
            expect(page.locator(pressed)).to_be_enabled()
            page.mouse.down(), page.mouse.up()
            expect(page.locator(other)).to_be_enabled()
            page.locator(other).hover()
            page.mouse.down(click_count=2), page.mouse.up(click_count=2)
            expect(signal).to_have_text("Live" if pressed == "#begin" else "Not recording")
            expect(warning).to_be_visible(visible=pressed == "#end")
            if pressed == "#end":
                expect(signal).not_to_have_css("color", GREEN)
            await_frames(client, 3)
            until(lambda expected=expected: examinations(client) == expected)


def test_by_touch_a_second_tap_finds_no_button_and_full_screen_has_a_way_out(browser, start, camera):
    with start(camera.url) as client, browser.new_context(has_touch=True, viewport=TABLET) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.goto(client.served.url)
        expect(page.locator("#live-findings li").last).to_be_visible()
        page.evaluate(NOTE_FIRST_SIGHT, "#begin")
        page.locator("#end").tap()
        assert until(lambda: page.evaluate("window.firstSight")) == "disabled"
        page.locator("#fullscreen").tap()
        expect(page.locator("header").first).to_be_hidden()
        page.locator("#leave-fullscreen").tap()
        until(lambda: page.evaluate("!document.fullscreenElement"))


def test_the_slider_stands_at_the_true_level(page, start, camera):
    slider, level = page.locator("#sensitivity"), page.locator("#sensitivity-level")
    with start(camera.url) as client:
        page.goto(client.served.url)
        expect(page.locator("#live-findings li").last).to_be_visible()
        page.keyboard.type("++++++--")
        until(lambda: status(client)["sensitivity"] == 7)
        expect(level).to_have_text("7 of 9")
        expect(slider).to_have_value("7")
        page.route("**/sensitivity", lambda route: route.abort())
        slider.fill("2")
        expect(page.locator("#toast")).to_contain_text("does not answer")
        expect(slider).to_have_value("7")
        client.put("/api/live/sensitivity", json={"level": 3})
        expect(slider).to_have_value("3")
        page.locator("#end").click()
        expect(slider).to_have_value("5")


def test_a_name_stays_text_snapshots_show_and_a_deleted_examination_is_gone(page, start, camera):
    name, field = "sense <img src=x onerror=alert(1)> & 'é'", page.locator("#examination-name")
    with start(camera.url) as client:
        page.goto(client.served.url)
        expect(page.locator("#live-findings li").last).to_be_visible()
        field.press_sequentially(name)
        field.press("Enter")
        until(lambda: status(client)["examination"]["name"] == name)
        assert status(client)["examination"]["running"] and not status(client)["examination"]["snapshots"]
        succeeds(lambda: client.post("/api/live/snapshots"))
        page.reload()
        expect(field).to_have_value(name)
        expect_picture(page, "#live-snapshots img")

        page.locator("#end").click()
        expect(field).to_have_value("")
        until(lambda: examinations(client) == ["done"])
        client.delete(f"/api/reviews/{status(client)['examination']['id']}").raise_for_status()
        expect(page.locator("#live li")).to_have_count(0)
        expect(page.locator("#review-last")).to_be_hidden()

        field.fill("Next")
        page.locator("#begin").click()
        until(lambda: (status(client)["examination"] or {}).get("name") == "Next")
        expect(field).to_have_value("Next")
        assert page.locator("img[src=x]").count() == 0
