"""The studies that a folder holds already, alone or in a table, and what a run of `score` does with them."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mucosa.capsule.corrections import CORRECTIONS_FILE
from mucosa.capsule.plan import STUDIES_FOLDER, Planned
from mucosa.capsule.stored import STUDY_FILES, STUDY_TABLES, read_provenance, read_summary
from mucosa.cohorts.rerun import Earlier, Given, Rerun, content_digest
from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import digest
from mucosa.core.names import folded, shortest_distinct
from mucosa.core.output import MANIFEST, REVIEW, Draft, files_under, files_written, output_folder, written_by
from mucosa.media.sources import Source, find_sources

MEMBER = "score STUDY..."
"""Marks the folders that a table owns, so that one which the user scored by itself is never removed."""


class EarlierStudies:
    """Raises at once where finished work is in the way."""

    def __init__(
        self,
        studies: Sequence[Planned],
        draft: Draft,
        rerun: Rerun,
        model: str,
        fingerprint: Callable[[Planned], str],
    ) -> None:
        self._draft, self._rerun = draft, rerun
        self._published = dict(_finished(draft.folder, rerun.replace))
        self._latest = dict(self._published)
        found = {name: _earlier(name, folder, folder, model) for name, folder in self._published.items()}
        for name, folder in _finished(draft.path, True):
            drafted = _earlier(name, folder, draft.folder / folder.relative_to(draft.path), model)
            if drafted.is_alike or name not in found:
                found[name], self._latest[name] = replace(drafted, is_drafted=True), folder
        given = [Given(study.name, study.path, partial(_content_at, study.path)) for study in studies]
        pairs, self.absent = rerun.pair(given, list(found.values()))
        self.studies = _named(studies, pairs, self.absent)
        self.paths = {each.name: each.path or Path(each.name) for each in self.absent}
        self.paths |= {study.name: study.path for study in self.studies}
        """Of every study in the result to come."""
        draft.keep(())
        guarded = (study for study in self.studies if self._is_guarded(study.name))
        self._refuse_losses([each.name for each in guarded if not self._is_current(each, fingerprint)])

    def keep_absent(self) -> dict[str, Path]:
        """The folders of the studies that stay unnamed. One that had the output to itself joins the table."""
        draft = self._draft
        for name, folder in list(self._latest.items()):
            if folder == draft.folder and name in self.paths:
                self._latest[name] = draft.path / STUDIES_FOLDER / name
                with output_folder(self._latest[name], MEMBER, STUDY_FILES, STUDY_TABLES) as own:
                    for file in filter(lambda file: (folder / file).is_file(), files_written(folder)):
                        (own / file).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(folder / file, own / file)
        return {each.name: self._latest[each.name] for each in self.absent}

    def settle(self, folders: Mapping[str, Path], failures: Sequence[InputError] = ()) -> None:
        """The result is the studies in `folders`, of the last result or of the draft. All else goes."""
        draft = self._draft
        self._rerun.refuse_losing_results([each for each in failures if each.source in self._published])
        leaving = {name: folder for name, folder in self._published.items() if folders.get(name) != folder}
        moving = [name for name, folder in leaving.items() if _is_same_study(folder, folders.get(name))]
        self._refuse_losses([name for name in leaving if name not in moving])
        for name in moving:
            if (leaving[name] / REVIEW).is_dir():
                shutil.copytree(leaving[name] / REVIEW, folders[name] / REVIEW, dirs_exist_ok=True)
        kept = [folder for name, folder in self._published.items() if name not in leaving]
        draft.keep(_files(draft.folder, kept))
        draft.dropped += _files(draft.folder, list(leaving.values())) - {MANIFEST}
        if draft.path not in folders.values():
            draft.clear(but=_files(draft.path, [each for each in folders.values() if each not in kept]))

    def _is_guarded(self, name: str) -> bool:
        folder = self._published.get(name)
        return bool(folder and ((folder / CORRECTIONS_FILE).exists() or Draft(folder).edited(STUDY_TABLES)))

    def _is_current(self, study: Planned, fingerprint: Callable[[Planned], str]) -> bool:
        with suppress(MucosaError, OSError):
            return holds(self._published[study.name], fingerprint(study))
        return False

    def _refuse_losses(self, names: Sequence[str]) -> None:
        folders = {name: self._published[name] for name in names}
        reviewed = [name for name, folder in folders.items() if (folder / CORRECTIONS_FILE).exists()]
        self._rerun.refuse_losing_reviews(reviewed)
        for folder in folders.values():
            Draft(folder, self._rerun.replace).refuse_edited(STUDY_TABLES)


def holds(folder: Path, fingerprint: str | None) -> bool:
    with suppress(InputError):
        is_whole = all((folder / name).exists() for name in STUDY_FILES)
        return is_whole and read_summary(folder).fingerprint == fingerprint
    return False


def content_of(sources: Sequence[Source]) -> str:
    """Tells studies apart wherever they lie, by their number of files and a few of them."""
    sampled = (content_digest(source) for source in sources[:: len(sources) // 8 + 1])
    return digest([text.encode() for text in (str(len(sources)), *sampled)])


def _content_at(path: Path) -> str:
    return content_of(find_sources(path)[0])


def _finished(output: Path, may_be_dropped: bool) -> Iterator[tuple[str, Path]]:
    for folder in sorted(path.parent for path in output.glob(f"{STUDIES_FOLDER}/*/study.json")):
        if written_by(folder) == MEMBER:
            yield folder.name, folder
    if "study.json" in files_written(output):
        with suppress(InputError) if may_be_dropped else nullcontext():
            yield read_summary(output).name, output


def _earlier(name: str, folder: Path, destination: Path, model: str) -> Earlier:
    path, content, model_digest = read_provenance(folder, destination)
    return Earlier(name, path, content, model_digest == model)


def _is_same_study(folder: Path, other: Path | None) -> bool:
    """Whether `other` is a copy, with whatever a review has changed in its files."""
    return bool(other and (other / "study.json").read_bytes() == (folder / "study.json").read_bytes())


def _files(output: Path, folders: Sequence[Path]) -> set[str]:
    """Of these studies, relative to `output`."""
    return {
        (folder.relative_to(output) / name).as_posix()
        for folder in folders
        for name in (*files_written(folder), MANIFEST, *files_under(folder / REVIEW, folder))
    }


def _named(
    studies: Sequence[Planned], pairs: Mapping[int, Earlier], absent: Sequence[Earlier]
) -> list[Planned]:
    """A study keeps the name that its result has. One that would clash with it gets its folder in front."""
    held = {folded(each.name) for each in [*pairs.values(), *absent]}
    names = {n: study.name for n, study in enumerate(studies) if folded(study.name) not in held}
    names |= {n: each.name for n, each in pairs.items()}
    clashing = {n: [*study.path.parts[1:-1], study.name] for n, study in enumerate(studies) if n not in names}
    longer = shortest_distinct(list(clashing.values()), "_", [*held, *names.values()])
    names.update(zip(clashing, longer, strict=True))
    return [replace(study, name=names[n]) for n, study in enumerate(studies)]
