"""Mistakes in a user's files, each with its place."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..errors import HearthError, did_you_mean
from ..text import printable


@dataclass(frozen=True)
class Place:
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.file


@dataclass(frozen=True)
class Problem:
    message: str
    place: Place | None = None
    address: str = ""

    def __str__(self) -> str:
        return printable(": ".join(str(part) for part in (self.place, self.address, self.message) if part))


class TemplateError(HearthError):
    """All the mistakes that could be found at once."""

    SHOWN = 40

    def __init__(self, problems: Iterable[Problem]) -> None:
        # The members of a group repeat one mistake: its first address stands for them all.
        distinct: dict[tuple[str, Place | None], Problem] = {}
        for problem in problems:
            distinct.setdefault((problem.message, problem.place or Place(problem.address)), problem)
        self.problems = list(distinct.values())
        lines = [str(problem) for problem in self.problems[: self.SHOWN]]
        if len(self.problems) > self.SHOWN:
            lines.append(f"and {len(self.problems) - self.SHOWN} more")
        super().__init__(lines[0] if len(lines) == 1 else "\n- ".join([f"{len(self.problems)} problems:", *lines]))


class LimitError(TemplateError):
    """Ends a check at once: to look for further mistakes would cost as much again."""


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    try:
        yield
    except LimitError:
        raise
    except TemplateError as error:
        problems += error.problems


def hint(word: object, choices: Collection[str]) -> str:
    """`did_you_mean`, where comparing the word with every choice is quick."""
    return did_you_mean(word, choices) if len(str(word)) < 200 and len(choices) < 1000 else ""


def stop_if_many(problems: list[Problem]) -> None:
    if len(problems) > 5 * TemplateError.SHOWN:
        raise LimitError(problems)
