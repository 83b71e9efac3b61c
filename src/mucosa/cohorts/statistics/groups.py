"""One measure in each group, and the differences between the groups."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from mucosa.cohorts.design import Design
from mucosa.cohorts.statistics import intervals
from mucosa.cohorts.statistics.intervals import Estimate, Sample
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.user_table import Figures


class Group(NamedTuple):
    name: str
    studies: list[str]
    sample: Sample
    mean: Estimate
    undecided: int = 0
    """Studies that count as 0 in a rate, but await review."""


class Difference(NamedTuple):
    group: str
    minus: str
    estimate: Estimate


@dataclass(frozen=True)
class Comparison:
    measure: Measure
    groups: list[Group]
    """Those in which a study has the measure."""
    differences: list[Difference]

    @property
    def reported_differences(self) -> list[Difference]:
        """The pairs of many groups are left to the table."""
        return self.differences if len(self.groups) <= 4 else []


def compare(measure: Measure, design: Design, records: Mapping[str, Figures]) -> Comparison:
    members: dict[str, dict[str, Figures]] = defaultdict(dict)
    for name, group in design.groups.items():
        if records.get(name, {}).get(measure.column) is not None:
            members[group][name] = records[name]
    groups = [_group(group, measure, design, own) for group, own in members.items()]
    differences = [
        Difference(
            later.name,
            earlier.name,
            intervals.rate_difference(later.mean, earlier.mean)
            if measure.unit == "rate"
            else intervals.mean_difference(later.sample, earlier.sample),
        )
        for earlier, later in combinations(groups, 2)
    ]
    return Comparison(measure, groups, differences)


def _group(name: str, measure: Measure, design: Design, records: Mapping[str, Figures]) -> Group:
    patients = list(map(design.patient, records))
    sample = Sample([float(record[measure.column]) for record in records.values()], patients)
    if measure.unit != "rate":
        return Group(name, list(records), sample, intervals.mean(sample))
    # The interval reaches as high as it would if every undecided study turned out to count.
    possible = [float(r[measure.column] or r.get(measure.undecided or "", 0)) for r in records.values()]
    estimate = intervals.rate(sample)._replace(high=intervals.rate(Sample(possible, patients)).high)
    return Group(name, list(records), sample, estimate, round(sum(possible) - sum(sample.values)))
