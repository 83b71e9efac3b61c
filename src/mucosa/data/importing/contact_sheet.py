"""One picture that shows whether annotations and images line up."""

from collections.abc import Iterator
from io import BytesIO
from itertools import chain, islice, zip_longest
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.data.dataset import read_picture_of
from mucosa.data.importing.draft import Draft
from mucosa.data.lists import grouped
from mucosa.media.drawing import draw_mask
from mucosa.media.stills import read_mask, shrink
from mucosa.media.view.monitor import find_view

NAME = "contact-sheet.jpg"
_TILES, _COLUMNS, _SIDE, _LINE, _GAP = 48, 8, 192, 16, 6


def write_contact_sheet(path: Path, drafts: list[Draft], labels: LabelSet) -> None:
    tiles = sorted(islice(_tiles(drafts, labels), _TILES), key=lambda tile: tile[0].source)
    across, down = _SIDE + _GAP, _SIDE + 2 * _LINE + _GAP
    width = max(4, min(len(tiles), _COLUMNS)) * across + _GAP
    legend = _legend(labels, sorted({index for draft, _ in tiles for index in draft.classes}), width)
    sheet = Image.new("RGB", (width, legend.height + -(-len(tiles) // _COLUMNS) * down), "white")
    sheet.paste(legend)
    for number, (draft, picture) in enumerate(tiles):
        corner = _GAP + number % _COLUMNS * across, legend.height + number // _COLUMNS * down
        sheet.paste(_captioned(picture, draft), corner)
    # Given the path, Pillow would not notice that a full disk has cut a JPEG short.
    sheet.save(encoded := BytesIO(), "JPEG", quality=88, subsampling=0)
    path.write_bytes(encoded.getvalue())


def _tiles(drafts: list[Draft], labels: LabelSet) -> Iterator[tuple[Draft, Pixels]]:
    """Each source, format and mix of classes takes turns, so that a rare kind is sure to be seen."""
    kinds = grouped(drafts, lambda r: (not r.is_new, r.source, r.format, r.classes))
    random = np.random.default_rng(0)
    turns = (
        [kinds[kind][i] for i in random.permutation(len(kinds[kind]))[:_TILES]] for kind in sorted(kinds)
    )
    for draft in filter(None, chain.from_iterable(zip_longest(*turns))):
        try:
            yield draft, _drawn(draft, labels)
        except InputError:
            continue  # An earlier picture on a drive that is not plugged in.


def _drawn(draft: Draft, labels: LabelSet) -> Pixels:
    mask = read_mask(draft.mask)
    rgb = read_picture_of(mask, draft.image)
    view = find_view(rgb)
    small = shrink(view.blank_outside(rgb)[view.box.slices], _SIDE).copy()
    mask = cv2.resize(mask[view.box.slices], small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    small[mask == IGNORE] //= 2
    return cv2.copyTo(draw_mask(small, mask, labels), view.mask_of(view.box, mask.shape))


def _captioned(picture: Pixels, draft: Draft) -> Image.Image:
    tile = Image.new("RGB", (_SIDE, _SIDE + 2 * _LINE), "white")
    tile.paste("black", (0, 0, _SIDE, _SIDE))
    tile.paste(Image.fromarray(picture), ((_SIDE - picture.shape[1]) // 2, (_SIDE - picture.shape[0]) // 2))
    pen, font = ImageDraw.Draw(tile), ImageFont.load_default(12)
    pen.text((0, _SIDE + 1), draft.id, "black", font)
    pen.text((0, _SIDE + _LINE), f"{draft.split}, {draft.format}, {draft.source}", "#64748b", font)
    return tile


def _legend(labels: LabelSet, shown: list[int], width: int) -> Image.Image:
    columns = width // _SIDE
    legend = Image.new("RGB", (width, -(-len(shown) // columns) * (_LINE + 4) + 2 * _GAP), "white")
    pen, font = ImageDraw.Draw(legend), ImageFont.load_default(14)
    for number, index in enumerate(shown):
        x, y = _GAP + number % columns * (_SIDE + _GAP), _GAP + number // columns * (_LINE + 4)
        pen.rectangle((x, y + 2, x + 12, y + 14), labels.colour(index))
        pen.text((x + 18, y), labels.names[index][:24], "black", font)
    return legend
