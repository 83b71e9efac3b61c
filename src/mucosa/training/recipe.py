"""A recipe: everything about a training run but its data. Reading one needs no torch."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_bytes, validated
from mucosa.runtime.card import CARD_FILE, WEIGHTS_FILE, InputSpec
from mucosa.runtime.store import read_card

BUILT_IN = Path(__file__).parent / "recipes"
_MAX_BYTES = 2**20
_ALWAYS_CHOSEN = ("budget.minutes", "budget.samples")

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class NetworkSpec(_Section):
    architecture: str = "light"
    encoder: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    """A timm name."""
    pretrained: bool = True
    frozen_stages: int = Field(0, ge=0)
    """Early encoder stages (for `dinov2`, blocks) that keep their weights, which makes steps cheaper."""


class Budget(_Section):
    """How long to train. `minutes` or `samples`, whichever runs out first, overrule `epochs`."""

    epochs: Positive = 60
    samples: Count | None = None
    minutes: Positive | None = None
    checks: Count = 10
    """How often, evenly spaced, the network is scored on the validation split."""
    keep: Literal["best", "last"] = "best"
    """Which weights become the model. `last` suits a long run, whose validations differ only by chance."""


class Optimiser(_Section):
    name: Literal["adam", "adamw", "muon"] = "adamw"
    rate: Positive = 2e-3
    encoder_rate: Positive | None = None
    fine_tuning_factor: Positive = 0.4
    """Scales both rates when training starts from another model."""
    weight_decay: float = Field(0.0, ge=0)
    schedule: Literal["constant", "linear", "polynomial"] = "linear"
    warmup: Share = 0.0
    clip: Positive | None = None
    averaging: bool = False
    """Check and keep a running average of the weights, which is good long before the rate has decayed."""
    batch: int = Field(16, ge=2)
    micro_batch: int | None = Field(None, ge=2)
    """Pictures in memory at once; gradients are accumulated up to `batch`."""


class Loss(_Section):
    """The weight of each term."""

    cross_entropy: float = Field(0.0, ge=0)
    class_balanced: bool = False
    dice: float = Field(0.0, ge=0)
    """Dice of each picture on its own, so that small lesions count as much as large ones."""
    batch_dice: float = Field(0.0, ge=0)
    presence: float = Field(0.0, ge=0)
    """Whether the most suspicious spot of a picture agrees with its having a lesion at all."""
    shares: float = Field(0.0, ge=0)
    """How far each class's share of the picture is off, which is what a cleanliness score is made of."""


class Augmentation(_Section):
    crop: int | None = Field(None, ge=32)
    """Train on windows of this many pixels, at the input's scale: cheaper than the whole input."""
    flips: bool = False
    rotation: float = Field(0.0, ge=0, le=180)
    zoom: tuple[Positive, Positive] = (1.0, 1.0)
    shift: Share = 0.0
    follow_lesions: bool = False
    """Move a window that would miss the picture's lesions until it shows them."""
    colour: float = Field(0.0, ge=0, le=2)
    video_faults: Share = 0.0
    """The chance of each of blur, interlace combing, colour fringes, overexposure, noise and compression."""
    paste: Share = 0.0
    """The chance that a lesion from another picture is pasted in, smaller."""
    cover: Share = 0.0
    """The chance that a negative made from a picture with lesions covers them instead of leaving them out."""
    distractors: Share = 0.0
    """The chance that a negative becomes wall contact or a smear; half that, of an instrument or a jet."""
    ramp: Share = 0.0
    """`colour`, `video_faults` and `paste` grow to full strength over this share of a first training."""

    def at(self, share_done: float) -> "Augmentation":
        strength = min(1.0, 0.2 + 0.8 * share_done / self.ramp) if self.ramp else 1.0
        weakened = {name: strength * getattr(self, name) for name in ("colour", "video_faults", "paste")}
        return self.model_copy(update=weakened)


class Sampling(_Section):
    """Left at zero, every picture is seen once an epoch."""

    lesion_free: Share = 0.0
    """The share of negatives: two thirds pictures without a lesion, the rest lesion-free parts of others."""
    hard_examples: float = Field(0.0, ge=0, le=2)
    """Draw pictures in proportion to their recent loss, to this power."""
    teacher_weight: Share = 0.3
    """How much a teacher's opinion counts where there is a mask. Elsewhere it counts alone."""


