"""What a preview takes on trust, because the run of another stack will bring it about."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from ..template.placeholders import mark_of


def mark_of_name(kind: str, name: str) -> str:
    return mark_of("", kind, name)


@dataclass
class Foresight:
    previews: bool = False
    """Only then may a parameter be unknown."""
    coming: Collection[str] = ()
    """The marks of the names that other stacks are about to give to objects."""
    awaited: dict[str, str] = field(default_factory=dict)
    """Those of them that this plan uses, each with its kind."""

    def awaits(self, kind: str, name: object) -> bool:
        if not self.previews or not isinstance(name, str) or (mark := mark_of_name(kind, name)) not in self.coming:
            return False
        self.awaited[mark] = kind
        return True
