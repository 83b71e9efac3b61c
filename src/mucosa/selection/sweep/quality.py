"""The five criteria of quality: means over the images that hold a class, then over the classes."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from mucosa.core.counting import ratio
from mucosa.evaluation.bootstrap import Tally, resampled
from mucosa.evaluation.confusion import mean_of_defined
from mucosa.selection.criteria import QUALITY, Floats

DRAWS = 1000


def quality(sums: Tally) -> dict[str, Floats]:
    return {key: mean_of_defined(ratio(sums[key], sums["images"])) for key in QUALITY}


def resampled_quality(by_patient: Mapping[str, ArrayLike]) -> dict[str, Floats]:
    tally = {key: np.asarray(rows, float) for key, rows in by_patient.items()}
    return quality(resampled(tally, range(len(tally["images"])), draws=DRAWS))
