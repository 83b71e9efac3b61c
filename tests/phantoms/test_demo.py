import csv
import json
from pathlib import Path

from mucosa.media.sources import read_frames


def test_the_demo_runs_both_jobs_and_finds_the_polyp_once(cli, tmp_path):
    result = cli("demo", "-o", tmp_path, "--json")
    assert result.exit_code == 0
    for name in ("segment/regions.csv", "segment/findings.csv", "score/frames.csv", "score/study.json"):
        assert (tmp_path / name).stat().st_size
    assert all("synthetic" in Path(path).read_text(encoding="utf-8") for path in result.json["reports"])
    assert sum(1 for _ in read_frames(result.json["overlay"])) == result.json["segment"]["frames"] == 240
    [finding] = csv.DictReader((tmp_path / "segment/findings.csv").read_text("utf-8-sig").splitlines())
    (_, arrives), (has_left, _) = result.json["truth"]["polyp"]["away"]
    assert arrives < float(finding["start_s"]) < float(finding["end_s"]) < has_left
    assert abs(result.json["score"]["score"] - result.json["truth"]["score"]) < 0.2

    table = tmp_path / "phantoms" / "polyps.csv"
    assert cli("evaluate", table, "--predictions", tmp_path / "segment", "-o", tmp_path / "e").exit_code == 0
    [polyp] = json.loads((tmp_path / "e" / "metrics.json").read_text(encoding="utf-8"))["by_polyp"]
    assert polyp["found"]
    assert polyp["time_to_detection_s"] <= 0.13
