"""Cross-validation by patient: every sample gets a mask from a model that never saw its patient."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.progress import Progress
from mucosa.data.dataset import Dataset, Sample
from mucosa.data.splits import lot
from mucosa.media.stills import read_mask, write_mask
from mucosa.runtime.segmenter import load
from mucosa.runtime.store import PREDICTIONS

if TYPE_CHECKING:
    from mucosa.training.model_maker import ModelMaker

_VALIDATION_PARTS = 9


def assign_folds(samples: Sequence[Sample], k: int, seed: int = 0) -> list[int]:
    """Each sample's fold, from 0 to `k` - 1. Groups stay whole, and folds come out about equally large."""
    sizes = Counter(sample.group for sample in samples)
    if not 2 <= k <= len(sizes):
        raise MucosaError(
            f"Cannot make {k} folds: it takes at least 2, and a patient for each ({len(sizes)} here)."
        )
    totals, folds = [0] * k, {}
    # Large groups go first, for balance. Those within a factor of two go in the seed's order.
    for group in sorted(sizes, key=lambda group: (-sizes[group].bit_length(), lot(group, seed))):
        folds[group] = totals.index(min(totals))
        totals[folds[group]] += sizes[group]
    return [folds[sample.group] for sample in samples]


def with_validation(
    data: Dataset, train: Sequence[Sample], val: Sequence[Sample], seed: int
) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Samples to learn from and to check on. Without any of the latter, some patients are set aside."""
    if not val:
        groups = len({sample.group for sample in train})
        if groups < 2:
            raise InputError(data.folder, "has too few patients outside its test split; training needs two")
        parts = assign_folds(train, min(groups, _VALIDATION_PARTS), seed)
        val = [sample for sample, part in zip(train, parts, strict=True) if part == 0]
        train = [sample for sample, part in zip(train, parts, strict=True) if part != 0]
    if not marks_anything(data, train):
        raise InputError(data.folder, f"has no training picture with anything but {data.labels.names[0]}")
    return train, val


def marks_anything(data: Dataset, samples: Iterable[Sample]) -> bool:
    """Whether any of their masks holds a class other than the first."""
    masks = (read_mask(sample.mask) for sample in samples)
    return any(((mask > 0) & (mask < len(data.labels))).any() for mask in masks)


def cross_validate(maker: "ModelMaker", data: Dataset, folds: int, run: Path, progress: Progress) -> None:
    """Write `predictions/`. Samples of the test split are predicted like the rest, but never trained on."""
    if (run / PREDICTIONS).exists():
        return
    assigned = list(zip(data.samples, assign_folds(data.samples, folds, maker.seed), strict=True))
    staged = run / f"{PREDICTIONS}.unfinished"
    for fold in range(folds):

        def fold_progress(task: str, done: float, total: float | None, number: int = fold + 1) -> None:
            progress(f"Fold {number} of {folds}: {task}", done, total)

        folder = run / "folds" / str(fold + 1)
        others = [sample for sample, part in assigned if part != fold and sample.split != "test"]
        maker.make(*with_validation(data, others, [], maker.seed), folder, fold_progress)
        held_out = [sample for sample, part in assigned if part == fold]
        results = load(folder).stream(sample.read()[0] for sample in held_out)
        for sample, result in zip(held_out, results, strict=True):
            write_mask(staged / f"{sample.id}.png", result.mask, data.labels)
    staged.rename(run / PREDICTIONS)
