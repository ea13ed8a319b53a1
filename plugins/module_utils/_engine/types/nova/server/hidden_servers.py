"""Refuses a run whose search for servers may have missed one in a cell that is down."""

from __future__ import annotations

from collections.abc import Iterable

from ....cloud.cells import OutOfReach
from ....cloud.endpoint import Body
from ....model.context import Context
from ....plan.steps import Plan


def check_none_hidden(context: Context, ports: Iterable[Body]) -> None:
    """`ports` are those that such a server would hold: an older Nova lists no stubs."""
    for port in ports:
        if port["device_id"] and port["device_owner"].startswith("compute:"):
            context.cache.get(context.servers, port["device_id"])
    for id in context.servers.stubs(context.cloud):
        if context.index.find("server", id) is None:
            raise OutOfReach(f"server {id}, which may be this stack's", "its cell is down, and its status UNKNOWN")


def check_named_servers(plan: Plan, context: Context) -> None:
    """The stack's own were read already."""
    for step in plan.acting():
        for key, id in step.lookups.items():
            if key.startswith("server:") and isinstance(id, str):
                context.cache.get(context.servers, id)
