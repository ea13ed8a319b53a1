"""Refuses a run whose search for servers may have missed one in a cell that is down."""

from __future__ import annotations

from collections.abc import Iterable

from ..resources.cells import OutOfReach
from ..resources.collections import PORTS, Body
from ..resources.servers import SERVER
from ..resources.world import World
from ..state.model import Record
from ..values import reveal
from .steps import Plan


def check_none_hidden(world: World, ports: Iterable[Body]) -> None:
    """`ports` are those that such a server would hold: an older Nova lists no stubs."""
    for port in ports:
        if port["device_id"] and port["device_owner"].startswith("compute:"):
            world.get(world.servers, port["device_id"])
    for id in world.servers.stubs(world.cloud):
        if world.record_with_id("server", id) is None:
            raise OutOfReach(f"server {id}, which may be this stack's", "its cell is down, and its status UNKNOWN")


def check_unanswered(world: World, unanswered: Iterable[Record]) -> None:
    """A boot that seems to have left no trace is not sent again while its server may be out of sight."""
    if boots := [record for record in unanswered if record.type == SERVER.name]:
        ids = (id for record in boots for id in reveal(record.properties.get("ports")) or [])
        check_none_hidden(world, PORTS.read_many(world.cloud, ids).values())


def check_named_servers(plan: Plan, world: World) -> None:
    """The stack's own were read already."""
    for step in plan.acting():
        for key, id in step.lookups.items():
            if key.startswith("server:") and isinstance(id, str):
                world.get(world.servers, id)
