"""Nova's quota of server group members, which holds for each group and each user apart."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ...model.context import Context
from ...model.resource import Resource
from ...values import Unknown
from .server_group import SERVER_GROUPS


def group_seats(resource: Resource) -> Counter[Any]:
    """By the group's id. An old server that another user booted makes no room for this user's."""
    hints = resource.properties["scheduler_hints"] if resource.type.kind == "server" else None
    group = hints.get("group") if isinstance(hints, dict) else None
    is_told = bool(group.source if isinstance(group, Unknown) else isinstance(group, str) and group)
    is_own = resource.live is None or resource.live.get("user_id") == resource.cloud.user_id
    return Counter([group] if is_told and is_own else [])


def members_that_count(context: Context, group: Any, room: int) -> int:
    """Whose they are is read only if there are more than `room`."""
    body = context.cache.get(SERVER_GROUPS, group) if isinstance(group, str) else None
    members = body["members"] if body else []
    if len(members) <= room:
        return len(members)
    servers = (context.cache.get(context.servers, id) for id in members)
    return sum(server is not None and server["user_id"] == context.cloud.user_id for server in servers)


def group_name(context: Context, group: Any) -> str:
    record = context.index.find("server_group", group)
    return str(group.source if isinstance(group, Unknown) else record.address if record else group)
