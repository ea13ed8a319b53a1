"""Addresses: names joined with slashes."""

from __future__ import annotations

import glob
from collections.abc import Container, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase


def is_within(address: str, outer: str) -> bool:
    return address == outer or address.startswith(f"{outer}/")


def parent_of(address: str) -> str:
    return address.rpartition("/")[0]


def lineage(address: str) -> Iterator[str]:
    """The address, then each one around it."""
    while address:
        yield address
        address = parent_of(address)


def renamed(address: str, moves: Mapping[str, str]) -> str:
    return next((moves[outer] + address[len(outer) :] for outer in lineage(address) if outer in moves), address)


def matches(address: str, patterns: Iterable[str]) -> str | None:
    """The first pattern that fits the address, or something around it."""
    return next((pattern for pattern in patterns for outer in lineage(address) if fnmatchcase(outer, pattern)), None)


def membership(address: str, groups: Container[str]) -> tuple[str, str] | tuple[None, None]:
    """The innermost group around the address, and the member's name in it."""
    for outer in lineage(address):
        group, _, member = outer.rpartition("/")
        if group in groups:
            return group, member
    return None, None


def in_snapshot(name: str, address: str) -> str:
    return f"@{name}/{address}"


def is_of_snapshots(address: str) -> bool:
    """It is a copy's, or that of a volume which was set aside."""
    return address.startswith("@")


def natural_order(address: str) -> list[tuple[int, str]]:
    return [(len(name) if name.isdecimal() else 0, name) for name in address.split("/")]


def pattern_of(address: str, groups: Container[str]) -> str:
    """The address with `*` for the name of each member around it."""
    return "/".join(
        "*" if parent_of(outer) in groups else outer.rpartition("/")[2] for outer in reversed([*lineage(address)])
    )


def as_patterns(asked: Iterable[str], addresses: Iterable[str]) -> tuple[str, ...]:
    """A name may hold `*` or `[`. What is an address means only that address."""
    known = {outer for address in addresses for outer in lineage(address)}
    return tuple(glob.escape(each) if each in known else each for each in asked)
