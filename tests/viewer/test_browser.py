"""The review pages, driven in Chromium."""

import sys
from base64 import b64encode
from zipfile import ZipFile

import numpy as np
import pytest
from capsule_frames import frame, write_study
from lesion_clips import monitor, write_clip
from playwright.sync_api import expect
from review_client import contents, edits_of, in_place, png
from viewer_app import until

from mucosa.polyps.review.outlining import filled

DROP = """(files) => {
    const transfer = new DataTransfer();
    for (const [name, data] of files) {
        const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
        transfer.items.add(new File([bytes], name, { lastModified: 1 }));
    }
    return transfer;
}"""
ON_SCREEN = """async ([x, y]) => {
    const { toPicture, scale } = await import("/static/review/stage.js");
    const corner = toPicture({ clientX: 0, clientY: 0 });
    return [(x - corner[0]) * scale(), (y - corner[1]) * scale()];
}"""
CLIP, STILLS = 0, 2


@pytest.fixture
def client(start, result, page):
    """The page shows the first finding of a result that was opened in place."""
    with start(result) as client:
        client.path = in_place(client)
        page.set_viewport_size({"width": 1366, "height": 768})
        page.goto(client.served.url)
        expect(page.locator("#accept")).to_be_enabled()
        yield client


def drop(page, selector, files):
    encoded = [[name, b64encode(data).decode()] for name, data in files.items()]
    page.locator(selector).dispatch_event("drop", {"dataTransfer": page.evaluate_handle(DROP, encoded)})


def tags(page):
    return page.locator("#review-findings .tag")


def settle(page):
    until(
        lambda: page.evaluate(
            "import('/static/review/state.js').then(({state}) => state.isCurrent && !state.saving)"
        )
    )


def choose(page, index):
    page.locator("#review-findings li").nth(index).click()
    settle(page)


def decide(page, key):
    expect(page.locator("#accept")).to_be_enabled()
    page.keyboard.press(key)
    settle(page)


def drag(page, *points, pointer="mouse"):
    """Through points of the picture, with real input events of that kind."""
    places = [dict(zip("xy", page.evaluate(ON_SCREEN, point), strict=True)) for point in points]
    session = page.context.new_cdp_session(page)
    steps = [(0, places[0]), *((1, place) for place in places[1:]), (2, places[-1])]
    for step, place in steps:
        if pointer == "touch":
            kind = ("touchStart", "touchMove", "touchEnd")[step]
            session.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [place] if step < 2 else []}
            )
        else:
            kind = ("mousePressed", "mouseMoved", "mouseReleased")[step]
            held = {"button": "left", "buttons": int(step < 2), "clickCount": int(step != 1)}
            session.send("Input.dispatchMouseEvent", {"type": kind, "pointerType": pointer, **held, **place})
    settle(page)


def drawn(client, track, number, position=0):
    [polygons] = edits_of(client, client.path, track, position)["findings"][str(number)]["outlines"].values()
    return filled(polygons, (240, 320))


def test_a_video_is_uploaded_scrubbed_reviewed_and_downloaded(page, server, tmp_path):
    clip = write_clip(tmp_path / "clip #1.mp4", 50, [*range(8), *range(40, 48)], fps=10)
    page.goto(server.served.url)
    page.locator("[data-task=segment] input[multiple]").set_input_files(clip)
    expect(page.locator("#review-findings .source")).to_have_text(["clip #1.mp4"] * 2)
    decide(page, "a")
    page.locator("#position").fill("1.5")
    expect(page.locator("#position-text")).to_have_text("0:01.5 / 0:05")
    expect(page.locator("#subject")).to_have_text("No finding here")
    expect(page.locator("#accept")).to_be_disabled()
    page.keyboard.press("ArrowDown")
    decide(page, "d")
    page.keyboard.press("u")
    expect(tags(page)).to_have_text(["Accepted", ""])
    decide(page, "x")
    page.reload()
    expect(tags(page)).to_have_text(["Accepted", "Not a polyp"])

    with page.expect_download() as download:
        page.locator("#annotations").click()
    assert sum(name.endswith(".json") for name in ZipFile(download.value.path()).namelist()) == 2
    with page.expect_download() as download:
        page.locator("#report").click()
    assert "<b>rejected</b>" in download.value.path().read_text(encoding="utf-8")
    with page.expect_download() as download:
        page.get_by_text("Findings table").click()
    assert download.value.suggested_filename == "reviewed.csv"
    page.keyboard.press("Space")
    expect(page.locator("#position-text")).to_have_text("0:04.9 / 0:05")


