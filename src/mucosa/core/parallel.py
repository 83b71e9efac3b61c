"""Overlapping work on threads, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from mucosa.core.errors import MucosaError

T = TypeVar("T")
R = TypeVar("R")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_threads() -> int:
    return min(usable_cores(), 8)


def check_threads(threads: int | None) -> None:
    if threads is not None and threads < 1:
        raise MucosaError(f"threads must be at least 1, not {threads}.")


def map_ahead(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None, ahead: int = 0
) -> Generator[R, None, None]:
    """`map` on threads, a few items ahead of the consumer. If `items` fails, earlier results still arrive."""
    workers = workers or default_threads()
    pending: deque[Future[R]] = deque()
    remaining = iter(items)
    failure = None
    with ThreadPoolExecutor(workers) as pool:
        while True:
            try:
                pending.append(pool.submit(function, next(remaining)))
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            if len(pending) > max(workers, ahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    if failure:
        raise failure


def prefetch(items: Iterable[T], depth: int = 3) -> Generator[T, None, None]:
    """Produce `items` on another thread, at most `depth` ahead of the consumer."""
    remaining = iter(items)
    with ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(next, remaining) for _ in range(depth))
        while not isinstance(pending[0].exception(), StopIteration):
            item = pending.popleft().result()
            pending.append(pool.submit(next, remaining))
            yield item
