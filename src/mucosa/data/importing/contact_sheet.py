"""One picture that shows whether annotations and images line up."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mucosa.core.errors import InputError
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.data.dataset import read_picture_of
from mucosa.data.importing.draft import Draft
from mucosa.data.lists import grouped
from mucosa.media.drawing import draw_mask
from mucosa.media.stills import encode_jpeg, read_mask, shrink
from mucosa.media.view.gate import gate

NAME = "contact-sheet.jpg"
_TILES, _COLUMNS, _SIDE, _LINE = 48, 8, 192, 16
_FONT = ImageFont.load_default(13)


def write_contact_sheet(path: Path, drafts: list[Draft], labels: LabelSet) -> None:
    tiles = [tile for _, tile in sorted(islice(_tiles(drafts, labels), _TILES))]
    across, down = _SIDE + 6, _SIDE + 2 * _LINE + 6
    rows = max(1, -(-len(tiles) // _COLUMNS))
    sheet = Image.new("RGB", (max(1, min(len(tiles), _COLUMNS)) * across, rows * down))
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (number % _COLUMNS * across, number // _COLUMNS * down))
    path.write_bytes(encode_jpeg(np.asarray(sheet), quality=92))


def _tiles(drafts: list[Draft], labels: LabelSet) -> Iterator[tuple[int, Image.Image]]:
    """Each source, format and mix of classes takes turns, so that a rare kind is sure to be seen."""
    kinds = grouped(drafts, lambda draft: (not draft.is_new, draft.source, draft.format, draft.classes))
    rows = {draft: row for row, draft in enumerate(drafts, 2)}
    random = np.random.default_rng(0)
    turns = ([each[i] for i in random.permutation(len(each))[:_TILES]] for _, each in sorted(kinds.items()))
    for draft in filter(None, chain.from_iterable(zip_longest(*turns))):
        with suppress(InputError):  # An earlier picture on a drive that is not plugged in.
            yield rows[draft], _tile(rows[draft], draft, labels)


def _tile(row: int, draft: Draft, labels: LabelSet) -> Image.Image:
    """Files and folders are often named after patients, so a row of the table stands for them."""
    mask = read_mask(draft.mask)
    gated = gate(read_picture_of(mask, draft.image))
    box = gated.view.box.slices
    small = shrink(gated.rgb[box], _SIDE).copy()
    mask = cv2.resize(mask[box], small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    small[mask == IGNORE] //= 2
    picture = ImageOps.pad(Image.fromarray(draw_mask(small, mask, labels)), (_SIDE, _SIDE))
    pen = ImageDraw.Draw(tile := ImageOps.expand(picture, (0, 0, 0, 2 * _LINE)))
    pen.text((0, _SIDE), f"row {row}, {draft.split}, {draft.format}", "white", _FONT)
    for number, index in enumerate(draft.classes):
        corner = number * _SIDE // len(draft.classes), _SIDE + _LINE
        pen.text(corner, labels.names[index][: 28 // len(draft.classes)], labels.colour(index), _FONT)
    return tile
