"""Pictures with mask files: parallel folders, names such as `_mask`, and Pascal VOC's `SegmentationClass`."""

from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from mucosa.core.errors import InputError
from mucosa.data.formats import layout
from mucosa.data.formats.item import Found, Item, Shape, Truth, check_size
from mucosa.data.formats.label_maps import NAME_LISTS, nearest_above, read_label_map
from mucosa.data.formats.mask_files import read_mask_file
from mucosa.data.formats.tree import Tree
from mucosa.data.lists import grouped
from mucosa.media.stills import read_image


def named_as_masks(tree: Tree, found: Found) -> list[Path]:
    """A folder called `annotations` or `labels` holds no masks if other annotations point into it."""
    annotated = {item.image.parent for item in found.items}
    in_truth_folder = tree.elsewhere is not None and layout.is_truth_folder(tree.root.name)
    return [
        path
        for path in tree.pictures
        if layout.is_mask_name(Path(path.name) if path.parent in annotated else tree.relative(path))
        or in_truth_folder
    ]


def looking_like_masks(tree: Tree) -> list[Path]:
    """Where no name tells: a folder, or a file type, of flat pictures that are named like the others."""
    kinds = list(grouped(tree.pictures, lambda path: (path.parent, path.suffix.lower())).values())
    masks = []
    for siblings in grouped(kinds, lambda kind: kind[0].parent.parent).values():
        for first, second in permutations(siblings, 2) if len(siblings) <= 4 else ():
            shared = {path.stem for path in first} & {path.stem for path in second}
            if 2 * len(shared) > len(first) and _are_flat(first) and not _are_flat(second):
                masks += first
    return sorted(set(masks))


def _are_flat(paths: list[Path]) -> bool:
    """Whether a few of these are mostly black, white or even, as no endoscope's picture is."""
    try:
        pictures = (read_image(path) for path in paths[:3])
        return all(np.mean(rgb[:, 1:] == rgb[:, :-1]) > 0.85 for rgb in pictures)
    except InputError:
        return False


def find(tree: Tree, masks: list[Path], pictures: list[Path], found: Found) -> None:
    label_maps = {}
    for path in tree.named(*NAME_LISTS) if masks else ():
        with found.reporting():
            label_maps[path.parent] = read_label_map(path)
            found.labels += label_maps[path.parent].by_value.values()
    paired = tree.pair(masks, pictures, found)
    annotated = {layout.bare_stem(item.image.stem) for item in found.items}
    for mask in masks:
        if mask in paired:
            label_map = nearest_above(mask, label_maps)
            found.items.append(Item(paired[mask], mask, "masks", partial(_draw, mask), label_map=label_map))
        elif mask not in found.explained and layout.bare_stem(mask.stem) not in annotated:
            found.problems.append(InputError(mask, "a mask without a picture of the same name"))


def _draw(path: Path, shape: Shape) -> Truth:
    truth = read_mask_file(path)
    check_size(truth.mask.shape, shape, "the mask")
    return truth
