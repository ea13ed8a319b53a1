"""Makes Heat forget a stack: every object gets `deletion_policy: Retain`, and then the stack is deleted.

A group's member takes no deletion policy from the group's definition, and a new definition would roll the group.
So each nested stack is updated by itself, from the top down, since an update rewrites the stacks below it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..cloud.errors import CloudError, OutcomeUnknown
from ..errors import HearthError
from ..plan.addresses import lineage
from ..plan.forecast import read_attribute
from ..plan.observing import observe
from ..resources.registry import type_named
from ..resources.wait_conditions import WaitCondition
from ..resources.wait_handles import Handle, UpdateHandle
from ..resources.world import World
from ..state.model import GroupState, Record, Stack
from ..template.containers import STACK
from ..values import reveal
from . import heat as api
from .heat import HeatStack, Tree
from .pins import plain_collection
from .retaining import calmed, calmed_files, frozen, guarding, retaining, unretained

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
    for record in records:
        type = type_named(record.type)
        if type.service and not (record.owner or record.external or isinstance(type, Handle | WaitCondition)):
            objects[record.address] = [record.type, reveal(record.properties.get("instance_uuid"))]
            if record.attributes:
                read[record.address] = {
                    name: None if name in _RESTLESS else value for name, value in record.attributes.items()
                }
    return {
        "identity": heat.identity(),
        "version": heat.version(),
        "objects": objects,
        "read": read,
        "resized": [address for address, group in groups.items() if group.scaled_size is not None],
        "renewed": [record.address for record in records if record.type == UpdateHandle.name],
    }


class Release:
    def __init__(self, stack: Stack, heat: Tree, world: World, progress: Callable[[str], None]) -> None:
        self._stack, self._heat, self._world, self._progress = stack, heat, world, progress
        self._notes, self._cloud = stack.adopted["heat"], world.cloud
        self._stale: dict[tuple[str, str], Any] = {}
        self._deleting = heat.facts["stack_status"].startswith("DELETE")

    def check(self) -> None:
        """Refuses where Heat's update would do more than take note of the policy."""
        if self._deleting and self._stack.adopted.get("releasing"):
            return
        heat, notes = self._heat, self._notes
        refusal = f"Heat's stack '{heat.root.name}' was not released"
        if self._stack.adopted.get("releasing"):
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
            raise HearthError(f"{refusal}: any update in Heat replaces {', '.join(notes['renewed'])}. {_WAY_OUT}")
        for group in notes["resized"]:
            if any(heat.resources[address].type == STACK for address in lineage(group)):
                raise HearthError(f"{refusal}: any update in Heat would reset the size of {group}. {_WAY_OUT}")
        self._stale = dict(self._stale_attributes())
        template = heat.get("template")
        # An update of the outermost stack restores the templates of all others, so only its own can be mended.
        if lost := [
            key for key, value in self._stale.items() if "/" in key[0] or frozen(template, *key, value) is None
        ]:
            raise HearthError(
                f"{refusal}: other resources read {', '.join(f'{name} of {at}' for at, name in lost[:10])}, "
                f"which changed after the adoption. Heat would apply that to them. {_WAY_OUT}"
            )

    def _stale_attributes(self) -> Iterator[tuple[tuple[str, str], Any]]:
        """What Heat would now read otherwise than it did, with the value that it did read."""
        read, resources = self._notes["read"], self._heat.resources
        records = [each for each in self._stack.records.values() if each.address in read and not each.retired]
        subjects = {
            each.record.address: each
            for each in observe(self._world, records)
            if each.live is not None and each.id in (resources[each.record.address].id, each.record.key)
        }
        for address, values in read.items():
            subject = subjects.get(address)
            for name, value in values.items():
                if not subject or (name not in _RESTLESS and reveal(read_attribute(subject, name)) != reveal(value)):
                    yield (address, name), value

    def carry_out(self) -> None:
        heat = self._heat
        at_risk = {address for address in self._notes["objects"] if address in heat.resources and self._exists(address)}
        depths = {each.stack: address.count("/") for address, each in heat.resources.items()}
        names = {stack: [each.name for at, each in heat.inside(stack).items() if at in at_risk] for stack in depths}
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for depth in sorted(set(depths.values())) if not self._deleting else ():
                level = [stack for stack in depths if depths[stack] == depth and names[stack]]
                list(pool.map(lambda stack: self._retain(stack, names[stack]), level))
            if not self._deleting:
                self._check_objects()
            list(pool.map(lambda stack: self._verify(stack, names[stack]), filter(names.get, depths)))
        self._progress(f"Heat's stack {heat.root.name}: all is retained; deleting it")
        self._cloud.orchestration.delete(heat.root.path)
        for _ in self._world.rounds(f"Heat to delete its stack {heat.root.name}"):
            facts = api.facts_of(self._cloud, heat.root)
            if facts is None:
                break
            if facts["stack_status"] == "DELETE_FAILED" and _state(facts) != _state(heat.facts):
                raise HearthError(f"Heat could not delete its stack: {facts['stack_status_reason']}")
            if facts["stack_status"] == "DELETE_IN_PROGRESS":
                heat.facts = facts
        # Heat holds on to the name for a moment after DELETE_COMPLETE.
        for _ in self._world.rounds("Heat to free the name", self._cloud.pace.outage):
            if not self._cloud.orchestration.get("/stacks", params={"id": heat.root.id})["stacks"]:
                break

    def _exists(self, address: str) -> bool:
        """Heat refuses to update what points at a deleted object, and deleting what is gone harms nothing.

        A server is retained even so: Heat would delete the ports that it made for it.
        """
        name, server = self._notes["objects"][address]
        if server:
            return self._world.get(self._world.servers, server) is not None
        collection = plain_collection(type_named(name))
        return collection is None or self._world.get(collection, self._heat.resources[address].id) is not None

    def _at_rest(self, stack: HeatStack, unlike: Any = None) -> dict[str, Any]:
        for _ in self._world.rounds(f"Heat to update its stack {stack.name}"):
            facts = api.facts_of(self._cloud, stack)
            if facts is None:
                raise HearthError(f"Someone deleted Heat's stack {stack.name} during the release.")
            if not facts["stack_status"].endswith("IN_PROGRESS") and _state(facts) != unlike:
                return facts
        raise HearthError(f"Heat did not update its stack {stack.name}.")

    def _retain(self, stack: HeatStack, names: list[str]) -> None:
        heat, resized = self._heat, bool(self._notes["resized"])
        before, template = self._at_rest(stack), heat.get("template", stack)
        if not unretained(template, names) and before["stack_status"].endswith("COMPLETE"):
            return
        self._progress(f"Heat's stack {stack.name}: setting deletion_policy to Retain")
        for (address, name), value in self._stale.items() if stack == heat.root else ():
            template = frozen(template, address, name, value) or template
        request = {
            "template": calmed(retaining(template, names), resized),
            "files": calmed_files(heat.get("files", stack), resized),
            "environment": guarding(heat.get("environment", stack)),
            "disable_rollback": True,
        }
        # Heat's time stamps count in seconds, and only they tell this update's end from the last one's.
        self._cloud.sleep(1 if before.get("updated_time") else 0)
        try:
            # A PATCH keeps the parameters, hidden ones too.
            self._cloud.orchestration.patch(stack.path, request, repeatable=False)
        except OutcomeUnknown:
            rounds = self._world.rounds("a lost reply", self._cloud.pace.lost_reply)
            if all(_state(api.facts_of(self._cloud, stack) or {}) == _state(before) for _ in rounds):
                raise
        except CloudError as error:
            if error.status != 400:
                raise
            raise HearthError(
                f"Heat no longer accepts its own template: {error} If it misses an image, a flavor or a keypair, "
                f"any of that name will do until the release is over."
            ) from error
        after = self._at_rest(stack, unlike=_state(before))
        if after["stack_status"] != "UPDATE_COMPLETE":
            raise HearthError(
                f"Heat's stack {stack.name} is {after['stack_status']}, and still holds the resources: "
                f"{after['stack_status_reason']}"
            )

    def _check_objects(self) -> None:
        now = api.read(self._cloud, self._heat.root)
        if now is None or now.identity() != self._notes["identity"]:
            raise HearthError("Heat's stack holds other objects than at the adoption, so it was not deleted.")
        if troubles := now.troubles():
            raise HearthError(f"Heat's stack was not deleted: {'; '.join(troubles[:10])}.")

    def _verify(self, stack: HeatStack, names: list[str]) -> None:
        if lacking := unretained(self._heat.get("template", stack), names):
            raise HearthError(f"Heat's stack was not deleted: {stack.name} does not retain {', '.join(lacking)}.")


def _state(facts: Mapping[str, Any]) -> tuple[Any, ...]:
    return facts.get("stack_status"), facts.get("updated_time")
