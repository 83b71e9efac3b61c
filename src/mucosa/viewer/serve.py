"""`mucosa serve`: starting the browser app, and stopping it without losing an examination."""

import os
import signal
import socket
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import Event, Thread, current_thread, main_thread
from time import sleep
from typing import Any
from urllib.parse import quote, urlencode

import uvicorn
from starlette.types import ASGIApp

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import FolderInUse, locked
from mucosa.core.parallel import usable_cores
from mucosa.core.progress import Progress, no_progress
from mucosa.media.live.sources import live_source
from mucosa.runtime.segmenter import Segmenter, load
from mucosa.runtime.store import find_model
from mucosa.viewer.app import build_app
from mucosa.viewer.guard import token_for
from mucosa.viewer.live.live_view import LiveView
from mucosa.viewer.review.library import Library

USUAL_PORT = 8750
USUAL_OUTPUT = "mucosa-viewer"


@dataclass
class Served:
    url: str
    """With the token, where there is one."""
    output: Path
    source: str | None
    saved: list[Path] = field(default_factory=list)
    """Once the server has stopped: the folders of the examinations and reviews that it finished."""
    skipped: list[InputError] = field(default_factory=list)
    """And the examinations that it could not save."""

    def to_json(self) -> dict[str, Any]:
        return {"url": self.url, "output": str(self.output), "source": self.source}


def serve(
    source: PathLike | None = None,
    output: PathLike = USUAL_OUTPUT,
    *,
    model: PathLike | Segmenter = "polyp",
    capsule_model: PathLike | Segmenter = "capsule",
    host: str = "127.0.0.1",
    port: int | None = None,
    token: str | None = None,
    max_upload_gb: float = 50,
    device: str = "auto",
    threads: int | None = None,
    sources: PathLike | None = None,
    browser: bool = False,
    ready: Callable[[Served], object] = lambda served: None,
    stop: Event | None = None,
    progress: Progress = no_progress,
) -> Served:
    """Serve the live view of `source`, and reviews, until Ctrl-C or until `stop` is set.

    `source` is `camera:0`, a stream's address or a video file; or else the folder of a result to review in
    place, whose recordings lie in `sources` if they have moved. `ready` is called once the server listens.
    Overlay videos that are still to be drawn at the end are waited for, and told to `progress`.
    """
    result = Path(source) if source and os.path.isdir(source) else None  # noqa: PTH112 - it may be an address
    live = None if source is None or result else live_source(os.fspath(source))
    token, stop = token_for(host, token), stop or Event()
    # Decoding, recording and the browser need the other half of the cores.
    segmenter = load(
        model, device=device, threads=threads or (min(usable_cores() // 2, 4) or 1 if live else None)
    )
    if not segmenter.labels.task.has_lesions:
        raise MucosaError(f"{segmenter.card.name} is a cleanliness model; give it as the capsule model.")
    if capsule_model != "capsule" and not isinstance(capsule_model, Segmenter):
        find_model(capsule_model)
    with (
        _stopping_on_signals(stop) as hurry,
        _listen(host, port) as listener,
        _locked_output(Path(output), is_for_review=result is not None) as folder,
        ExitStack() as closing,
    ):
        library = Library(folder, segmenter, capsule_model)
        live_view = LiveView(live, segmenter, library)
        page = f"#reviews/{quote(library.open_in_place(result, sources).id)}" if result else ""
        earlier = {review for review in library.reviews.values() if review.record.state == "done"}
        served = Served(_url(listener, token) + page, folder, live.name if live else None)
        closing.callback(live_view.overlays.close, hurry, progress)
        closing.callback(library.close)
        closing.callback(live_view.close)
        live_view.catch_up()
        closing.enter_context(
            _serving(build_app(live_view, library, token, round(max_upload_gb * 10**9)), listener)
        )
        live_view.open()
        ready(served)
        if browser:
            Thread(target=webbrowser.open, args=(served.url,), daemon=True).start()
        while not stop.is_set():
            sleep(0.1)  # On Windows, Ctrl-C does not interrupt `Event.wait`.
    served.saved = [
        r.folder for r in library.reviews.values() if r.record.state == "done" and r not in earlier
    ]
    served.skipped = live_view.unsaved
    return served


@contextmanager
def _locked_output(output: Path, is_for_review: bool) -> Iterator[Path]:
    """A review seldom writes there, so where another server has the usual folder, it takes the next."""
    with ExitStack() as held:
        for number in count(1):
            folder = (output if number == 1 else Path(f"{output}-{number}")).absolute()
            try:
                held.enter_context(locked(folder))
                break
            except FolderInUse:
                if not is_for_review or output != Path(USUAL_OUTPUT):
                    raise
        yield folder


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise MucosaError(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
    # Connections inherit this. Without it, small messages wait up to 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket, token: str | None) -> str:
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(address, f"[{address}]" if ":" in address else address)
    return f"http://{host}:{port}/" + (f"?{urlencode({'token': token})}" if token else "")


@contextmanager
def _serving(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        # Windows' own loop logs a traceback for each request for video that the browser drops.
        loop="asyncio:SelectorEventLoop",
        lifespan="off",
        log_config=None,
        access_log=False,  # It would hold the token and the names of patients' files.
        proxy_headers=False,
        ws="websockets-sansio",
        ws_max_size=1024,
        ws_per_message_deflate=False,  # JPEG does not shrink, and trying takes longer than the model.
        timeout_graceful_shutdown=2,
    )
    config.load()
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener.dup()],), name="mucosa-server")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def _stopping_on_signals(stop: Event) -> Iterator[Event]:
    """No signal cuts the saving short. One that comes after `stop` sets the event that is yielded."""
    hurry = Event()

    def on_signal(*_: object) -> None:
        (hurry if stop.is_set() else stop).set()

    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if current_thread() is main_thread() else ()
    with ExitStack() as restore:
        for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # `nohup` is respected.
                restore.callback(signal.signal, number, signal.signal(number, on_signal))
        yield hurry
