"""The mark that travels inside each create request, by which an object is found when its id was never heard."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

METADATA_KEY = "hearth"
STACK_KEY = "hearth_stack"
"""Cinder lists volumes by it."""
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
RESTORED_KEY = "src_backup_id"
"""Cinder adds it to a volume that it restores from another volume's backup."""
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
    longest_description: int = field(default=DESCRIPTION_LIMIT, compare=False)

    def __str__(self) -> str:
        return f"{self.label}:{self.key}"

    def description(self, declared: str | None) -> str:
        """The template's description, cut if the marker would not fit behind it."""
        suffix = f" [hearth {self}]"
        return (declared[: self.longest_description - len(suffix)] + suffix) if declared else suffix.lstrip()

    def metadata(self) -> dict[str, str]:
        return {METADATA_KEY: str(self)}

    def bound(self, project: str, id: str) -> dict[str, str]:
        """Metadata that holds for one volume alone: a restore copies metadata, and a transfer takes it along."""
        return {METADATA_KEY: f"{self}@{project}/{id}"}


def _in_metadata(body: Mapping[str, Any]) -> tuple[str, str]:
    """The marker, and what it is bound to."""
    text, _, bearer = (body.get("metadata") or {}).get(METADATA_KEY, "").partition("@")
    return text, bearer


def _parsed(text: str) -> Marker | None:
    label, _, key = text.rpartition(":")
    return Marker(label, key) if label else None


def is_bound(body: Mapping[str, Any]) -> bool:
    return _in_metadata(body)[1].endswith(f"/{body['id']}")


def marker_of(body: Mapping[str, Any], project: str | None = None) -> Marker | None:
    """None also for a marker that was copied from another volume, or came along from another project."""
    description, backup = body.get("description") or "", (body.get("metadata") or {}).get(RESTORED_KEY)
    # A volume that a stack is restoring has the marker in its description, beside the id of the backup.
    if (found := _SUFFIX.search(description)) and (not backup or backup in description or body["status"] == "creating"):
        return _parsed(found[1])
    text, bearer = _in_metadata(body)
    if not bearer:
        return None if backup else _parsed(text)
    project = project or body.get("os-vol-tenant-attr:tenant_id")
    return _parsed(text) if is_bound(body) and (not project or bearer.startswith(f"{project}/")) else None


def unmarked(body: Mapping[str, Any]) -> dict[str, Any]:
    """The object as the template made it."""
    plain = dict(body)
    if plain.get("description"):
        plain["description"] = _SUFFIX.sub("", plain["description"])
    if marker := marker_of(body) or _parsed(_in_metadata(body)[0]):
        if METADATA_KEY in (plain.get("metadata") or {}):
            plain["metadata"] = {
                key: value for key, value in plain["metadata"].items() if key not in (METADATA_KEY, STACK_KEY)
            }
        if plain.get("tags"):
            plain["tags"] = [tag for tag in plain["tags"] if tag != f"hearth-{marker.label}"]
    return plain
