"""Ranking candidates: requirements first, then scores, the Pareto front and the winner's stability."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import InputError, MucosaError
from mucosa.selection import stability
from mucosa.selection.candidates import CandidateTable
from mucosa.selection.criteria import PAPER, Floats, expert_weights
from mucosa.selection.requirements import Requirement
from mucosa.selection.scores import TIE, Method, Scores, pareto_front


@dataclass(frozen=True)
class Preferences:
    weights: Mapping[str, float] | None = None
    """The user's expert weights; None for the paper's."""
    blend: float = 0.5
    correlation: str = "pearson"
    target_fps: float | None = None
    requirements: Sequence[Requirement] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.blend <= 1:
            raise MucosaError(f"The blend must be between 0 and 1, not {self.blend}.")
        if self.correlation not in ("pearson", "spearman"):
            raise MucosaError(f"The correlation is pearson or spearman, not {self.correlation!r}.")
        if self.target_fps is not None and not 0 < self.target_fps < math.inf:
            raise MucosaError(f"The target rate must be above 0, or 0 for none, not {self.target_fps}.")


@dataclass(frozen=True)
class Entry:
    rank: int
    """Tied candidates share a rank."""
    name: str
    critic: float
    expert: float
    final: float
    pareto: bool
    wins: dict[str, float]
    """The share of trials won, by what was varied: `patients`, `weights` or `rivals`."""
    values: dict[str, float]
    test: dict[str, float | None]


@dataclass(frozen=True)
class Ranking:
    entries: list[Entry]
    """Best first."""
    weights: dict[str, float]
    """The CRITIC weights."""
    expert_weights: dict[str, float]
    higher_is_better: dict[str, bool]
    preferences: Preferences
    trials: dict[str, int]
    excluded: dict[str, str]
    """Candidates that miss a requirement, and how."""
    notes: list[str]
    model: str | None = None
    """In a sweep, the winner's run: give it as `--model`."""
    command: str | None = None
    skipped: list[InputError] = field(default_factory=list)

    @property
    def winner(self) -> Entry:
        return self.entries[0]

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "expert_weights": self.expert_weights,
            "higher_is_better": self.higher_is_better,
            "blend": self.preferences.blend,
            "correlation": self.preferences.correlation,
            "target_fps": self.preferences.target_fps,
            "ranking": [asdict(entry) for entry in self.entries],
            "trials": self.trials,
            "excluded": [{"name": name, "reason": reason} for name, reason in self.excluded.items()],
            "notes": self.notes,
            "model": self.model,
            "command": self.command,
            "skipped": [problem.to_json() for problem in self.skipped],
        }


def rank_candidates(
    candidates: CandidateTable, preferences: Preferences, draws: Floats | None = None
) -> Ranking:
    """`draws` holds the candidates' values again for each resample of the patients, where that is known."""
    criteria = candidates.criteria
    method = _method(candidates, preferences)
    excluded = _excluded(candidates, preferences.requirements)
    kept = [index for index, name in enumerate(candidates.names) if name not in excluded]
    values = candidates.values[kept]
    scores = method.score(values)
    ranks = 1 + len(kept) - np.searchsorted(np.sort(scores.final), scores.final + TIE, side="right")
    on_front = pareto_front(values * candidates.signs)
    # Ties go to the Pareto front and then by name, so that the order of the rows never matters.
    order = sorted(range(len(kept)), key=lambda i: (ranks[i], not on_front[i], candidates.names[kept[i]]))
    wins = {}
    if draws is not None:
        eligible = _eligible(draws, criteria, preferences.requirements)
        resampled = stability.when_patients_are_resampled(method, draws, eligible)
        wins["patients"] = stability.Wins(resampled.trials, resampled.shares[kept])
    if len(kept) > 1:
        wins["weights"] = stability.when_weights_shift(method, scores)
    if len(kept) > 2:
        wins["rivals"] = stability.when_a_rival_is_removed(method, values, order[0])
    entries = [
        Entry(
            rank=int(ranks[i]),
            name=candidates.names[kept[i]],
            critic=float(scores.critic[i]),
            expert=float(scores.expert[i]),
            final=float(scores.final[i]),
            pareto=bool(on_front[i]),
            wins={kind: float(result.shares[i]) for kind, result in wins.items()},
            values=_by_name(criteria, values[i]),
            test={key: column[kept[i]] for key, column in candidates.test.items()},
        )
        for i in order
    ]
    return Ranking(
        entries,
        _by_name(criteria, scores.critic_weights),
        _by_name(criteria, scores.expert_weights),
        _by_name(criteria, candidates.signs > 0),
        preferences,
        {kind: result.trials for kind, result in wins.items()},
        excluded,
        _notes(candidates, preferences, scores, entries),
    )


def _method(candidates: CandidateTable, preferences: Preferences) -> Method:
    target = preferences.target_fps or np.inf
    enough = np.array([target if key == "fps" else np.inf for key in candidates.criteria])
    weights = expert_weights(candidates.criteria, preferences.weights)
    return Method(candidates.signs, enough, weights, preferences.blend, preferences.correlation)


def _eligible(values: Floats, criteria: list[str], requirements: Sequence[Requirement]) -> NDArray[np.bool_]:
    eligible = np.ones(values.shape[:-1], bool)
    for requirement in requirements:
        eligible &= requirement.met_by(values[..., criteria.index(requirement.criterion)])
    return eligible


def _excluded(candidates: CandidateTable, requirements: Sequence[Requirement]) -> dict[str, str]:
    excluded: dict[str, str] = {}
    ranges = []
    for requirement in requirements:
        key = requirement.criterion
        if key not in candidates.criteria:
            raise MucosaError(f"Cannot require {key!r}: the criteria are {', '.join(candidates.criteria)}.")
        column = candidates.values[:, candidates.criteria.index(key)]
        ranges.append(f"{requirement} (they span {column.min():.4g} to {column.max():.4g})")
        for index in np.flatnonzero(~requirement.met_by(column)):
            excluded.setdefault(candidates.names[index], f"needs {requirement}, has {column[index]:.4g}")
    if len(excluded) == len(candidates.names):
        raise MucosaError(f"No candidate meets {' and '.join(ranges)}.")
    return excluded


def _notes(
    candidates: CandidateTable, preferences: Preferences, scores: Scores, entries: list[Entry]
) -> list[str]:
    if len(entries) == 1:
        return ["Only one candidate is ranked, so its scores are 1 and say nothing of how good it is."]
    notes = []
    if (tied := sum(entry.rank == 1 for entry in entries)) > 1:
        notes.append(f"{tied} candidates tie for first place.")
    if len(entries) == 2:
        notes.append("With two candidates, each criterion only says which is better, not by how much.")
    for key, worst in zip(candidates.criteria, scores.normalised.min(axis=0), strict=True):
        if worst == 1:
            is_met = key == "fps" and entries[0].values[key] >= (preferences.target_fps or np.inf)
            cause = "Every candidate reaches the target rate" if is_met else f"All have the same {key}"
            notes.append(f"{cause}, so {key} tells none apart.")
        elif key not in PAPER and preferences.weights is None:
            notes.append(
                f"The paper has no expert weight for {key}, so it has an average one; see --weights."
            )
    if candidates.unused:
        notes.append(f"Not used: {', '.join(candidates.unused)}.")
    return notes


def _by_name(criteria: list[str], values: NDArray) -> dict[str, Any]:
    return dict(zip(criteria, values.tolist(), strict=True))
