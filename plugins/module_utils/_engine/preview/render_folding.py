"""Finds the members of a group that change alike."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ..text import printable
from ..values import KNOWN_LATER
from .changes import Change
from .render_values import EACH_ITS_OWN, Line
from .short_names import spans

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SLOT = re.compile(rf"({_ID}|(?<= \()[0-9a-f]{{8}}(?=\))|[0-9]+)")
_SHORTEST_TELLING_NAME = 4
_NAMED = 2
_SHORT_ID = 8


@dataclass
class Entry:
    changes: list[Change]
    lines: list[Line]
    """With `<member>` for each one's own name, if there are several."""
    members: list[tuple[str, ...]]
    """For each change, the names of the members around it, innermost first."""

    @property
    def title(self) -> str:
        return some_of([change.address for change in self.changes])

    @property
    def roll(self) -> str:
        """All the members, where the title does not name them all: `0-7, 9`."""
        if len(self.changes) <= _NAMED + 1:
            return ""
        by_outer: dict[str, list[str]] = defaultdict(list)
        for innermost, *outer in self.members:
            by_outer["".join(f"{name}/" for name in reversed(outer))].append(innermost)
        return printable(", ".join(outer + span for outer, names in by_outer.items() for span in spans(names)))


def some_of(addresses: Sequence[str]) -> str:
    named = addresses if len(addresses) <= _NAMED + 1 else [*addresses[:_NAMED], f"{len(addresses) - _NAMED} more"]
    return printable(" and ".join(filter(None, [", ".join(named[:-1]), named[-1]])))


def fold(described: Sequence[tuple[Change, list[Line]]]) -> list[Entry]:
    """In the order of each entry's first change."""
    known = {f"{change.group}/{change.member}" for change, _ in described if change.member is not None}
    similar: dict[Hashable, list[_Member]] = defaultdict(list)
    for position, (change, lines) in enumerate(described):
        member = _Member(position, change, lines, known)
        similar[member.outline].append(member)
    alike: dict[Hashable, list[_Member]] = defaultdict(list)
    for number, members in enumerate(similar.values()):
        _generalise(members)
        for member in members:
            alike[number, *member.parts].append(member)
    return [_entry(members) for members in sorted(alike.values(), key=lambda members: members[0].position)]


class _Member:
    """A change's text, cut so that `parts` has numbers and ids at odd places and the text between at even ones."""

    def __init__(self, position: int, change: Change, lines: list[Line], known: set[str]) -> None:
        self.position, self.change, self.lines = position, change, lines
        pattern, self.names = _pattern(change, known)
        text = "\n".join(line.text for line in lines) if self.names else ""
        for depth, name in enumerate(self.names):
            if len(name) >= _SHORTEST_TELLING_NAME and not name.isdigit():
                text = text.replace(name, _placeholder(depth))
        self.parts = _SLOT.split(text)
        kept = tuple(_SLOT.sub("", item.partition(" ")[0]) for item in change.keeps)
        effects = (change.type, change.action, change.data_loss, change.downtime, change.reversible, kept)
        flags = (change.deletes_first, change.state_only, bool(change.loses))
        self.outline = (pattern, effects, flags, *self.parts[::2]) if self.names else position


def _pattern(change: Change, known: set[str]) -> tuple[tuple[str | None, ...], tuple[str, ...]]:
    """The address without the names of members, and those names."""
    if change.member is None:
        return (), ()
    segments = change.address.split("/")
    outer_depth = (change.group or "").count("/")
    paths = itertools.accumulate(segments, lambda path, segment: f"{path}/{segment}")
    pattern = tuple(
        None if path in known or (0 < depth < outer_depth and segment.isdigit()) else segment
        for depth, (segment, path) in enumerate(zip(segments, paths, strict=True))
    )
    return pattern, tuple(name for name, kept in zip(segments, pattern, strict=True) if kept is None)[::-1]


def _generalise(members: list[_Member]) -> None:
    """The members vote on each number, since the 1 of `m1.small` is no name even in member 1."""
    if len(members) < 2:
        return
    for place in range(1, len(members[0].parts), 2):
        found = [member.parts[place] for member in members]
        most_alike = max(Counter(found).values())
        if most_alike == len(members):
            continue
        before, _, after = members[0].parts[place - 1 : place + 2]
        follows_address = len(found[0]) == _SHORT_ID and before.endswith(" (") and after.startswith(")")
        if follows_address or ("-" in found[0] and after.startswith((f'" -> {KNOWN_LATER}', f'" -> {EACH_ITS_OWN}'))):
            for member in members:
                member.parts[place] = "<id>"
            continue
        matches = (
            [member for member in members if member.parts[place] == member.names[depth]]
            for depth in range(len(members[0].names))
        )
        depth, matching = max(enumerate(matches), key=lambda pair: len(pair[1]))
        if len(matching) > most_alike or len(matching) == len(members):
            for member in matching:
                member.parts[place] = _placeholder(depth)


def _placeholder(depth: int) -> str:
    return f"<{'outer ' * depth}member>"


def _entry(members: list[_Member]) -> Entry:
    lines = members[0].lines
    if len(members) > 1 and lines:
        texts = "".join(members[0].parts).split("\n")
        lines = [Line(line.tone, text) for line, text in zip(lines, texts, strict=True)]
    members = sorted(members, key=lambda member: [(len(name), name) for name in reversed(member.names)])
    return Entry([member.change for member in members], lines, [member.names for member in members])
