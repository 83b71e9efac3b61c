"""Every figure of an evaluation, from the sums of a tally: of a dataset, of each patient or of each draw."""

from typing import Any

from mucosa.core.counting import Floats, ratio
from mucosa.core.labels import LabelSet
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.confusion import class_scores, first_against_rest, mean_of_defined, micro_scores
from mucosa.evaluation.estimates import Key
from mucosa.evaluation.scoring import Cleanliness
from mucosa.evaluation.tally import SIZES

SCORES = ("dice", "iou", "precision", "recall", "f1", "accuracy")


def figures(sums: Tally, labels: LabelSet) -> dict[Key, Floats]:
    """Each figure has the leading shape of `sums`, and is NaN where it is undefined."""
    means = {name: ratio(sums[name], sums["images"]) for name in SCORES}
    patient_dice = ratio(sums["patient_dice"], sums["patients"])
    tree = {
        "samples": sums["samples"],
        **_over_classes({"images": sums["images"], **means, "patient_mean_dice": patient_dice}, labels),
        "pooled": _over_classes(class_scores(sums["confusion"]), labels),
        **(_capsule(sums) if not labels.task.has_lesions else _lesions(sums, labels)),
    }
    return _flattened(tree)


def main_figures(labels: LabelSet) -> dict[Key, str]:
    """The figures that tables of patients and subgroups show, with their headings."""
    if not labels.task.has_lesions:
        merged: dict[Key, str] = {
            ("two_class", "miou"): "2-class mIoU",
            ("two_class", "mean_dice"): "2-class Dice",
        }
        return {
            ("pooled", "miou"): "mIoU",
            ("pooled", "mean_dice"): "Dice",
            **(merged if len(labels) > 2 else {}),
            ("vs", "true"): "True VS",
            ("vs", "predicted"): "Predicted VS",
            ("vs", "whole_crop_true"): "True VS, whole crop",
            ("vs", "whole_crop_predicted"): "Predicted VS, whole crop",
        }
    return {
        ("mean_dice",): "Dice",
        ("miou",): "IoU",
        ("lesions", "recall"): "Lesion recall",
        ("lesions", "precision"): "Lesion precision",
        ("lesions", "f1"): "Lesion F1",
        ("negatives", "false_alarm_rate"): "False-alarm rate",
    }


def _over_classes(scores: dict[str, Floats], labels: LabelSet) -> dict[str, Any]:
    """Background is left out: it fills most of a picture, so that even an empty mask scores well on it."""
    first = labels.task.first_counted
    return {
        "classes": _columns(scores, labels.names, first),
        **_class_means({name: values[..., first:] for name, values in scores.items()}),
    }


def _class_means(scores: dict[str, Floats]) -> dict[str, Floats]:
    return {"miou": mean_of_defined(scores["iou"]), "mean_dice": mean_of_defined(scores["dice"])}


def _capsule(sums: Tally) -> dict[str, Any]:
    frames = sums["frames"]
    scale = {name: ratio(sums["cleanliness"][..., n], frames) for n, name in enumerate(Cleanliness._fields)}
    errors = {"error": scale["predicted"] - scale["true"], "frame_error": ratio(sums["frame_error"], frames)}
    return {
        "two_class": _class_means(class_scores(first_against_rest(sums["confusion"]))),
        "vs": scale | errors,
    }


def _lesions(sums: Tally, labels: LabelSet) -> dict[str, Any]:
    counts = [sums[name] for name in ("lesions", "found", "false")]
    sizes = {name: sums[f"size_{name}"] for name in ("lesions", "found", "images")}
    sizes["recall"] = ratio(sizes["found"], sizes["lesions"])
    sizes["dice"] = ratio(sums["size_dice"], sizes["images"])
    return {
        "lesions": {
            **_detection(*(count.sum(axis=-1) for count in counts)),
            "classes": _columns(_detection(*counts), labels.names, 1),
        },
        "negatives": {
            "images": sums["negatives"],
            "false_alarms": sums["alarms"],
            "false_alarm_rate": ratio(sums["alarms"], sums["negatives"]),
        },
        "by_size": _columns(sizes, SIZES),
        "with_background": {
            "miou": _class_means(class_scores(sums["confusion"]))["miou"],
            **{f"micro_{name}": value for name, value in micro_scores(sums["confusion"]).items()},
        },
    }


def _detection(lesions: Floats, found: Floats, false: Floats) -> dict[str, Floats]:
    # Without a lesion to find, precision could only be 0; the false-alarm rate speaks for those images.
    possible = lesions > 0
    return {
        "lesions": lesions,
        "found": found,
        "false_regions": false,
        "recall": ratio(found, lesions),
        "precision": ratio(found, (found + false) * possible),
        "f1": ratio(2 * found, (lesions + found + false) * possible),
    }


def _columns(arrays: dict[str, Floats], names: tuple[str, ...], first: int = 0) -> dict[str, Any]:
    return {
        names[index]: {name: values[..., index] for name, values in arrays.items()}
        for index in range(first, len(names))
    }


def _flattened(tree: dict[str, Any]) -> dict[Key, Floats]:
    flat: dict[Key, Floats] = {}
    for name, branch in tree.items():
        below = _flattened(branch) if isinstance(branch, dict) else {(): branch}
        flat.update({(name, *key): value for key, value in below.items()})
    return flat
