"""A model's card: how to run it, what it learned from, and how well it does."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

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
    interpolation: Literal["area", "linear", "bicubic"] = "area"
    """`linear` is the quickest, and reads only four pixels for each of the input's."""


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


class Companion(BaseModel):
    """A further network, with a say in whether a pixel is a lesion. The main one has the weight left over."""

    file: str = Field(pattern=r"^(\.\./[\w-]+/)?[\w-]+\.onnx$")
    """In the model's folder. Bundled models share theirs, as `../NAME/model.onnx`."""
    input: InputSpec
    weight: float = Field(gt=0, le=1)
    confirms: bool = False
    """It is too slow for every frame of a video, so it looks a few times a second."""
    video_size: int | None = Field(None, ge=32, le=2048)
    """The side at which it confirms, if its graph takes any size."""


class DataCredit(BaseModel):
    name: str
    authors: str = ""
    terms: str = ""
    samples: int

    @property
    def is_credited(self) -> bool:
        """Whether somebody wrote it for others to read. Format 1 named the rest after local folders."""
        return bool(self.authors or self.terms)


class ModelCard(StoredLabels):
    name: str
    description: str = ""
    mucosa_version: str = __version__
    input: InputSpec
    companions: list[Companion] = []
    decision: Decision = Decision()
    training_data: list[DataCredit] = []
    training_pictures: str = Field("", repr=False)
    """Fingerprints by which `evaluate` knows them again. No picture can be rebuilt from one."""
    recipe: dict[str, Any] = {}
    training: dict[str, Any] = {}
    """Samples seen, minutes, parameters, and the model that it started or learned from."""
    metrics: dict[str, Any] = {}
    limits: list[str] = []
    """What a user must know before trusting the model. Reports repeat these."""

    @model_validator(mode="after")
    def _weights_add_up(self) -> "ModelCard":
        confirming = sum(each.weight for each in self.companions if each.confirms)
        if sum(each.weight for each in self.companions) > 1 + 1e-6 or confirming >= 1:
            raise ValueError("the companions' weights leave none for the networks that see every frame")
        return self

    @property
    def graphs(self) -> list[str]:
        return [ONNX_FILE, *(each.file for each in self.companions)]
