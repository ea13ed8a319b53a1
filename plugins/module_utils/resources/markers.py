"""The mark that travels inside each create request, by which an object is found when its id was never heard."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

METADATA_KEY = "hearth"
STACK_KEY = "hearth_stack"
"""Cinder lists volumes by it."""
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
DESCRIPTION_LIMIT = 255
_SUFFIX = re.compile(r" ?\[hearth ([\w.-]+:[0-9a-f]+)\]$")


def short_hash(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:12]


def stack_label(name: str) -> str:
    """The stack's name, in a form that fits every API."""
    if re.fullmatch(r"[A-Za-z0-9_.-]{1,40}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '_', name)[:27]}.{short_hash(name)}"


def stack_tag(name: str) -> str:
    """Nova ignores a member's metadata filter, so servers are listed by a tag."""
    return f"hearth-{stack_label(name)}"


@dataclass(frozen=True)
class Marker:
    label: str
    key: str

    def __str__(self) -> str:
        return f"{self.label}:{self.key}"

    def description(self, declared: str | None) -> str:
        """The template's description, cut if the marker would not fit behind it."""
        suffix = f" [hearth {self}]"
        return (declared[: DESCRIPTION_LIMIT - len(suffix)] + suffix) if declared else suffix.lstrip()

    def metadata(self) -> dict[str, str]:
        return {METADATA_KEY: str(self)}


def marker_of(body: Mapping[str, Any]) -> Marker | None:
    found = _SUFFIX.search(body.get("description") or "")
    text = (body.get("metadata") or {}).get(METADATA_KEY) or (found[1] if found else "")
    label, _, key = text.rpartition(":")
    return Marker(label, key) if label else None


def unmarked(body: Mapping[str, Any]) -> dict[str, Any]:
    """The object as the template made it."""
    plain = dict(body)
    if plain.get("description"):
        plain["description"] = _SUFFIX.sub("", plain["description"])
    if marker := marker_of(body):
        if METADATA_KEY in (plain.get("metadata") or {}):
            plain["metadata"] = {
                key: value for key, value in plain["metadata"].items() if key not in (METADATA_KEY, STACK_KEY)
            }
        if plain.get("tags"):
            plain["tags"] = [tag for tag in plain["tags"] if tag != f"hearth-{marker.label}"]
    return plain
