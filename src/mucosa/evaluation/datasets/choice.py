"""Choosing a model's minimum confidence for a false-alarm rate. The test split has no say."""

from dataclasses import replace

from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.progress import Progress
from mucosa.data.dataset import Dataset
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.datasets.predictors import Predictor, model_predictor
from mucosa.evaluation.datasets.scoring import score_samples
from mucosa.evaluation.lesions.curve import operating_points
from mucosa.evaluation.lesions.scorer import LesionScorer


def at_false_alarm_rate(
    predictor: Predictor, rate: float, dataset: Dataset, options: Options, progress: Progress
) -> Predictor:
    """With the lowest minimum confidence that marks at most `rate` of the lesion-free validation frames."""
    if predictor.lesion_model is None:
        return predictor
    # Without a `val` split, what the model did not learn of `train` serves, as it does in training.
    split = "val" if dataset.split("val") or not predictor.training_pictures else "train"
    scores = []
    if samples := dataset.split(split):
        scorer = LesionScorer(dataset.labels, [predictor.labels])
        scored = score_samples(
            scorer, [predictor], samples, options.threads, progress, "Choosing a confidence"
        )
        if scored.skipped:
            raise InputErrors(
                "No confidence was chosen, because some samples cannot be read:", scored.skipped
            )
        (scores,) = scored.counted()
    if not any(score.is_negative for score in scores):
        raise InputError(
            dataset.folder,
            f"its val split has no lesion-free frame that is new to {predictor.name}, and a confidence is "
            "never chosen on test. Import such frames with --negatives, or give some the split val",
        )
    if not (points := operating_points(scores, [rate], options.seed)):
        raise MucosaError(f"Even at full confidence, {predictor.name} marks over {rate:.1%} of those frames.")
    chosen = model_predictor(predictor.lesion_model.with_confidence(points[0]["min_confidence"]))
    return replace(
        predictor,
        predict=chosen.predict,
        lesion_model=chosen.lesion_model,
        chosen={"split": split, **points[0]},
    )
