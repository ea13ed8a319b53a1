"""Nova's quota of server group members, which holds for each group and each user apart."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..resources.server_groups import SERVER_GROUPS
from ..resources.subject import Subject
from ..resources.world import World
from ..values import Unknown


def membership(subject: Subject) -> Counter[Any]:
    """By the group's id. An old server that another user booted makes no room for this user's."""
    hints = subject.properties["scheduler_hints"] if subject.type.kind == "server" else None
    group = hints.get("group") if isinstance(hints, dict) else None
    is_told = bool(group.source if isinstance(group, Unknown) else isinstance(group, str) and group)
    is_own = subject.live is None or subject.live.get("user_id") == subject.cloud.user_id
    return Counter([group] if is_told and is_own else [])


def members_that_count(world: World, group: Any, room: int) -> int:
    """Whose they are is read only if there are more than `room`."""
    body = world.get(SERVER_GROUPS, group) if isinstance(group, str) else None
    members = body["members"] if body else []
    if len(members) <= room:
        return len(members)
    servers = (world.get(world.servers, id) for id in members)
    return sum(server is not None and server["user_id"] == world.cloud.user_id for server in servers)


def name_of(world: World, group: Any) -> str:
    record = world.record_with_id("server_group", group)
    return str(group.source if isinstance(group, Unknown) else record.address if record else group)
