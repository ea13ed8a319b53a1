"""Tiny resource types whose properties say what their facets answer, and plans put together from them."""

from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.context import Context
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.facets import (
    HasClaims,
    HasHealth,
    HasOrder,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.machine import Machine
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.resource import Resource
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.resource_type import ResourceType
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.type_registry import TypeRegistry
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.goal import Goal, Operation
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.steps import Plan, Step
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.records import Record
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.nodes import Container, Leaf


class Thing(ResourceType, HasOrder, HasClaims, HasHealth):
    """It lets go of a claim only by being deleted."""

    name = "Toy::Thing"
    exclusive = {"ip": "address"}

    def provides(self, resource):
        return resource.properties.get("provides", ())

    def needs(self, resource):
        return resource.properties.get("needs", ())

    def wants(self, resource):
        return map(tuple, resource.properties.get("claims", ()))

    def holds(self, resource):
        return map(tuple, resource.applied.get("claims", ()))

    def is_leaving(self, resource):
        return resource.live.get("deleting", False)


class Yielding(Thing):
    name = "Toy::Yielding"

    def releases_by_deleting(self, claims):
        return False


class Link(Thing):
    name = "Toy::Link"
    moves = "moves"


class Disk(Thing):
    name = "Toy::Disk"
    kind = "disk"
    holds_data = True


class Early(Thing):
    name = "Toy::Early"
    deleted_before = ("disk",)


class Box(Yielding, Machine):
    name = "Toy::Box"

    def goes_first(self, resource, successor, strategy):
        return "the strategy says so" if strategy == "delete_old" else None


# Ordering and claims ask a machine nothing else.
Box.__abstractmethods__ = frozenset()

THING, YIELDING, LINK, DISK, EARLY, BOX = ALL = Thing(), Yielding(), Link(), Disk(), Early(), Box()


class Sketch:
    """An object's key is its address, and its id is `id-KEY`. That of a new one is `new-ADDRESS`, with no id."""

    def __init__(self, **goal):
        self.context = Context("app", None, print, TypeRegistry(ALL, str))
        # What exists is then told by `live`, as with a cloud.
        self.context.offline = False
        self.plan = Plan(Goal(Operation.DEPLOY, None, **goal), None, {}, None, ())

    def existing(self, address, type=THING, properties=None, **record):
        fields = {"key": address, "id": f"id-{record.get('key', address)}", "phase": "ready", "committed": True}
        made = Record(address=address, type=type.name, properties=properties or {}, **fields | record)
        self.plan.observed[made.key] = Resource(self.context, type, made, made.properties, live={})
        return self.plan.observed[made.key]

    def step(self, address, type=THING, properties=None, action="create", after=(), **more):
        """A create or a replacement displaces what the address holds. Any other step keeps it."""
        old = self.plan.observed.get(address)
        if old and action not in ("create", "replace"):
            resource = Resource(self.context, old.type, old.record, properties or {}, live=old.live)
        else:
            resource = Resource(self.context, type, Record(f"new-{address}", address, type.name), properties or {})
            more |= {"previous": old, "displaced": [old] if old else []}
        leaf = Leaf(address, type.name, None, tuple(after), None, None)
        self.plan.steps[address] = Step(
            address, resource.type, leaf, None, list(after), resource, action=action, **more
        )
        return self.plan.steps[address]

    def container(self, address, after=()):
        self.plan.containers[address] = Container(address, "Toy::Nested", None, tuple(after), "id")
