"""Running independent jobs, in this process or on the workers of a Dask scheduler."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

from mucosa.core.errors import MucosaError, needs_extra
from mucosa.core.output import is_disk_full

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 20
WORKER_WAIT_SECONDS = 3600
"""A batch system may keep workers queued for a long while."""
_RECOUNT_SECONDS = 5
"""How soon a worker that has just joined gets a job."""
_WORKER_IS_BUSY = threading.Lock()


def run_jobs(
    function: Callable[[T], R], items: Iterable[T], scheduler: str | None = None
) -> Iterator[tuple[T, R | Exception]]:
    """Yield each item with `function(item)`, or with the error that it raised, as the jobs complete.

    With a `scheduler` address, `function` and the items travel to the workers, so paths must be absolute
    and on a shared disk. A worker runs one job at a time. A job whose worker dies starts again on another,
    so it must be safe to repeat. A full disk is raised, since it would fail every job that is left.
    """
    if scheduler is None:
        outcomes = ((item, _attempt(function, item)) for item in items)
    else:
        outcomes = _run_on_workers(function, deque(items), scheduler)
    with closing(outcomes):
        for item, outcome in outcomes:
            if isinstance(outcome, Exception) and is_disk_full(outcome):
                raise outcome
            yield item, outcome


def reason(error: Exception) -> str:
    """Why a job failed, in one line."""
    text = str(error) if isinstance(error, MucosaError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:500]


def _attempt(function: Callable[[T], R], item: T) -> R | Exception:
    try:
        return function(item)
    except Exception as error:
        return error.with_traceback(None)  # Its frames would keep the job's memory alive.


def _attempt_alone(function: Callable[[T], R], item: T) -> R | Exception:
    with _WORKER_IS_BUSY:
        return _attempt(function, item)


def _run_on_workers(
    function: Callable[[T], R], items: deque[T], scheduler: str
) -> Generator[tuple[T, R | Exception], None, None]:
    if not items:
        return
    with needs_extra("cluster"):
        from distributed import Client
    try:
        with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            yield from _dispatch(client, partial(_attempt_alone, function), items)
    except (OSError, ValueError, CancelledError) as error:
        raise MucosaError(f"Cannot work with the Dask scheduler at {scheduler}: {error}") from error


def _dispatch(client: Any, job: Callable[[T], Any], items: deque[T]) -> Iterator[tuple[T, Any]]:
    """Keep as many jobs out as there are workers, however many threads each has."""
    from distributed import as_completed

    running: dict[Any, T] = {}
    while items or running:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        for _ in range(min(len(items), len(client.nthreads()) - len(running))):
            item = items.popleft()
            running[client.submit(job, item, pure=False)] = item
        # A result whose worker has died times out too, and its job runs again.
        with suppress(TimeoutError):
            future = next(as_completed(running, loop=client.loop, timeout=_RECOUNT_SECONDS))
            outcome = _outcome(future)
            future.release()
            yield running.pop(future), outcome


def _outcome(future: Any) -> Any:
    from distributed import KilledWorker

    if future.status != "error":
        return future.result(timeout=CONNECT_SECONDS)
    error = future.exception()
    if isinstance(error, KilledWorker):
        return MucosaError("every worker that ran it died; it may need more memory")
    return error
