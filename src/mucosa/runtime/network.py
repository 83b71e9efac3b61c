"""One of a model's ONNX graphs, from a frame's field of view to logits."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from mucosa.core.engine import Engine
from mucosa.core.errors import InputError
from mucosa.core.frame import Frame, Pixels
from mucosa.core.segmentation import Logits, resize_planes
from mucosa.core.view import Box, FieldOfView
from mucosa.runtime.card import InputSpec
from mucosa.runtime.preprocess import network_input

_SURELY_BACKGROUND = 12


class Network:
    """The graph is loaded when it is first run: a recording and a still need different threads."""

    def __init__(self, path: Path, spec: InputSpec, device: str, threads: int) -> None:
        if not path.is_file():
            raise InputError(path, "not a usable ONNX model (no such file)")
        self._path, self._spec, self._device, self._threads = path, spec, device, threads

    @cached_property
    def engine(self) -> Engine:
        engine, size = Engine(self._path, self._device, self._threads), self._spec.size
        if any(isinstance(side, int) and side != size for side in engine.input_shape[:2]):
            raise InputError(self._path, f"does not take the input size on its card, {size} pixels")
        return engine

    def __call__(self, frame: Frame, view: FieldOfView, turns: int = 0, size: int | None = None) -> Logits:
        """Logits that span `view.box`. The network sees the picture so many quarter `turns` clockwise."""
        picture = network_input(
            frame, view, self._spec.model_copy(update={"size": size}) if size else self._spec
        )
        if not turns:
            return self.engine(picture)
        logits = self.engine(np.ascontiguousarray(np.rot90(picture, -turns)))
        return np.ascontiguousarray(np.rot90(logits, turns, axes=(1, 2)))


def remembering(network: Network) -> Callable[[Pixels], Logits]:
    """The network's engine, not run again on the input that it has just had. Threads may share it."""
    last: tuple[bytes, Logits] | None = None

    def logits_of(picture: Pixels) -> Logits:
        nonlocal last
        known, pixels = last, picture.tobytes()
        if known is None or known[0] != pixels:
            known = last = pixels, network.engine(picture)
        return known[1]

    return logits_of


def over_parts(view: FieldOfView, logits_of: Callable[[FieldOfView], Logits]) -> Logits:
    """Views that lie side by side are looked at one by one, and their logits are joined."""
    if not view.parts or view.crop:
        return logits_of(view)
    answers, whole = [logits_of(part) for part in view.parts], view.box
    classes, side = len(answers[0]), answers[0].shape[-1]
    across = side / min(part.box.width for part in view.parts)
    down = side / min(part.box.height for part in view.parts)
    joined = np.zeros((classes, round(whole.height * down), round(whole.width * across)), np.float32)
    joined[0] = _SURELY_BACKGROUND
    for part, logits in zip(view.parts, answers, strict=True):
        x, y, width, height = part.box
        cells = np.array([x - whole.x, y - whole.y, width, height]) * (across, down, across, down)
        area = joined[:, *Box(*cells.round().astype(int).tolist()).slices]
        area[:] = resize_planes(logits, (area.shape[1], area.shape[2]))
    return joined
