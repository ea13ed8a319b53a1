"""Objects that leave the stack but must stay in the cloud, because the target still refers to them by id."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from ..cloud.kinds import OUTLIVED
from ..model.index import ObjectId
from ..model.resource import Resource
from ..model.schema import Properties, references
from ..state.records import Record
from ..values import bare_id, leaves
from .incoming import goes_back
from .observing import exists, fault
from .permits import entry_of
from .steps import Plan


def _needs(resource: Resource, properties: Properties) -> Iterator[ObjectId]:
    for _, prop, id in references(resource.type.properties, properties):
        if not prop.origin and prop.lookup not in OUTLIVED:
            yield str(prop.lookup), id
    for name, prop in resource.type.properties.items():
        urls = (url for url in leaves(properties.get(name)) if isinstance(url, str)) if prop.url_of else ()
        yield from ((kind, bare_id(url)) for url in urls for kind in prop.url_of)


def _has_worked(resource: Resource) -> bool:
    """One whose create was not seen to its end may be in use all the same."""
    return resource.record.phase != "creating" or not fault(resource)


def as_released(record: Record) -> Record:
    return replace(record, deletion_policy="Retain", phase="ready" if record.phase == "creating" else record.phase)


def released(plan: Plan) -> dict[str, str]:
    """By record key, the address of what still needs the object. It is empty if nothing has to."""
    if plan.goal.abandons:
        return {key: "" for key, each in plan.observed.items() if not each.record.external}
    leaving = [each for each in plan.leaving() if exists(each) and not each.record.external and _has_worked(each)]
    by_id = {each.object_id: each for each in leaving}
    needed: deque[tuple[ObjectId, str]] = deque()
    for step in plan.steps.values() if leaving else ():
        resource, entry = step.resource, step.owner or step.address
        # Two records of a link may have one id; it is cut only when both have gone.
        if resource.record.external or step.type.kind:
            needed.append((resource.object_id, entry))
        if not step.missing:
            needed += ((id, entry) for id in _needs(resource, resource.properties))
    externals = {each.resource.object_id: each.address for each in plan.steps.values() if each.resource.record.external}
    for each in leaving:
        # The record of an external object does not list what is attached to it.
        if (holder := each.type.cascade.attached_to(each)) and (user := externals.get(holder)):
            needed.append((each.object_id, user))
    for each in plan.leaving():
        # An unfinished run has declared it external, and that is the last word on it.
        own = by_id.get(each.object_id) if each.record.external and not each.record.committed else None
        if own is not None and own.record.address == each.record.address:
            needed.append((each.object_id, each.record.address))
    found = {each.record.key: "" for each in plan.leaving() if goes_back(plan, each.record)}
    for key in found:
        back = plan.observed[key]
        by_id.pop(back.object_id, None)
        # One whose import is undone first lets go of what the run gave it.
        if not back.record.incoming:
            needed += ((other, entry_of(back.record)) for other in _needs(back, back.applied))
    while needed:
        id, user = needed.popleft()
        if (old := by_id.pop(id, None)) is None:
            continue
        found[old.record.key] = user
        needed += ((other, entry_of(old.record)) for other in _needs(old, old.applied))
        # A server's floating IP hangs on its port, and nothing refers to that link.
        links = (each for each in leaving if each.record.owner and each.type.moves) if old.record.owner else ()
        needed += ((link.object_id, user) for link in links if id in _needs(link, link.applied))
    return found
