"""The groups and nested stacks of a stack. They have no records, so the stored files are expanded again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import HearthError
from ..model.context import Context
from ..model.resource import resource_of
from ..plan.addresses import natural_order, parent_of
from ..plan.planner import expansion_of
from ..run.session import Session
from ..state.records import Record, Revision
from ..template.bundle import Bundle
from ..template.nodes import Container
from ..values import UNKNOWN


class _Recorded:
    """What the resources are worth by their records alone. Those keep each attribute that a template has read."""

    def __init__(self, context: Context, records: Iterable[Record]) -> None:
        self._resources = {each.address: resource_of(context, each) for each in records if each.id and not each.retired}

    def reference(self, address: str) -> Any:
        resource = self._resources.get(address)
        return resource.type.reference(resource) if resource else UNKNOWN

    def attribute(self, address: str, name: str) -> Any:
        resource = self._resources.get(address)
        if resource is None:
            return UNKNOWN
        if resource.type.service:
            return resource.record.attributes.get(name, UNKNOWN)
        resource.live = {}
        return resource.type.attribute(resource, name)

    def attribute_names(self, address: str) -> Sequence[str]:
        return self._resources[address].type.attributes if address in self._resources else ()


def _containers(session: Session, revision: Revision, records: Iterable[Record]) -> list[Container]:
    quiet = Context(session.stack.name, session.cloud, lambda sentence: None, session.types)
    expansion = expansion_of(Bundle.from_data(revision.bundle), session.stack, quiet)
    members = {address: group.members for address, group in revision.groups.items()}
    return expansion.containers(_Recorded(quiet, records), members)


def nested_stacks(session: Session) -> list[dict[str, Any]]:
    """Those of the last good revision, and those of a run that has not committed."""
    stack, found = session.stack, []
    try:
        if session.base:
            found += _containers(session, session.base, session.base.records)
        if stack.pending and stack.pending.target.bundle:
            found += _containers(session, stack.pending.target, stack.records.values())
    except HearthError as error:
        session.console.warn(f"Not all the groups and nested stacks of '{stack.name}' can be listed: {error}")
    by_address = {each.address: each for each in found}
    return [
        {
            "address": address,
            "type": each.type,
            "id": each.id,
            "parent": parent_of(address) or None,
            "members": list(each.members.names) if each.members else None,
        }
        for address, each in sorted(by_address.items(), key=lambda item: natural_order(item[0]))
    ]