@pytest.mark.parametrize("pointer", ["mouse", "touch", "pen"])
def test_a_polyp_is_boxed_and_mended_with_points_and_brush_and_undo(page, client, pointer):
    page.locator("#position").fill("0.5")
    settle(page)
    page.locator("button[data-tool=add]").click()
    drag(page, (138, 84), (170, 100), (212, 156), pointer=pointer)
    expect(page.locator("#subject")).to_have_text("Polyp 3")
    boxed = drawn(client, CLIP, 3)
    assert boxed.sum() == pytest.approx(np.pi * 30**2, rel=0.1)
    expect(page.locator("#outlines .handle").first).to_be_visible()
    drag(page, (175, 90), (175, 80), (175, 60), pointer=pointer)
    assert drawn(client, CLIP, 3)[:75].any() and not boxed[:75].any()
    page.locator("button[data-tool=brush]").click()
    drag(page, (200, 120), (220, 120), (240, 120), pointer=pointer)
    assert drawn(client, CLIP, 3)[120, 235]
    for _ in range(2):
        page.locator("#undo").click()
        settle(page)
    assert np.array_equal(drawn(client, CLIP, 3), boxed)


def test_findings_are_split_merged_and_described_and_a_procedure_is_marked(page, client):
    page.locator("[name=size_mm]").fill("6,5 mm")
    page.locator("[name=label]").fill("sessile")
    page.locator("[name=histology]").select_option("hyperplastic")
    page.locator("[data-mark=caecum_s] .set").click()
    page.locator("[name=boston_left]").select_option("2")
    expect(page.locator("#legend span")).to_have_text(["Polyp", "Sessile"])
    choose(page, 1)
    page.keyboard.press("t")
    page.locator("[name=merged_into]").select_option("1")
    expect(tags(page).nth(1)).to_have_text("Same as 1")
    expect(page.locator("#procedure-figures")).to_contain_text("Withdrawal 0:0")
    edits = edits_of(client, client.path)
    first = edits["findings"]["1"]
    assert (first["size_mm"], first["label"], first["histology"]) == (6.5, "sessile", "hyperplastic")
    assert edits["marks"]["boston_left"] == 2

    page.locator("#position").fill(
        "0.9" if contents(client, client.path)["findings"][0]["best"] < 0.6 else "0.3"
    )
    settle(page)
    page.keyboard.press("s")
    expect(page.locator("#subject")).to_have_text("Sessile 3")

    page.locator("#track").select_option("Images")
    page.keyboard.press("ArrowDown")
    settle(page)
    row = next(row for row in contents(client, client.path)["findings"] if row["source"] == "two.png")
    middle = row["box"][0] + row["box"][2] // 2
    page.keyboard.press("e")
    drag(page, (middle, 10), (middle, 230))
    page.keyboard.press("s")
    settle(page)
    assert not drawn(client, STILLS, 3, 1)[:, middle].any() and drawn(client, STILLS, 1, 1).any()


def test_a_disputed_nothing_found_says_so_and_offers_the_box(page, client):
    choose(page, 2)
    expect(page.locator("#reject")).to_contain_text("Missed one")
    decide(page, "r")
    expect(tags(page).nth(2)).to_have_text("Disputed")
    expect(page.locator("#headline")).to_contain_text("“Nothing found” disputed in 1")
    expect(page.locator("button[data-tool=add]")).to_have_attribute("aria-pressed", "true")


def test_nothing_is_decided_unseen(page, client):
    page.locator("#accept").dblclick()
    expect(page.locator("#subject")).to_have_text("Polyp 2")
    expect(page.locator("#accept")).to_be_enabled()
    held = []
    page.route("**/picture?*", lambda route: held.append(route))
    page.reload()
    expect(page.locator("#subject")).to_have_text("Polyp 2")
    page.keyboard.press("a")
    expect(page.locator("#accept")).to_be_disabled()
    page.unroute("**/picture?*")
    expect(page.locator("#accept")).to_be_enabled()
    assert held and [row["decision"] for row in contents(client, client.path)["findings"][:2]] == [
        "accepted",
        None,
    ]


def test_a_save_that_fails_is_not_shown_as_decided(page, client):
    page.route("**/edits", lambda route: route.abort())
    decide(page, "a")
    expect(page.locator("#toast")).to_contain_text("Not saved")
    expect(tags(page).first).to_have_text("")
    expect(page.locator("#subject")).to_have_text("Polyp 1")


