"""Outline polyps, score capsule cleanliness, and train on your own endoscopy annotations."""

import os

import lazy_loader

__version__ = "0.3.0"

# These libraries report usage unless told not to before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# The names in `__init__.pyi` load on first use, so that `mucosa --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
