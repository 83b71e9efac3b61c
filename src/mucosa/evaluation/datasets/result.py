"""What evaluating a dataset gives."""

from dataclasses import dataclass, field

from mucosa.core.errors import InputError
from mucosa.evaluation.datasets.predictors import Predictor
from mucosa.evaluation.datasets.scorer import Scorer
from mucosa.evaluation.estimates import Key, Tree, look_up


@dataclass(frozen=True)
class Evaluation:
    metrics: Tree = field(repr=False)
    """The contents of `metrics.json`."""
    skipped: list[InputError]
    scorer: Scorer = field(repr=False)
    predictors: list[Predictor] = field(repr=False)
    """The model, and what it is compared against, if anything."""
    scores: list[list] = field(repr=False)
    """Each predictor's score for each sample."""

    @property
    def headline(self) -> dict[Key, str]:
        """The main figures that these samples have."""
        figures = self.scorer.main_figures()
        return {key: title for key, title in figures.items() if look_up(self.metrics, key) is not None}

    def to_json(self) -> Tree:
        return self.metrics