class Export(_Section):
    threshold: float | None = Field(None, gt=0, lt=1)
    """Fixes the threshold. Without it, threshold and confidence are fitted on the validation split."""
    miss_cost: Positive = 4
    """How many false regions a missed lesion weighs, when the minimum confidence is chosen."""
    false_alarm_limit: Share = 1
    """The minimum confidence is high enough that at most this share of validation negatives is marked."""
    negative_weight: Count = 1
    """In calibration, a picture without a lesion counts so many times. An examination is mostly such."""
    second_look: bool = False
    """For lesions: a little more accurate, and half as fast on a picture with a small or doubtful find."""
    weight_bits: Literal[8, 32] = 32
    compute_bits: Literal[8, 32] = 32
    """8 makes `light` and `dinov2` half as fast again on a CPU. It is dropped if it costs accuracy."""


class Recipe(_Section):
    name: str = "custom"
    description: str = ""
    extends: str | None = None
    """The built-in recipe that supplies the settings not `chosen`, which an upgrade may retune."""
    chosen: tuple[str, ...] = ()
    """The settings that the user gave, as `section.setting`."""
    network: NetworkSpec = NetworkSpec()
    input: InputSpec = InputSpec()
    budget: Budget = Budget()
    optimiser: Optimiser = Optimiser()
    loss: Loss = Loss(cross_entropy=1)
    augmentation: Augmentation = Augmentation()
    sampling: Sampling = Sampling()
    export: Export = Export()

    def changed(self, **sections: Mapping[str, object]) -> "Recipe":
        """A copy with some settings of some sections replaced."""
        return self.inheriting(**sections).model_copy(update={"chosen": _named(sections, self.chosen)})

    def inheriting(self, **sections: Mapping[str, object]) -> "Recipe":
        """As `changed`, for settings that come from a model or another recipe rather than from the user."""
        return validated(Recipe, _merged(self.model_dump(), sections), f"recipe {self.name}")

    def stands_for(self, asked: "Recipe") -> bool:
        """Whether this stored recipe is what is asked for again, whatever an upgrade has retuned since."""
        stored, wanted = self.model_dump(), asked.model_dump()
        compared = _named({} if asked.extends else wanted, (*self.chosen, *asked.chosen, *_ALWAYS_CHOSEN))
        return (
            self.name == asked.name
            and self.extends in (asked.extends, None)  # Format 1 did not store it.
            and all(stored[part][key] == wanted[part][key] for part, key in (n.split(".") for n in compared))
        )


def load_recipe(recipe: "PathLike | Recipe") -> Recipe:
    """A built-in recipe by name, or a TOML file. A file may start from a built-in one with `extends`."""
    if isinstance(recipe, Recipe):
        return recipe
    path = BUILT_IN / f"{recipe}.toml" if recipe in built_in_names() else Path(recipe)
    if not path.is_file():
        raise InputError(path, f"neither a recipe file nor a built-in recipe ({', '.join(built_in_names())})")
    try:
        settings = tomllib.loads(read_bytes(path, _MAX_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid TOML ({error})") from error
    base = settings.get("extends")
    if base is not None and base not in built_in_names():
        raise InputError(path, f"extends: {base!r} is not one of {', '.join(built_in_names())}")
    inherited = load_recipe(base).model_dump() if base else {}
    origin = {"extends": path.stem} if path.parent == BUILT_IN else {"chosen": _named(settings)}
    return validated(Recipe, _merged(inherited, {"name": path.stem, **settings, **origin}), path)


def stored_recipe(folder: Path) -> Recipe:
    """The recipe of a model that can be fine-tuned."""
    if not (folder / WEIGHTS_FILE).is_file():
        raise InputError(folder, f"has no {WEIGHTS_FILE}: it can run and teach, but not be fine-tuned")
    return validated(Recipe, read_card(folder).recipe, folder / CARD_FILE)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def _named(sections: Mapping[str, object], others: Iterable[str] = ()) -> tuple[str, ...]:
    tables = {part: table for part, table in sections.items() if isinstance(table, Mapping)}
    return tuple(sorted({*others, *(f"{part}.{key}" for part, table in tables.items() for key in table)}))


def _merged(base: dict, changes: dict) -> dict:
    both = {
        key for key, value in changes.items() if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | changes | {key: base[key] | changes[key] for key in both}
