"""Outlining lesions in images, videos and DICOM."""

from collections.abc import Iterable
from itertools import count

from mucosa.cohorts.design import Request
from mucosa.cohorts.models import model_digest, stored_card
from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import PathLike
from mucosa.core.progress import Progress, no_progress
from mucosa.media.sources import find_sources
from mucosa.polyps.analysis import analyse_stills, analyse_video
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.procedures import design_for
from mucosa.polyps.results.schema import Index, Settings
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.writer import NOTHING_DONE, complete, open_draft
from mucosa.runtime.segmenter import Segmenter, load


def segment(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    model: PathLike | Segmenter = "polyp",
    min_confidence: float | None = None,
    overlay: bool = True,
    keep_border: bool = False,
    labelme: bool = False,
    coco: bool = False,
    dicom: bool = False,
    table: PathLike | None = None,
    by: str | None = None,
    reader: str | None = None,
    against: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Summary:
    """Segment files and folders into `output`. Files that cannot be read are listed in `skipped`."""
    sources, problems = find_sources(inputs)
    if not sources:
        raise InputErrors(NOTHING_DONE, problems)
    segmenter = load(model, device=device, threads=threads, min_confidence=min_confidence)
    options = {
        "overlay": overlay,
        "keep_border": keep_border,
        "labelme": labelme,
        "coco": coco,
        "dicom": dicom,
    }
    settings = Settings(
        model=model_digest(segmenter), min_confidence=segmenter.decision.min_confidence, **options
    )
    stills = [source for source in sources if not source.is_video]
    videos = [source for source in sources if source.is_video]
    design = design_for(Request(table, by, reader, against), {video.name: video.path for video in videos})
    total, done = sum(source.estimated_frames() for source in sources), count(1)

    def advance() -> None:
        progress("Segmenting", min(next(done), total), total)

    with open_draft(output, settings, [video.stem for video in videos]) as draft:
        draft.keep(())
        draft.clear()
        files = PictureFiles(draft.path, settings, segmenter.card.name)
        outcomes = analyse_stills(stills, segmenter, files, advance)
        outcomes += [analyse_video(video, segmenter, files, advance) for video in videos]
        problems += [outcome for outcome in outcomes if isinstance(outcome, InputError)]
        records = [outcome for outcome in outcomes if not isinstance(outcome, InputError)]
        draft.clear(but={name for record in records for name in record.files()})
        index = Index(
            card=stored_card(segmenter.card),
            settings=settings,
            skipped=[(p.source, p.reason) for p in problems],
            design=design,
        )
        summary = complete(draft, index, records, {source.stem: source.path for source in sources})
    progress("Segmenting", total, total)
    return summary
