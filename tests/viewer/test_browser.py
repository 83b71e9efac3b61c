"""The pages, driven in Chromium."""

import sys
from base64 import b64encode
from zipfile import ZipFile

import pytest
from capsule_frames import frame, write_study
from lesion_clips import monitor, write_clip
from PIL import Image
from playwright.sync_api import expect
from viewer_app import until

DROP = """([name, data]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    return transfer;
}"""


def expect_picture(page, selector):
    until(lambda: page.locator(selector).evaluate("image => image.complete && image.naturalWidth"))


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
