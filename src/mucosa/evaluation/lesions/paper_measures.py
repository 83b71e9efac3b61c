"""The measures that polyp papers print since PraNet (Fan et al. 2020), computed by PySODMetrics.

As in PraNet's toolbox, each picture's map is first stretched to span 0 to 1.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mucosa.core.counting import ratio
from mucosa.core.errors import needs_extra
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.estimates import Tree

TITLES = {
    "mean_dice": "mDice",
    "mean_iou": "mIoU",
    "weighted_f": "Weighted F",
    "s_measure": "S-measure",
    "mean_e": "Mean E",
    "max_e": "Max E",
    "mae": "MAE",
}
_MEANS = ("mean_dice", "mean_iou", "weighted_f", "s_measure", "mae")


def library() -> ModuleType:
    with needs_extra("papers"):
        import py_sod_metrics
    return py_sod_metrics


def of_picture(probabilities: NDArray[Any], truth: Pixels) -> Tally:
    """Papers score maps that were saved in 8 bits. Pixels that are not counted are background in both."""
    sod, counted = library(), truth != IGNORE
    pair = [np.round(each * counted * 255.0).astype(np.uint8) for each in (probabilities, truth > 0)]
    overlaps = sod.FmeasureV2({"dice": sod.DICEHandler(True, False), "iou": sod.IOUHandler(True, False)})
    found: Tree = {}
    for measure in (overlaps, sod.WeightedFmeasure(), sod.Smeasure(), sod.Emeasure(), sod.MAE()):
        measure.step(*pair)
        found |= measure.get_results()
    return {
        "images": np.ones(()),
        "mean_dice": found["dice"]["dynamic"].mean(),
        "mean_iou": found["iou"]["dynamic"].mean(),
        "weighted_f": found["wfm"],
        "s_measure": np.nan_to_num(found["sm"]),  # Undefined for a lesion that lies on the last row alone.
        "e_by_threshold": found["em"]["curve"],
        "mae": found["mae"],
    }


def tally(pictures: Sequence[Tally | None]) -> Tally:
    """Empty unless a picture has the measures."""
    nothing = {name: np.zeros_like(value) for name, value in next(filter(None, pictures), {}).items()}
    return {f"paper_{name}": np.array([(each or nothing)[name] for each in pictures]) for name in nothing}


def figures(sums: Tally) -> Tree:
    if "paper_images" not in sums:
        return {}
    totals = {name: sums[f"paper_{name}"] for name in _MEANS}
    totals |= {"mean_e": sums["paper_e_by_threshold"].mean(-1), "max_e": sums["paper_e_by_threshold"].max(-1)}
    images = sums["paper_images"]
    return {"paper": {"images": images, **{name: ratio(totals[name], images) for name in TITLES}}}
