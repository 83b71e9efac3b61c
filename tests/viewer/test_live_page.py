"""The live page, driven in Chromium."""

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
