import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
USES = """
from pathlib import Path
from typing import assert_type

assert_type(mucosa.score(Path("p01"), "out", start=3).score, float)
assert_type(mucosa.score(["p01", "p02"]).studies[0].score, float)
assert_type(mucosa.score("archive", each=True), mucosa.Cohort)
assert_type(mucosa.score("p03", "out", add=True), mucosa.Cohort)
assert_type(mucosa.segment("exam.mp4", "out").findings[0], mucosa.Finding)
assert_type(mucosa.load().card, mucosa.ModelCard)
assert_type(next(mucosa.read_frames("exam.mp4")), mucosa.Frame)
"""
MISTAKES = ['mucosa.scroe("p01")', 'mucosa.score("p01").scroe', 'mucosa.score("p01", modle="capsule")']


def test_the_readmes_uses_pass_a_type_check_and_a_misspelt_name_fails(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    lines = [*"\n".join([*examples, USES]).splitlines(), *MISTAKES]
    (script := tmp_path / "script.py").write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.chdir(ROOT)  # Its settings, so that its cache serves.
    report, *_ = mypy.run([str(script)])
    faulted = {lines[int(number) - 1] for number in re.findall(r"script\.py:(\d+): error", report)}
    assert faulted == set(MISTAKES), report
