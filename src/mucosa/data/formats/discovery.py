"""Finding which annotations a source holds, and which picture each belongs to."""

from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import read_json
from mucosa.data.formats import coco, labelme, layout, masks, unannotated, xml_files, yolo
from mucosa.data.formats.item import Found, Item
from mucosa.data.formats.label_maps import read_lines
from mucosa.data.formats.tree import Tree, matching
from mucosa.data.lists import grouped


def discover(tree: Tree, naming: masks.MaskNaming, only: Path | None = None) -> Found:
    """Every annotated picture in `tree`, or those of the one JSON file `only`."""
    found = Found()
    for path in [only] if only else tree.with_suffix(".json"):
        _find_in_json(tree, path, found)
    if not only:
        mask_files = masks.among(tree, naming, found)
        pictures = sorted({*tree.pictures, *tree.other_pictures} - mask_files)
        masks.find(tree, sorted(mask_files), pictures, naming, found)
        # Sets with masks often bring text files of boxes, in conventions of their own.
        yolo_folders = set() if mask_files else yolo.find(tree, pictures, found)
        xml_files.find(tree, pictures, found)
        unannotated.explain(tree, mask_files, yolo_folders, found)
    found.items = _one_for_each_picture(found)
    return _with_given_splits(tree, found)


def discover_plain(tree: Tree, kind: str) -> Found:
    """Every picture in `tree` as a negative, or as unlabelled, because the user says so."""
    pictures = [path for path in tree.pictures if not layout.is_mask_name(tree.relative(path))]
    return _with_given_splits(tree, Found(items=[Item(path, format=kind) for path in pictures]))


def _find_in_json(tree: Tree, path: Path, found: Found) -> None:
    try:
        document = read_json(path)
        if labelme.recognises(document):
            labelme.find(tree, path, document, found)
        elif coco.recognises(document):
            coco.find(tree, path, document, found)
    except InputError as problem:
        found.problems.append(problem.detached())
        found.explained.update(tree.beside(path))


def _one_for_each_picture(found: Found) -> list[Item]:
    """Between formats outlines go before boxes, then the first reader wins. Within one, nobody can tell."""
    chosen, passed_over = [], set()
    ranked = sorted(found.items, key=lambda item: item.format.endswith("boxes"))
    for image, (first, *others) in grouped(ranked, lambda item: item.image).items():
        if rivals := [item.annotation for item in others if item.format == first.format]:
            found.explained.add(image)
            found.refuse(image, f"annotated twice: in {first.annotation} and {rivals[0]}")
        else:
            chosen.append(first)
            passed_over |= {f"{first.format} was read and not {item.format}" for item in others}
    found.note("Where a picture has both", sorted(passed_over))
    return sorted(chosen, key=lambda item: item.image)


def _with_given_splits(tree: Tree, found: Found) -> Found:
    """Splits from lists such as VOC's `ImageSets/Main/val.txt`, or else from the names of folders."""
    listed: dict[Path, str] = {}
    for path in filter(layout.split_list, tree.files):
        with found.reporting():
            for line in read_lines(path):
                listed |= dict.fromkeys(matching(tree.index, line), layout.split_list(path))
    by_folder = {folder: tree.split_of(folder) for folder in {item.image.parent for item in found.items}}
    for item in found.items:
        item.split = listed.get(item.image) or item.split or by_folder[item.image.parent]
    return found
