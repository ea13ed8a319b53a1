"""JSON values that may hold, at any depth, parts that are not known yet or must not be shown."""

from __future__ import annotations

import copy
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from . import quoting

T = TypeVar("T")

MASK = "******"
KNOWN_LATER = "(known after the run)"
EXTERNAL_NETWORK = "(the external network)"
"""In place of a network's name, for the types that cannot name one."""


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
    late: bool = field(default=False, compare=False)
    """Where parameters may lack values too: it would be unknown whatever values they got."""
    may_be_absent: bool = field(default=False, compare=False)
    """Not even the key that it stands under is sure to be in its map."""


UNKNOWN = Unknown()


@dataclass(frozen=True)
class Secret:
    """A value that is never shown. What it wraps is plain: it holds no Secret and no Unknown."""

    value: Any = field(repr=False)

    def __post_init__(self) -> None:
        for seen in tuple(_WATCHING):
            seen.note(self.value)


class _Seen:
    def __init__(self) -> None:
        self.values: set[str] = set()
        self.keys: set[str] = set()

    def note(self, value: Any) -> None:
        if isinstance(value, dict):
            # Keys such as `network` are the schema's words, not the user's.
            self.keys.update(key for key in map(str, value) if not re.fullmatch(r"[a-z_]*", key))
            value = list(value.values())
        if isinstance(value, list | tuple):
            for item in value:
                self.note(item)
        elif not isinstance(value, bool | None):
            self.values.add(str(value))


_WATCHING: list[_Seen] = []
"""Not a context variable, which the threads of a run would not inherit. Calls that overlap share their secrets."""


@contextmanager
def watching_secrets(given: Collection[object] = ()) -> Iterator[None]:
    """Meanwhile `scrub` knows each Secret that is made: given, computed, generated or read from the state.

    A cloud may quote to one resource what another sent it, in this run or in an earlier one.
    """
    seen = _Seen()
    seen.note(list(given))
    _WATCHING.append(seen)
    try:
        yield
    finally:
        _WATCHING.remove(seen)


def is_secret(text: object) -> bool:
    """Whether exactly this text is, or is a leaf of, a Secret of the current call."""
    return isinstance(text, str) and text != "" and any(text in seen.values for seen in tuple(_WATCHING))


SCALARS = frozenset({str, int, bool, float, type(None)})
"""Nearly all values are these. A plan walks millions, so the walks below pass them without a call."""


def bare_id(text: str) -> str:
    """Barbican's objects go by their URLs, which end in their ids. Any other text is returned as it is."""
    found = re.fullmatch(r"https?://\S+/(?:secrets|containers|orders)/([0-9a-f-]{36})/?", text)
    return found[1] if found else text


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        for item in value.values():
            yield from leaves(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def _wrapped(value: Any) -> list[Secret | Unknown]:
    found, rest = [], [value]
    for each in rest:
        if type(each) in SCALARS:
            continue
        if isinstance(each, dict):
            rest += each.values()
        elif isinstance(each, (list, tuple)):
            rest += each
        elif isinstance(each, (Secret, Unknown)):
            found.append(each)
    return found


def is_plain(value: Any) -> bool:
    """It holds no Secret and no Unknown."""
    return type(value) in SCALARS or not _wrapped(value)


def is_known(value: Any) -> bool:
    return type(value) in SCALARS or not any(isinstance(each, Unknown) for each in _wrapped(value))


def is_late(value: Any) -> bool:
    """It has unknown parts, and none of them is unknown for want of a parameter."""
    unknowns = [leaf for leaf in leaves(value) if isinstance(leaf, Unknown)]
    return bool(unknowns) and all(each.late for each in unknowns)


def as_late(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: as_late(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_late(item) for item in value]
    return replace(value, late=True) if isinstance(value, Unknown) else value


def has_secret(value: Any) -> bool:
    return type(value) not in SCALARS and any(isinstance(each, Secret) for each in _wrapped(value))


def reveal(value: Any) -> Any:
    """A copy without the Secret wrappers."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, dict):
        return {key: item if type(item) in SCALARS else reveal(item) for key, item in value.items()} if value else {}
    if isinstance(value, (list, tuple)):
        return [item if type(item) in SCALARS else reveal(item) for item in value] if value else []
    return value.value if isinstance(value, Secret) else value


def copied(value: T) -> T:
    """As `copy.deepcopy`, for JSON, and several times faster."""
    if isinstance(value, dict):
        return cast(T, {key: item if type(item) in SCALARS else copied(item) for key, item in value.items()})
    if isinstance(value, list):
        return cast(T, [item if type(item) in SCALARS else copied(item) for item in value])
    return value if type(value) in SCALARS else copy.deepcopy(value)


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
    hidden = [each.value for each in _wrapped(value) if isinstance(each, Secret)]
    return {text for text in leaves(hidden) if isinstance(text, str) and text} if hidden else set()


def hidden_lookups(lookups: Mapping[str, Any], properties: Any) -> set[str]:
    """The ids, among those that a resource looked up, for which it was given a hidden name."""
    secrets = secret_texts(properties) if lookups else set()
    return {id for id in lookups.values() if isinstance(id, str) and id in secrets}


def _betrays(text: str, secret: str) -> bool:
    return secret == text or (len(secret) >= quoting.SHORTEST and secret in text)


def taint(value: Any, secrets: set[str]) -> Any:
    """Conceals the parts of something read from the cloud that repeat one of the secrets.

    The cloud also adds the names of other objects, such as a server's networks: as keys, and under `name`.
    """
    if isinstance(value, dict):
        if any(is_secret(key) and isinstance(item, list) for key, item in value.items()):
            return conceal(value)
        return {
            key: Secret(item) if key == "name" and is_secret(item) else taint(item, secrets)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [taint(item, secrets) for item in value]
    return Secret(value) if isinstance(value, str) and any(_betrays(value, text) for text in secrets) else value


def scrub(message: str, secrets: Collection[str] = (), *, foreign: bool = True) -> str:
    """Masks these secrets, and all others of the current call, in a message that may quote them.

    In `foreign` words, a cloud's or a guest's, pieces count too. In ours they would hit names that a script holds.
    """
    known = set(secrets).union(*(texts for seen in tuple(_WATCHING) for texts in (seen.values, seen.keys)))
    known = {secret for secret in known if len(secret) >= quoting.SHORTEST}
    if not known:
        return message
    spans = [*quoting.wholes(message, known, foreign), *(quoting.pieces(message, known) if foreign else ())]
    for start, end in reversed(quoting.merged(spans)):
        message = message[:start] + MASK + message[end:]
    return message
