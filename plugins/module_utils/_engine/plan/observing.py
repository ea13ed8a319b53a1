"""Reads the cloud for a stack's records, with one list for each kind of object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..cloud.cells import OutOfReach
from ..cloud.endpoint import Body
from ..model.context import Context
from ..model.markers import marker_of
from ..model.resource import Resource, resource_of
from ..state.records import Record
from ..threads import side_by_side

_FEW = 3


def exists(resource: Resource) -> bool:
    if resource.context.offline or resource.supposed:
        return True
    return resource.live is not None and not resource.type.health.is_leaving(resource)


def fault(resource: Resource) -> str | None:
    return resource.type.health.fault(resource) if resource.live is not None else None


def observe(context: Context, records: Iterable[Record], unseen: dict[str, str] | None = None) -> list[Resource]:
    """With `unseen`, what is in a cell that is down counts as being there, and is noted in it by key, with words."""
    resources = [resource_of(context, record) for record in records]
    if context.offline:
        return resources
    made = [resource for resource in resources if resource.record.id and resource.record.phase != "gone"]
    for type in {resource.type for resource in made if resource.record.incoming}:
        type.importer.read_before_marked(context, [each.id for each in made if each.type is type])
    context.cache.prefetch(watch for resource in made for watch in resource.type.watches(resource))
    hidden: list[tuple[Resource, OutOfReach]] = []
    for resource in made:
        try:
            resource.live = resource.type.look(resource)
        except OutOfReach as error:
            resource.supposed = True
            hidden.append((resource, error))
    if unseen is not None:
        unseen.update({resource.record.key: f"Nova cannot tell its state: {error.why}" for resource, error in hidden})
    elif hidden:
        hidden = [pair for pair in hidden if pair[0].type.machine] or hidden
        names = [f"{resource.record.address} ({resource.record.id})" for resource, _ in hidden]
        more = f" and {len(names) - _FEW} more" if len(names) > _FEW else ""
        raise OutOfReach(", ".join(names[:_FEW]) + more, hidden[0][1].why)
    return resources


def recover(context: Context, records: Iterable[Record], patient: bool) -> list[Record]:
    """The records, with the ids that a lost reply or a crash kept from being saved. A twin gets a retired record.

    If `patient`, a create that may still be on its way through the cloud is waited for.
    """
    found = {record.key: record for record in records}
    lost = [resource_of(context, each) for each in found.values() if each.id is None and each.phase == "creating"]
    if not lost:
        return list(found.values())
    for _ in context.waiter.rounds("what an earlier run asked for", context.cloud.pace.lost_reply if patient else 0):
        for resource, bodies in zip(lost, _search(context, lost), strict=True):
            for index, body in enumerate(bodies):
                record = replace(resource.record, id=body["id"])
                record = replace(record, key=f"{record.key}-{index}", retired=True) if index else record
                found[record.key] = record
        lost = [resource for resource in lost if found[resource.record.key].id is None and resource.type.service]
        if not lost:
            break
    return list(found.values())


def _search(context: Context, lost: list[Resource]) -> list[list[Body]]:
    by_type = defaultdict(list)
    for resource in lost:
        by_type[resource.type].append(resource)
    by_key: defaultdict[str, list[Body]] = defaultdict(list)
    listed = set()
    for type, resources in by_type.items():
        for body in type.marker.marked(context) if len(resources) > _FEW else ():
            if (marker := marker_of(body)) and marker.label == context.label:
                by_key[marker.key].append(body)
                listed.add(type)
    return side_by_side(
        lambda each: by_key[each.record.key] if each.type in listed else each.type.find(each),
        lost,
        context.cloud.concurrency,
    )
