"""Sample ids, which are also the names of the mask files."""

import re
from collections import Counter

from mucosa.data.formats.layout import folded
from mucosa.data.importing.record import Record


def assign_ids(records: list[Record]) -> None:
    """The picture's stem where that is unique in any letter case; else as much of its path as it takes."""
    taken = {folded(record.id) for record in records if record.id}
    waiting = [record for record in records if not record.id]
    for depth in range(max((len(record.folders) for record in waiting), default=0) + 3):
        names = [_qualified(record, depth) for record in waiting]
        counts = Counter(map(folded, names))
        for record, name in zip(waiting, names, strict=True):
            if counts[folded(name)] == 1 and folded(name) not in taken:
                record.id = name
                taken.add(folded(name))
        waiting = [record for record in waiting if not record.id]
    for number, record in enumerate(waiting, 1):
        record.id = f"{_qualified(record, 0)}_{number}"
        while folded(record.id) in taken:
            record.id += "_"
        taken.add(folded(record.id))


def _qualified(record: Record, depth: int) -> str:
    parts = (re.sub(r"[/\\:]", "_", record.source), *record.folders, record.origin.stem)
    chosen = parts[-depth - 1 :] if depth < len(parts) else (parts[-1], record.origin.suffix[1:])
    # The id is a file name, and comes back from a table whose cells are stripped.
    name = "_".join(chosen).encode(errors="replace")[-240:].decode(errors="ignore")
    return " ".join(name.split()) or "_"
