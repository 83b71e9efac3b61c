"""How our figure agrees with a reader's, after Bland and Altman."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import correlation

from mucosa.cohorts.design import Design, Reader
from mucosa.cohorts.statistics import intervals
from mucosa.cohorts.statistics.intervals import Estimate, Sample
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.user_table import Figures

_SDS = 1.96


@dataclass(frozen=True)
class Agreement:
    measure: Measure
    reader: str
    pairs: list[tuple[float, float]]
    """Ours and the reader's."""
    patients: int
    bias: Estimate
    """The mean of ours minus the reader's."""
    sd: float
    lower_limit: Estimate
    upper_limit: Estimate
    pearson: float | None


def agree(
    measure: Measure, reader: Reader, design: Design, records: Mapping[str, Figures]
) -> Agreement | None:
    """None unless two patients have both figures."""
    names = [name for name in reader.scores if records.get(name, {}).get(measure.column) is not None]
    ours, theirs = [records[name][measure.column] for name in names], [reader.scores[name] for name in names]
    pairs = list(zip(ours, theirs, strict=True))
    gaps = Sample([own - other for own, other in pairs], list(map(design.patient, names)))
    if gaps.patient_count < 2 or (sd := gaps.sd) is None:
        return None
    degrees = gaps.patient_count - 1
    variance = gaps.variance + (_SDS * sd) ** 2 / (2 * degrees)
    lower, upper = (intervals.around(gaps.mean + sign * _SDS * sd, variance, degrees) for sign in (-1, 1))
    pearson = correlation(ours, theirs) if min(len(set(ours)), len(set(theirs))) > 1 else None
    bias = intervals.mean(gaps)
    return Agreement(measure, reader.column, pairs, gaps.patient_count, bias, sd, lower, upper, pearson)
