"""The mask that a review has established for a picture, where it has established one."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.polyps.review.edits import Edits
from mucosa.polyps.review.findings import EditedFinding
from mucosa.polyps.review.outlining import Line, filled


def settled_moments(edits: Edits, findings: list[EditedFinding]) -> list[int]:
    """The pictures that hold a right outline and no wrong one, and those that are said to hold no polyp.

    To reject a finding is not to say that: the polyp may lie beside it, or be the very thing.
    """
    right = {moment for pair in _with_speakers(findings) for moment in _right_outlines(*pair)}
    wrong = {finding.moment for finding in findings if finding.verdict == "wrong_outline"}
    negatives = {moment for moment, holds_polyp in edits.holds_polyp.items() if not holds_polyp}
    return sorted((right - wrong) | negatives)


def outlines_on(
    moment: int, findings: list[EditedFinding], predicted: Mapping[int, Sequence[Line]]
) -> dict[int, Sequence[Line]]:
    """By finding: its outline on a picture as the reviewer left it, or else as the model drew it."""
    outlines: dict[int, Sequence[Line]] = {}
    for number, lines in predicted.items():
        # The parts of a split finding share the model's outlines, each for its own time.
        if parts := [finding for finding in findings if finding.predicted == number]:
            outlines[min(parts, key=lambda part: part.distance_s(moment / 1000)).number] = lines
    return outlines | {f.number: f.edit.outlines[moment] for f in findings if moment in f.edit.outlines}


def true_mask(
    shape: tuple[int, int],
    moment: int,
    findings: list[EditedFinding],
    predicted: Mapping[int, Sequence[Line]],
    regions: Sequence[Line],
    labels: LabelSet,
) -> Pixels:
    """For a settled picture that holds a polyp. What nobody has judged in it is not counted.

    `predicted` holds the model's outlines on it by finding, and `regions` all that the model marked.
    """
    mask, owned = np.zeros(shape, np.uint8), filled([ln for own in predicted.values() for ln in own], shape)
    for region in (filled([line], shape) for line in regions):
        if not cv2.countNonZero(region & owned):
            mask[region > 0] = IGNORE
    outlines, known = outlines_on(moment, findings, predicted), []
    for finding, speaker in _with_speakers(findings):
        lines = outlines.get(finding.number, ())
        if moment in _right_outlines(finding, speaker):
            known.append((lines, labels.index(speaker.label)))
        elif speaker.verdict != "not_polyp":
            mask[filled(lines, shape) > 0] = IGNORE
    for lines, value in known:
        mask[filled(lines, shape) > 0] = value
    return mask


def _right_outlines(finding: EditedFinding, speaker: EditedFinding) -> set[int]:
    """The pictures with an outline that was drawn, or accepted alone or as a part of the same polyp."""
    if not speaker.shows_polyp:
        return set()
    is_accepted = speaker.verdict == "accepted" and speaker.moment == finding.moment
    return {*finding.edit.outlines, *([finding.moment] if is_accepted else [])}


def _with_speakers(findings: list[EditedFinding]) -> list[tuple[EditedFinding, EditedFinding]]:
    """Each finding, and the one whose verdict and label hold for it."""
    by_number = {finding.number: finding for finding in findings}
    return [(finding, by_number[finding.edit.merged_into or finding.number]) for finding in findings]
