"""Opening the folders and files that the user names."""

from pathlib import Path
from typing import NamedTuple

from mucosa.core.errors import InputError
from mucosa.core.names import shortest_distinct
from mucosa.core.output import written_by
from mucosa.data.formats import layout
from mucosa.data.formats.discovery import discover, discover_plain
from mucosa.data.formats.item import Found, Report
from mucosa.data.formats.masks import MaskNaming
from mucosa.data.formats.tree import Tree
from mucosa.data.importing.metadata import Metadata, read_metadata
from mucosa.media.kinds import MEDIA_SUFFIXES

_OUR_OUTPUT = {
    "import": "is a dataset already; import its sources, or add to it with -o",
    "segment": "holds a model's results; import the labelme or coco folder that you corrected",
}


class Source(NamedTuple):
    name: str
    tree: Tree
    found: Found
    metadata: dict[Path, Metadata]


def open_sources(
    paths: list[tuple[Path, str | None]],
    images: Path | None,
    naming: MaskNaming,
    output: Path,
    report: Report,
) -> list[Source]:
    """List what folders or JSON files hold. A kind declares a folder's pictures negatives or unlabelled."""
    roots = list(dict.fromkeys(_root(path) for path, _ in paths))
    names = dict(zip(roots, shortest_distinct([root.parts for root in roots], "/"), strict=True))
    sources = []
    for path, kind in paths:
        if not path.is_dir() and (kind or path.suffix.lower() != ".json" or not path.exists()):
            reason = "not a folder or a JSON file" if path.exists() else "no such folder"
        else:
            reason = _OUR_OUTPUT.get(written_by(path) or "", "")
        if reason:
            report.faults.append(InputError(path, reason))
            continue
        tree = Tree(_root(path), images, without=output)
        only = None if path.is_dir() else path
        found = discover_plain(tree, kind) if kind else discover(tree, naming, only)
        if not (found.items or found.problems or found.bare or tree.unreadable):
            found.faults.append(InputError(path, "holds no pictures or annotations"))
        others = sorted(set(tree.with_suffix(*MEDIA_SUFFIXES)) - set(tree.pictures))
        found.note("Only still pictures are imported. Passed over", [other.name for other in others])
        sources.append(Source(names[tree.root], tree, found, read_metadata(tree, found)))
        report.problems += tree.unreadable + found.problems
        report.faults += found.faults
        report.notes += found.notes
    return sources


def _root(path: Path) -> Path:
    """A source's folder. COCO keeps its files in `annotations`, beside the pictures' folder."""
    if path.is_dir() or path.suffix.lower() != ".json":
        return path
    return path.parent.parent if layout.is_truth_folder(path.parent.name) else path.parent
