"""What the library raises and warns."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any


class ScorelineError(ValueError):
    """An error that a user can cause. Its message is one line that names the cause.

    `remedy` holds the keyword arguments that would settle it, if any. They are written after the
    `cause`, whose last words lead up to them, as in "if it is right, pass". A `draft` is written
    below it.
    """

    def __init__(self, cause: str = "", remedy: Mapping[str, Any] | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = dict(remedy or {})

    @property
    def draft(self) -> str:
        """The TOML of a format to correct, if that is the remedy."""
        rules = self.remedy.get("rules", "")
        return "" if isinstance(rules, str) else str(rules)

    @property
    def line(self) -> str:
        """The message without any draft, as a note can quote it."""
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.remedy.items())
        return f"{self.cause} {keywords}" if keywords and not self.draft else self.cause

    def __str__(self) -> str:
        return f"{self.line}\n\n{self.draft}".rstrip()


class ConvergenceError(ScorelineError):
    """An optimiser or sampler stopped before it reached an answer."""


class ScorelineWarning(UserWarning):
    """Something about a result that its reader should know."""


def warnings_silenced() -> AbstractContextManager[None]:
    """Silence the warnings of repeated fits or simulations, whose caller speaks for them."""
    return warnings.catch_warnings(action="ignore", category=ScorelineWarning)


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not among an option's choices."""
    choices = list(choices)
    if not isinstance(value, Hashable) or value not in choices:
        raise ScorelineError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def check_level(level: float) -> None:
    """Refuse an interval's level unless it is a probability."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ScorelineError(f"an interval's level lies between 0 and 1, such as 0.9; got {level}")


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few names, for a message."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
