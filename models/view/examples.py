"""Composed examples: close-ups for the text network, and monitor frames for the layout network."""

from dataclasses import dataclass

import cv2
import effects
import numpy as np
from effects import WARM, any_colour, border_colour, filled, log_uniform, near, some_of
from lettering import write
from material import Real, pick
from numpy.random import Generator

from mucosa.core.frame import Pixels, Size, resize
from mucosa.core.view import Box, FieldOfView

UNKNOWN = 255
CLEAR, BLURRED, WALL = range(3)
_CLOSE_UP = 112
_DRAPES = ((60, 130, 160), (70, 140, 110), (225, 225, 225), (150, 150, 155), (40, 70, 160), (205, 200, 185))


@dataclass(frozen=True)
class Shot:
    """What an endoscope sees."""

    rgb: Pixels
    is_outside: int
    quality: int = UNKNOWN


class Composer:
    def __init__(self, real: list[Real], everyday: list[Pixels], lines: list[Pixels], rng: Generator) -> None:
        self.real, self.everyday, self.lines, self.rng = real, everyday, lines, rng
        # Glints are what is mistaken for text, so frames with many are shown more often.
        specks = [
            cv2.morphologyEx(frame.unlettered[..., 2], cv2.MORPH_TOPHAT, np.ones((5, 5))) for frame in real
        ]
        weights = np.array([0.002 + min((speck > 50).mean(), 0.02) for speck in specks])
        self._glinting = [real[index] for index in rng.choice(len(real), 50_000, p=weights / weights.sum())]

    def close_up(self) -> tuple[Pixels, Pixels]:
        """A piece of a monitor, and 255 on its lines of text."""
        rng, size = self.rng, (_CLOSE_UP, _CLOSE_UP)
        tissue = pick(rng, self._glinting).unlettered
        share = min(1, _CLOSE_UP * log_uniform(rng, 0.55, 2.4) / min(tissue.shape[:2]))
        rgb = effects.recoloured(rng, some_of(rng, tissue, size, share, share))
        if rng.random() < 0.04:
            rgb = effects.plain_tissue(rng, size)
        if rng.random() < 0.15:
            effects.add_glints(rng, rgb, 40)
        if rng.random() < 0.25:
            corners = rng.integers(-40, _CLOSE_UP + 40, 2) + _octagon(rng, 300, 300) - rng.choice((0, 300), 2)
            cv2.fillConvexPoly(rgb, corners.astype(np.int32), border_colour(rng), cv2.LINE_AA)
        truth = np.zeros(size, np.uint8)
        for _ in range(pick(rng, (0, 0, 1, 1, 1, 2))):
            x, y = rng.integers((-40, -10), _CLOSE_UP - 15).tolist()
            em = log_uniform(rng, 6.5, 24) if rng.random() < 0.8 else rng.uniform(24, 48)
            for box in write(rng, rgb, self.lines, x, y, em, pick(rng, (1, 1, 2, 3))):
                truth[box.slices] = 255
        return effects.recorded(rng, rgb), truth

    def monitor(self, size: Size, is_cropped: bool) -> tuple[Shot, Pixels]:
        """A frame or its view alone, with 1 on the view, 0 elsewhere, and 255 where that is not known."""
        double = (2 * size[0], 2 * size[1])
        make = self._from_real if self.rng.random() < 0.36 else self._laid_out
        shot, truth = make(double, is_cropped)
        rgb = effects.recorded(self.rng, resize(shot.rgb, size))
        return Shot(rgb, shot.is_outside, shot.quality), truth

    def _from_real(self, size: Size, is_cropped: bool) -> tuple[Shot, Pixels]:
        rng, real = self.rng, pick(self.rng, self.real)
        part = real.box if is_cropped else np.s_[:, :]
        rgb = cv2.resize(real.frame[part], size)
        truth = cv2.resize(real.lit[part], size, interpolation=cv2.INTER_NEAREST_EXACT)
        shot = Shot(effects.recoloured(rng, rgb), 0, CLEAR if real.is_clear else UNKNOWN)
        if rng.random() < 0.33:
            shot = self._shot(size)
            shot = Shot(cv2.copyTo(shot.rgb, (truth == 1).view(np.uint8), rgb), shot.is_outside, shot.quality)
        if rng.random() < 0.5:
            return Shot(cv2.flip(shot.rgb, 1), shot.is_outside, shot.quality), cv2.flip(truth, 1)
        return shot, truth

    def _laid_out(self, size: Size, is_cropped: bool) -> tuple[Shot, Pixels]:
        rng, (width, height) = self.rng, size
        rgb, truth = self._border(size), np.zeros((height, width), np.uint8)
        boxes = _places(rng, size, is_cropped)
        for _ in range(0 if is_cropped else rng.integers(3)):
            self._add_inset(rgb, truth, 0.5)
        kind = rng.random()
        shot = Shot(rgb, 1 if not boxes else UNKNOWN)
        for box in boxes:
            shot = self._shot((box.width, box.height), kind)
            inside = _shape(rng, box.width, box.height)
            cv2.copyTo(shot.rgb, inside, rgb[box.slices])
            truth[box.slices] |= inside
        if rng.random() < (0.15 if is_cropped else 0.3):
            self._add_inset(rgb, truth, 0.36)
        if rng.random() < 0.12:
            tall = int(height * rng.uniform(0.04, 0.11))
            banner = pick(rng, (np.s_[:tall], np.s_[-tall:]))
            rgb[banner], truth[banner] = any_colour(rng), 0
        for _ in range(rng.integers(2 if is_cropped else 4)):
            x = int(width * pick(rng, (0.01, 0.03, 0.75, rng.random())))
            em = height * log_uniform(rng, 0.025, 0.075)
            write(rng, rgb, self.lines, x, int(height * rng.uniform(0, 0.9)), em, int(rng.integers(1, 5)))
        return Shot(rgb, shot.is_outside, shot.quality), truth

    def _border(self, size: Size) -> Pixels:
        rng = self.rng
        rgb = filled(size, border_colour(rng))
        return effects.shaded(rng, rgb, 0.6) if rng.random() < 0.1 else rgb

    def _add_inset(self, rgb: Pixels, truth: Pixels, largest: float) -> None:
        """A panel, a room camera or a stored picture, most often against an edge."""
        rng, whole = self.rng, np.array(rgb.shape[1::-1])
        size = (whole * rng.uniform(0.14, largest) * rng.uniform((0.6, 0.85), 1)).astype(int)
        x, y = ((whole - size) * rng.uniform(-0.7, 1.7, 2).clip(rng.uniform(0, 0.04), 1)).astype(int).tolist()
        box, size, kind = Box(x, y, *size.tolist()), tuple(size.tolist()), rng.random()
        if kind < 0.5:
            picture = filled(
                size, pick(rng, (any_colour(rng), near(rng, (30, 170, 140)), border_colour(rng)))
            )
            write(rng, picture, self.lines, 3, 3, rng.uniform(6, 14), int(rng.integers(4)))
        elif kind < 0.88 or truth.any() or largest < 0.5:
            picture = some_of(rng, pick(rng, self.everyday), size, 0.5)
        else:
            box = Box(x, y, size[0] // 2, size[1] // 2)
            picture = some_of(rng, pick(rng, self.real).frame, box[2:], 0.95)
        rgb[box.slices], truth[box.slices] = picture, 0

    def _shot(self, size: Size, kind: float | None = None) -> Shot:
        rng = self.rng
        kind = rng.random() if kind is None else kind
        shot = self._outside(size) if kind < 0.48 else self._inside(size)
        chance = rng.random()
        if chance < 0.17:
            return Shot(effects.shaded(rng, shot.rgb, pick(rng, (0, 0.03, 0.08, 0.3))), shot.is_outside)
        if chance < 0.25:
            return Shot(cv2.convertScaleAbs(shot.rgb, alpha=log_uniform(rng, 0.15, 0.6)), shot.is_outside)
        return shot

    def _inside(self, size: Size) -> Shot:
        rng, real, kind = self.rng, pick(self.rng, self.real), self.rng.random()
        if kind < 0.08:
            return Shot(effects.plain_tissue(rng, size), 0, CLEAR)
        if kind < 0.17:
            rgb = effects.blurred(rng, some_of(rng, real.tissue, size, 0.08, 0.25), 0.04 * min(size))
            colour = pick(rng, (*WARM, (210, 60, 40), (235, 110, 70), (245, 190, 170)))
            return Shot(effects.tinted(rng, rgb, colour) if rng.random() < 0.7 else rgb, 0, WALL)
        rgb = effects.recoloured(rng, some_of(rng, real.tissue, size, 0.75))
        if kind < 0.37:
            return Shot(effects.blurred(rng, rgb, min(size) * log_uniform(rng, 0.016, 0.04)), 0, BLURRED)
        return Shot(rgb, 0, CLEAR if real.is_clear else UNKNOWN)

    def _outside(self, size: Size) -> Shot:
        rng, kind = self.rng, self.rng.random()
        rgb = some_of(rng, pick(rng, self.everyday), size, 0.35 if kind < 0.5 else 0.75)
        # There are few photographs, so their colours and parts are mixed to keep them from being learned.
        if rng.random() < 0.2:
            rgb = cv2.transform(rgb, np.eye(3)[rng.permutation(3)])
        if rng.random() < 0.15:
            other = some_of(rng, pick(rng, self.everyday), size, 0.4)
            cv2.copyTo(other, (effects.smooth_noise(rng, size, 3, 0, 255) > 128).view(np.uint8), rgb)
        if kind < 0.07:
            light = effects.smooth_noise(rng, size, int(rng.integers(2, 7)), int(rng.integers(150, 250)), 255)
            rgb = cv2.multiply(filled(size, near(rng, pick(rng, _DRAPES))), light, scale=1 / 255)
        if 0.04 < kind < 0.14:
            self._add_card(rgb)
        if rng.random() < 0.45 and kind >= 0.07:
            rgb = effects.tinted(rng, rgb, pick(rng, WARM), 0.9)
        elif rng.random() < 0.5:
            rgb = effects.recoloured(rng, rgb)
        if rng.random() < 0.1:
            effects.add_glints(rng, rgb, 12)
        if rng.random() < 0.5:
            rgb = effects.blurred(rng, rgb, min(size) * log_uniform(rng, 0.005, 0.035))
        return Shot(rgb, 1)

    def _add_card(self, rgb: Pixels) -> None:
        rng, (height, width) = self.rng, rgb.shape[:2]
        top, left = (rng.uniform(0, 0.25, 2) * (height, width)).astype(int)
        card = rgb[top : height - top, left : width - left]
        card[:] = near(rng, (230, 225, 215))
        write(rng, card, self.lines, width // 12, height // 12, height * rng.uniform(0.06, 0.15), 4)


def _places(rng: Generator, size: Size, is_cropped: bool) -> list[Box]:
    """Where no view, one or two lie."""
    (width, height), kind = size, rng.random()
    if is_cropped or kind < 0.15:
        shares = rng.uniform(0.9, 1.15, 2).clip(max=1)
    elif kind < 0.2:
        return []
    else:
        shares = rng.uniform((0.42, 0.68), (0.95, 1.05)).clip(max=1) * (1 if kind < 0.93 else 0.65)
    is_pair = not is_cropped and 0.2 <= kind < 0.3
    room = width // 2 if is_pair else width
    across, down = int(room * (rng.uniform(0.7, 1) if is_pair else shares[0])), int(height * shares[1])
    y = int((height - down) * pick(rng, (0.5, rng.random())))
    starts = range(0, width - room + 1, room)
    return [Box(start + int(rng.integers(room - across + 1)), y, across, down) for start in starts]


def _octagon(rng: Generator, width: int, height: int) -> np.ndarray:
    x, y = rng.uniform(0.04, 0.28) * rng.uniform(0.8, 1.1, 2) * (width, height)
    upper = np.array([(0, y), (x, 0), (width - x, 0), (width, y)])
    return np.concatenate([upper, (width, height) - upper])


def _shape(rng: Generator, width: int, height: int) -> Pixels:
    """An octagon, a disc that the frame may clip, or a rectangle."""
    kind = rng.random()
    if kind < 0.5:
        return FieldOfView((height, width), _octagon(rng, width, height).astype(np.float32)).mask
    if kind < 0.85:
        axes = (np.array([width, height]) * rng.uniform(0.92, (1.25, 1.35)).clip(1)).tolist()
        return cv2.ellipse(np.zeros((height, width), np.uint8), ((width / 2, height / 2), axes, 0), 1, -1)
    return np.ones((height, width), np.uint8)
