"""Analysing an upload."""

from pathlib import Path, PurePosixPath

from mucosa.capsule.score import score
from mucosa.core.names import natural_key
from mucosa.core.output import is_litter
from mucosa.core.progress import Progress
from mucosa.media.sources import Source, find_sources
from mucosa.polyps.segment import segment
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.review import Review

_MOST_NAMED = 200
_LOOSE_FRAMES = "frames"


def analyse(review: Review, model: Segmenter) -> None:
    progress: Progress = review.report_progress
    sources, problems = find_sources(review.upload)
    read = {source.name for source in sources} | {problem.source for problem in problems}
    review.update(passed_over=_passed_over(review.upload, read))
    if review.record.task == "segment":
        segment(review.upload, review.result, model=model, progress=progress)
    elif len(studies := _studies(review.upload, sources)) > 1:
        score(studies, review.result, model=model, progress=progress)
    else:
        score(studies[0] if studies else review.upload, review.result, model=model, progress=progress)


def _passed_over(upload: Path, read: set[str]) -> list[str]:
    files = (path for path in upload.rglob("*") if not is_litter(path.name))
    names = (
        name for path in files if (name := path.relative_to(upload).as_posix()) not in read and path.is_file()
    )
    return sorted(names, key=natural_key)[:_MOST_NAMED]


def _studies(upload: Path, sources: list[Source]) -> list[Path]:
    """Each video, and each folder of stills. Joined, two patients would get one score."""
    folders: dict[PurePosixPath, list[Source]] = {}
    for source in sources:
        name = PurePosixPath(source.name)
        folders.setdefault(name if source.is_video else name.parent, []).append(source)
    around = {PurePosixPath(), *(parent for folder in folders for parent in folder.parents)}
    return [_gathered(upload / at, stills) if at in around else upload / at for at, stills in folders.items()]


def _gathered(folder: Path, stills: list[Source]) -> Path:
    """Stills that lie beside other studies, or came without a folder, get one of their own."""
    own = folder / _LOOSE_FRAMES
    while own.exists():
        own = own.with_name(f"{own.name}_")
    own.mkdir()
    for still in stills:
        still.path.rename(own / still.path.name)
    return own
