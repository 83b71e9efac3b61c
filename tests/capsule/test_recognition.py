import shutil

import numpy as np
import pytest
from capsule_frames import write_study

import mucosa
from mucosa.phantoms.capsule import capsule_study


def copies(folder, files):
    folder.mkdir()
    for path in sorted(files)[:8]:
        shutil.copy(path, folder)
    return folder


def test_colonoscopy_stills_get_a_warning_wherever_their_score_stands(cli, shared_data, model, tmp_path):
    colon = copies(tmp_path / "colon", (shared_data / "cvc-colondb" / "images").glob("*.jpg"))
    capsule = copies(tmp_path / "capsule", (shared_data / "capsule" / "raw-576").glob("*.jpg"))
    out = tmp_path / "out"
    texts = [cli("score", colon, capsule, "-o", out, "--model", model).stdout]
    texts.append(cli("score", colon, "--model", model).stdout)
    for name in ("studies.csv", "report.html", "studies/colon/study.json", "studies/colon/report.html"):
        texts.append((out / name).read_text(encoding="utf-8"))
    assert [text.count("do not look like a capsule") for text in texts] == [1] * 6


@pytest.mark.parametrize("light", [1, 0.2, 0])
def test_a_capsule_study_gets_none_however_dark(model, tmp_path, light):
    frames = [(rgb * light).astype(np.uint8) for rgb, _ in capsule_study(3, seed=5, size=160)]
    assert mucosa.score(write_study(tmp_path / "s", frames), model=model).warnings == []
