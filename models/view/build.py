"""Train the two networks behind the privacy gate, and bundle them.

    python models/view/build.py DATA WORK

DATA holds the sets that material.py names. The fonts are Debian's: fonts-dejavu, -liberation,
-freefont-ttf, -noto-core, -ocr-b, -terminus-otb, -unifont, -vlgothic and -wqy-microhei.
A stage whose weights lie in WORK is not trained again.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import material
import numpy as np
import torch
from bundle import bundle
from examples import UNKNOWN, Composer
from lettering import lines
from networks import LayoutNetwork, TextNetwork
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from mucosa.training.hardware import avoid_slow_kernels, keep_freed_memory

Loss = Callable[[nn.Module, Composer, int], Tensor]

_HARDEST_SHARE = 0.02
_FIXED_STATISTICS_FROM = 0.7
"""Crops and whole frames have batch statistics of their own. In use they share one set, so it learns that."""


def text_loss(network: nn.Module, composer: Composer, step: int) -> Tensor:
    pictures, truths = map(np.stack, zip(*(composer.close_up() for _ in range(32)), strict=True))
    logits = network(torch.from_numpy(pictures)).float()
    cover = functional.avg_pool2d(torch.from_numpy(truths)[:, None] / 255, 8)
    is_text = cover > 0.25
    losses = functional.binary_cross_entropy_with_logits(logits, is_text.float(), reduction="none")
    # Cells beside a line are blanked anyway, as its margin.
    is_far = functional.max_pool2d(cover, 3, 1, 1) == 0
    weights = 2 * is_text + is_far + 0.3 * ((cover == 0) & ~is_far)
    hardest = (losses * is_far).flatten().topk(int(_HARDEST_SHARE * losses.numel())).values
    return 3 * (losses * weights).mean() + 0.3 * hardest.mean()


def layout_loss(network: nn.Module, composer: Composer, step: int) -> Tensor:
    """Crops of the view and whole frames take turns, at the sizes that they have in use."""
    is_cropped = step % 3 > 0
    size, count = ((96, 96), 40) if is_cropped else ((160, 128), 20)
    shots, truths = zip(*(composer.monitor(size, is_cropped) for _ in range(count)), strict=True)
    view, scene = (out.float() for out in network(torch.from_numpy(np.stack([shot.rgb for shot in shots]))))
    truth = torch.from_numpy(np.stack(truths))[:, None, 1::4, 1::4]
    view = functional.interpolate(view, scale_factor=2.0, mode="bilinear")
    view_loss = functional.binary_cross_entropy_with_logits(view, (truth == 1).float(), (truth <= 1).float())
    outside, quality = torch.tensor([(shot.is_outside, shot.quality) for shot in shots]).T
    outside_loss = functional.binary_cross_entropy_with_logits(scene[:, 0], 0.005 + 0.99 * outside)
    quality_loss = functional.cross_entropy(scene[:, 1:], quality, ignore_index=UNKNOWN, reduction="sum")
    return (0.5 if is_cropped else 5) * view_loss + outside_loss + 0.6 * quality_loss / count


def train(
    network: nn.Module, loss_of: Loss, composer: Composer, minutes: float, rate: float, weights: Path
) -> None:
    """For `minutes` of CPU time, over which the learning rate rises and then falls to nothing."""
    avoid_slow_kernels(network)
    network.to(memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.02, fused=True)
    start, losses = time.process_time(), []
    while (done := (time.process_time() - start) / (60 * minutes)) < 1:
        optimiser.param_groups[0]["lr"] = rate * min(0.02 + done / 0.04, 1, (1 - done) / 0.75)
        if done > _FIXED_STATISTICS_FROM and isinstance(network, LayoutNetwork):
            network.eval()
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of(network, composer, len(losses))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3, foreach=True)
        optimiser.step()
        losses.append(loss.item())
        if len(losses) % 200 == 0:
            print(f"{done:.0%} step {len(losses)} loss {np.mean(losses[-200:]):.4f}", flush=True)
            _save(network, weights.with_suffix(".partial"))
    _save(network, weights)


def _save(network: nn.Module, path: Path) -> None:
    save_file({key: value.contiguous() for key, value in network.state_dict().items()}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--fonts", type=Path, default=Path("/usr/share/fonts"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    keep_freed_memory()
    cv2.setNumThreads(1)

    @cache
    def composer() -> Composer:
        rng = np.random.default_rng(0)
        pictures = material.inside_the_body(arguments.data), material.everyday(arguments.data)
        return Composer(*pictures, lines(arguments.fonts, 6000, rng), rng)

    stages = {
        "layout": (LayoutNetwork(pretrained=True), layout_loss, 9, 6e-4),
        "text": (TextNetwork(), text_loss, 8, 4e-3),
    }
    for name, (network, loss_of, minutes, rate) in stages.items():
        weights = arguments.work / f"{name}.safetensors"
        if not weights.exists():
            train(network, loss_of, composer(), minutes, rate, weights)
    bundle(arguments.work)


if __name__ == "__main__":
    main()
