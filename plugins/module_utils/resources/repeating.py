"""Writes that the cloud refuses the second time, as it does when the first one's reply was lost."""

from __future__ import annotations

from collections.abc import Callable

from ..cloud.errors import CloudError


def ensure(write: Callable[[], object], is_done: Callable[[], bool]) -> None:
    """A refusal counts only if the cloud does not show the write's effect."""
    try:
        write()
    except CloudError:
        if not is_done():
            raise
