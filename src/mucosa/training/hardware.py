"""Getting the most out of the machine at hand."""

import ctypes
import platform

import torch

from mucosa.core.errors import MucosaError

_GLIBC_SETTINGS = {-1: 2**31 - 1, -2: 2**26, -3: 2**30}
"""M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD."""


def pick_accelerator(device: str) -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return "cuda" if available["cuda"] else "cpu"
    if not available.get(device):
        usable = ", ".join(name for name, present in available.items() if present)
        raise MucosaError(f"There is no {device!r} device to train on; this machine has: {usable}.")
    return device


def has_bfloat16(accelerator: str) -> bool:
    """In hardware: emulated, it is far slower than 32 bits."""
    if accelerator == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()


def keep_freed_memory() -> None:
    """By default glibc hands each step's large buffers back to the kernel, and faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in _GLIBC_SETTINGS.items():
            ctypes.CDLL("libc.so.6").mallopt(setting, value)
