"""One candidate's trial: train it, then score the exported model. It runs here or on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mucosa.core.errors import needs_extra
from mucosa.core.files import write_json
from mucosa.core.progress import Progress
from mucosa.data.dataset import Dataset, Sample, open_dataset
from mucosa.evaluation.bootstrap import Tally, by_group, totals
from mucosa.evaluation.datasets.scoring import SCORERS, score_model
from mucosa.runtime.segmenter import Segmenter, load
from mucosa.selection.criteria import QUALITY
from mucosa.selection.sweep.folder import Candidate, Measurement, SweepFolder
from mucosa.selection.sweep.quality import quality
from mucosa.training.folds import with_validation
from mucosa.training.recipe import Recipe
from mucosa.training.train import train


@dataclass(frozen=True)
class Trial:
    dataset: Path
    sweep: SweepFolder
    device: str
    progress: Progress

    @property
    def cache(self) -> Path:
        """Where the candidates share their decoded and resized pictures."""
        return self.sweep.path / ".prepared" / self.sweep.info.terms.dataset

    def __call__(self, candidate: Candidate) -> None:
        """Write the candidate's run and its measurements. Called again after a kill, it goes on."""
        with needs_extra("train"):
            from mucosa.training.networks.complexity import complexity

        def progress(task: str, done: float, total: float | None) -> None:
            members = self.sweep.info.members
            self.progress(
                f"{members.index(candidate) + 1}/{len(members)} {candidate.name}: {task}", done, total
            )

        data, seed = open_dataset(self.dataset), self.sweep.info.terms.seed
        recipe = Recipe.model_validate(candidate.recipe)
        size = complexity(recipe, len(data.labels))
        run = train(
            self.dataset,
            self.sweep.run_of(candidate),
            recipe=recipe,
            seed=seed,
            device=self.device,
            cache=self.cache,
            progress=progress,
        )
        model, val, test = load(run.folder, threads=1), validation_samples(data, seed), data.split("test")
        on_val = _score(model, val, data, progress)
        by_patient = by_group(on_val, [sample.group for sample in val])
        measurement = Measurement(
            parameters=size.parameters,
            macs=size.macs,
            train_samples=run.card.training["samples_seen"],
            train_minutes=run.card.training["minutes"],
            val=_figures(on_val),
            test=_figures(_score(model, test, data, progress)) if test else {},
            val_by_patient={key: rows.tolist() for key, rows in by_patient.items()},
        )
        write_json(self.sweep.measurement_path(candidate), measurement.model_dump())


def validation_samples(data: Dataset, seed: int) -> Sequence[Sample]:
    """The samples that training holds out: the `val` split, or else some of the training patients."""
    return with_validation(data, data.split("train"), data.split("val"), seed)[1]


def _score(model: Segmenter, samples: Sequence[Sample], data: Dataset, progress: Progress) -> Tally:
    """The part of an evaluation's tally that quality needs. Background would flatter an empty mask."""
    task = data.labels.task
    tally = SCORERS[task](data.labels).tally(score_model(model, samples, data.labels, progress))
    return {key: tally[key][..., task.first_counted :] for key in ("images", *QUALITY)}


def _figures(scores: Tally) -> dict[str, float]:
    """Empty if no picture has anything outlined, since the figures are then undefined."""
    if not scores["images"].any():
        return {}
    return {key: float(value) for key, value in quality(totals(scores)).items()}
