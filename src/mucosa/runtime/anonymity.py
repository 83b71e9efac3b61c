"""Cards that can be handed on. Folders, runs and recipes are often named after patients."""

from collections.abc import Iterable

from mucosa.runtime.card import DataCredit, ModelCard
from mucosa.runtime.store import bundled_names

OWN_PICTURES = "Own pictures"
EARLIER_PICTURES = "Pictures of earlier models"
LOCAL_MODEL = "a local model"
INHERITED = "It learned from the model {}, whose limits may still apply."


def without_local_names(card: ModelCard) -> ModelCard:
    """Counts and credits stay. The card's own `name` is left to the caller."""
    parents = {role: card.training[role] for role in ("init", "teacher") if role in card.training}
    local = {role: name for role, name in parents.items() if name not in bundled_names()}
    named = {INHERITED.format(name) for name in local.values()}
    unnamed = "It learned from a local model, whose limits may still apply."
    return card.model_copy(
        update={
            "training_data": pooled(card.training_data, OWN_PICTURES, keep=EARLIER_PICTURES),
            "training": card.training | dict.fromkeys(local, LOCAL_MODEL),
            "recipe": card.recipe and card.recipe | {"name": card.recipe.get("extends") or "custom"},
            "limits": list(dict.fromkeys(unnamed if limit in named else limit for limit in card.limits)),
        }
    )


def pooled(credits: Iterable[DataCredit], name: str, keep: str | None = None) -> list[DataCredit]:
    """Each credit once, and the pictures that nobody has credited as one count under `name`."""
    named, count = {}, 0
    for credit in credits:
        if credit.is_credited or credit.name == keep:
            named[credit.name, credit.authors] = credit
        else:
            count += credit.samples
    return [*named.values(), *([DataCredit(name=name, samples=count)] if count else [])]
