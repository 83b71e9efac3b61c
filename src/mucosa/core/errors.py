"""Errors that a user can act on. The command line shows these without a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike


class MucosaError(Exception):
    """Something that the user can put right."""


class InputError(MucosaError):
    """One file that cannot be used, and why."""

    def __init__(self, source: str | PathLike[str], reason: str) -> None:
        super().__init__(str(source), reason)
        self.source = str(source)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"

    def detached(self) -> "InputError":
        """A copy to keep: the traceback and the cause would hold on to whatever was being read."""
        return InputError(self.source, self.reason)

    def to_json(self) -> dict[str, str]:
        return {"source": self.source, "reason": self.reason}


class InputErrors(MucosaError):
    """Several bad files, reported together so that one round of fixes is enough."""

    def __init__(self, summary: str, problems: Sequence[InputError]) -> None:
        super().__init__(summary, list(problems))
        self.summary = summary
        self.problems = list(problems)

    @classmethod
    def of(cls, summary: str, problems: Sequence[InputError]) -> MucosaError:
        """A single problem needs no summary."""
        return problems[0] if len(problems) == 1 else cls(summary, problems)

    def __str__(self) -> str:
        return "\n  ".join([self.summary, *map(str, self.problems)])


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports of optional libraries, so that a missing one says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MucosaError(
            f"This needs {error.name}, which is part of the '{extra}' extra. "
            f'In the mucosa checkout, run: pip install ".[{extra}]"'
        ) from error
