"""Finding which annotations a source holds, and which picture each belongs to."""

from dataclasses import replace
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import read_json
from mucosa.data.formats import coco, labelme, layout, masks, voc, yolo
from mucosa.data.formats.item import Found, Item
from mucosa.data.formats.label_maps import read_lines
from mucosa.data.formats.tree import Tree, matching
from mucosa.data.lists import grouped

_MAYBE_ANNOTATIONS = (".json", ".xml", ".nii", ".gz", ".nrrd", ".mha", ".npy", ".npz", ".mat", ".roi")


def discover(tree: Tree, only: Path | None = None) -> Found:
    """Every annotated picture in `tree`, or those of the one JSON file `only`."""
    found = Found(problems=list(tree.unreadable))
    for path in [only] if only else tree.with_suffix(".json"):
        _find_in_json(tree, path, found)
    if not only:
        _find_beside_pictures(tree, found)
    found.items = _one_for_each_picture(found)
    return _with_given_splits(tree, found)


def discover_plain(tree: Tree, kind: str) -> Found:
    """Every picture in `tree` as a negative, or as unlabelled, because the user says so."""
    pictures = [path for path in tree.pictures if not layout.is_mask_name(tree.relative(path))]
    found = Found(items=[Item(path, format=kind) for path in pictures], problems=list(tree.unreadable))
    return _with_given_splits(tree, found)


def _find_in_json(tree: Tree, path: Path, found: Found) -> None:
    try:
        document = read_json(path)
        for reader in (labelme, coco):
            if reader.recognises(document):
                return reader.find(tree, path, document, found)
    except InputError as problem:
        found.problems.append(problem.detached())
        found.explained.update(tree.beside(path))
    return None


def _find_beside_pictures(tree: Tree, found: Found) -> None:
    mask_files = masks.named_as_masks(tree, found)
    if not mask_files and not found.items and not tree.with_suffix(".xml"):
        mask_files = masks.looking_like_masks(tree)
    own = sorted(set(tree.pictures) - set(mask_files))
    pictures = sorted({*own, *tree.other_pictures} - set(mask_files))
    masks.find(tree, mask_files, pictures, found)
    if not mask_files:  # Sets with masks often bring text files of boxes, in conventions of their own.
        yolo.find(tree, pictures, found)
    voc.find(tree, pictures, found)
    is_annotated = bool(found.items or found.problems)
    if own and not is_annotated:
        try:
            _refuse_doubtful_negatives(tree)
        except InputError as fault:
            found.faults.append(fault)
    covered = {item.image for item in found.items} | found.explained
    for path in (path for path in own if path not in covered):
        if not is_annotated or any(map(layout.is_negatives_folder, tree.relative(path).parts[:-1])):
            found.items.append(Item(path))
        else:
            found.bare.append(path)


def _refuse_doubtful_negatives(tree: Tree) -> None:
    """Lesions taken for negatives would spoil a model without any error, so doubt stops the import."""
    otherwise = "If these pictures show no lesion, pass the folder with --negatives"
    if layout.is_truth_folder(tree.root.name):
        raise InputError(tree.root, "seems to hold masks; import the folder that holds their pictures too")
    if unknown := tree.with_suffix(*_MAYBE_ANNOTATIONS):
        raise InputError(unknown[0], f"not LabelMe, COCO or Pascal VOC annotations. {otherwise}")
    if layout.is_picture_folder(tree.root.name):
        for sibling in tree.root.parent.iterdir():
            if sibling.is_dir() and layout.is_truth_folder(sibling.name):
                raise InputError(tree.root, f"has {sibling.name} beside it: import their parent. {otherwise}")


def _one_for_each_picture(found: Found) -> list[Item]:
    """Between formats the first reader wins, so outlines go before boxes. Within one, nobody can tell."""
    chosen, passed_over = [], set()
    for image, (first, *others) in grouped(found.items, lambda item: item.image).items():
        rivals = [item for item in others if item.format == first.format]
        if rivals:
            found.explained.add(image)
            found.problems.append(
                InputError(image, f"annotated twice: in {first.annotation} and {rivals[0].annotation}")
            )
        else:
            chosen.append(first)
            passed_over |= {(first.format, item.format) for item in others}
    found.notes += [
        f"Where a picture has both, {used} was read and not {other}." for used, other in sorted(passed_over)
    ]
    return sorted(chosen, key=lambda item: item.image)


def _with_given_splits(tree: Tree, found: Found) -> Found:
    """Splits from lists such as VOC's `ImageSets/Main/val.txt`, or else from the names of folders."""
    listed: dict[Path, str] = {}
    for path in tree.with_suffix(".txt"):
        with found.reporting():
            for line in read_lines(path) if (split := layout.split_named(path.stem)) else ():
                listed |= dict.fromkeys(matching(tree.index, line), split)
    for index, item in enumerate(found.items):
        by_folder = layout.split_among(tree.relative(item.image).parts[:-1])
        found.items[index] = replace(item, split=listed.get(item.image) or item.split or by_folder)
    return found
