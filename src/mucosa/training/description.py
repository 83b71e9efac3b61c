"""The card of a network that has just been trained."""

from pathlib import Path

from mucosa.core.parallel import map_ahead
from mucosa.data.training_pictures import fingerprint_pictures, join_fingerprints
from mucosa.media.stills import read_image
from mucosa.runtime.anonymity import EARLIER_PICTURES, INHERITED, OWN_PICTURES, pooled, without_local_names
from mucosa.runtime.card import DataCredit, Decision, ModelCard
from mucosa.runtime.store import read_card
from mucosa.training.checkpoint import Position
from mucosa.training.loop import TrainingPlan
from mucosa.training.recipe import Recipe


def describe(
    name: str, plan: TrainingPlan, position: Position, recipe: Recipe, roles: dict[str, Path | None]
) -> ModelCard:
    """`roles` are the models that it started and learned from. Their data, and its terms, live on in it."""
    parents = {role: read_card(path) for role, path in roles.items() if path}
    distinct = {path: parents[role] for role, path in roles.items() if path}.values()
    labels, samples = plan.train.labels, plan.train.samples
    credits = pooled((credit for card in distinct for credit in card.training_data), EARLIER_PICTURES)
    pictures = fingerprint_pictures(map_ahead(lambda sample: read_image(sample.image), samples))
    kept = position.kept(recipe.budget)
    card = ModelCard(
        name=name,
        description=recipe.description,
        task=labels.task,
        labels=list(labels.names),
        input=recipe.input,
        decision=Decision(
            second_look=recipe.export.second_look and labels.task.has_lesions,
            threshold=recipe.export.threshold or 0.5,
        ),
        training_data=[*credits, DataCredit(name=OWN_PICTURES, samples=len(samples))],
        training_pictures=join_fingerprints(pictures, *(card.training_pictures for card in distinct)),
        recipe=recipe.model_dump(mode="json"),
        training={
            "samples_seen": position.samples,
            "kept_at": kept.samples,
            "minutes": round(position.seconds / 60, 2),
            "seed": plan.seed,
            **{role: parent.name for role, parent in parents.items()},
            "history": [validation.model_dump() for validation in position.history],
        },
        metrics={
            "validation": kept.model_dump(include={"val_dice", "false_alarm_rate"})
            | {"samples": len(plan.val)}
        },
        limits=[INHERITED.format(parent.name) for parent in distinct if parent.limits],
    )
    return without_local_names(card)
