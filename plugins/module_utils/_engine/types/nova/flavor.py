"""Flavors. Each gets its id before it is made, and is found by that."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from typing import Any

from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.importer import Importer
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, reveal
from ..shared.offerings import EXTRA_SPECS, PROJECTS, AllowedProjects, Offering

_FLAVORS = Endpoint.like(KINDS["flavor"], filters=(("is_public", "None"),))
_PUBLIC = "os-flavor-access:is_public"
_SIZE = Prop("integer", default=0, minimum=0)


class Flavor(Offering, HasClaims, Importer):
    name = "OS::Nova::Flavor"
    kind = "flavor"
    service = "compute"
    endpoint = _FLAVORS
    access = AllowedProjects(
        _FLAVORS, "os-flavor-access", "flavor_access", "tenant", "addTenantAccess", "removeTenantAccess"
    )
    specs_path, specs_property, projects_property = "os-extra_specs", "extra_specs", "tenants"
    properties = {
        "name": Prop(),
        "flavorid": Prop(),
        "ram": Prop("integer", required=True, minimum=1),
        "vcpus": Prop("integer", required=True, minimum=1),
        "disk": _SIZE,
        "swap": _SIZE,
        "ephemeral": _SIZE,
        "rxtx_factor": Prop("number", default=1.0, canonical=float),
        "is_public": Prop("boolean", default=True),
        "extra_specs": EXTRA_SPECS,
        "tenants": PROJECTS,
    }
    attributes = ("extra_specs", "is_public")

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["flavorid"] in ("", "auto"):
            properties = properties | {"flavorid": None}
        if given["is_public"] is True:
            if given["tenants"]:
                context.warn("tenants has no effect on a public flavor, as in Heat.")
            return properties | {"tenants": []}
        if given["is_public"] is False and given["tenants"] == [] and not context.offline:
            return properties | {"tenants": [context.cloud.project_id]}
        return properties

    def predict(self, resource: Resource, name: str | None) -> Any:
        return resource.declared["is_public"] if name == "is_public" else UNKNOWN

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [
            (f"flavor's {name}", resource.properties[name])
            for name in ("name", "flavorid")
            if resource.properties[name]
        ]

    def look(self, resource: Resource) -> Body | None:
        """A flavor with that id and another shape is a successor's, or a stranger's."""
        flavor = super().look(resource)
        return flavor if flavor is None or resource.record.external or self._fits(resource, flavor) else None

    def _fits(self, resource: Resource, flavor: Body) -> bool:
        shape = ["ram", "vcpus", "disk", *(["name"] if resource.applied["name"] else [])]
        return all(flavor[name] == resource.applied[name] for name in shape)

    def find(self, resource: Resource) -> list[Body]:
        flavor = resource.cache.fetch(_FLAVORS, resource.data["id"]) if "id" in resource.data else None
        return [flavor] if flavor and self._fits(resource, flavor) else []

    def read(self, resource: Resource) -> Properties:
        return {
            "extra_specs": self.specs(resource),
            "tenants": [] if resource.body[_PUBLIC] else self.projects(resource),
        }

    def as_found(self, resource: Resource) -> Properties:
        flavor = resource.body
        return {name: flavor[name] for name in ("name", "ram", "vcpus", "disk", "rxtx_factor") if name in flavor} | {
            "flavorid": flavor["id"],
            "swap": flavor["swap"] or 0,
            "ephemeral": flavor["OS-FLV-EXT-DATA:ephemeral"],
            "is_public": flavor[_PUBLIC],
        }

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "extra_specs":
            return self.specs(resource)
        return super().attribute(resource, _PUBLIC if name == "is_public" else name)

    def reserve(self, resource: Resource) -> None:
        id = resource.properties["flavorid"]
        if id and resource.cache.fetch(_FLAVORS, id):
            raise Invalid(f"a flavor with the id '{id}' exists, and is not this stack's", "flavorid")
        resource.data["id"] = id or str(uuid.uuid4())

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        request = {name: given[name] for name in ("ram", "vcpus", "disk", "swap", "rxtx_factor")}
        request |= {"id": resource.data["id"], "name": resource.name, _PUBLIC: given["is_public"]}
        request["OS-FLV-EXT-DATA:ephemeral"] = given["ephemeral"]
        flavor = _FLAVORS.create(resource.cloud, request)
        resource.live = resource.cache.note(_FLAVORS, flavor["id"], flavor)
        return flavor

    def finish_create(self, resource: Resource) -> None:
        self.update(resource)

    def update(self, resource: Resource) -> None:
        self.set_specs(resource)
        if not resource.body[_PUBLIC]:
            self.set_projects(resource)
        resource.refresh()
