"""An endless, seeded stream of augmented training examples."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch.utils.data import IterableDataset, get_worker_info

from mucosa.core.frame import Pixels
from mucosa.training.augmentation.appearance import vary_appearance, vary_lesions
from mucosa.training.augmentation.distractors import unreadable, with_distractor
from mucosa.training.augmentation.geometry import (
    Example,
    lesion_free_part,
    paste_lesion,
    warp,
    with_decoy,
    without_lesions,
)
from mucosa.training.prepared import Prepared
from mucosa.training.recipe import Recipe

WHOLE, PART = 0, 1
"""The rows of `difficulty`: a picture itself, and its lesion-free parts."""
_RECOLOURED_LESIONS = 0.3
_DECOYS = 0.5
_ROUND = 512
"""Examples drawn at once, and so how soon sampling reacts to what the network finds hard."""
_EASIEST, _HARDEST = 0.05, 1.0
"""Bounds on a picture's loss as a weight: easy ones still come up, and wrong labels do not take over."""


class Examples(IterableDataset):
    """Yields picture, target and the slot of `difficulty` that the example's loss belongs to."""

    def __init__(self, data: Prepared, recipe: Recipe, seed: int) -> None:
        self._data = data
        self._recipe = recipe
        self._seed = seed
        self._for_lesions = data.labels.task.has_lesions
        self._positives = np.flatnonzero(data.has_lesion)
        self.start = 0
        """Examples seen before this stream begins, so that a resumed run does not repeat them."""
        self.difficulty = torch.full((2, len(data)), _HARDEST)
        self.share_done = torch.zeros(())

    def share_with_workers(self) -> None:
        """Let other processes see what the loop writes here."""
        self.difficulty.share_memory_()
        self.share_done.share_memory_()

    def __iter__(self) -> Iterator[tuple[Pixels, Pixels, int]]:
        worker = get_worker_info()
        for turn in count():
            rng = default_rng([self._seed, self.start, worker.id if worker else 0, turn])
            for slot in self._draw(rng):
                if example := self._example(*divmod(slot, len(self._data)), rng):
                    yield *example, slot

    def record(self, slots: torch.Tensor, losses: torch.Tensor) -> None:
        known = self.difficulty.view(-1)
        known[slots] = (0.3 * known[slots] + 0.7 * losses).clamp(_EASIEST, _HARDEST)

    def _draw(self, rng: Generator) -> list[int]:
        sampling = self._recipe.sampling
        counted = self._data.areas.any(axis=1)
        weights = self.difficulty.numpy().astype(float) ** sampling.hard_examples * counted
        if sampling.lesion_free and self._for_lesions:
            weights = self._with_negatives(weights, sampling.lesion_free)
        elif sampling.hard_examples:
            weights[PART] = 0
        else:
            return rng.permutation(np.flatnonzero(counted)).tolist()
        expected = _ROUND * weights.ravel() / weights.sum()
        # Systematic sampling: no picture is drawn more often than its weight asks.
        order = rng.permutation(expected.size)
        picks = np.searchsorted(np.cumsum(expected[order]), np.arange(_ROUND - 1) + rng.random())
        return rng.permutation(order[picks]).tolist()

    def _with_negatives(self, weights: np.ndarray, share: float) -> np.ndarray:
        positive = self._data.has_lesion
        sources = [sample.attributes.get("source") for sample in self._data.samples]
        sizes = Counter(source for source, has in zip(sources, positive, strict=True) if not has)
        # Large sources of negatives are damped, or the network learns to recognise the source.
        negatives = weights[WHOLE] * ~positive / np.sqrt([max(sizes[source], 1) for source in sources])
        # A handful of negatives must not be seen many times as often as the other pictures.
        from_negatives = min(share * 2 / 3, 4 * np.count_nonzero(negatives) / len(positive))
        whole = _scaled(weights[WHOLE] * positive, 1 - share) + _scaled(negatives, from_negatives)
        return np.stack([whole, _scaled(weights[PART] * positive, share - from_negatives)])

    def _example(self, kind: int, index: int, rng: Generator) -> Example | None:
        settings, size = self._recipe.augmentation.at(float(self.share_done)), self._recipe.input.size
        example = self._data[index]
        covers = self._for_lesions and settings.cover > 0 and rng.random() < settings.cover
        if kind == PART:
            negative = (covers and without_lesions(example, rng)) or lesion_free_part(example, rng)
            if negative is None:
                return None
            example = negative
        elif covers and rng.random() < _DECOYS:
            example = with_decoy(example, rng)
        if self._for_lesions and rng.random() < settings.paste:
            example = paste_lesion(example, self._data[rng.choice(self._positives)], rng)
        picture, target = warp(example, min(settings.crop or size, size), settings, rng)
        if self._for_lesions:
            target[0][(picture[..., 0] == 0) & ~target.any(axis=0)] = 255  # Black padding holds no lesion.
            if rng.random() < _RECOLOURED_LESIONS * settings.colour:
                picture = vary_lesions(picture, target, rng)
            if rng.random() < settings.distractors and not target[1:].any():
                picture, target = unreadable((picture, target), rng)
            elif rng.random() < settings.distractors / 2:
                picture, target = with_distractor((picture, target), rng)
        return vary_appearance(picture, settings, rng), target


def _scaled(weights: np.ndarray, total: float) -> np.ndarray:
    return weights * total / weights.sum() if weights.any() else weights
