import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mucosa.cohorts.statistics import intervals
from mucosa.cohorts.statistics.intervals import Sample

VALUES = st.lists(st.integers(0, 1000).map(lambda n: n / 1000), min_size=2, max_size=30, unique=True)


def sample(values, prefix=""):
    return Sample(values, [f"{prefix}{number}" for number in range(len(values))])


def bounds(estimate):
    return pytest.approx((estimate.low, estimate.high), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("degrees", [1, 1.05, 1.5, 2, 3.7, 9, 40, 41, 1000, 10**6])
def test_t_quantile(degrees):
    assert intervals.t_quantile(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-4)


@given(VALUES, VALUES)
def test_one_study_a_patient_gives_student_and_welch(first, second):
    assert bounds(intervals.mean(sample(first))) == tuple(stats.ttest_1samp(first, 0).confidence_interval())
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert bounds(intervals.mean_difference(sample(first, "a"), sample(second, "b"))) == tuple(welch)


def test_a_crossover_gives_the_paired_interval():
    first = [0.5, 0.7, 0.9, 0.3, 0.6]
    second = [0.45, 0.6, 0.88, 0.2, 0.57]
    paired = stats.ttest_rel(first, second).confidence_interval()
    assert bounds(intervals.mean_difference(sample(first), sample(second))) == tuple(paired)


@given(VALUES)
def test_repeating_each_patient_adds_no_certainty(values):
    flags = [float(value > 0.5) for value in values]
    for estimate, once in ((intervals.mean, sample(values)), (intervals.rate, sample(flags))):
        thrice = estimate(Sample(once.values * 3, once.patients * 3))
        assert bounds(estimate(once)) == (thrice.low, thrice.high)


@given(st.integers(0, 30), st.integers(0, 30).filter(bool))
def test_a_rate_has_wilsons_interval(hits, misses):
    for ones, zeros in ((hits, misses), (misses, hits)):
        wilson = stats.binomtest(ones, ones + zeros).proportion_ci(method="wilson")
        assert bounds(intervals.rate(sample([1] * ones + [0] * zeros))) == tuple(wilson)


def test_a_difference_of_rates_is_as_in_newcombes_first_example():
    first, second = (intervals.rate(sample([1] * k + [0] * (n - k))) for k, n in ((56, 70), (48, 80)))
    assert intervals.rate_difference(first, second) == pytest.approx((0.2, 0.0524, 0.3339), abs=5e-5)


def test_one_patient_gives_no_interval():
    alone = Sample([0.2, 0.4], ["a", "a"])
    assert (
        intervals.mean(alone)[1:] == intervals.mean_difference(alone, sample([0.1, 0.5]))[1:] == (None, None)
    )


def test_intervals_cover_the_truth_when_patients_have_uneven_numbers_of_studies():
    random = np.random.default_rng(0)

    def group(first_patient):
        patients = np.repeat(np.arange(12), random.integers(1, 6, 12))
        values = random.normal(size=12)[patients] + 0.3 * random.normal(size=len(patients))
        return Sample(values.tolist(), (patients + first_patient).tolist())

    found = [intervals.mean_difference(group(0), group(12)) for _ in range(600)]
    assert np.mean([each.low < 0 < each.high for each in found]) == pytest.approx(0.95, abs=0.025)
