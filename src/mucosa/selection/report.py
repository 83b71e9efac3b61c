"""The ranking's report: the winner, how sure it is, the trade-off and the weights."""

from pathlib import Path
from typing import Any

import numpy as np

from mucosa.core.page import write_page
from mucosa.selection.criteria import QUALITY, criterion_title
from mucosa.selection.ranking import Ranking
from mucosa.selection.scatter import Axis
from mucosa.selection.scores import pareto_front
from mucosa.selection.stability import VARIED

MAX_SHOWN = 300
_MAX_CONTENDERS = 12
_CRITERIA_ACROSS = 8
"""So many fit across A4. More go on in another table."""


def write_report(path: Path, ranking: Ranking, source: str) -> None:
    contenders = [entry for entry in ranking.entries if entry.rank <= 3 or any(entry.wins.values())]
    write_page(
        path,
        "selection/report.html",
        ranking=ranking,
        source=source,
        shown=ranking.entries[:MAX_SHOWN],
        criteria_across=_CRITERIA_ACROSS,
        titles={key: criterion_title(key) for key in [*ranking.weights, *ranking.winner.test]},
        trials={kind: VARIED[kind] for kind in ranking.trials},
        contenders=sorted(contenders, key=lambda entry: -sum(entry.wins.values()))[:_MAX_CONTENDERS],
        plots=[_trade_off(ranking, *pair) for pair in _pairs(ranking)],
    )


def _pairs(ranking: Ranking) -> list[tuple[str, str]]:
    """The weightiest measure of quality, against the two weightiest costs."""
    by_weight = sorted(ranking.weights, key=lambda key: -ranking.expert_weights[key])
    quality = next((key for key in by_weight if key in QUALITY), by_weight[0])
    others = [key for key in by_weight if key != quality]
    costs = [key for key in others if key not in QUALITY] or others
    return [(cost, quality) for cost in costs[:2]]


def _trade_off(ranking: Ranking, across: str, up: str) -> dict[str, Any]:
    entries = ranking.entries[:MAX_SHOWN]
    values = np.array([[entry.values[across], entry.values[up]] for entry in entries])
    signs = [1 if ranking.higher_is_better[key] else -1 for key in (across, up)]
    x = Axis(_axis_title(ranking, across), values[:, 0].tolist(), 56, 490)
    y = Axis(_axis_title(ranking, up), values[:, 1].tolist(), 290, 10)
    points = [
        {"x": x.position(a), "y": y.position(b), "entry": entry, "on_front": on_front}
        for (a, b), entry, on_front in zip(values, entries, pareto_front(values * signs), strict=True)
    ]
    target = ranking.preferences.target_fps
    return {
        "x": x,
        "y": y,
        "points": points,
        "target": x.position(target) if across == "fps" and target and x.shows(target) else None,
    }


def _axis_title(ranking: Ranking, key: str) -> str:
    return f"{criterion_title(key)} ({'higher' if ranking.higher_is_better[key] else 'lower'} is better)"
