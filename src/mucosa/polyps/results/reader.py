"""Opening a result of `segment`."""

from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_stored
from mucosa.polyps.results.format_1 import Format1Summary
from mucosa.polyps.results.schema import INDEX_FILE, Index, Record, RecordFile, record_file
from mucosa.polyps.results.summary import Summary


def read_result(path: PathLike) -> Summary:
    """The result in a folder, of any format. Frames are read only when `rows` is asked for them."""
    folder = Path(path)
    if not (folder / "summary.json").is_file():
        raise InputError(folder, "not an output folder of `mucosa segment` (no summary.json)")
    if not (folder / INDEX_FILE).is_file():
        return Format1Summary.read(folder)
    index = read_stored(Index, folder / INDEX_FILE)
    return Summary(folder, index, [read_record(folder / record_file(stem)) for stem in index.stems])


def read_record(path: Path) -> Record:
    return read_stored(RecordFile, path).record
