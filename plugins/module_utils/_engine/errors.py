"""The root of every error that is meant for a user."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class HearthError(Exception):
    """Its text is shown as it is: it says what is wrong and what to do, and holds no secret."""


class OwnFault(HearthError):
    """The engine has caught itself in a mistake, before that could do harm."""

    def __init__(self, what: str) -> None:
        super().__init__(f"hearth.openstack stopped on a fault of its own: {what}. Please report it.")


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """A sentence to append that names the nearest right spelling, or nothing."""
    nearest = difflib.get_close_matches(str(word), [str(choice) for choice in choices], n=1, cutoff=0.6)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
