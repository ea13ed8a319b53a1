"""How Keystone's objects are found by name. Most users may list none of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from .call_errors import CloudError, Unsupported
from .endpoint import Body
from .kinds import KINDS

if TYPE_CHECKING:
    from .client import Cloud

_ID = re.compile(r"[0-9a-fA-F-]{32,64}")
_WITH_DOMAIN = re.compile(r"(.+)\{([^{}]+)\}")
IN_A_DOMAIN = ("project", "user", "user_group", "role")
"""The kinds whose names are unique only in a domain, and may be written `name{domain}`."""


class Hidden(Unsupported):
    """The user may not ask whether the object exists."""


def is_project_id(kind: str, text: str) -> bool:
    """Such a text is taken on trust, so that it needs no right in Keystone."""
    return kind == "project" and bool(_ID.fullmatch(text))


def _unless_refused(read: Callable[[], list[Body]]) -> list[Body] | None:
    try:
        return read()
    except CloudError as error:
        if error.status == 403:
            return None
        raise


def show(cloud: Cloud, kind: str, id: str) -> list[Body]:
    """What the user may not read counts as being there."""
    found = _read(cloud, kind, id)
    return [{"id": id}] if found is None else found


def _read(cloud: Cloud, kind: str, id: str) -> list[Body] | None:
    if id in (".", ".."):
        return []
    return _unless_refused(lambda: [*filter(None, [KINDS[kind].read_one(cloud, id)])])


def _named(cloud: Cloud, kind: str, name: str, **filters: str) -> list[Body] | None:
    # Keystone's filter may ignore case.
    found = _unless_refused(lambda: KINDS[kind].search(cloud, name=name, **filters))
    return found and [body for body in found if body.get("name") == name]


def matches(cloud: Cloud, kind: str, text: str, domain_id_of: Callable[[str], str]) -> list[Body]:
    if is_project_id(kind, text):
        return [{"id": text}]
    if kind == "project" and text in (cloud.project_id, cloud.project_name):
        return [{"id": cloud.project_id, "name": cloud.project_name}]
    if kind in IN_A_DOMAIN and (parts := _WITH_DOMAIN.fullmatch(text)):
        found = _named(cloud, kind, parts[1], domain_id=domain_id_of(parts[2]))
    elif kind == "region":
        found = _read(cloud, kind, text)
    elif _ID.fullmatch(text):
        found = _read(cloud, kind, text) or _named(cloud, kind, text)
    else:
        named = _named(cloud, kind, text)
        found = named or _read(cloud, kind, text) or named
    if found is not None:
        return found
    # Some clouds number their projects.
    if kind == "project" and text.isdecimal():
        return [{"id": text}]
    advice = " Give its id." if kind == "project" else ""
    raise Hidden(f"Keystone does not let this user look up the {KINDS[kind].title} '{text}'.{advice}", 403)
