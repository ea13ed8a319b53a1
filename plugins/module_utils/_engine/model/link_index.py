"""Links by their ends, whichever resource or property declares them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .resource import Resource

Link = tuple[Hashable, ...]
"""A word for it, then its ends. The cloud has each link once. In a plan, an end may be Unknown."""


@dataclass
class LinkIndex:
    holders: Mapping[Link, list[Resource]] = field(default_factory=dict)
    """The links that the cloud had when the plan looked, each with the records that it is there for."""
    declared: dict[Link, list[str]] = field(default_factory=dict)
    """The links of the goal, each with the addresses that declare it. Complete only once a pass has ended."""
    handed_on: frozenset[Link] = frozenset()
    """Those that one record holds and another declares."""
    going: set[Link] = field(default_factory=set)
    """Those that the run cuts for good."""
    standing_back: set[Link] = field(default_factory=set)
    """Those that are cut before the commit, to clear the way. The ones that are declared return."""

    def of_kind(self, word: str, links: Iterable[Link] | None = None) -> list[Link]:
        """Among `links`, or else among the declared ones."""
        return [link for link in (self.declared if links is None else links) if link[0] == word]

    def own(self, links: Mapping[Link, str]) -> dict[Link, str]:
        return {link: words for link, words in links.items() if link in self.holders}
