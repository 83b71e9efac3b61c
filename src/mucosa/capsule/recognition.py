"""Whether a picture comes from a capsule at all. A cleanliness model gives shares for anything."""

from functools import cache
from pathlib import Path

from mucosa.core.engine import Engine
from mucosa.core.frame import Frame
from mucosa.core.view import FieldOfView
from mucosa.runtime.card import InputSpec
from mucosa.runtime.preprocess import network_input

GRAPH = Path(__file__).with_name("recogniser.onnx")
INPUT = InputSpec(size=128)


def is_from_capsule(frame: Frame, view: FieldOfView) -> bool:
    """It goes by the tissue and its lighting: a colonoscopy still may well be square, and as small."""
    other, capsule = _engine()(network_input(frame, view, INPUT)).ravel()
    return bool(capsule > other)


@cache
def _engine() -> Engine:
    return Engine(GRAPH, "cpu", 1)
