"""Outline polyps, score capsule cleanliness, and train on your own endoscopy annotations."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# These libraries report usage unless told not to before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# Names load on first use, so that `mucosa --help` does not wait for NumPy.
_HOMES = {
    "InputError": "core.errors",
    "LabelSet": "core.labels",
    "MucosaError": "core.errors",
    "Region": "core.segmentation",
    "Segmentation": "core.segmentation",
    "Segmenter": "runtime.segmenter",
    "demo": "jobs.demo",
    "evaluate": "jobs.evaluate",
    "export": "jobs.export",
    "import_dataset": "jobs.import_dataset",
    "load": "runtime.segmenter",
    "models": "runtime.store",
    "rank": "jobs.rank",
    "sample": "jobs.sample",
    "score": "jobs.score",
    "segment": "jobs.segment",
    "serve": "viewer.serve",
    "sweep": "jobs.sweep",
    "torch_module": "jobs.train",
    "train": "jobs.train",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mucosa.core.errors import InputError as InputError
    from mucosa.core.errors import MucosaError as MucosaError
    from mucosa.core.labels import LabelSet as LabelSet
    from mucosa.core.segmentation import Region as Region
    from mucosa.core.segmentation import Segmentation as Segmentation
    from mucosa.jobs.demo import demo as demo
    from mucosa.jobs.evaluate import evaluate as evaluate
    from mucosa.jobs.export import export as export
    from mucosa.jobs.import_dataset import import_dataset as import_dataset
    from mucosa.jobs.rank import rank as rank
    from mucosa.jobs.sample import sample as sample
    from mucosa.jobs.score import score as score
    from mucosa.jobs.segment import segment as segment
    from mucosa.jobs.sweep import sweep as sweep
    from mucosa.jobs.train import torch_module as torch_module
    from mucosa.jobs.train import train as train
    from mucosa.runtime.segmenter import Segmenter as Segmenter
    from mucosa.runtime.segmenter import load as load
    from mucosa.runtime.store import models as models
    from mucosa.viewer.serve import serve as serve


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mucosa' has no attribute {name!r}")
    return getattr(import_module(f"mucosa.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
