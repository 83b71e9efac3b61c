"""A model's card: how to run it, what it learned from, and how well it does."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mucosa import __version__
from mucosa.core.labels import StoredLabels

CARD_FILE = "card.json"
ONNX_FILE = "model.onnx"
WEIGHTS_FILE = "weights.safetensors"


class InputSpec(BaseModel):
    """How a picture becomes the network's input: N x size x size x 3, 8-bit RGB."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    size: int = Field(256, ge=32, le=2048)
    crop: Literal["view", "centre", "none"] = "view"
    """The field of view; Ju et al.'s central 512 of 576 pixels; or the whole picture."""
    interpolation: Literal["area", "bicubic"] = "area"


class Decision(BaseModel):
    """How probabilities become lesions."""

    second_look: bool = False
    """Run the network again on a close-up of a small or doubtful find, and average the two answers."""
    threshold: float = Field(0.5, gt=0, lt=1)
    """The probability at which an outline is drawn."""
    min_confidence: float = Field(0.0, ge=0, le=1)
    """Regions below this confidence are dropped."""
    calibration: tuple[float, float, float] = (1.0, 0.0, 0.0)
    """Weights of a region's peak logit and of the log of its share of the view, and a bias."""


class DataCredit(BaseModel):
    name: str
    authors: str = ""
    terms: str = ""
    samples: int


class ModelCard(StoredLabels):
    name: str
    description: str = ""
    mucosa_version: str = __version__
    input: InputSpec
    decision: Decision = Decision()
    training_data: list[DataCredit] = []
    recipe: dict[str, Any] = {}
    training: dict[str, Any] = {}
    """Samples seen, minutes, parameters, and the model that it started or learned from."""
    metrics: dict[str, Any] = {}
    limits: list[str] = []
    """What a user must know before trusting the model. Reports repeat these."""
