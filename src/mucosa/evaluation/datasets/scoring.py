"""Running predictors over a dataset's samples, and scoring what they predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.labels import LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress, no_progress
from mucosa.core.task import Task
from mucosa.data.dataset import Sample
from mucosa.evaluation.cleanliness.scorer import CleanlinessScorer
from mucosa.evaluation.datasets.predictors import Predictor, model_predictor
from mucosa.evaluation.datasets.scorer import Score, Scorer
from mucosa.evaluation.lesions.scorer import LesionScorer
from mucosa.runtime.segmenter import Segmenter

SCORERS: dict[Task, type[Scorer]] = {Task.LESIONS: LesionScorer, Task.CLEANLINESS: CleanlinessScorer}


class Row(NamedTuple):
    scores: list[Any]
    """One sample's score from each predictor."""
    trained_on: bool
    """Whether any of them learned from its picture."""


@dataclass(frozen=True)
class Scored:
    rows: list[Row]
    skipped: list[InputError]
    """Why the samples that not all predictors could score were left out."""

    def counted(self, keep_trained: bool = False) -> list[list[Any]]:
        """Each predictor's scores."""
        rows = [row for row in self.rows if keep_trained or not row.trained_on]
        return [[row.scores[number] for row in rows] for number in range(len(self.rows[0].scores))]

    def trained_on(self) -> list[Any]:
        """The first predictor's scores on the pictures that any learned from."""
        return [row.scores[0] for row in self.rows if row.trained_on]


def score_samples(
    scorer: Scorer,
    predictors: Sequence[Predictor],
    samples: Sequence[Sample],
    threads: int | None,
    progress: Progress,
    title: str = "Evaluating",
) -> Scored:
    """`threads` samples are scored side by side. That is fastest with models loaded for one thread."""
    learned = [each.training_pictures for each in predictors if each.training_pictures]

    def score(sample: Sample) -> Row | InputError:
        try:
            example = scorer.read(sample)
            scores = [scorer.score(example, predictor.predict(example)) for predictor in predictors]
            return Row(scores, any(example.picture() in pictures for pictures in learned))
        except InputError as problem:
            return problem.detached()

    rows, problems = [], []
    for done, outcome in enumerate(map_ahead(score, samples, threads), 1):
        if isinstance(outcome, InputError):
            problems.append(outcome)
        else:
            rows.append(outcome)
        progress(title, done, len(samples))
    if not rows:
        raise InputErrors("No sample could be evaluated:", problems)
    return Scored(rows, problems)


def score_model(
    segmenter: Segmenter, samples: Sequence[Sample], labels: LabelSet, progress: Progress = no_progress
) -> list[Score]:
    """A score for each of `samples`, whose masks hold the model's `labels`. All must be readable."""
    scored = score_samples(
        SCORERS[labels.task](labels), [model_predictor(segmenter)], samples, None, progress
    )
    if scored.skipped:
        raise InputErrors("Some samples cannot be read:", scored.skipped)
    return scored.counted()[0]
