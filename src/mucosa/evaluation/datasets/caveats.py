"""What a reader must know before trusting an evaluation's figures."""

from collections.abc import Iterator, Sequence

from mucosa.data.dataset import Dataset, Sample
from mucosa.evaluation.bootstrap import FEW_GROUPS
from mucosa.evaluation.datasets.alignment import unknown_names
from mucosa.evaluation.datasets.predictors import Predictor

_FEW_ALARMS = 5


def caveats(
    dataset: Dataset,
    samples: Sequence[Sample],
    predictors: Sequence[Predictor],
    trained: Sequence[Sample],
    keeps_trained: bool,
) -> Iterator[str]:
    """`trained` are the samples whose pictures a predictor learned from."""
    if trained and keeps_trained:
        yield (
            f"{_learners(predictors)} was trained on {len(trained):,} of these {len(samples):,} pictures, "
            "so the figures flatter it and say little of new patients."
        )
    elif trained:
        yield (
            f"{_learners(predictors)} was trained on {len(trained):,} of the {len(trained) + len(samples):,} "
            f"pictures, or on near-copies. They are left out: the figures are of the other {len(samples):,}."
        )
    if unknown := sum(not sample.patient for sample in samples):
        yield (
            f"Patients are unknown for {unknown:,} of {len(samples):,} samples. If one patient gave several, "
            "the intervals are too narrow, and that patient may be in the training split too."
        )
    groups = len({sample.group for sample in samples})
    if groups == 1:
        yield "All samples are of one patient or scene, so there are no intervals, and another may differ."
    elif groups < FEW_GROUPS:
        yield f"With so few independent patients or pictures ({groups}), the intervals are a rough guide."
    if not all(predictor.out_of_fold for predictor in predictors):
        yield from _leaks(dataset, samples, () if keeps_trained else trained)
    if boxed := sum(bool(sample.boxes) for sample in samples):
        yield (
            f"Boxes are the only truth for {boxed:,} of {len(samples):,} samples: "
            "these count for lesion figures, and not for pixel figures."
        )
    for predictor in predictors:
        if names := unknown_names(predictor.labels, dataset.labels):
            yield (
                f"The dataset has no class {' or '.join(names)}, which {predictor.name} predicts. So every "
                f"class but {dataset.labels.names[0]} counts as one, in the truth and in the predictions."
            )
        if (chosen := predictor.chosen) and 0 < chosen["at_most"] * chosen["images"] < _FEW_ALARMS:
            needed = _FEW_ALARMS / chosen["at_most"]
            yield (
                f"The confidence of {predictor.name} rests on only {chosen['images']:,} lesion-free frames, "
                f"so new ones may be marked more often. This rate needs about {needed:,.0f}."
            )
        yield from predictor.caveats


def all_trained_on(count: int, predictors: Sequence[Predictor]) -> str:
    return (
        f"{_learners(predictors)} was trained on all {count:,} of these pictures, so any figure would "
        "flatter it. Evaluate on other pictures, or add --keep-trained to score these all the same"
    )


def _learners(predictors: Sequence[Predictor]) -> str:
    return " or ".join(each.name for each in predictors if each.training_pictures)


def _leaks(dataset: Dataset, samples: Sequence[Sample], left_out: Sequence[Sample]) -> Iterator[str]:
    splits = {sample.split for sample in samples}
    trained = {sample.group for sample in (*dataset.split("train"), *left_out)}
    if "train" in splits:
        yield "These samples include the training split, which flatters any model that learned from it."
    elif leaked := sum(sample.group in trained for sample in samples):
        yield (
            f"For {leaked:,} of {len(samples):,} samples, the same patient or a near-duplicate is in the "
            "training data, which flatters any model that learned from it."
        )
    if splits == {"val"}:
        yield "Training picks its checkpoint and threshold on this split; publish the test split's figures."
