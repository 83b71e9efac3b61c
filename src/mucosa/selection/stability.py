"""How sure the winner is: how often each candidate wins when something that could have differed does."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mucosa.selection.criteria import Floats
from mucosa.selection.scores import Method, Scores, win_shares

VARIED = {
    "patients": "patients are resampled",
    "weights": "the weights shift",
    "rivals": "one rival is removed",
}
WEIGHT_TRIALS = 2000
WEIGHT_FACTOR = 2.0
BLEND_SHIFT = 0.25
MAX_RIVAL_TRIALS = 200
_VALUES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Wins:
    trials: int
    shares: Floats
    """For each candidate, the share of the trials that it won."""


def when_patients_are_resampled(method: Method, draws: Floats, eligible: NDArray[np.bool_]) -> Wins:
    """`draws` holds the table for each resample, and `eligible` who meets the requirements in it."""
    shares = np.zeros(draws.shape[1])
    patterns, pattern_of = np.unique(eligible, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        if pattern.any():
            tables = draws[pattern_of.ravel() == number][:, pattern]
            shares[pattern] += win_shares(method.score(tables).final).sum(axis=0)
    return Wins(len(draws), shares / len(draws))


def when_weights_shift(method: Method, scores: Scores) -> Wins:
    """Each expert weight is scaled by between a half and two, and the blend moves by up to a quarter."""
    random = np.random.default_rng(0)
    factors = WEIGHT_FACTOR ** random.uniform(-1, 1, (WEIGHT_TRIALS, len(scores.expert_weights)))
    expert = scores.expert_weights * factors
    expert /= expert.sum(axis=1, keepdims=True)
    blend = (method.blend + random.uniform(-BLEND_SHIFT, BLEND_SHIFT, (WEIGHT_TRIALS, 1))).clip(0, 1)
    weights = blend * scores.critic_weights + (1 - blend) * expert
    return _count_wins(weights, len(scores.final), lambda part: part @ scores.normalised.T)


def when_a_rival_is_removed(method: Method, values: Floats, winner: int) -> Wins:
    """Normalisation and CRITIC depend on the whole field, so even a poor rival can change the winner."""
    everyone = np.arange(len(values))
    rivals = np.random.default_rng(0).permutation(np.delete(everyone, winner))[:MAX_RIVAL_TRIALS]

    def final_without(removed: NDArray[np.intp]) -> Floats:
        stays = everyone != removed[:, None]
        final = np.full(stays.shape, -np.inf)
        final[stays] = method.score(values[stays.nonzero()[1].reshape(len(removed), -1)]).final.ravel()
        return final

    return _count_wins(rivals, values.size, final_without)


def _count_wins(trials: NDArray, trial_size: int, final_scores: Callable[[NDArray], Floats]) -> Wins:
    step = max(1, _VALUES_AT_ONCE // trial_size)
    parts = (trials[start : start + step] for start in range(0, len(trials), step))
    wins = np.sum([win_shares(final_scores(part)).sum(axis=0) for part in parts], axis=0)
    return Wins(len(trials), wins / len(trials))
