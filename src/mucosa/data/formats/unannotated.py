"""The pictures that no annotation covers. A lesion among negatives spoils a model, so those take evidence."""

import filecmp
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mucosa.data.formats import layout, masks
from mucosa.data.formats.item import EXPORT, Found, Item
from mucosa.data.formats.tree import Tree
from mucosa.data.lists import examples, grouped
from mucosa.media.kinds import VIDEO_SUFFIXES

_PAIR = "import them with their pictures, paired by a --mask-pattern such as 'p{name}' or '{name}_{label}'"


def explain(tree: Tree, mask_files: set[Path], yolo_folders: set[Path], found: Found) -> None:
    """Add the negatives to `found`, and list the rest as bare. In `yolo_folders`, no file means no lesion."""
    if not (left := set(tree.pictures) - {item.image for item in found.items} - found.explained - mask_files):
        return
    annotated = grouped((item.image for item in found.items), layout.bare_stem)
    copies = {path for path in left if _is_copy(path, annotated.get(layout.bare_stem(path), []))}
    read = {*tree.pictures, *tree.with_suffix(*VIDEO_SUFFIXES), *(item.annotation for item in found.items)}
    others = (path for path in tree.files if path not in read and not layout.is_paperwork(path))
    settled = annotated.keys() - set(map(layout.bare_stem, left - copies))
    unread = {path: stem for path in others if (stem := layout.bare_stem(path)) not in settled}
    doubtful = set(unread.values())
    in_folders = _in_negatives_folders(tree, left - copies, mask_files)
    negatives = {path for path in in_folders if layout.bare_stem(path) not in doubtful}
    kinds = grouped(sorted(left - copies - negatives), lambda p: (p.parent, re.split(r"\d", p.name)[0]))
    drawings = {path for kind in kinds.values() if masks.are_flat(kind) for path in kind}
    passed_over = copies | drawings if annotated else set()
    found.note("Passed over, as copies of annotated pictures or as other masks", _names(tree, passed_over))
    if not (unread or drawings or found.problems):
        negatives |= {path for path in left - copies if path.parent in yolo_folders}
    found.items += map(Item, negatives)
    found.bare = sorted(left - negatives - passed_over)
    if (drawings or mask_files) and not annotated:
        found.advice = f"{examples(_names(tree, drawings | mask_files))} look like masks: {_PAIR}"
    elif unread:
        found.advice = f"{examples(_names(tree, unread))} could not be understood: {EXPORT}"
    elif found.problems or drawings:
        found.advice = "its annotation may be one of the other files that are named"
    elif not annotated and (beside := next(filter(layout.is_truth_folder, tree.siblings), None)):
        found.advice = f"{beside} lies beside this folder: import their parent"
    else:  # Nothing hints at annotations, so this is safe to advise.
        found.advice = "pass a folder with --negatives if it shows no lesion, or else with --unlabelled"


def _is_copy(path: Path, originals: list[Path]) -> bool:
    with suppress(OSError):
        return any(filecmp.cmp(path, original) for original in originals[:20])
    return False


def _in_negatives_folders(tree: Tree, pictures: set[Path], mask_files: set[Path]) -> Iterable[Path]:
    """Those in a folder whose name says so, and that holds only pictures and a table of them."""
    others = {*tree.files} - {*tree.pictures, *tree.named(*layout.TABLES)} | mask_files
    mixed = {folder for parent in {path.parent for path in others} for folder in (parent, *parent.parents)}
    for parent, paths in grouped(pictures, lambda path: path.parent).items():
        for folder in (each for each in (parent, *parent.parents) if each.is_relative_to(tree.root)):
            if layout.names_lesion(folder.name) or layout.is_negatives_folder(folder.name):
                yield from paths if layout.is_negatives_folder(folder.name) and folder not in mixed else ()
                break


def _names(tree: Tree, paths: Iterable[Path]) -> list[str]:
    return sorted(tree.relative(path).as_posix() for path in paths)
