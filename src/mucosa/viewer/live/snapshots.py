"""An examination's snapshots."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2

from mucosa.core.files import atomic_path
from mucosa.media.drawing import thumbnail
from mucosa.media.stills import encode_jpeg
from mucosa.media.view.gate import gate
from mucosa.polyps.tracking.tracked import Tracked


class Snapshot(NamedTuple):
    number: int
    time_s: float
    files: list[str]
    """Within the examination's folder."""
    thumbnail: bytes
    """Of the whole view, for the live page alone."""

    def to_json(self) -> dict[str, Any]:
        return {"number": self.number, "time_s": self.time_s, "files": self.files}


def save_snapshot(folder: Path, number: int, tracked: Tracked) -> Snapshot:
    """Save the frame through the gate, plain and with its outlines."""
    result, stem = tracked.result, f"snapshots/{number:03d}"
    plain = cv2.cvtColor(gate(result.frame, result.view).rgb, cv2.COLOR_RGB2BGR)
    files = {
        f"{stem}.png": cv2.imencode(".png", plain)[1].tobytes(),
        f"{stem}.overlay.jpg": encode_jpeg(tracked.overlay(), quality=92),
    }
    for name, data in files.items():
        with atomic_path(folder / name) as temporary:
            temporary.write_bytes(data)
    return Snapshot(number, tracked.time_s, list(files), thumbnail(result, tracked.outlines, whole_view=True))
