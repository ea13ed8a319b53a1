"""Finds the objects that a goal imports, and gives each a record. The plan proper then treats them as any others."""

from __future__ import annotations

import copy
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..errors import HearthError, did_you_mean
from ..model.context import Context
from ..model.importer import Origin
from ..model.index import ObjectId
from ..model.resource import Resource, default_name
from ..model.resource_type import ResourceType
from ..model.schema import Invalid, references
from ..state.records import Incoming, Record, Revision, Stack
from ..template.expansion import Expansion
from ..template.nodes import Container, Leaf
from ..template.problems import TemplateError
from ..values import is_known
from .as_found import record_as_found
from .existing import prepare, take_as_done, take_notes
from .goal import Goal
from .observing import exists
from .passes import Pass
from .planner import Planner
from .resolving import located
from .steps import Plan, Step

_NOT_HANDED_ON = ("marked", "retired_by", "stale_copies", "twin_of")


@dataclass(frozen=True)
class Wanted:
    """An object that is asked for at an address."""

    id: str
    source: str = ""
    """As in `Incoming`."""
    optional: bool = False
    """It was imported once before, so it is no mistake if it is gone or has no place."""
    former: tuple[str, Record] | None = None
    """The stack that has it, and its record there."""


class Arrivals:
    def __init__(
        self, context: Context, wanted: Mapping[str, Wanted], offered: Mapping[object, tuple[str, Record]]
    ) -> None:
        """`offered` are the parts and links that may come along from other stacks, by `places_of`."""
        self._context, self._wanted, self._offered = context, wanted, offered
        self._ids = {each.id for each in wanted.values()}
        self._held: dict[str, list[Resource]] = {}
        self._owned: dict[object, Record] = {}
        """The stack's own objects, by `places_of`."""
        self._has_externals = False
        self._plan: Plan | None = None
        self._current: Wanted | None = None
        self._parts: list[str | None] = []
        self._found: dict[str, Resource] = {}

    def find(self, goal: Goal, stack: Stack, base: Revision | None, expansion: Expansion) -> list[Resource]:
        self._has_externals = any(record.external for record in stack.records.values())
        as_it_is = replace(goal, supposes="import", replace=())
        plan = Planner(as_it_is, stack, base, self._context, expansion, self._assume).survey(self._visit)
        for address, wanted in self._wanted.items():
            step = plan.steps.get(address)
            if address in plan.containers:
                raise HearthError(
                    f"import names '{address}', which is a group or a nested stack, and gives it a single object. "
                    f"Name each resource in it, as in '{address}/NAME'."
                )
            if not wanted.optional and (step is None or step.owner):
                known = [each for each, step in plan.steps.items() if not step.owner]
                raise HearthError(
                    f"import has {wanted.source} for '{address}', which the template does not have."
                    f"{did_you_mean(address, known)}"
                )
        for address, resource in self._found.items():
            resource.record.lookups = {key: id for key, id in plan.steps[address].lookups.items() if is_known(id)}
        return list(self._found.values())

    def _visit(self, one_pass: Pass, node: Leaf | Container) -> None:
        if one_pass.plan is not self._plan:
            self._plan, self._found, self._held, self._owned = one_pass.plan, {}, {}, {}
            for resource in one_pass.plan.observed.values():
                self._held.setdefault(resource.record.address, []).append(resource)
                if exists(resource) and not resource.record.external:
                    self._owned |= dict.fromkeys(places_of(resource), resource.record)
        self._current, self._parts = None, []
        if isinstance(node, Leaf) and (type := self._context.types.by_name.get(node.type)):
            try:
                self._current = wanted = self._asked(one_pass, node, type)
                if wanted and not type.importer.found_by_ends:
                    pins = wanted.former[1].lookups if wanted.former else {}
                    self._parts = prepare(one_pass, node, type, self._origin(wanted.id), pins)
            except Invalid as mistake:
                one_pass.problems += located(node, [mistake], {}).problems
                return
            except TemplateError as error:
                one_pass.problems += error.problems
                return
        one_pass.visit(node)

    def _origin(self, id: str) -> Origin:
        return Origin(id, "", lambda name: None, self._ids, is_heat=False)

    def _own(self, address: str) -> list[Resource]:
        return [each for each in self._held.get(address, ()) if not each.record.external and exists(each)]

    def _asked(self, one_pass: Pass, leaf: Leaf, type: ResourceType) -> Wanted | None:
        wanted, own = self._wanted.get(leaf.address), self._own(leaf.address)
        if wanted and not wanted.optional:
            self._check(wanted, leaf, type, own)
        if leaf.external_id or any(not each.record.retired or each.type is type for each in own):
            return None
        if wanted and (not wanted.optional or self._is_there(type, wanted.id)):
            return wanted
        held = self._held.get(leaf.address, ())
        for each in held:
            if (
                each.record.external
                and not each.record.given_to
                and each.type is type
                and type.service
                and exists(each)
            ):
                return Wanted(each.id, optional=True)
        # A rollback to a revision that had imported it finds it where an earlier rollback left it.
        then = one_pass.remembered.get(leaf.address)
        if then and then.id and not held and (then.data.get("imported") or self._serves_external(one_pass, then)):
            return Wanted(then.id, optional=True) if self._is_there(type, then.id) else None
        return None

    def _serves_external(self, one_pass: Pass, then: Record) -> bool:
        """It was released along with something that turned external, and that the rollback takes over again."""
        for user in one_pass.remembered.values() if self._has_externals else ():
            if then.address in user.depends_on and not user.external:
                held = [each.record for each in self._held.get(user.address, ())]
                if any(each.external and not each.given_to and each.id == user.id for each in held):
                    return True
                if not held and self._serves_external(one_pass, user):
                    return True
        return False

    def _is_there(self, type: ResourceType, id: str) -> bool:
        """As far as its id alone tells."""
        if not _has_an_id(type) or (type.object_kind, id) in self._owned:
            return False
        return not type.machine or self._context.cache.get(self._context.servers, id) is not None

    def _check(self, wanted: Wanted, leaf: Leaf, type: ResourceType, own: list[Resource]) -> None:
        if leaf.external_id:
            raise Invalid("it has an external_id, and import names it too. Take one of the two out")
        if own and all(each.record.id != wanted.id for each in own) and not type.importer.found_by_ends:
            raise Invalid(
                f"import names {wanted.source}, but the stack has another object here. Import it under another "
                f"address, or first deploy without this resource"
            )
        if wanted.former and self._context.types.named(wanted.former[1].type) is not type:
            raise Invalid(f"{wanted.source} is an {wanted.former[1].type}, and this is an {type.name}")
        if not wanted.former and not _has_an_id(type):
            raise Invalid(f"{type.name} has no object in the cloud, so there is nothing to import")
        if type.service and not self._context.cloud.has(type.service):
            raise Invalid(f"{type.name} needs a {type.service} service, and this cloud has none")
        if type.machine and not own and self._context.cache.get(self._context.servers, wanted.id) is None:
            raise _not_found(wanted, type)

    def _assume(self, step: Step) -> None:
        wanted = None if step.owner else self._current
        if step.type.importer.found_by_ends:
            if not self._own(step.address) and not step.leaf.external_id:
                self._take_link(step, wanted)
        elif step.owner and self._parts and (id := self._parts.pop(0)):
            self._take(step, Wanted(id, optional=True, former=self._offered.get((step.type.object_kind, id))))
        elif wanted:
            self._take(step, wanted)

    def _fresh(self, step: Step, id: str | None) -> Resource:
        record = Record(secrets.token_hex(6), step.address, step.type.name, id, "ready", owner=step.owner)
        record.properties, record.incoming = step.resource.declared, Incoming()
        if "name" in step.type.properties:
            record.data["default_name"] = default_name(self._context.stack_name, record)
        return Resource(self._context, step.type, record, step.resource.declared)

    def _take_link(self, step: Step, wanted: Wanted | None) -> None:
        resource = self._fresh(step, None)
        ends = [self._context.index.find(*end) for end in ends_of(resource)]
        if wanted is None and not any(end and (end.incoming or end.data.get("imported")) for end in ends):
            return
        id = step.type.importer.id_by_ends(resource) if is_known(resource.declared) else None
        places = places_of(resource) if id else []
        # The stack may have it already, in another spelling or under another address.
        is_new = self._context.outlook.links.holders.keys().isdisjoint(step.type.links.declared_links(resource))
        if id and is_new and self._owned.keys().isdisjoint(places):
            former = next(filter(None, map(self._offered.get, places)), None)
            self._take(step, replace(wanted or Wanted(id), id=id, former=former))
        elif wanted and not wanted.optional and not id:
            raise Invalid("import names it, but the cloud has no such link between these objects")

    def _take(self, step: Step, wanted: Wanted) -> None:
        resource, type = self._fresh(step, wanted.id), step.type
        record, (stack, former) = resource.record, wanted.former or ("", None)
        incoming = record.incoming = Incoming(source=wanted.source, stack=stack, key=former.key if former else "")
        if former:
            record.attributes, record.data = dict(former.attributes), copy.deepcopy(former.data)
            for name in _NOT_HANDED_ON:
                record.data.pop(name, None)  # type: ignore[misc]
        # As external, it is seen whatever its shape. Its place may depend on its parent.
        record.external = True
        resource.live = type.look(resource) if _can_be_sought(resource) else None
        record.external = False
        if resource.live is None or type.health.is_leaving(resource):
            if wanted.optional:
                return
            raise _not_found(wanted, type)
        self._check_owner(resource)
        type.importer.vet_import(resource, from_stack=former is not None)
        step.resource, step.previous, step.displaced, step.missing = resource, None, [], False
        take_as_done(step)
        if former is None or former.type != type.name:
            live = resource.live
            take_notes(resource, self._origin(wanted.id))
            resource.live = resource.live or live
        record.data["imported"] = True
        record_as_found(resource, incoming, former)
        self._found[step.address] = resource
        self._context.index.add(record)

    def _check_owner(self, resource: Resource) -> None:
        body, project = resource.body, self._context.cloud.project_id
        if resource.type.importer.found_by_ends:
            return
        known = self._owned.setdefault(resource.object_id, resource.record)
        if known.address in self._found and known.address != resource.record.address:
            raise Invalid(f"import gives the same object to {known.address}")
        if known.address != resource.record.address:
            raise Invalid(f"the stack has that object already, as {known.address}. To rename it, use the option moved")
        owner = next(
            filter(None, map(body.get, ("project_id", "tenant_id", "os-vol-tenant-attr:tenant_id", "owner"))), None
        )
        allowed = (None, project, *map(resource.properties.get, ("tenant_id", "owner")))
        if owner not in allowed:
            raise Invalid(f"it belongs to another project, {owner}. Refer to it with external_id")


def _has_an_id(type: ResourceType) -> bool:
    return type.service is not None and type.importer.has_object and type.importer.is_in_cloud


def _can_be_sought(resource: Resource) -> bool:
    parents = [
        name for name, prop in resource.type.properties.items() if prop.lookup and prop.api == "" and prop.required
    ]
    return is_known([resource.declared[name] for name in parents])


def _not_found(wanted: Wanted, type: ResourceType) -> Invalid:
    return Invalid(f"import names {wanted.source}, which is no {type.name} that this project can see here")


def ends_of(link: Resource) -> list[ObjectId]:
    return [(str(prop.lookup), id) for _, prop, id in references(link.type.properties, link.applied)]


def places_of(resource: Resource) -> list[object]:
    """What tells one object from another across stacks. A link's id may be its record's own."""
    if resource.type.importer.found_by_ends:
        return list(resource.type.locations(resource))
    return [resource.object_id, *(("volume", id) for id in resource.data.get("made_volumes", ()))]
