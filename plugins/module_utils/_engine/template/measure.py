"""Keeps computed values within the limits, and tells what they hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..values import Secret, Unknown
from . import limits
from .limits import TooMuch


def check_size(items: int = 0, characters: int = 0) -> None:
    """Called before a value is built, wherever it could be far larger than its parts."""
    if items > limits.VALUE_ITEMS:
        raise TooMuch(f"a value grows past the limit of {limits.VALUE_ITEMS} items")
    if characters > limits.VALUE_CHARACTERS:
        raise TooMuch(f"a value grows past the limit of {limits.VALUE_CHARACTERS // limits.MIB} MiB")


@dataclass(slots=True)
class Contents:
    items: int = 1
    characters: int = 0
    secret: bool = False
    unknown: bool = False


def contents(value: Any) -> Contents:
    """Stops at the limits, so a value that doubles at each step by sharing its parts is cheap to refuse."""
    found = Contents()
    level, depth = [value], 0
    while level:
        below: list[Any] = []
        for item in level:
            if isinstance(item, Secret):
                found.secret, item = True, item.value
            if isinstance(item, str):
                found.characters += len(item)
            elif isinstance(item, dict | list):
                found.items += len(item)
                check_size(found.items)
                below += item
                if isinstance(item, dict):
                    below += item.values()
            elif isinstance(item, Unknown):
                found.unknown = True
        level, depth = below, depth + 1
        if depth > 2 * limits.DATA_DEPTH:
            raise TooMuch(f"a value is nested deeper than the limit of {2 * limits.DATA_DEPTH} levels")
    check_size(found.items, found.characters)
    return found


class Budget:
    """What one pass over a stack has cost so far. Threads may lose a count, which only errs towards leniency."""

    def __init__(self) -> None:
        self.items = self.characters = 0

    def spend(self, items: int = 0, characters: int = 0) -> None:
        self.items += items
        self.characters += characters
        if self.items > limits.STACK_ITEMS or self.characters > limits.STACK_CHARACTERS:
            limit = f"{limits.STACK_ITEMS} items or {limits.STACK_CHARACTERS // limits.MIB} MiB"
            raise TooMuch(f"the stack's values together pass the limit of {limit}")

    def measure(self, value: Any, *, new: bool = False) -> Contents:
        """Text that is only passed on takes no more memory, so only new text is charged in full."""
        found = contents(value)
        self.spend(found.items, found.characters if new else found.characters // 64)
        return found
