"""The contents of a dataset's `metrics.json`."""

from collections.abc import Sequence
from typing import Any

from mucosa.data.dataset import Dataset
from mucosa.evaluation.datasets import summary
from mucosa.evaluation.datasets.caveats import caveats
from mucosa.evaluation.datasets.predictors import Predictor
from mucosa.evaluation.datasets.scorer import Scorer
from mucosa.evaluation.datasets.scoring import Scored
from mucosa.evaluation.estimates import Tree
from mucosa.evaluation.lesions.curve import USUAL_RATES, operating_points
from mucosa.evaluation.lesions.paper_table import rows_by_source


def metrics_of(dataset: Dataset, predictors: Sequence[Predictor], scorer: Scorer, scored: Scored) -> Tree:
    options, name = scorer.options, dataset.folder.resolve().name
    scores, trained, seed = scored.counted(options.keep_trained), scored.trained_on(), options.seed

    def own_figures(predictor: Predictor, own: Sequence[Any]) -> Tree:
        patients = summary.by_patient(scorer, own)
        # Neither what a model learned from nor what it is tested on may set its confidence.
        may_choose = options.split == "val" and not (options.keep_trained and trained)
        points = operating_points(own, USUAL_RATES, seed) if may_choose and predictor.lesion_model else []
        return (
            predictor.to_json()
            | scorer.details(own, patients)
            | {"by_patient": patients, "operating_points": points}
        )

    counted, learned = ([score.sample for score in each] for each in (scores[0], trained))
    metrics = {
        "format_version": 1,
        "dataset": name,
        "split": options.split,
        "labels": list(scorer.labels.names),
        **summary.summarize(scorer, scores[0], seed),
        **own_figures(predictors[0], scores[0]),
        "by": {column: summary.by_column(scorer, scores[0], column, seed) for column in options.by},
        "trained_on": {
            "ids": [sample.id for sample in learned],
            "left_out": not options.keep_trained,
            "metrics": summary.summarize(scorer, trained, seed) if trained else None,
        },
        "seed": seed,
        "caveats": list(caveats(dataset, counted, predictors, learned, options.keep_trained)),
        "skipped": [problem.to_json() for problem in scored.skipped],
    }
    if predictors[1:]:
        comparison = summary.compare(scorer, scores[0], scores[1], seed)
        metrics["against"] = own_figures(predictors[1], scores[1]) | comparison
    if options.paper_measures:
        by_model = {each.name: own for each, own in zip(predictors, scores, strict=True)}
        metrics["paper_table"] = rows_by_source(by_model, name)
    return metrics
