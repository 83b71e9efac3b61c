"""Both jobs on generated phantoms, so that anyone can try them without data."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mucosa.capsule.score import score
from mucosa.capsule.study import Study
from mucosa.core.files import PathLike, write_json
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.core.tables.table import write_csv
from mucosa.phantoms.capsule import write_capsule_study
from mucosa.phantoms.polyp import PolypPhantom, Truth
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.segment import segment
from mucosa.runtime.segmenter import load

_CLIP = "synthetic-colonoscopy.mp4"
_STUDY = "synthetic-capsule-study"
_STUDY_FRAMES = 60


@dataclass(frozen=True)
class Demo:
    folder: Path
    polyps: Summary
    polyp_truth: Truth
    study: Study
    true_score: float

    @property
    def overlay(self) -> Path:
        return self.polyps.folder / str(self.polyps.videos[0].overlay)

    @property
    def reports(self) -> list[Path]:
        return [self.folder / job / "report.html" for job in ("segment", "score")]

    def to_json(self) -> dict[str, Any]:
        return {
            "overlay": str(self.overlay),
            "reports": list(map(str, self.reports)),
            "segment": self.polyps.to_json(),
            "score": self.study.to_json(),
            "truth": _truth_json(self.polyp_truth, self.true_score),
        }


def demo(output: PathLike = "mucosa-demo", *, seed: int = 0, progress: Progress = no_progress) -> Demo:
    """Generate a clip and a capsule study in `output/phantoms`, and run `segment` and `score` on them."""
    folder = Path(output)
    polyp_model, capsule_model = load("polyp"), load("capsule")
    phantoms = folder / "phantoms"
    truth, true_score = _write_phantoms(phantoms, seed, progress)
    polyps = segment(phantoms / _CLIP, folder / "segment", model=polyp_model, progress=progress)
    study = score(phantoms / _STUDY, folder / "score", model=capsule_model, progress=progress)
    return Demo(folder, polyps, truth, study, true_score)


def _write_phantoms(folder: Path, seed: int, progress: Progress) -> tuple[Truth, float]:
    with output_folder(folder, "demo", ("truth.json", "polyps.csv", _CLIP, _STUDY)) as staging:
        truth = PolypPhantom(seed=seed).write(staging / _CLIP, progress)
        rows = ({"source": _CLIP, "polyp": 1, "start_s": start, "end_s": end} for start, end in truth.clear)
        write_csv(staging / "polyps.csv", ("source", "polyp", "start_s", "end_s"), rows)
        progress("Generating a capsule phantom", 0, None)
        true_score = float(write_capsule_study(staging / _STUDY, _STUDY_FRAMES, seed)[:, 0].mean())
        write_json(staging / "truth.json", {"format_version": 1, **_truth_json(truth, true_score)})
    return truth, true_score


def _truth_json(truth: Truth, true_score: float) -> dict[str, Any]:
    return {"polyp": asdict(truth), "score": true_score}
