import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mucosa.selection.scores import Method, critic_weights, normalise, pareto_front
from mucosa.selection.stability import when_a_rival_is_removed, when_patients_are_resampled

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=6)
TABLES_WITH_TIES = arrays(float, SHAPES, elements=st.integers(0, 4))
ANY_TABLES = arrays(float, SHAPES, elements=st.floats(allow_nan=False, allow_infinity=False))


def method(criteria, **options):
    return Method(np.ones(criteria), np.full(criteria, np.inf), np.full(criteria, 1 / criteria), **options)


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
def test_critic_weights_follow_the_formula_with_ties(correlation):
    normalised = normalise(np.random.default_rng(1).integers(5, size=(12, 4)).astype(float))
    below, equal = (compare(normalised, normalised[:, None]).sum(axis=1) for compare in (np.less, np.equal))
    series = below + (equal + 1) / 2 if correlation == "spearman" else normalised
    information = normalised.std(axis=0, ddof=1) * (1 - np.corrcoef(series.T)).sum(axis=0)
    assert critic_weights(normalised, correlation) == pytest.approx(information / information.sum())


@given(TABLES_WITH_TIES | ANY_TABLES, st.sampled_from(["pearson", "spearman"]))
def test_any_table_gives_finite_scores(values, correlation):
    scores = method(values.shape[1], correlation=correlation).score(values)
    assert scores.critic_weights.sum() == pytest.approx(1)
    assert ((scores.final >= 0) & (scores.final <= 1 + 1e-9)).all()


@given(TABLES_WITH_TIES)
def test_units_order_and_a_constant_column_change_nothing(values):
    final = method(values.shape[1]).score(values).final
    other = np.column_stack([values[::-1] * 0.01 + 90, np.full(len(values), 7)])
    assert method(other.shape[1]).score(other).final[::-1] == pytest.approx(final)


@given(TABLES_WITH_TIES)
def test_the_pareto_front_is_what_nothing_dominates(values):
    expected = [not any((other >= row).all() and (other > row).any() for other in values) for row in values]
    assert pareto_front(values).tolist() == expected


def test_removing_rivals_equals_ranking_again_without_each():
    values = np.random.default_rng(3).random((6, 3))
    winner = method(3).score(values).final.argmax()
    expected = np.zeros(6)
    for rival in set(range(6)) - {winner}:
        others = np.delete(np.arange(6), rival)
        expected[others[method(3).score(values[others]).final.argmax()]] += 1 / 5
    assert when_a_rival_is_removed(method(3), values, winner).shares == pytest.approx(expected)


def test_a_resample_is_won_only_by_who_meets_the_requirements_in_it():
    draws = np.tile([[3.0], [2.0], [2.0]], (4, 1, 1))
    eligible = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1], [0, 0, 0]], bool)
    assert when_patients_are_resampled(method(1), draws, eligible).shares.tolist() == [0.5, 0.125, 0.125]
