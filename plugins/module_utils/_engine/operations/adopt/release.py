"""Makes Heat forget a stack: every object gets `deletion_policy: Retain`, and then the stack is deleted.

A group's member takes no deletion policy from the group's definition, and a new definition would roll the group.
So each nested stack is updated by itself, from the top down, since an update rewrites the stacks below it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.gate import location
from ...cloud.kinds import PORTS
from ...errors import HearthError
from ...model.context import Context
from ...plan.addresses import lineage
from ...plan.forecast import read_attribute
from ...plan.observing import observe
from ...state.records import GroupState, Record, Stack
from ...template.containers import STACK
from ...threads import side_by_side
from ...types.registry import TYPES
from ...values import reveal
from . import heat_api as api
from .edits import calmed, calmed_files, frozen, guarding, with_properties
from .heat_api import HeatStack, Tree
from .retention import Retention, state_of

_AT_ONCE = 4
_RESTLESS = ("show", "network", "subnets", "status")
"""Attributes that hold time stamps or a passing state."""
_WAY_OUT = (
    "Leave Heat's stack alone, and neither update nor delete it; or have an operator abandon it "
    "(enable_stack_abandon), and run release again."
)


def release_notes(heat: Tree, records: list[Record], groups: Mapping[str, GroupState]) -> dict[str, Any]:
    """What a release must know of the stack as Heat left it, however the stack changes meanwhile."""
    objects, read = {}, {}
    novas = {id for record in records for id in record.data.get("nova_ports", ())}
    ports: dict[str, list[str | None]] = {}
    for record in records:
        type = TYPES.named(record.type)
        if record.owner and not type.moves and record.id not in novas:
            ports.setdefault(record.owner, []).append(record.id)
        if type.service and type.importer.has_object and not (record.owner or record.external):
            objects[record.address] = [record.type, type.importer.server_of(record)]
            if record.attributes:
                read[record.address] = {
                    name: None if name in _RESTLESS else value for name, value in record.attributes.items()
                }
    return {
        "identity": heat.identity(),
        "version": heat.version(),
        "objects": objects,
        "read": read,
        "ports": ports,
        "quieting": {each.address: it for each in records if (it := TYPES.named(each.type).importer.quieting(each))},
        "resized": [address for address, group in groups.items() if group.scaled_size is not None],
        "renewed": [record.address for record in records if TYPES.named(record.type).importer.renewed_by_heat],
    }


class Release:
    def __init__(self, stack: Stack, heat: Tree, context: Context, progress: Callable[[str], None]) -> None:
        self._stack, self._heat, self._context, self._progress = stack, heat, context, progress
        self._notes, self._cloud = stack.adopted["heat"], context.cloud
        self._stale: dict[tuple[str, str], Any] = {}
        self._deleting = heat.facts["stack_status"].startswith("DELETE")

    def check(self) -> None:
        """Refuses where Heat's update would do more than take note of the policy."""
        if self._deleting and self._stack.adopted.get("retained"):
            return
        heat, notes = self._heat, self._notes
        refusal = f"Heat's stack '{heat.root.name}' was not released"
        if self._stack.adopted.get("releasing") and not self._deleting:
            changed = heat.identity() != notes["identity"]
        elif troubles := heat.troubles():
            raise HearthError(f"{refusal}: {'; '.join(troubles[:10])}.")
        else:
            changed = heat.version() != notes["version"]
        if changed:
            raise HearthError(
                f"{refusal}: it has changed since the adoption, so it may hold objects that this stack does not. "
                f"Forget this stack with state: abandoned, and adopt it again."
            )
        if notes["renewed"]:
            harmed = ", ".join(notes["renewed"])
            raise HearthError(f"{refusal}: any update in Heat replaces or breaks {harmed}. {_WAY_OUT}")
        for group in notes["resized"]:
            if any(heat.resources[address].type == STACK for address in lineage(group)):
                raise HearthError(f"{refusal}: any update in Heat would reset the size of {group}. {_WAY_OUT}")
        self._stale = dict(self._stale_attributes())
        template = heat.get("template")
        # An update of the outermost stack restores the templates of all others, so only its own can be mended.
        if lost := [key for key, old in self._stale.items() if "/" in key[0] or frozen(template, *key, old) is None]:
            raise HearthError(
                f"{refusal}: other resources read {', '.join(f'{name} of {at}' for at, name in lost[:10])}, "
                f"which changed after the adoption. Heat would apply that to them. {_WAY_OUT}"
            )

    def _stale_attributes(self) -> Iterator[tuple[tuple[str, str], Any]]:
        """What Heat would now read otherwise than it did, with the value that it did read."""
        read, held = self._notes["read"], self._heat.resources
        records = [each for each in self._stack.records.values() if each.address in read and not each.retired]
        resources = {
            each.record.address: each
            for each in observe(self._context, records)
            if each.live is not None and each.id in (held[each.record.address].id, each.record.key)
        }
        for address, values in read.items():
            resource = resources.get(address)
            for name, value in values.items():
                if not resource or (name not in _RESTLESS and reveal(read_attribute(resource, name)) != reveal(value)):
                    yield (address, name), value

    def retain(self) -> None:
        """Returns once Heat has confirmed that deleting its stack harms nothing."""
        if self._deleting:
            return
        heat = self._heat
        held = [address for address in self._notes["objects"] if address in heat.resources]
        at_risk = {address for address in held if self._exists(address)}
        stranding = {address for address in held if address not in at_risk and self._left_ports(address)}
        levels: dict[int, list[Retention]] = {}
        for stack, depth in {each.stack: address.count("/") for address, each in heat.resources.items()}.items():
            names, gone = (
                [each.name for address, each in heat.inside(stack).items() if address in chosen]
                for chosen in (at_risk, stranding)
            )
            # Even with nothing to retain, the outermost stack may have hooks that would stall its delete.
            if names or gone or stack == heat.root:
                levels.setdefault(depth, []).append(Retention(heat, self._context, stack, names, gone, self._edited))
        for depth in sorted(levels):
            self._progress(f"Heat's stack {heat.root.name}: setting deletion_policy to Retain, at depth {depth}")
            side_by_side(Retention.apply, levels[depth], _AT_ONCE)
            now = self._at_rest()
        for level in levels.values():
            side_by_side(lambda each: each.verify(now), level, _AT_ONCE)

    def _edited(self, stack: HeatStack, template: Body) -> Body:
        """The body of an update."""
        heat, resized = self._heat, bool(self._notes["resized"])
        for (address, name), value in self._stale.items() if stack == heat.root else ():
            template = frozen(template, address, name, value) or template
        quieting = self._notes.get("quieting", {})
        inside = {each.name: quieting[address] for address, each in heat.inside(stack).items() if address in quieting}
        template = with_properties(template, inside)
        return {
            "template": calmed(template, resized),
            "files": calmed_files(heat.get("files", stack), resized),
            "environment": guarding(heat.get("environment", stack)),
            "disable_rollback": True,
        }

    def _exists(self, address: str) -> bool:
        """Heat cannot update what is gone or points at what is gone, and deleting that harms nothing."""
        name, server = self._notes["objects"][address]
        if server:
            return self._context.cache.get(self._context.servers, server) is not None
        endpoint = TYPES.named(name).importer.endpoint_by_id()
        return endpoint is None or self._context.cache.get(endpoint, self._heat.resources[address].id) is not None

    def _left_ports(self, server: str) -> bool:
        """Heat may delete the ports that it made along with a server, even one that is gone."""
        return any(self._context.cache.get(PORTS, id) for id in self._notes["ports"].get(server, ()))

    def _at_rest(self) -> Tree:
        for _ in self._context.waiter.rounds("Heat to end its updates"):
            now = api.read(self._cloud, self._heat.root)
            if now is None or now.identity() != self._notes["identity"]:
                break
            if not any(each.status.endswith("IN_PROGRESS") for each in now.resources.values()):
                return now
        raise HearthError("Heat's stack holds other objects than at the adoption, so it was not deleted.")

    def delete(self) -> None:
        root, before = self._heat.root, self._heat.facts
        self._progress(f"Heat's stack {root.name}: all is retained; deleting it")
        # The plan's note says that Heat forgets its stack.
        self._cloud.gate.allow(["delete"], [location("orchestration", root.path)])
        self._cloud.orchestration.delete(root.path)
        for _ in self._context.waiter.rounds(f"Heat to delete its stack {root.name}"):
            facts = api.facts_of(self._cloud, root)
            if facts is None:
                break
            if facts["stack_status"] == "DELETE_FAILED" and state_of(facts) != state_of(before):
                raise HearthError(f"Heat could not delete its stack: {facts['stack_status_reason']}")
            before = facts
        # Heat holds on to the name for a moment after DELETE_COMPLETE.
        for _ in self._context.waiter.rounds("Heat to free the name", self._cloud.pace.outage):
            if not self._cloud.orchestration.get("/stacks", params={"id": root.id})["stacks"]:
                break
