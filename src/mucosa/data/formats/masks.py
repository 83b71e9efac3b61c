"""Pictures with mask files: parallel folders, names such as `_mask`, and a file or a page for each class."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.names import folded
from mucosa.data.formats import layout
from mucosa.data.formats.canvas import Canvas
from mucosa.data.formats.item import Found, Item, MaskValue, Shape, Truth, blaming, check_size
from mucosa.data.formats.label_maps import is_class_0, nearest_above, read_label_maps
from mucosa.data.formats.mask_files import read_mask_pages
from mucosa.data.formats.tree import Tree
from mucosa.data.lists import grouped
from mucosa.media.source_names import without_suffix
from mucosa.media.stills import read_image


class MaskNaming:
    """What the user says of masks: the pattern of their names, and the labels that their pages stand for."""

    def __init__(self, pattern: str | None, labels: Sequence[str]) -> None:
        if pattern and sorted(re.findall(r"\{.*?\}", pattern)) not in (["{name}"], ["{label}", "{name}"]):
            raise MucosaError(f"--mask-pattern needs one {{name}}, and may have one {{label}}: {pattern}")
        self.labels = labels
        text = re.escape(without_suffix(pattern or "")).replace(r"\{name\}", "(?P<name>[^/]+)")
        self._depth = (pattern or "").count("/") + 1
        # A name and a label may both hold the separator, so each length of label is tried, shortest first.
        tries = (text.replace(r"\{label\}", f"(?P<label>[^/]{{{length}}})") for length in range(1, 65))
        self._tries = [re.compile(each, re.IGNORECASE) for each in dict.fromkeys(tries) if each]

    def parse(self, mask: Path, names: set[str]) -> tuple[Path, str]:
        """What `mask` would be called if it were named like its picture, one of `names`; and its label."""
        text = "/".join([*mask.parts[-self._depth : -1], mask.stem])
        for match in filter(None, (each.fullmatch(text) for each in self._tries)):
            if folded(match["name"]) in names:
                label = match.groupdict().get("label", "")
                folders = (part for part in mask.parent.parts if folded(part) != folded(label))
                return Path(*folders, match["name"] + mask.suffix), label
        return mask, ""


def among(tree: Tree, naming: MaskNaming, found: Found) -> set[Path]:
    """The mask files. A folder called `labels` holds none if other annotations point into it."""
    if tree.elsewhere and layout.is_truth_folder(tree.root.name):
        return set(tree.pictures)
    annotated = {item.image.parent for item in found.items}
    places = {p: Path(p.name) if p.parent in annotated else tree.relative(p) for p in tree.pictures}
    names = {folded(without_suffix(path.name)) for path in tree.pictures + tree.other_pictures}
    masks = {path for path, place in places.items() if layout.is_mask_name(place)}
    fitting = {p for p in places if p not in masks and naming.parse(p, names)[0] != p and are_flat([p])}
    known = {path.name for path in masks}
    found.explained.update(path for path in fitting if path.name in known)  # A second copy, sorted by class.
    masks |= fitting
    return masks if masks or found.items or tree.with_suffix(".xml") else _looking_like_masks(tree)


def _looking_like_masks(tree: Tree) -> set[Path]:
    """Where no name tells: a folder, or a file type, of flat pictures that are named like the others."""
    kinds = grouped(tree.pictures, lambda path: (path.parent, path.suffix.lower())).values()
    masks: set[Path] = set()
    for siblings in grouped(kinds, lambda kind: kind[0].parent.parent).values():
        for first, second in permutations(siblings, 2) if len(siblings) <= 4 else ():
            shared = {path.stem for path in first} & {path.stem for path in second}
            if 2 * len(shared) > len(first) and are_flat(first) and not are_flat(second):
                masks.update(first)
    return masks


def are_flat(paths: list[Path]) -> bool:
    """Whether a few of these are mostly black, white or even, as no endoscope's picture is."""
    try:
        return all(np.mean(rgb[:, 1:] == rgb[:, :-1]) > 0.85 for rgb in map(read_image, paths[:3]))
    except InputError:
        return False


def find(tree: Tree, masks: list[Path], pictures: list[Path], naming: MaskNaming, found: Found) -> None:
    label_maps = read_label_maps(tree.named(*layout.CLASS_LISTS) if masks else [], found)
    names = {folded(without_suffix(path.name)) for path in pictures}
    aliases, files = {}, dict[Path, dict[Path, str]]()
    for mask in masks:
        alias, label = naming.parse(mask, names)
        if label and alias.stem != mask.stem and layout.bare_stem(mask) in names:
            alias, label = mask, ""  # `a_mask` is no class of `a`.
        files.setdefault(alias if label else mask, {})[mask] = label
        aliases[mask] = alias
    by_first = {min(layers): layers for layers in files.values()}
    paired = tree.pair({mask: aliases[mask] for mask in by_first}, pictures, found)
    annotated = {layout.bare_stem(item.image) for item in found.items}
    for mask, layers in by_first.items():
        if mask in paired:
            label_map = nearest_above(mask, label_maps)
            draw = partial(_draw, layers, list(label_map.by_value.values()) if label_map else naming.labels)
            found.items.append(Item(paired[mask], mask, "masks", draw, label_map=label_map))
        elif mask not in found.explained and layout.bare_stem(mask) not in annotated:
            found.refuse(mask, "a mask without a picture of the same name; --mask-pattern pairs other names")


def _draw(files: dict[Path, str], classes: Sequence[str], shape: Shape) -> Truth:
    layers = []
    for path, label in files.items():
        with blaming(path):
            pages = read_mask_pages(path)
            for page in pages:
                check_size(page.mask.shape, shape, "the mask")
            if len(pages) == 1 and not label:
                return pages[0]
            names = [label] * len(pages) if label else _page_labels(classes, len(pages))
            for name, page in zip(names, pages, strict=True):
                blank = [v for v, m in page.meanings.items() if isinstance(m, MaskValue) and m.value == 0]
                layers.append((name, np.isin(page.mask, blank, invert=True).view(np.uint8)))
    canvas = Canvas(shape)
    # The largest first, so that a cancer within Barrett's is not painted over.
    for name, inside in sorted(layers, key=lambda layer: -np.count_nonzero(layer[1])):
        canvas.bitmap(name, inside)
    return canvas.truth()


def _page_labels(classes: Sequence[str], pages: int) -> Sequence[str]:
    names = classes if len(classes) == pages else [name for name in classes if not is_class_0(name)]
    if len(names) != pages:
        raise ValueError(f"name the class of each of its {pages} pages, in a class_list.txt or with --labels")
    return names
