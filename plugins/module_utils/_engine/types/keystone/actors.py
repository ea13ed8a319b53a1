"""Users, groups, and the roles that they can be given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Source
from ...model.context import Context
from ...model.facets import HasLinks
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import Prop, Properties
from ...model.updates import own_values, value_to_send, values_given
from .grants import ROLES, Grant, RolesOf, apply_grants, check_roles, grants, in_cloud, items_of, of_other_records
from .keystone_type import DESCRIPTION, DOMAIN, ENABLED, UniquelyNamed, directory, name_up_to

_USERS, _GROUPS = directory("user"), directory("user_group")


class KeystoneRole(UniquelyNamed):
    name = "OS::Keystone::Role"
    kind = "role"
    endpoint = directory("role")
    properties = {"name": name_up_to(255), "domain": replace(DOMAIN, default=None)}
    empty_means_none = ("domain",)


class Actor(UniquelyNamed, HasLinks):
    def prepare(self, properties: Properties, context: Context) -> Properties:
        return check_roles(properties)

    def _grants(self, resource: Resource, *lists: object) -> set[Grant]:
        return grants(self.endpoint.singular, resource.record.id, *lists)

    def _held(self, resource: Resource, fresh: bool = False) -> set[Grant]:
        return in_cloud(resource, self.endpoint.singular, resource.id, fresh)

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        own = super().watches(resource)
        is_ours = resource.record.id and not resource.record.external
        return [*own, (RolesOf(self.endpoint.singular), resource.id)] if is_ours else own

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return self._grants(resource, resource.properties["roles"])

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return self._grants(resource, *values_given(resource, "roles")) & self._held(resource)

    def read(self, resource: Resource) -> Properties:
        held = self._held(resource)
        if added := held - self._grants(resource, *own_values(resource, "roles")):
            held -= added & of_other_records(resource)
        return super().read(resource) | {"roles": items_of(held)}

    def finish_create(self, resource: Resource) -> None:
        apply_grants(resource, self._grants(resource, resource.properties["roles"]), set())

    def update(self, resource: Resource) -> None:
        super().update(resource)
        if "roles" in resource.changed:
            held, wanted = self._held(resource, fresh=True), self._grants(resource, value_to_send(resource, "roles"))
            going = self._grants(resource, self.read(resource)["roles"]) - wanted
            apply_grants(resource, wanted - held, going.difference(resource.outlook.links.declared))


class KeystoneGroup(Actor):
    name = "OS::Keystone::Group"
    kind = "user_group"
    endpoint = _GROUPS
    properties = {
        "name": name_up_to(64),
        "domain": DOMAIN,
        "description": DESCRIPTION,
        "roles": replace(ROLES, additive=True),
    }


@dataclass(frozen=True)
class _GroupsOf:
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        found: Body | None = _USERS.service(cloud).find(f"{_USERS.url(id)}/groups")
        return found


class KeystoneUser(Actor):
    name = "OS::Keystone::User"
    kind = "user"
    endpoint = _USERS
    holds_data = True
    # A directory may hold a great many.
    probed = False
    properties = {
        **KeystoneGroup.properties,
        "name": name_up_to(255),
        "enabled": ENABLED,
        "email": Prop(change="update", reset=None),
        "password": Prop(change="update", secret=True),
        "default_project": Prop(change="update", lookup="project", api="default_project_id", reset=None),
        "groups": replace(
            ROLES, item=Prop(lookup="user_group"), canonical=lambda groups: list(set(groups)), additive=True
        ),
    }
    attributes = ("default_project_id", "domain_id", "enabled", "name", "password_expires_at")
    affects = {"password": ("password_expires_at",)}

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        # The user may have had one that the stack does not know.
        effect.reversible = "password" not in resource.changed or resource.applied["password"] is not None
        return effect

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        is_ours = resource.record.id and not resource.record.external
        return [*super().watches(resource), *([(_GroupsOf(), resource.id)] if is_ours else [])]

    def _groups(self, resource: Resource) -> list[str]:
        return [each["id"] for each in (resource.cache.get(_GroupsOf(), resource.id) or {}).get("groups", ())]

    def read(self, resource: Resource) -> Properties:
        return super().read(resource) | {"groups": self._groups(resource)}

    def amendment(self, resource: Resource) -> Body:
        """A template that stops giving the password leaves it alone, but one that a failed run set must not stay."""
        is_taken_back = resource.undoing and "password" in resource.changed
        return ({"password": None} if is_taken_back else {}) | super().amendment(resource)

    def finish_create(self, resource: Resource) -> None:
        super().finish_create(resource)
        self._join(resource, set(resource.properties["groups"]), set())

    def update(self, resource: Resource) -> None:
        super().update(resource)
        if "groups" in resource.changed:
            held, wanted = set(self._groups(resource)), set(value_to_send(resource, "groups"))
            self._join(resource, wanted - held, held - wanted)

    def _join(self, resource: Resource, coming: set[str], going: set[str]) -> None:
        api = _GROUPS.service(resource.cloud)
        for group in sorted(coming):
            api.put(_GROUPS.url(group) + _USERS.url(resource.id))
        for group in sorted(going):
            api.delete(_GROUPS.url(group) + _USERS.url(resource.id))
        resource.cache.forget(_GroupsOf(), resource.id)
