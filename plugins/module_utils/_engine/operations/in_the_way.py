"""What would keep a stack from being deleted, or be lost with it, and whose that is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..cloud.kinds import KINDS, PORTS
from ..errors import HearthError
from ..model.context import Context
from ..model.holdings import Holdings
from ..model.index import ObjectId
from ..model.resource import Resource
from ..plan.addresses import natural_order
from ..plan.observing import exists, observe
from ..plan.steps import is_retained
from ..run.messages import some
from ..run.session import Session
from ..state.stores import open_store
from ..threads import side_by_side
from ..values import scrub
from .holders import read_holdings

_DEVICES = {"compute": "server", "baremetal": "server", "network": "router", "Octavia": "loadbalancer"}


def _obstacles(resource: Resource) -> list[ObjectId]:
    found = list(resource.type.obstacles(resource))
    user = resource.type.cascade.attached_to(resource)
    return [*found, user] if user and user == _device(resource.context, resource.object_id) else found


def _device(context: Context, id: ObjectId) -> ObjectId | None:
    """What a port belongs to."""
    port = context.cache.get(PORTS, id[1]) if id[0] == "port" else None
    if not port or not port["device_id"]:
        return None
    if port["device_owner"] == "network:floatingip":
        return "floatingip", port["device_id"]
    kind = _DEVICES.get(port["device_owner"].partition(":")[0])
    return (kind, port["device_id"].removeprefix("lb-")) if kind else None


def _users(context: Context, id: ObjectId) -> list[ObjectId]:
    """A port's device says more than the port does."""
    return [*filter(None, [_device(context, id)]), id]


def _is_own(context: Context, id: ObjectId) -> bool:
    records = (context.index.find(*each) for each in _users(context, id))
    return any(record and not record.external for record in records)


def _named(context: Context, holdings: Holdings, id: ObjectId) -> str:
    users = _users(context, id)
    for kind, key in users:
        holder = holdings.holder(kind, key)
        if holder is None and kind in KINDS:
            holder = holdings.holder(kind, key, context.cache.get(KINDS[kind], key))
        if holder:
            return f"{holder} ({_title((kind, key))})"
    return f"{_title(users[0])} (of no stack)"


def _title(id: ObjectId) -> str:
    return f"{KINDS[id[0]].title if id[0] in KINDS else id[0]} {id[1]}"


def _sentences(session: Session) -> Iterator[str]:
    context, records = session.context(), session.stack.records.values()
    for record in (*records, *(copy for snapshot in session.stack.snapshots for copy in snapshot.copies)):
        context.index.add(record)
    going = [each for each in observe(context, (each for each in records if each.id)) if exists(each)]
    going = sorted((each for each in going if not is_retained(each)), key=lambda one: natural_order(one.record.address))
    context.outlook.doomed = {each.object_id for each in going}
    obstacles = side_by_side(_obstacles, going, context.cloud.concurrency)
    context.cache.prefetch((PORTS, id) for found in obstacles for kind, id in found if kind == "port")
    strangers: defaultdict[tuple[str, str], list[ObjectId]] = defaultdict(list)
    for resource, found in zip(going, obstacles, strict=True):
        cascade, address = resource.type.cascade, resource.record.owner or resource.record.address
        taken = [id for id in cascade.takes_along(resource) if not cascade.is_own_part(resource, id[1])]
        for words, ids in (("cannot be deleted while it is used by", found), ("takes with it", taken)):
            for id in (id for id in ids if not _is_own(context, id)):
                strangers[address, words].append(id)
    if not strangers:
        return
    store = open_store(session.access.state_store, session.cloud, session.console.warn)
    holdings = read_holdings(store, session.access, but=session.stack.name)
    for (address, words), ids in strangers.items():
        names = sorted({_named(context, holdings, id) for id in ids}, key=natural_order)
        yield scrub(f"{address} {words} {some(names)}.", foreign=False)


def in_the_way(session: Session) -> list[str]:
    """It is no part of the digest: the other stacks may be deleted between a plan and its run."""
    try:
        return list(_sentences(session))
    except HearthError as error:
        session.console.warn(f"It is not known whether anything is in the way of the delete: {error}")
        return []
