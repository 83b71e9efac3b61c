"""What candidates are judged on, in which direction, and how much experts care about each."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import MucosaError

Floats = NDArray[np.float64]


class Criterion(NamedTuple):
    title: str
    higher_is_better: bool
    expert_weight: float
    spellings: str = ""


# Yan et al. 2023, Table 4.
PAPER = {
    "iou": Criterion("IoU", True, 0.30),
    "accuracy": Criterion("Accuracy", True, 0.05, "acc pixelaccuracy"),
    "recall": Criterion("Recall", True, 0.05, "re sensitivity"),
    "precision": Criterion("Precision", True, 0.05, "pr"),
    "f1": Criterion("F1", True, 0.05, "f1score"),
    "params": Criterion("Parameters", False, 0.10, "parameters noofparameters numberofparameters"),
    "gmacs": Criterion("GMACs", False, 0.10, "macs numberofmacs"),
    "fps": Criterion("FPS", True, 0.30, "framespersecond framesasecond"),
}
QUALITY = ("iou", "accuracy", "recall", "precision", "f1")
"""The criteria that are measured on images."""
_BY_SPELLING = {spelling: key for key, known in PAPER.items() for spelling in [key, *known.spellings.split()]}
_UNIT = re.compile(r"[(\[]\s*(%|m|g|millions?)\s*[)\]]")


def criterion_key(heading: str) -> str:
    """`IoU (%)` is `iou` and `No. of Parameters (M)` is `params`. Other headings stay, in lower case."""
    name = " ".join(heading.split()).lower()
    return _BY_SPELLING.get(re.sub(r"[\W_]", "", _UNIT.sub("", name)), name)


def criterion_title(key: str) -> str:
    return PAPER[key].title if key in PAPER else key


def expert_weights(criteria: Sequence[str], given: Mapping[str, float] | None) -> Floats:
    """Weights that sum to 1: the user's, or else the paper's, with an average one for each new criterion."""
    if given is None:
        known = [PAPER[key].expert_weight for key in criteria if key in PAPER]
        average = sum(known) / len(known) if known else 1.0
        weights = np.array([PAPER[key].expert_weight if key in PAPER else average for key in criteria])
        return weights / weights.sum()
    for key, weight in given.items():
        if key not in criteria:
            raise MucosaError(f"A weight is given for {key!r}, but the criteria are: {', '.join(criteria)}.")
        if not 0 <= weight < math.inf:
            raise MucosaError(f"The weight of {key} must be 0 or more, not {weight}.")
    if not any(given.values()):
        raise MucosaError("At least one weight must be above 0.")
    weights = np.array([given.get(key, 0.0) for key in criteria]) / max(given.values())
    return weights / weights.sum()
