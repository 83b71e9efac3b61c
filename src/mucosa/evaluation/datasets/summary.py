"""From the scores of many samples to the contents of `metrics.json`."""

from collections import defaultdict
from collections.abc import Sequence

from mucosa.data.dataset import Sample
from mucosa.evaluation.bootstrap import by_group
from mucosa.evaluation.datasets.scorer import Score, Scorer
from mucosa.evaluation.estimates import Tree, estimate, estimate_difference, look_up, plain

UNKNOWN = "(unknown)"


def summarize(scorer: Scorer, scores: Sequence[Score], seed: int = 0) -> Tree:
    """Every figure over `scores`, with the confusion matrix and 95% intervals over patients."""
    tally, patients = scorer.tally(scores), {score.sample.patient for score in scores}
    return {
        **estimate(scorer.figures, tally, [score.sample.group for score in scores], seed),
        "patients": len(patients - {""}),
        "patients_known": "" not in patients,
        "confusion": tally["confusion"].sum(axis=0).astype(int).tolist(),
    }


def by_column(scorer: Scorer, scores: Sequence[Score], column: str, seed: int = 0) -> Tree:
    """A summary for each value in a column of the dataset's `samples.csv`."""
    parts = defaultdict(list)
    for score in scores:
        parts[cells_of(score.sample).get(column) or UNKNOWN].append(score)
    return {value: summarize(scorer, parts[value], seed) for value in sorted(parts)}


def cells_of(sample: Sample) -> dict[str, str]:
    return {"id": sample.id, "patient": sample.patient, "split": sample.split, **sample.attributes}


def by_patient(scorer: Scorer, scores: Sequence[Score]) -> Tree:
    """Each patient's main figures. For a capsule dataset this is Table 4 of Ju et al."""
    patients = [score.sample.patient or UNKNOWN for score in scores]
    each = scorer.figures(by_group(scorer.tally(scores), patients))
    rows: Tree = {patient: {} for patient in patients}
    for key in [("samples",), *scorer.main_figures()]:
        for row, value in zip(rows.values(), look_up(each, key), strict=True):
            branch = row.setdefault(key[0], {}) if key[1:] else row
            branch[key[-1]] = value
    return plain(rows)


def compare(scorer: Scorer, scores: Sequence[Score], baseline: Sequence[Score], seed: int = 0) -> Tree:
    """How `scores` differ from those of a `baseline` on the same samples, in the same order."""
    groups = [score.sample.group for score in scores]
    return {
        "metrics": summarize(scorer, baseline, seed),
        **estimate_difference(scorer.figures, scorer.tally(scores), scorer.tally(baseline), groups, seed),
    }
