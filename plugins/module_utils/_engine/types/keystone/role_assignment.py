"""Roles for a user or a group that may be anyone's. A grant that someone else made first stays theirs."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location, location
from ...model.context import Context
from ...model.importer import Origin
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ...model.updates import values_given
from ..shared.link import LinkType, may_take
from .grants import ROLES, Grant, RolesOf, apply_grants, check_roles, grants, in_cloud, items_of, of_other_records
from .keystone_type import Directory, directory


class RoleAssignment(LinkType):
    service = "identity"
    extension = None
    actors: Directory

    def prepare(self, properties: Properties, context: Context) -> Properties:
        return check_roles(properties)

    def _actor(self, resource: Resource) -> tuple[str, str]:
        return self.actors.singular, resource.applied[self.actors.singular]

    def _given(self, resource: Resource) -> set[Grant]:
        return grants(*self._actor(resource), *values_given(resource, "roles"))

    def _own(self, resource: Resource) -> set[Grant]:
        return grants(*self._actor(resource), resource.data.get("grants"))

    def _held(self, resource: Resource) -> set[Grant]:
        return in_cloud(resource, *self._actor(resource))

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [location("identity", grant.path) for grant in self._given(resource) | self._own(resource)]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        actor, id = self._actor(resource)
        return [(self.actors, id), (RolesOf(actor), id)] if id else []

    def look(self, resource: Resource) -> Body | None:
        id = self._actor(resource)[1]
        return resource.cache.get(self.actors, id) if id else None

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        actor, given = self.actors.singular, resource.properties
        theirs = grants(*self._actor(resource), resource.applied["roles"]) - self._own(resource)
        return grants(actor, given[actor], given["roles"]) - (theirs if resource.record.phase == "ready" else set())

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return self._own(resource) & self._held(resource)

    def read(self, resource: Resource) -> Properties:
        return {"roles": items_of(self._given(resource) & self._held(resource))}

    def find(self, resource: Resource) -> list[Body]:
        return [self.identity(resource)]

    def finish_create(self, resource: Resource) -> None:
        self.update(resource)

    def update(self, resource: Resource) -> None:
        actor, id = self._actor(resource)
        held, wanted = in_cloud(resource, actor, id, fresh=True), grants(actor, id, resource.properties["roles"])
        own = self._own(resource)
        theirs = {grant for grant in (wanted & held) - own if not may_take(resource, grant)}
        if theirs and (theirs := theirs - of_other_records(resource)) and not resource.undoing:
            resource.context.warn(
                f"{resource.record.address}: the {actor} had {len(theirs)} of these roles already. "
                f"The stack will never take those away."
            )
        own |= wanted - theirs
        resource.data["grants"] = items_of(own)
        resource.save()
        going = (own - wanted).difference(resource.outlook.links.declared)
        apply_grants(resource, wanted - held, going)
        resource.data["grants"] = items_of(own - going)
        resource.refresh()

    def cut(self, resource: Resource, links: set[Link]) -> None:
        apply_grants(resource, set(), {grant for grant in self._own(resource) if grant in links})

    def delete(self, resource: Resource) -> None:
        apply_grants(resource, set(), self._own(resource))

    def id_by_ends(self, resource: Resource) -> str | None:
        return self.identity(resource)["id"] if self.look(resource) and self.read(resource)["roles"] else None

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        return resource.record.key

    def adopt(self, resource: Resource, origin: Origin) -> None:
        resource.data["grants"] = self.read(resource)["roles"]


class UserRoleAssignment(RoleAssignment):
    name = "OS::Keystone::UserRoleAssignment"
    actors = directory("user")
    properties = {"user": Prop(required=True, lookup="user"), "roles": ROLES}


class GroupRoleAssignment(RoleAssignment):
    name = "OS::Keystone::GroupRoleAssignment"
    actors = directory("user_group")
    properties = {"group": Prop(required=True, lookup="user_group"), "roles": ROLES}
