"""The option `serial`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import HearthError

_SIZE = re.compile(r"[0-9]{1,9}(?:(?:\.[0-9]{1,9})?%)?")


def read_serial(given: object) -> tuple[str, ...]:
    """Takes a size, a list of sizes, or either as the text of a survey."""
    if given is None or given == []:
        return ()
    text = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    sizes = tuple(size.strip("'\"") for size in re.split(r"[\s,]+", text.replace("- ", " ").strip(" \t\r\n[]")))
    if not all(_SIZE.fullmatch(size) and float(size.rstrip("%")) > 0 for size in sizes):
        raise HearthError(
            f"serial must be a number or a percentage above 0, or a list of them such as [1, '50%'], not '{given}'."
        )
    return sizes


def sizes_of(serial: Sequence[str], count: int) -> list[int]:
    """As in a play, a percentage is rounded down, but not to nothing."""
    return [max(1, int(float(size[:-1]) * count / 100)) if size.endswith("%") else int(size) for size in serial]


def in_batches(names: list[str], most: int | None, serial: Sequence[str] = ()) -> list[list[str]]:
    """The last size of `serial` holds for all further batches."""
    sizes, batches, start = sizes_of(serial, len(names)) or [len(names)], list[list[str]](), 0
    while start < len(names):
        size = min(sizes[min(len(batches), len(sizes) - 1)], most or len(names))
        batches.append(names[start : start + size])
        start += size
    return batches
