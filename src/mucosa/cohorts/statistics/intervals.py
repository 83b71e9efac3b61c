"""95% intervals in which the patient, not the study, is the independent unit.

Variances come from leaving out one patient at a time. With one study a patient, the intervals are Student's,
Welch's and Wilson's; with every patient in both groups, a difference of means has the paired t interval.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp, hypot, lgamma, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

import numpy as np

Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Sample:
    """One value for each study, and whose it is."""

    values: Sequence[float]
    patients: Sequence[Hashable]

    @cached_property
    def mean(self) -> float:
        return fmean(self.values)

    @cached_property
    def sd(self) -> float | None:
        return stdev(self.values) if len(self.values) > 1 else None

    @cached_property
    def patient_count(self) -> int:
        return len(set(self.patients))

    @cached_property
    def influences(self) -> dict[Hashable, float]:
        """How far each patient moves the mean, scaled so that the squares add up to its variance."""
        residuals: dict[Hashable, float] = defaultdict(float)
        for value, patient in zip(self.values, self.patients, strict=True):
            residuals[patient] += value - self.mean
        scale = sqrt(1 - 1 / self.patient_count)
        studies = Counter(self.patients).items()
        return {patient: scale * residuals[patient] / (len(self.values) - own) for patient, own in studies}

    @cached_property
    def variance(self) -> float:
        """Of the mean. It needs two patients."""
        return sum(influence**2 for influence in self.influences.values())


def t_quantile(degrees: float) -> float:
    """Student's 97.5th percentile. With t = sqrt(degrees) tan(angle), the density is a cosine's power."""
    angles = np.linspace(0, min(np.pi / 2, 10 / sqrt(degrees)), 2001)
    density = np.cos(angles).clip(0) ** (degrees - 1)
    area = np.append(0, np.cumsum(density[1:] + density[:-1])) * angles[1] / 2
    whole = sqrt(np.pi) / 2 * exp(lgamma(degrees / 2) - lgamma((degrees + 1) / 2))
    return sqrt(degrees) * float(np.tan(np.interp(0.95 * whole, area, angles)))


def around(value: float, variance: float, degrees: float) -> Estimate:
    margin = t_quantile(degrees) * sqrt(variance)
    return Estimate(value, value - margin, value + margin)


def mean(sample: Sample) -> Estimate:
    if sample.patient_count < 2:
        return Estimate(sample.mean)
    return around(sample.mean, sample.variance, sample.patient_count - 1)


def mean_difference(first: Sample, second: Sample) -> Estimate:
    """`first` minus `second`."""
    difference, degrees = first.mean - second.mean, float(min(first.patient_count, second.patient_count) - 1)
    if not degrees:
        return Estimate(difference)
    patients = first.influences | second.influences
    variance = sum((first.influences.get(p, 0) - second.influences.get(p, 0)) ** 2 for p in patients)
    if variance and len(patients) == first.patient_count + second.patient_count:
        degrees = 1 / sum((s.variance / variance) ** 2 / (s.patient_count - 1) for s in (first, second))
    return around(difference, variance, degrees)


def rate(sample: Sample) -> Estimate:
    """Wilson's interval, for as many independent studies as the sample is worth."""
    share, count = sample.mean, len(sample.values)
    worth = float(sample.patient_count)
    if 0 < share < 1 and worth > 1 and sample.variance:
        worth = min(count, max(worth, count * share * (1 - share) / (count - 1) / sample.variance))
    centre = share + Z**2 / (2 * worth)
    margin = Z * sqrt(share * (1 - share) / worth + (Z / (2 * worth)) ** 2)
    low, high = ((centre + sign * margin) / (1 + Z**2 / worth) for sign in (-1, 1))
    return Estimate(share, max(0.0, low), min(1.0, high))


def rate_difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` minus `second`, with Newcombe's interval."""
    (below_1, above_1), (below_2, above_2) = (
        (each.value - (each.low or 0), (each.high or 0) - each.value) for each in (first, second)
    )
    difference = first.value - second.value
    return Estimate(difference, difference - hypot(below_1, above_2), difference + hypot(above_1, below_2))
