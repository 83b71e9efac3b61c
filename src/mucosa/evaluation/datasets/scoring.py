"""Running predictors over a dataset's samples, and scoring what they predict."""

from collections.abc import Sequence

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


def score_samples(
    scorer: Scorer,
    predictors: Sequence[Predictor],
    samples: Sequence[Sample],
    threads: int | None,
    progress: Progress,
) -> tuple[list[list[Score]], list[InputError]]:
    """Each predictor's scores on the samples that all could score, and why the rest were left out.

    `threads` samples are scored side by side. That is fastest with models loaded for one thread.
    """

    def score(sample: Sample) -> list[Score] | InputError:
        try:
            example = scorer.read(sample)
            return [scorer.score(example, predictor.predict(example)) for predictor in predictors]
        except InputError as problem:
            return problem.detached()

    rows, problems = [], []
    for done, outcome in enumerate(map_ahead(score, samples, threads), 1):
        if isinstance(outcome, InputError):
            problems.append(outcome)
        else:
            rows.append(outcome)
        progress("Evaluating", done, len(samples))
    if not rows:
        raise InputErrors("No sample could be evaluated:", problems)
    return [list(scores) for scores in zip(*rows, strict=True)], problems


def score_model(
    segmenter: Segmenter, samples: Sequence[Sample], labels: LabelSet, progress: Progress = no_progress
) -> list[Score]:
    """A score for each of `samples`, whose masks hold the model's `labels`. All must be readable."""
    scorer = SCORERS[labels.task](labels)
    (scores,), problems = score_samples(scorer, [model_predictor(segmenter)], samples, None, progress)
    if problems:
        raise InputErrors("Some samples cannot be read:", problems)
    return scores
