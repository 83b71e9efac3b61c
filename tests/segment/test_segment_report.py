import re
from dataclasses import replace

import pytest
from PIL import Image
from viewer_app import chromium, find_chromium

from mucosa.core.times import clock
from mucosa.polyps.finding import Finding
from mucosa.polyps.report.page import MAX_PICTURES, Page, write_procedure_report, write_report
from mucosa.polyps.results.reviewed import Marks, Reviewed, unreviewed
from mucosa.polyps.results.schema import Index, Picture, Settings, Video
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.timeline import Timeline
from mucosa.runtime.card import InputSpec, ModelCard


def video_of(spans, label="polyp"):
    findings = [
        Finding("a.mp4", number, label, start, 0, start, end, confidence=number / len(spans))
        for number, (start, end) in enumerate(spans, 1)
    ]
    picture = Picture(size=(8, 8), view=(0, 0, 8, 8), thumbnail="a.jpg")
    return Video(
        source="a.mp4",
        stem="a",
        frames=9,
        findings=findings,
        pictures={finding.number: picture for finding in findings},
        timeline=Timeline(starts_s=[0], scenes=["clear"], end_s=5 * len(spans) + 5),
    )


def page_of(folder, video, review=None, label="polyp"):
    Image.new("RGB", (1, 1)).save(folder / "a.jpg", "GIF")
    card = ModelCard(name="test", labels=["background", label], input=InputSpec())
    summary = Summary(folder, Index(card=card, settings=Settings()), [video])
    return Page(summary, {video.source: review} if review else {}, folder)


def report(folder, *arguments):
    write_report(folder / "report.html", page_of(folder, *arguments))
    return (folder / "report.html").read_text()


def test_thousands_of_findings_make_a_small_report(tmp_path):
    page = report(tmp_path, video_of([(5.0 * n, 5.0 * n + 1) for n in range(5000)]))
    assert page.count("<img") == MAX_PICTURES
    assert "5000. polyp" in page
    assert len(page) < 100_000


def test_findings_in_view_together_do_not_hide_each_other(tmp_path):
    page = report(tmp_path, video_of([(0, 7), (5, 6), (10, 11)]))
    assert re.findall(r'style="top: (\d+)px', page) == ["3", "24", "3"]


def test_a_video_without_findings(tmp_path):
    assert "0 findings" in report(tmp_path, video_of([]))


def test_verdicts_show_and_labels_stay_text(tmp_path):
    video = video_of([(0, 1)], "<i>flat</i>")
    review = Reviewed([replace(lesion, verdict="rejected") for lesion in unreviewed(video).lesions])
    page = report(tmp_path, video, review, "<i>flat</i>")
    assert "<b>rejected</b>" in page
    assert "<i>" not in page


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (59.96, "1:00.0"), (3725.31, "1:02:05.3")])
def test_clock(seconds, text):
    assert clock(seconds) == text


@pytest.mark.skipif(not find_chromium(), reason="needs Chromium")
def test_the_fullest_report_of_a_procedure_prints_on_one_page(tmp_path):
    video = video_of([(n, n + 9.0) for n in range(40)])
    video.timeline.add_outage(100, 110)
    video.problems.append("the file is cut off")
    noted = {"verdict": "accepted", "size_mm": 12, "site": "hepatic flexure", "note": "a long note " * 50}
    lesions = [replace(lesion, **noted) for lesion in unreviewed(video).lesions]
    review = Reviewed(
        lesions, Marks(caecum_s=60, caecum_reached=True, withdrawal_end_s=190, boston=(2, 3, 2))
    )
    write_procedure_report(tmp_path / "a.html", page_of(tmp_path, video, review), video)
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "a.html").as_uri())
        assert page.locator("figure").count() == 12
        assert all(text in page.inner_text("body") for text in ("2:10\nwithdrawal", "7 of 9", "No signal"))
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True))) == 1