def test_a_second_tab_neither_overwrites_nor_misses_a_decision(page, client):
    page.route("**/changes?*", lambda route: route.abort())
    other = page.context.new_page()
    other.goto(client.served.url)
    decide(other, "r")
    page.bring_to_front()
    decide(page, "a")
    expect(page.locator("#toast")).to_contain_text("another tab")
    page.unroute("**/changes?*")
    expect(tags(page).first).to_have_text("Not a polyp")


def test_the_list_outlasts_a_failed_request_and_keeps_its_names_on_a_phone(page, client):
    page.set_viewport_size({"width": 360, "height": 740})
    page.route("**/api/reviews", lambda route: route.abort())
    page.locator("#tab-reviews").click()
    expect(page.locator("#list-problem")).to_contain_text("Trying again")
    page.unroute("**/api/reviews")
    client.put(f"{client.path}/name", json={"name": "Audit of March"})
    name = page.locator("#review-list b")
    expect(name).to_have_text("Audit of March")
    assert name.evaluate("b => b.clientWidth >= b.scrollWidth && b.clientWidth > 100")
    assert page.evaluate("document.body.scrollWidth <= innerWidth")


def test_an_interrupted_upload_finishes_when_the_files_are_dropped_again(page, server):
    files = {f"{number:03d}.txt": b"x" for number in range(100)} | {"last.png": png(monitor((200, 120, 30)))}
    page.goto(server.served.url)
    page.route("**/upload?*", lambda route: route.abort())
    drop(page, "[data-task=segment]", files)
    expect(page.locator("#progress-text")).to_contain_text("last.png could not be read or sent")
    page.unroute("**/upload?*")
    page.reload()
    sent = []
    page.on("request", lambda request: request.method == "PUT" and sent.append(request.url))
    expect(page.locator("#resume")).to_be_visible()
    drop(page, "#progress", files)
    expect(page.locator("#review-findings .source")).to_have_text("last.png")
    expect(page.locator("#problems")).to_contain_text("000.txt")
    assert len(sent) == 1 and len(server.get("/api/reviews").json()["reviews"]) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_a_dropped_files_name_stays_text(page, server):
    name = "<img src=x onerror=alert(1)> & 'é'%20.png"
    page.goto(server.served.url)
    drop(page, "[data-task=segment]", {name: png(monitor((200, 120, 30)))})
    for selector in ("#review-name", "#caption", "#review-findings .source"):
        expect(page.locator(selector)).to_have_text(name)
    until(lambda: page.locator("#review-findings img").evaluate("image => image.naturalWidth"))
    page.locator("#tab-reviews").click()
    expect(page.locator("#review-list b")).to_have_text(name)
    assert page.locator("img[src=x]").count() == 0


def test_a_capsule_folder_is_scored_stepped_through_and_painted(page, server, tmp_path):
    study = write_study(tmp_path / "P7", [frame(floats=share) for share in (0, 0.7, 0.7, 0.2)])
    page.goto(server.served.url)
    page.locator("[data-task=score] input[webkitdirectory]").set_input_files(study)
    expect(page.locator("#headline")).to_contain_text("Visualization scale 0.6")
    expect(page.locator("#legend span")).to_have_text(["Clean", "Dark", "Floats"])
    page.keyboard.press("3")
    page.locator("#brush-size").fill("60")
    settle(page)
    drag(page, (0, 80), (80, 80), (160, 80))
    expect(tags(page).first).to_have_text("Painted")
    expect(page.locator("#headline")).to_contain_text("1 painted")
    expect(page.locator("#headline")).to_contain_text("Visualization scale 0.5")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#caption")).to_contain_text("2.png")


def test_a_polyp_that_was_missed_live_is_outlined_on_its_snapshot(page, start, tmp_path):
    with start(write_clip(tmp_path / "live.mp4", 30, fps=10)) as client:
        page.goto(client.served.url)
        until(lambda: client.post("/api/live/snapshots").is_success)
        client.path = "/api/reviews/" + until(lambda: client.get("/api/reviews").json()["reviews"])[0]["id"]
        until(lambda: client.get(client.path).json()["state"] == "done")
        page.goto(f"{client.served.url}#{client.path.removeprefix('/api/')}")
        page.locator("#review-findings li", has_text="Snapshot 1").click()
        settle(page)
        page.keyboard.press("n")
        drag(page, (150, 100), (200, 150))
        expect(page.locator("#headline")).to_contain_text("1 polyp accepted")
        [added], others = (contents(client, client.path)[part] for part in ("findings", "others"))
        assert added["moment"] == next(row["moment"] for row in others if row["kind"] == "snapshot")
        assert (
            drawn(client, CLIP, 1)[125, 175]
            and "added in review" in client.get(f"{client.path}/report.html").text
        )
