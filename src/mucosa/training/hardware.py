"""Getting the most out of the machine at hand."""

import ctypes
import platform

import torch
from torch import Tensor, nn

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


class _ConvIn32Bits(nn.Conv2d):
    def forward(self, planes: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(planes)
        with torch.autocast("cpu", enabled=False):
            return super().forward(planes.float()).to(planes.dtype)


def avoid_slow_kernels(network: nn.Module) -> None:
    """On a CPU, strided and wide depthwise convolutions learn 2 to 17 times as fast in 32 bits as in 16."""
    for module in network.modules():
        is_depthwise = type(module) is nn.Conv2d and module.groups == module.in_channels > 1
        if is_depthwise and (module.stride[0] > 1 or module.kernel_size[0] > 3):
            module.__class__ = _ConvIn32Bits


def keep_freed_memory() -> None:
    """By default glibc hands each step's large buffers back to the kernel, and faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in _GLIBC_SETTINGS.items():
            ctypes.CDLL("libc.so.6").mallopt(setting, value)
