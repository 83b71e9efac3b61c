from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.runtime.card import ModelCard


@dataclass(frozen=True)
class _Cards:
    cards: list["ModelCard"]

    def to_json(self) -> dict[str, Any]:
        return {"models": [card.model_dump(exclude={"training_pictures"}) for card in self.cards]}


def command(
    names: Annotated[list[str] | None, typer.Argument(help="Models whose whole card to show.")] = None,
    as_json: console.Json = False,
) -> None:
    """List the bundled models, or show a model's card."""
    from mucosa.runtime.store import models

    console.run(lambda _: _Cards(models(*names or [])), _show_cards if names else _list_models, as_json)


def _list_models(found: _Cards) -> None:
    for card in found.cards:
        print(f"{card.name} ({', '.join(card.labels)})\n  {card.description}")
    print("\n`mucosa models NAME` shows a model's data, figures and limits.")


def _show_cards(found: _Cards) -> None:
    import yaml

    hidden: dict[str, Any] = {
        "format_version": True,
        "recipe": True,
        "training_pictures": True,
        "training": {"history"},
    }
    shown = [card.model_dump(mode="json", exclude=hidden) for card in found.cards]
    print(yaml.safe_dump_all(shown, sort_keys=False, allow_unicode=True, default_flow_style=None), end="")
