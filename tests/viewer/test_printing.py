import pytest
from viewer_app import chromium

A4_TEXT_WIDTH = {"width": 688, "height": 1000}
MEASURES = "iou,accuracy,recall,precision,f1,params,gmacs,fps"


@pytest.mark.parametrize("extra", [0, 30])
def test_a_printed_ranking_keeps_every_column_under_a_repeating_header(cli, tmp_path, extra):
    own = [f"peak_memory_on_machine_{number}" for number in range(extra)]
    rows = (
        f"DeepLabV3+ / EfficientNet-B{n},9{n}.25,9{n % 3}.15,8{n}.55,92.{n}5,9{n}.01,3{n}.52,1{n}.7,2{n}"
        + f",123{n}" * extra
        for n in range(8)
    )
    (tmp_path / "models.csv").write_text("\n".join([",".join(["model", MEASURES, *own]), *rows]))
    assert (
        cli(
            "rank", tmp_path / "models.csv", "-o", tmp_path / "out", *(f"--lower={name}" for name in own)
        ).exit_code
        == 0
    )
    with chromium() as browser:
        page = browser.new_page(viewport=A4_TEXT_WIDTH)
        page.emulate_media(media="print")
        page.goto((tmp_path / "out" / "report.html").as_uri())
        edges = page.locator("th").evaluate_all(
            "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        )
        assert len(edges) == page.locator("thead th").count() > 14 + extra
        assert max(edges) <= A4_TEXT_WIDTH["width"]
