"""JSON values that may hold, at any depth, parts that are not known yet or must not be shown."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

MASK = "******"
KNOWN_LATER = "(known after the run)"


@dataclass(frozen=True)
class Unknown:
    """A value that only the run will learn.

    `source` is set when the value is exactly the id of the resource at that address, so that a plan can
    tell that a new port and a new subnet are on the same new network. Functions pass such a value on
    untouched or return a plain UNKNOWN.
    """

    source: str | None = None
    trace: str = field(default="", compare=False)
    """Where two sets of files are compared with no cloud: equal traces stand for equal values."""


UNKNOWN = Unknown()


@dataclass(frozen=True)
class Secret:
    """A value that is never shown. What it wraps is plain: it holds no Secret and no Unknown."""

    value: Any = field(repr=False)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        for item in value.values():
            yield from leaves(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def is_known(value: Any) -> bool:
    return not any(isinstance(leaf, Unknown) for leaf in leaves(value))


def has_secret(value: Any) -> bool:
    return any(isinstance(leaf, Secret) for leaf in leaves(value))


def reveal(value: Any) -> Any:
    """A copy without the Secret wrappers."""
    if isinstance(value, Secret):
        return value.value
    if isinstance(value, dict):
        return {key: reveal(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [reveal(item) for item in value]
    return value


def conceal(value: Any) -> Any:
    """The value as one Secret; one that is not wholly known has nothing to show anyway."""
    return Secret(reveal(value)) if is_known(value) else UNKNOWN


def shown(value: Any) -> Any:
    """Plain JSON that is safe to print."""
    if isinstance(value, Secret):
        return MASK
    if isinstance(value, Unknown):
        return KNOWN_LATER
    if isinstance(value, dict):
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown(item) for item in value]
    return value


def secret_texts(value: Any) -> set[str]:
    """The strings inside the secrets of a value."""
    hidden = [leaf.value for leaf in leaves(value) if isinstance(leaf, Secret)]
    return {text for text in leaves(hidden) if isinstance(text, str) and text}


def _betrays(text: str, secret: str) -> bool:
    # A secret as short as "1" turns up in every address by chance.
    return secret == text or (len(secret) >= 4 and secret in text)


def taint(value: Any, secrets: set[str]) -> Any:
    """Conceals the parts of something read from the cloud that repeat one of the secrets."""
    if not secrets:
        return value
    if isinstance(value, dict):
        return {key: taint(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [taint(item, secrets) for item in value]
    return Secret(value) if isinstance(value, str) and any(_betrays(value, text) for text in secrets) else value


def _spellings(secret: str) -> set[str]:
    return {secret, repr(secret)[1:-1], base64.b64encode(secret.encode(errors="replace")).decode()}


def scrub(message: str, secrets: set[str]) -> str:
    """Masks the secrets in a message that may quote them, as the cloud's errors do."""
    for secret in sorted(secrets, key=len, reverse=True):
        for spelling in _spellings(secret) if len(secret) >= 4 else ():
            message = message.replace(spelling, MASK)
    return message
