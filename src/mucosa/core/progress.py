"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]
"""Called with what is being done, how much of it is done, and the total where that is known."""


def no_progress(task: str, done: float, total: float | None) -> None:
    """The default: say nothing."""
