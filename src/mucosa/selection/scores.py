"""Yan et al.'s integrated score: min-max normalisation, CRITIC weights, expert weights and their blend.

Values are candidates x criteria. Leading axes, such as resamples, are scored independently.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mucosa.selection.criteria import Floats

TIE = 1e-9
"""Scores this close differ only by rounding."""


class Scores(NamedTuple):
    normalised: Floats
    critic_weights: Floats
    expert_weights: Floats
    critic: Floats
    expert: Floats
    final: Floats


@dataclass(frozen=True)
class Method:
    signs: Floats
    """For each criterion, 1 where higher is better and -1 where lower is."""
    enough: Floats
    """The value past which a criterion earns nothing more; infinite where there is none."""
    expert_weights: Floats
    blend: float = 0.5
    """CRITIC's share of the final score."""
    correlation: str = "pearson"

    def score(self, values: Floats) -> Scores:
        normalised = normalise(np.minimum(values, self.enough) * self.signs)
        varies = normalised.min(axis=-2) < 1
        objective = critic_weights(normalised, self.correlation)
        # A criterion that tells no one apart counts as if its column were not there.
        subjective = _shares(self.expert_weights * varies, fallback=self.expert_weights)
        critic, expert = ((normalised @ weights[..., None])[..., 0] for weights in (objective, subjective))
        final = self.blend * critic + (1 - self.blend) * expert
        return Scores(normalised, objective, subjective, critic, expert, final)


def normalise(gains: Floats) -> Floats:
    """Each criterion from 0 for its worst candidate to 1 for its best. Where all are equal, all are best."""
    size = np.abs(gains).max(axis=-2, keepdims=True)
    gains = gains / np.where(size > 0, size, 1)
    worst, span = gains.min(axis=-2, keepdims=True), np.ptp(gains, axis=-2, keepdims=True)
    return np.divide(gains - worst, span, out=np.ones_like(gains), where=span > 1e-12)


def critic_weights(normalised: Floats, correlation: str = "pearson") -> Floats:
    """A criterion weighs by its spread, times how much it disagrees with the others."""
    spread = normalised.std(axis=-2)
    series = _ranks(normalised) if correlation == "spearman" else normalised
    centred = series - series.mean(axis=-2, keepdims=True)
    length = np.linalg.norm(centred, axis=-2, keepdims=True)
    unit = np.divide(centred, length, out=np.zeros_like(centred), where=length > 0)
    conflict = (1 - unit.mT @ unit) * (spread > 0)[..., None, :]
    information = spread * np.where(conflict > TIE, conflict, 0).sum(axis=-1)
    # Where all criteria agree perfectly the formula is 0 / 0, and any weights give the same order.
    return _shares(information, fallback=_shares(spread, fallback=np.ones_like(spread)))


def win_shares(final: Floats) -> Floats:
    """1 for the best candidate and 0 for the rest. Tied winners share the 1."""
    best = final >= final.max(axis=-1, keepdims=True) - TIE
    return best / best.sum(axis=-1, keepdims=True)


def pareto_front(gains: Floats) -> NDArray[np.bool_]:
    """The candidates that no other matches on every criterion and beats on one. Higher gains are better."""
    on_front = np.zeros(len(gains), bool)
    # In this order a candidate comes after all that dominate it.
    for index in np.lexsort(-gains.T):
        front = gains[on_front]
        on_front[index] = not ((front >= gains[index]).all(axis=1) & (front > gains[index]).any(axis=1)).any()
    return on_front


def _shares(weights: Floats, fallback: Floats) -> Floats:
    weights = np.where(weights.any(axis=-1, keepdims=True), weights, fallback)
    return weights / weights.sum(axis=-1, keepdims=True)


def _ranks(values: Floats) -> Floats:
    """Ranks along the candidates, up to a constant factor. Ties share their mean rank."""
    first_up = values.argsort(axis=-2, kind="stable").argsort(axis=-2)
    first_down = (-values).argsort(axis=-2, kind="stable").argsort(axis=-2)
    return (first_up - first_down).astype(float)
