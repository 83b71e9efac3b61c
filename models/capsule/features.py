"""Frozen DINOv2-small patch features, cached a frame at a time."""

from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from frames import SIZE

from mucosa.media.stills import read_image
from mucosa.training.hardware import has_bfloat16, keep_freed_memory

PATCHES = SIZE // 14
_BLOCKS = (3, 7, 11)


def patch_features(data: Path, names: list[str], cache: Path) -> np.ndarray:
    """N x 16 x 16 x 1152, from an early, a middle and the last block."""
    files = {name: cache / f"{name}.npy" for name in names}
    missing = {data / name: file for name, file in files.items() if not file.exists()}
    if missing:
        _extract(missing)
    return np.stack([np.load(files[name]) for name in names])


@torch.inference_mode()
def _extract(files: dict[Path, Path]) -> None:
    keep_freed_memory()
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=SIZE).eval()
    mean, deviation = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    for picture, file in files.items():
        rgb = cv2.resize(read_image(picture), (SIZE, SIZE), interpolation=cv2.INTER_AREA)
        batch = ((torch.from_numpy(rgb) / 255 - mean) / deviation).permute(2, 0, 1)[None]
        with torch.autocast("cpu", torch.bfloat16, has_bfloat16("cpu")):
            blocks = network.forward_intermediates(batch, _BLOCKS, norm=True, intermediates_only=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, torch.cat(blocks, dim=1)[0].permute(1, 2, 0).half().numpy())
