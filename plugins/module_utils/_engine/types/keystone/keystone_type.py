"""What Keystone's types share. Their objects belong to no project, and are seen from every region."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, cast

from ...cloud.call_errors import CloudError, Conflict
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...cloud.once import Once
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasOrder
from ...model.index import ObjectId
from ...model.markers import marker_of, short_hash
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import Invalid, Prop, Properties
from ...values import is_known
from ..shared.rest import RestType, uncut_description

DESCRIPTION = Prop(change="update", default="")
ENABLED = Prop("boolean", "update", default=True)
DOMAIN = Prop(default="default", lookup="domain", api="domain_id")
HOME = "hearth_home"
"""Beside the marker, whose stack name is unique only in one project and region. Keystone keeps any such field."""
_FEW = 10
_PARENTS = ("domain_id", "parent_id", "parent_region_id", "region_id", "service_id")


def name_up_to(length: int) -> Prop:
    return Prop(change="update", reset=None, maximum=length, canonical=str.strip)


def _home(cloud: Cloud) -> str:
    return short_hash(cloud.project_id, cloud.region)


class Directory(Endpoint):
    def update(self, cloud: Cloud, id: str | None, fields: Body) -> Body:
        return cast(Body, self.service(cloud).patch(self.url(id), {self.singular: fields})[self.singular])

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        """A list holds the whole cloud's."""
        wanted = list(ids)
        return super().read_many(cloud, wanted) if len(wanted) > _FEW else {}


def directory(kind: str) -> Directory:
    return Directory.like(KINDS[kind])


class KeystoneType(RestType, HasOrder):
    service = "identity"
    extensions = {}
    contents: tuple[tuple[Directory, str], ...] = ()
    """The kinds that Keystone deletes with the object, or that keep it, each with the field that points at it."""

    def near(self, resource: Resource) -> Body:
        """The filters of a short list that would hold the object."""
        return {"name": resource.name.strip()}

    def find(self, resource: Resource) -> list[Body]:
        found = self.endpoint.search(resource.cloud, **self.near(resource))
        return [body for body in found if marker_of(body) == resource.marker]

    def marked(self, context: Context) -> list[Body]:
        return [body for body in self.endpoint.search(context.cloud) if body.get(HOME) == _home(context.cloud)]

    def vet(self, resource: Resource) -> None:
        if resource.record.id is None:
            self.ask(resource, self.near(resource))

    def ask(self, resource: Resource, filters: Body) -> list[Body]:
        """A list for the plan, which also shows whether the user has any right to such objects."""
        if not is_known(filters):
            return []
        lists: Once[list[Body]] = resource.context.shared(Directory, Once)
        key = self.name, str(filters), resource.cloud.writes
        try:
            return lists.get(key, lambda: self.endpoint.search(resource.cloud, **filters))
        except CloudError as error:
            if error.status != 403:
                raise
            raise Invalid(
                f"Keystone does not let this user manage {self.endpoint.plural}. That takes an admin"
            ) from None

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        is_disabled = "enabled" in resource.changed and resource.properties["enabled"] is not True
        effect.downtime = is_disabled and effect.action == "update"
        return effect

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [("identity", resource.record.id)] if resource.record.id else []

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [("identity", id) for id in map((resource.live or {}).get, _PARENTS) if id]

    def read(self, resource: Resource) -> Properties:
        """Keystone leaves out a field that is not set."""
        unset = {name: prop.default for name, prop in self._sent() if prop.change == "update" and not prop.secret}
        return unset | super().read(resource)

    def attribute(self, resource: Resource, name: str) -> Any:
        value = super().attribute(resource, name)
        return {key: item for key, item in value.items() if key != HOME} if name == "show" else value

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | {HOME: _home(resource.cloud)}

    def mark(self, resource: Resource) -> None:
        if marker_of(resource.body) != resource.marker:
            text = uncut_description(resource) if resource.body.get("description") else ""
            self.put(resource, {"description": resource.marker.description(text), HOME: _home(resource.cloud)})

    def unmark(self, resource: Resource) -> None:
        if marker_of(resource.body):
            self.put(resource, {"description": uncut_description(resource), HOME: ""})

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        cloud, body = resource.cloud, resource.body
        if resource.id in (cloud.project_id, cloud.user_id):
            raise Invalid(
                "the run is logged in with it, so the stack could never be deleted. Refer to it with external_id"
            )
        if (marker := marker_of(body)) and body.get(HOME) != _home(cloud):
            raise Invalid(f"it belongs to a stack '{marker.label}' of another project or region")

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        kinds = {each.path: kind for kind, each in KINDS.items() if each.api is self.endpoint.api}
        return {
            (kinds.get(source.path, source.singular), body["id"]): f"{source.title} {body.get('name') or body['id']}"
            for source, field in self.contents
            for body in source.search(resource.cloud, **{field: resource.id})
            if body.get(field) == resource.id
        }

    def delete(self, resource: Resource) -> None:
        if held := self.obstacles(resource):
            raise Conflict(f"The {self.endpoint.title} still has {len(held)} of them.")
        self.before_delete(resource)
        super().delete(resource)

    def before_delete(self, resource: Resource) -> None:
        """Runs once nothing is in the way."""


class UniquelyNamed(KeystoneType, HasClaims):
    """Its name is unique in its domain, whatever the case."""

    can_double = False
    exclusive = {"name in Keystone": "name"}

    def near(self, resource: Resource) -> Body:
        domain = resource.properties.get("domain")
        return super().near(resource) | ({"domain_id": domain} if domain else {})

    def wants(self, resource: Resource) -> Iterable[Claim]:
        name, domain = resource.properties["name"], resource.properties.get("domain")
        if not (name and isinstance(name, str)):
            return []
        return [("name in Keystone", self.name, domain, name.strip().lower())]

    def vet(self, resource: Resource) -> None:
        is_new = resource.record.id is None
        for body in self.ask(resource, self.near(resource)) if is_new or "name" in resource.changed else ():
            holder, what = resource.index.find(self.kind, body["id"]), f"a {self.endpoint.title} '{body['name']}'"
            if holder is None or holder.external:
                raise Invalid(
                    f"{what} exists ({body['id']}), and is not this stack's. "
                    f"Choose another name, import it, or refer to it with external_id",
                    "name",
                )
            if is_new and holder.deletion_policy == "Retain":
                raise Invalid(f"{holder.address} is {what} that is to be retained. First give it another name", "name")

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """It steps aside under another name, so that a rollback finds it whole."""
        if resource.body["name"].lower() in {claim[-1] for claim in claims}:
            self.put(resource, {"name": f"{resource.body['name'][:48]}-{resource.record.key}"})
