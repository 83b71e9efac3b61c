"""Ranking the candidates of a sweep or of any table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.core.tables.table import write_csv
from mucosa.selection.candidates import read_candidates
from mucosa.selection.ranking import Preferences, Ranking, rank_candidates
from mucosa.selection.report import write_report
from mucosa.selection.requirements import Requirement
from mucosa.selection.sweep.folder import find_sweep
from mucosa.selection.weights import read_weights

SWEEP_TARGET_FPS = 30.0

Names = str | Iterable[str]


def rank(
    source: PathLike,
    output: PathLike | None = None,
    *,
    weights: Mapping[str, float] | PathLike | None = None,
    blend: float = 0.5,
    correlation: str = "pearson",
    higher: Names = (),
    lower: Names = (),
    ignore: Names = (),
    require: Names = (),
    target_fps: float | None = None,
    progress: Progress = no_progress,
) -> Ranking:
    """Rank a sweep, or a CSV or Excel table with one candidate a row, by CRITIC and expert weights.

    `weights` are the expert's: a mapping, text like `iou=2,fps=1`, or a table. `blend` is CRITIC's share of
    the final score. Speed past `target_fps` earns nothing more: 30 for a sweep, else 0, which is no limit.
    """
    path = Path(source)
    sweep = find_sweep(path)
    if target_fps is None and sweep:
        target_fps = SWEEP_TARGET_FPS
    requirements = [Requirement.parse(text) for text in _listed(require)]
    preferences = Preferences(
        read_weights(weights), blend, correlation.lower(), target_fps or None, requirements
    )
    table = sweep.finished_table() if sweep else path
    candidates = read_candidates(table, _listed(higher), _listed(lower), _listed(ignore))
    if target_fps and not sweep and "fps" not in candidates.criteria:
        raise MucosaError("A target rate needs a criterion named fps.")
    ranking = rank_candidates(candidates, preferences, sweep.resampled(candidates) if sweep else None)
    if sweep:
        name = ranking.winner.name
        ranking = replace(
            ranking, model=sweep.model_of(name), command=sweep.command_for(name), skipped=sweep.problems()
        )
    if output is not None:
        with output_folder(output, "rank", ["ranking.csv", "report.html"]) as folder:
            _write_table(folder / "ranking.csv", ranking)
            write_report(folder / "report.html", ranking, path.resolve().name)
    return ranking


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _write_table(path: Path, ranking: Ranking) -> None:
    rows = [
        {
            **{key: getattr(entry, key) for key in ("rank", "name", "critic", "expert", "final")},
            "pareto": "yes" if entry.pareto else "no",
            **{f"wins_{kind}": share for kind, share in entry.wins.items()},
            **entry.values,
            **{f"test_{key}": value for key, value in entry.test.items()},
        }
        for entry in ranking.entries
    ]
    write_csv(path, list(rows[0]), rows)
