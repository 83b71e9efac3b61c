"""`mucosa share`: which result, where its copy and its key may lie, and what the user is told."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, write_text
from mucosa.core.output import PRIVATE, STAGING, files_under, files_written, is_litter, locked, output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.sharing.common import Copy
from mucosa.sharing.design import Column
from mucosa.sharing.key import Key
from mucosa.sharing.lesions import share_lesions
from mucosa.sharing.studies import share_cohort, share_study
from mucosa.viewer.review.record import RECORD_FILE, read_record

KEY_FILE = f"{PRIVATE}/key.csv"
"""Within the original. Beside the copy, it would be sent along with the folder around that."""
_ABOUT_FILE = "SHARED.txt"
_ABOUT = """\
This is a shared copy of a result of mucosa. Open report.html.

Files, studies, patients and most groups have random pseudonyms, and the sender has the key.
Dates, notes and some of the sender's columns are left out. The figures are the original's.
Times count from the start of a recording. Pictures and clips are blank wherever they show no mucosa.
"""


class _Kind(NamedTuple):
    command: str
    """The copy passes for its output, and so opens wherever the original does."""
    write: Callable[[Path, Copy], None]


_KINDS = {
    "summary.json": _Kind("segment", share_lesions),
    "study.json": _Kind("score", share_study),
    "studies.csv": _Kind("score", share_cohort),
}


@dataclass(frozen=True)
class Shared:
    output: Path
    key: Path
    written: dict[str, int]
    """How many videos, images, studies and clips."""
    columns: list[Column]
    left_out: dict[str, int]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"output": str(self.output), "key": str(self.key)}


def share(
    result: PathLike,
    output: PathLike,
    *,
    key: PathLike | None = None,
    keep: str | Iterable[str] = (),
    progress: Progress = no_progress,
) -> Shared:
    """Copy a result for a co-author: with pseudonyms, no dates, and a short clip of each finding.

    `key` is the CSV file of pseudonyms, which is added to; by default `private/key.csv` in the result.
    `keep` names columns of your table that are shared as they are.
    """
    (folder, last_file), output = _find(Path(result)), Path(output)
    key_file, kind = Path(key or folder / KEY_FILE), _KINDS[last_file]
    _check_places(folder, output, key_file)
    with (
        locked(key_file.parent),
        output_folder(output, kind.command, [last_file], ["*.csv", "review/*.json"]) as staging,
    ):
        write_text(staging / _ABOUT_FILE, _ABOUT)
        copy = Copy(staging, Key(key_file), [keep] if isinstance(keep, str) else list(keep), progress)
        kind.write(folder, copy)
        copy.key.save()
    return Shared(output, key_file, dict(+copy.written), copy.columns, dict(Counter(copy.left_out)))


def _find(result: Path) -> tuple[Path, str]:
    """The result, which an examination or an upload holds one folder down, and the file that marks it."""
    review = result.resolve().parent if result.resolve().name == "result" else result
    if (review / RECORD_FILE).is_file():
        read_record(review)  # Format 1 kept its decisions there, and this puts them into the result.
        result = review / "result"
    for name in _KINDS:
        if (result / name).is_file():
            return result, name
    raise InputError(result, "not a finished result of `mucosa segment` or `mucosa score`")


def _check_places(result: Path, output: Path, key: Path) -> None:
    if result.resolve().is_relative_to(output.resolve()):
        raise InputError(output, "holds the result itself; choose another folder for the copy")
    if key.resolve().is_relative_to(output.resolve()):
        raise InputError(key, "would be sent with the copy; choose a place outside it with --key")
    if key.is_dir():
        raise InputError(key, "is a folder; the key is a CSV file")
    if not os.access(next(folder for folder in key.absolute().parents if folder.exists()), os.W_OK):
        raise InputError(key, "cannot be written there; choose another place with --key")
    earlier = files_written(output) if _ABOUT_FILE in files_written(output) else {}
    was_cut_off = (output / STAGING / _ABOUT_FILE).is_file()
    for name in files_under(output, output) if output.is_dir() else ():
        if not (name in earlier or is_litter(name) or (was_cut_off and name.startswith(STAGING))):
            raise InputError(output / name, "is no part of a shared copy; choose an empty folder")
