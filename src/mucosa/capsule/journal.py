"""The frames scored so far, kept on disk as they come, so that an interrupted study carries on."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mucosa.capsule.frames import ROW

_PREFIX = ".mucosa-scored-"
_BATCH = 200


class Journal:
    """Without a `path`, it is kept in memory alone."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._batches = [_recover(path) if path and path.is_file() else np.empty(0, ROW)]
        self._pending: list[tuple] = []
        self._earlier = set(self._batches[0]["frame"].tolist())
        self.count = len(self._earlier)
        self.last_view_start = int(self._batches[0]["frame"][self._batches[0]["starts_view"]].max(initial=-1))
        """The first frame of the view in which an earlier run stopped."""

    @classmethod
    def within(cls, folder: Path, fingerprint: str) -> "Journal":
        return cls(folder / f"{_PREFIX}{fingerprint}")

    def lacks(self, frame: int) -> bool:
        return frame not in self._earlier

    def add(self, record: tuple) -> None:
        self._pending.append(record)
        self.count += 1
        if len(self._pending) == _BATCH:
            self._flush()

    def records(self) -> NDArray[Any]:
        self._flush()
        records = np.concatenate(self._batches)
        return records[np.argsort(records["frame"])]

    def _flush(self) -> None:
        batch, self._pending = np.array(self._pending, ROW), []
        self._batches.append(batch)
        if self._path and len(batch):
            with self._path.open("ab") as file:
                file.write(batch.tobytes())


def discard_journals(folder: Path) -> None:
    for path in folder.glob(f"{_PREFIX}*"):
        path.unlink(missing_ok=True)


def _recover(path: Path) -> NDArray[Any]:
    """The sound records. A kill, a full disk or a power cut can leave a torn or blank tail, which goes."""
    with path.open("r+b") as file:
        data = file.read()
        records = np.frombuffer(data, ROW, len(data) // ROW.itemsize)
        sound = np.isclose(records["clean"] + records["non_clean"], 1)
        records = records[: len(records) if sound.all() else sound.argmin()]
        file.truncate(records.nbytes)
    return records
