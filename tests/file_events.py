"""Acting at each moment at which Python is about to change a folder."""

import os
import sys
import threading
from contextlib import contextmanager

_CHANGES = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.truncate"}
_watchers = []


def _audit(event, arguments):
    if not _watchers or event not in _CHANGES or isinstance(arguments[0], int):
        return
    if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _watchers[0](event, os.fsdecode(arguments[0]))


sys.addaudithook(_audit)  # It cannot be removed again.


@contextmanager
def before_each_change(folder, act):
    """Call `act(event)` before each change in `folder`. Other threads wait at their own next change."""
    lock = threading.Lock()

    def watch(event, path):
        # `rmtree` names files relative to their folder.
        if path.startswith(str(folder)) or not os.path.isabs(path):  # noqa: PTH117
            with lock:
                act(event)

    _watchers.append(watch)
    try:
        yield
    finally:
        _watchers.clear()
