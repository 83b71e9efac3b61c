"""Ju et al.'s way to build a dataset: distinct frames, evenly over the ten stages and across studies."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from mucosa.capsule.analysis import stage_of
from mucosa.capsule.recording import StudyFrame
from mucosa.capsule.visualization import shares_of
from mucosa.core.frame import Pixels
from mucosa.core.segmentation import Segmentation
from mucosa.data.duplicates import fingerprint, near_duplicates


@dataclass(frozen=True, slots=True)
class Candidate:
    study: str
    frame: int
    time_s: float | None
    clean: float
    stage: int
    fingerprint: Pixels = field(repr=False, compare=False)

    @classmethod
    def of(cls, study: str, frame: StudyFrame, result: Segmentation) -> "Candidate":
        clean = shares_of(result)[0]
        return cls(
            study, frame.number, frame.time_s, clean, int(stage_of(clean)), fingerprint(result.frame.rgb)
        )


def shortlist(candidates: list[Candidate], per_stage: int, rng: np.random.Generator) -> list[Candidate]:
    """One study's distinct frames in random order, no more of a stage than could ever be picked."""
    kept, counts = [], Counter[int]()
    for candidate in _distinct([candidates[index] for index in rng.permutation(len(candidates))]):
        counts[candidate.stage] += 1
        if counts[candidate.stage] <= per_stage:
            kept.append(candidate)
    return kept


def pick(candidates: list[Candidate], per_stage: int) -> list[Candidate]:
    """Up to `per_stage` of each stage. The studies take turns, beginning with those that gave least so far.

    A stage that runs short stays short: filling up from the others would undo the balance.
    """
    pools: dict[int, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in _distinct(candidates):
        pools[candidate.stage][candidate.study].append(candidate)
    picked: list[Candidate] = []
    given = Counter[str]()
    for pool in pools.values():
        in_turns = sorted(
            (turn, given[study], study) for study, members in pool.items() for turn in range(len(members))
        )
        for turn, _, study in in_turns[:per_stage]:
            picked.append(pool[study][turn])
            given[study] += 1
    return picked


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Without near-duplicates, and rarest stage first, so that a rare stage keeps its copy."""
    sizes = Counter(candidate.stage for candidate in candidates)
    ordered = sorted(candidates, key=lambda candidate: sizes[candidate.stage])
    repeats = {max(pair) for pair in near_duplicates([candidate.fingerprint for candidate in ordered])}
    return [candidate for index, candidate in enumerate(ordered) if index not in repeats]
