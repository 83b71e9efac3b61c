"""Reading each picture and its truth. Masks go straight to disk, so memory holds a few pictures at most."""

import re
from contextlib import suppress
from pathlib import Path
from uuid import uuid4
from zlib import crc32

import cv2
import numpy as np
from PIL import Image

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress
from mucosa.data.duplicates import fingerprint
from mucosa.data.formats import layout
from mucosa.data.formats.item import UNLABELLED, Item, Report
from mucosa.data.formats.label_maps import IGNORED, is_class_0
from mucosa.data.importing.draft import Draft
from mucosa.data.importing.metadata import Metadata
from mucosa.data.importing.patients import PatientRule
from mucosa.data.importing.sources import Source
from mucosa.data.lists import examples
from mucosa.media.sources import read_still
from mucosa.media.stills import read_image, write_mask
from mucosa.media.view.gate import gate

_NOT_UNICODE = re.compile("[\ud800-\udfff]")
_RECOMPRESSION = 3
"""The mean difference in grey levels that saving a JPEG again can make."""


def read_drafts(
    sources: list[Source], rule: PatientRule, scratch: Path, report: Report, progress: Progress
) -> list[Draft]:
    def read(job: tuple[Source, Item]) -> Draft | InputError:
        try:
            return _read(*job, rule, scratch)
        except InputError as problem:
            return problem.detached()

    jobs = _one_for_each_picture(sources)
    for source in sources:
        _report_bare(source, [path for path in source.found.bare if path not in jobs], report)
    results = []
    for result in map_ahead(read, jobs.values()):
        results.append(result)
        progress("Reading pictures", len(results), len(jobs))
    report.problems += [result for result in results if isinstance(result, InputError)]
    return [result for result in results if isinstance(result, Draft)]


def _report_bare(source: Source, bare: list[Path], report: Report) -> None:
    advice = source.found.advice
    if bare and not any(item.annotation for item in source.found.items):
        names = examples([source.tree.relative(path).as_posix() for path in bare])
        report.faults.append(InputError(source.tree.root, f"no annotation was found for {names}; {advice}"))
    else:  # First, so that the one broken file that left thousands bare is not scrolled off the screen.
        report.problems[:0] = [InputError(path, f"has no mask or annotation; {advice}") for path in bare]


def _one_for_each_picture(sources: list[Source]) -> dict[Path, tuple[Source, Item]]:
    """Where sources overlap the later wins, but a bare picture never beats an annotation, even a bad one."""
    jobs = [(source, item) for source in sources for item in source.found.items]
    annotated = {item.image for _, item in jobs if item.annotation}
    annotated.update(*(source.found.explained for source in sources))
    return {
        item.image: (source, item) for source, item in jobs if item.annotation or item.image not in annotated
    }


def _read(source: Source, item: Item, rule: PatientRule, scratch: Path) -> Draft:
    if _NOT_UNICODE.search(str(item.image)):
        raise InputError(item.image, "its path is not valid Unicode, so no table can hold it; rename it")
    given = source.metadata.get(item.image, Metadata())
    patient = given.patient or rule.patient(source.tree, item.image)
    rgb, extracted = _picture(item, scratch)
    truth = item.truth((rgb.shape[0], rgb.shape[1]))
    if extracted:  # What somebody has outlined is mucosa, whatever the gate makes of it.
        classes = [v for v, name in truth.meanings.items() if name != IGNORED and not is_class_0(str(name))]
        shown = gate(rgb).kept | np.isin(truth.mask, classes)
        Image.fromarray(cv2.copyTo(rgb, shown)).save(extracted, compress_level=1)
    mask = scratch / f"{uuid4().hex}.png"
    write_mask(mask, truth.mask, LabelSet(tuple(map(str, range(max([1, *truth.meanings]) + 1)))))
    counts = cv2.calcHist([truth.mask], [0], None, [256], [0, 256]).ravel()
    # Stored checksums were made when `MaskValue` had this name, and must go on matching.
    meanings = ascii(truth.meanings).replace("MaskValue(", "Ink(")
    return Draft(
        source=source.name,
        format=UNLABELLED if not counts[0] and set(truth.meanings.values()) == {IGNORED} else item.format,
        origin=item.image,
        annotation=item.annotation,
        fingerprint=fingerprint(rgb),
        mask=mask,
        meanings={value: meaning for value, meaning in truth.meanings.items() if counts[value]},
        boxes=truth.boxes,
        label_map=item.label_map,
        extracted=extracted,
        folders=layout.own_folders(source.tree.relative(item.image)),
        given_patient=patient,
        given_split=given.split or item.split,
        attributes=given.attributes,
        version=f"{crc32(truth.mask.tobytes() + meanings.encode()):x}",
        coverage=float(1 - counts[0] / truth.mask.size) if len(truth.meanings) > 1 else 0,
    )


def _picture(item: Item, scratch: Path) -> tuple[Pixels, Path | None]:
    """The picture, and where to keep a copy if it is embedded and no file shows the same."""
    if not (item.embedded and item.annotation):
        return read_still(item.image), None
    data = item.embedded()
    rgb = read_image(item.annotation, data)
    with suppress(InputError, OSError):
        on_disk = rgb if item.image.read_bytes() == data else read_image(item.image)
        if on_disk.shape == rgb.shape:
            coarse = cv2.resize(cv2.absdiff(on_disk, rgb), (4, 4), interpolation=cv2.INTER_AREA)
            if coarse.max() <= _RECOMPRESSION:
                return on_disk, None
    return rgb, scratch / f"{uuid4().hex}.png"
