import re
from pathlib import Path

import pytest

from mucosa.core.times import clock
from mucosa.polyps.finding import Finding
from mucosa.polyps.report import write_report
from mucosa.polyps.results.summary import MAX_PICTURES, Summary, VideoSummary
from mucosa.runtime.card import InputSpec, ModelCard


def summary_of(count, label="polyp"):
    card = ModelCard(name="test", labels=["background", label], input=InputSpec())
    findings = [Finding("a.mp4", n + 1, label, 5.0 * n, n, 5.0 * n, 5.0 * n + 1) for n in range(count)]
    summary = Summary(Path(), card, 0.5, videos=[VideoSummary("a.mp4", "a", None, 9, 5.0 * count, findings)])
    for finding in findings:
        summary.finding_gallery.offer(finding, finding.number / count, lambda: b"jpeg")
    return summary


def test_thousands_of_findings_make_a_small_report(tmp_path):
    write_report(tmp_path / "report.html", summary_of(5000))
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == MAX_PICTURES
    assert "5000. polyp" in page
    assert len(page) < 100_000


def test_findings_in_view_together_do_not_hide_each_other(tmp_path):
    summary = summary_of(3)
    summary.findings[0].end_s = 7
    write_report(tmp_path / "report.html", summary)
    assert re.findall(r'style="top: (\d+)px', (tmp_path / "report.html").read_text()) == ["3", "24", "3"]


def test_a_video_without_findings(tmp_path):
    write_report(tmp_path / "report.html", summary_of(0))
    assert "0 findings" in (tmp_path / "report.html").read_text()


def test_verdicts_show_and_labels_stay_text(tmp_path):
    summary = summary_of(1, label="<i>flat</i>")
    summary.findings[0].verdict = "rejected"
    write_report(tmp_path / "report.html", summary)
    page = (tmp_path / "report.html").read_text()
    assert "<b>rejected</b>" in page
    assert "<i>" not in page


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (59.96, "1:00.0"), (3725.31, "1:02:05.3")])
def test_clock(seconds, text):
    assert clock(seconds) == text
