"""The real server on a free loopback port, and the Chromium that is on PATH."""

import shutil
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import httpx

PATIENCE_S = 90
"""Only a failing test waits this long."""
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def serving(source, output, **options):
    """Yield a client for the server, with the server's `Served` as `served`."""
    from mucosa.viewer.serve import serve

    stop, ready = threading.Event(), Future()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(serve, source, output, ready=ready.set_result, stop=stop, **{"port": 0, **options})
        try:
            served = wait([ready, done], return_when=FIRST_COMPLETED).done.pop().result()
            base = served.url.partition("?")[0].partition("#")[0]
            with httpx.Client(base_url=base, timeout=PATIENCE_S, trust_env=False, verify=False) as client:
                client.served = served
                yield client
        finally:
            stop.set()
        done.result()


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = find_chromium()
    assert path, "Chromium is not on PATH"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=QUIET) as browser,
    ):
        yield browser
