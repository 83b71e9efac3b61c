"""Outline polyps, score capsule cleanliness, and train on your own endoscopy annotations."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# These libraries report usage unless told not to before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# Names load on first use, so that `mucosa --help` does not wait for NumPy.
_HOMES = {
    "Cohort": "capsule.cohort",
    "Finding": "polyps.finding",
    "Frame": "core.frame",
    "InputError": "core.errors",
    "LabelSet": "core.labels",
    "ModelCard": "runtime.card",
    "MucosaError": "core.errors",
    "Recipe": "training.recipe",
    "Region": "core.segmentation",
    "Segmentation": "core.segmentation",
    "Segmenter": "runtime.segmenter",
    "Study": "capsule.study",
    "Summary": "polyps.results.summary",
    "Task": "core.task",
    "Tracker": "polyps.tracker",
    "demo": "phantoms.demo",
    "evaluate": "evaluation.evaluate",
    "export": "training.export",
    "import_dataset": "data.importing.import_dataset",
    "load": "runtime.segmenter",
    "models": "runtime.store",
    "rank": "selection.rank",
    "read_frames": "media.sources",
    "sample": "capsule.sample",
    "score": "capsule.score",
    "segment": "polyps.segment",
    "serve": "viewer.serve",
    "sweep": "selection.sweep.sweep",
    "torch_module": "training.train",
    "train": "training.train",
}

if TYPE_CHECKING:
    from mucosa.capsule.cohort import Cohort as Cohort
    from mucosa.capsule.sample import sample as sample
    from mucosa.capsule.score import score as score
    from mucosa.capsule.study import Study as Study
    from mucosa.core.errors import InputError as InputError
    from mucosa.core.errors import MucosaError as MucosaError
    from mucosa.core.frame import Frame as Frame
    from mucosa.core.labels import LabelSet as LabelSet
    from mucosa.core.segmentation import Region as Region
    from mucosa.core.segmentation import Segmentation as Segmentation
    from mucosa.core.task import Task as Task
    from mucosa.data.importing.import_dataset import import_dataset as import_dataset
    from mucosa.evaluation.evaluate import evaluate as evaluate
    from mucosa.media.sources import read_frames as read_frames
    from mucosa.phantoms.demo import demo as demo
    from mucosa.polyps.finding import Finding as Finding
    from mucosa.polyps.results.summary import Summary as Summary
    from mucosa.polyps.segment import segment as segment
    from mucosa.polyps.tracker import Tracker as Tracker
    from mucosa.runtime.card import ModelCard as ModelCard
    from mucosa.runtime.segmenter import Segmenter as Segmenter
    from mucosa.runtime.segmenter import load as load
    from mucosa.runtime.store import models as models
    from mucosa.selection.rank import rank as rank
    from mucosa.selection.sweep.sweep import sweep as sweep
    from mucosa.training.export import export as export
    from mucosa.training.recipe import Recipe as Recipe
    from mucosa.training.train import torch_module as torch_module
    from mucosa.training.train import train as train
    from mucosa.viewer.serve import serve as serve
else:
    # Hidden from type checkers, to which it would make any misspelt name valid.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mucosa' has no attribute {name!r}")
        return getattr(import_module(f"mucosa.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
