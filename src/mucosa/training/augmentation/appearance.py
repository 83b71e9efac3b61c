"""Augmentations that imitate other endoscopes and the faults of real video."""

import cv2
import numpy as np
from numpy.random import Generator

from mucosa.core.frame import Pixels
from mucosa.training.recipe import Augmentation

_LUMA = np.array([0.299, 0.587, 0.114])


def vary_appearance(picture: Pixels, settings: Augmentation, rng: Generator) -> Pixels:
    if settings.colour:
        picture = _recolour(picture, settings.colour, rng)
    for fault in (
        _glints,
        _overexpose,
        _defocus,
        _motion_blur,
        _sharpen,
        _comb,
        _fringe,
        _noise,
        _compress,
        _old_video,
    ):
        if rng.random() < settings.video_faults:
            picture = fault(picture, rng)
    return picture


def vary_lesions(picture: Pixels, target: Pixels, rng: Generator) -> Pixels:
    """Lesions run from pale to the dark purple of a snared one; public sets show mostly pink."""
    lesion = cv2.GaussianBlur(target[1:].max(axis=0), (0, 0), 2).astype(np.float32) / 255
    lesion[picture[..., 2] > 220] = 0  # Glints stay white.
    gain = _darker(rng) if rng.random() < 0.35 else _like_surroundings(picture, lesion, rng)
    return (picture * (1 + lesion[..., None] * (gain - 1))).clip(0, 255).astype(np.uint8)


def _darker(rng: Generator) -> np.ndarray:
    """Only ever redder or more purple: green and brown blobs are stool."""
    less_green = rng.uniform(0, 0.3)
    tint = np.array([0, less_green, less_green - rng.uniform(0, 0.3)], np.float32)
    return np.exp(rng.uniform(-0.5, 0.15) - tint)


def _like_surroundings(picture: Pixels, lesion: np.ndarray, rng: Generator) -> np.ndarray:
    """The colour of the mucosa around it, or a little paler, so that only shape and texture tell."""
    rim = cv2.blur(lesion, (25, 25)) * (lesion < 0.1) * (picture[..., 0] > 40)
    inside, around = ((np.tensordot(part, picture, 2) + 1) / (part.sum() + 0.01) for part in (lesion, rim))
    pallor = 1 + rng.uniform(0, 0.12) * np.array([0.4, 1, 1.1])
    return (np.clip(around / inside, 0.75, 1.4) ** rng.uniform(0.6, 1) * pallor).astype(np.float32)


def _recolour(picture: Pixels, strength: float, rng: Generator) -> Pixels:
    def factor(overall: float, each_channel: float) -> np.ndarray:
        return np.exp(
            strength * (rng.uniform(-overall, overall) + rng.uniform(-each_channel, each_channel, 3))
        )

    saturation = np.exp(strength * rng.uniform(-0.45, 0.4))
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    curves = 255 * factor(0.25, 0.12) * np.linspace(0, 1, 256)[:, None] ** factor(0.3, 0.12)
    return cv2.LUT(cv2.transform(picture, mix), curves.clip(0, 255).astype(np.uint8)[:, None])


def _glints(picture: Pixels, rng: Generator) -> Pixels:
    shine, size = np.zeros_like(picture), len(picture)
    for centre in rng.normal(rng.uniform(0, size, 2), size / 5, (rng.integers(10, 70), 2)):
        axes = rng.exponential((3, 1.2)) + 0.5
        cv2.ellipse(
            shine, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), (255, 255, 255), -1, cv2.LINE_AA
        )
    return cv2.add(picture, shine)


def _old_video(picture: Pixels, rng: Generator) -> Pixels:
    """An analogue recording: grainy, sharpened hard, high in contrast, and then compressed."""
    grain = rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(0, 3.5)
    grainy = (picture + grain).astype(np.float32)
    edges = grainy - cv2.GaussianBlur(grainy, (0, 0), rng.uniform(0.8, 2.0))
    contrast = rng.uniform(0, 0.4) * (grainy - grainy.mean())
    return _compress((grainy + rng.uniform(1, 3.5) * edges + contrast).clip(0, 255).astype(np.uint8), rng)


def _overexpose(picture: Pixels, rng: Generator) -> Pixels:
    return cv2.convertScaleAbs(picture, alpha=rng.uniform(1.15, 1.6))


def _defocus(picture: Pixels, rng: Generator) -> Pixels:
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 2.0))


def _sharpen(picture: Pixels, rng: Generator) -> Pixels:
    amount = rng.uniform(0.5, 1.5)
    return cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), 1.2), -amount, 0)


def _motion_blur(picture: Pixels, rng: Generator) -> Pixels:
    x, y = rng.integers(-4, 5, 2).tolist()
    streak = cv2.line(np.zeros((9, 9), np.float32), (4 - x, 4 - y), (4 + x, 4 + y), 1.0)
    return cv2.filter2D(picture, -1, streak / streak.sum())


def _comb(picture: Pixels, rng: Generator) -> Pixels:
    combed = picture.copy()
    combed[::2] = np.roll(picture[::2], rng.integers(-4, 5), axis=1)
    return combed


def _fringe(picture: Pixels, rng: Generator) -> Pixels:
    """Scopes that light red, green and blue in turn smear the channels apart when they move."""
    step = rng.integers(-3, 4, 2)
    return np.dstack([np.roll(picture[..., index], (index - 1) * step, axis=(0, 1)) for index in range(3)])


def _noise(picture: Pixels, rng: Generator) -> Pixels:
    grain = rng.standard_normal(picture.shape, np.float32) * rng.uniform(2, 7)
    return (picture + grain).clip(0, 255).astype(np.uint8)


def _compress(picture: Pixels, rng: Generator) -> Pixels:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR)
