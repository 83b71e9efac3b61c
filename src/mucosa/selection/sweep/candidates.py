"""From what a user asks to compare to a sweep's candidates, each with its recipe."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path

from mucosa.core.errors import MucosaError
from mucosa.selection.sweep.folder import Candidate
from mucosa.training.networks.architectures import YAN_ARCHITECTURES, YAN_ENCODERS
from mucosa.training.recipe import Recipe, built_in_names, load_recipe

DEFAULT_CANDIDATES: tuple[str, ...] = ("paper", "light")
_ARCHITECTURES = YAN_ARCHITECTURES | {"light": "Light"}


def candidates_for(asked: Iterable[str], shared: Recipe, size: int | None) -> list[Candidate]:
    """Every candidate has the `shared` recipe's budget, even one that brings a recipe of its own."""
    candidates: dict[str, Candidate] = {}
    for name, recipe in (found for text in asked for found in _recipes(text.strip(), shared)):
        recipe = recipe.changed(
            budget=shared.budget.model_dump(), input={} if size is None else {"size": size}
        )
        folder = re.sub(r"[^a-z0-9_]+", "-", name.lower().replace("+", "plus")).strip("-_") or "candidate"
        candidate = Candidate(name=name, folder=folder, recipe=recipe.model_dump(mode="json"))
        if candidates.setdefault(folder, candidate) != candidate:
            raise MucosaError(f"Two different candidates would both be named {name!r}; rename a recipe.")
    return list(candidates.values())


def _recipes(text: str, shared: Recipe) -> Iterator[tuple[str, Recipe]]:
    if text in built_in_names() or Path(text).suffix.lower() == ".toml":
        recipe = load_recipe(text)
        yield recipe.name, recipe
        return
    family, _, encoder = (part.strip() for part in text.partition("/"))
    family = _known(family, _ARCHITECTURES) or family.lower()
    if family not in (*_ARCHITECTURES, "paper"):
        raise MucosaError(
            f"Unknown candidate {text!r}. Give a recipe, or one of paper, {', '.join(_ARCHITECTURES)}, "
            "alone or with a timm encoder, as in unet/resnet18."
        )
    usual = [Recipe().network.encoder] if family == "light" else list(YAN_ENCODERS)
    encoders = [_known(encoder, YAN_ENCODERS) or encoder] if encoder else usual
    for architecture, name in product(YAN_ARCHITECTURES if family == "paper" else [family], encoders):
        title = YAN_ENCODERS.get(name) or encoder or name.partition(".")[0]
        recipe = shared.changed(network={"architecture": architecture, "encoder": name})
        yield f"{_ARCHITECTURES[architecture]} / {title}", recipe.model_copy(update={"description": ""})


def _known(text: str, titles: Mapping[str, str]) -> str | None:
    """The name that `text` stands for: a name with or without its tag, or a title, in any spelling."""
    spellings = {
        _plain(spelling): name
        for name, title in titles.items()
        for spelling in (name, name.partition(".")[0], title)
    }
    return spellings.get(_plain(text))


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())
