"""Many addresses in few words."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from ..plan.addresses import natural_order, pattern_of
from ..text import printable

_MOST_SPANS = 6


def spans(names: Iterable[str]) -> Iterator[str]:
    """0, 1, 2 and 4 as `0-2` and `4`."""

    def run(pair: tuple[int, str]) -> int | str:
        return int(pair[1]) - pair[0] if pair[1].isdecimal() else pair[1]

    for _, pairs in itertools.groupby(enumerate(names), run):
        first, *rest = (name for _, name in pairs)
        yield f"{first}-{rest[-1]}" if rest else first


def bracketed(names: Iterable[str]) -> str | None:
    """`[0-7,9]`; None for names that would not be short that way."""
    ordered = sorted(set(names), key=natural_order)
    found = list(spans(ordered))
    return f"[{','.join(found)}]" if len(found) <= _MOST_SPANS and all(map(str.isdecimal, ordered)) else None


def as_one(addresses: list[str]) -> str:
    """For the same resource in several members: `web/[0-7]/port`, or else `web/*/port (8)`."""
    columns = [list(dict.fromkeys(names)) for names in zip(*(each.split("/") for each in addresses), strict=True)]
    short = bracketed(next(names for names in columns if len(names) > 1)) if len(addresses) > 1 else None
    is_exact = len(addresses) == 1 or (short and sum(len(names) > 1 for names in columns) == 1)
    text = "/".join(names[0] if len(names) == 1 else short if short and is_exact else "*" for names in columns)
    return printable(text if is_exact else f"{text} ({len(addresses)})")


def folded(addresses: Iterable[str], groups: Container[str]) -> list[str]:
    """All of them, in their order. Only the members of a group share a name."""
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for address in dict.fromkeys(addresses):
        alike[pattern_of(address, groups)].append(address)
    return [name for each in alike.values() for name in ([as_one(each)] if len(each) > 2 else map(printable, each))]


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
