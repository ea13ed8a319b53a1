"""Flavors. Each gets its id before it is made, and is found by that."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from typing import Any

from ..values import UNKNOWN, reveal
from .base import Claim
from .collections import Body, Detailed
from .offerings import PROJECTS, SPECS, Access, Offering, check_project_ids
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import World

_FLAVORS = Detailed("compute", "/flavors", "flavor", "flavors", (("is_public", "None"),))
_PUBLIC = "os-flavor-access:is_public"
_SIZE = Prop("integer", default=0, minimum=0)


class Flavor(Offering):
    name = "OS::Nova::Flavor"
    kind = "flavor"
    service = "compute"
    collection = _FLAVORS
    access = Access(_FLAVORS, "os-flavor-access", "flavor_access", "tenant", "addTenantAccess", "removeTenantAccess")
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
        "extra_specs": SPECS,
        "tenants": PROJECTS,
    }
    attributes = ("extra_specs", "is_public")

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["flavorid"] in ("", "auto"):
            properties = properties | {"flavorid": None}
        if given["is_public"] is True:
            if given["tenants"]:
                world.warn("tenants has no effect on a public flavor, as in Heat.")
            return properties | {"tenants": []}
        check_project_ids(properties, "tenants")
        if given["is_public"] is False and given["tenants"] == [] and not world.offline:
            return properties | {"tenants": [world.cloud.project_id]}
        return properties

    def predict(self, subject: Subject, name: str | None) -> Any:
        return subject.declared["is_public"] if name == "is_public" else UNKNOWN

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [
            (f"flavor's {name}", subject.properties[name]) for name in ("name", "flavorid") if subject.properties[name]
        ]

    def look(self, subject: Subject) -> Body | None:
        """A flavor with that id and another shape is a successor's, or a stranger's."""
        flavor = super().look(subject)
        return flavor if flavor is None or subject.record.external or self._fits(subject, flavor) else None

    def _fits(self, subject: Subject, flavor: Body) -> bool:
        shape = ["ram", "vcpus", "disk", *(["name"] if subject.before["name"] else [])]
        return all(flavor[name] == subject.before[name] for name in shape)

    def find(self, subject: Subject) -> list[Body]:
        flavor = subject.world.fetch(_FLAVORS, subject.data["id"]) if "id" in subject.data else None
        return [flavor] if flavor and self._fits(subject, flavor) else []

    def read(self, subject: Subject) -> Properties:
        return {"extra_specs": self.specs(subject), "tenants": [] if subject.body[_PUBLIC] else self.projects(subject)}

    def attribute(self, subject: Subject, name: str) -> Any:
        if name == "extra_specs":
            return self.specs(subject)
        return super().attribute(subject, _PUBLIC if name == "is_public" else name)

    def reserve(self, subject: Subject) -> None:
        id = subject.properties["flavorid"]
        if id and subject.world.fetch(_FLAVORS, id):
            raise Invalid(f"a flavor with the id '{id}' exists, and is not this stack's", "flavorid")
        subject.data["id"] = id or str(uuid.uuid4())

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        request = {name: given[name] for name in ("ram", "vcpus", "disk", "swap", "rxtx_factor")}
        request |= {"id": subject.data["id"], "name": subject.name, _PUBLIC: given["is_public"]}
        request["OS-FLV-EXT-DATA:ephemeral"] = given["ephemeral"]
        flavor: Body = subject.cloud.compute.post(_FLAVORS.path, {"flavor": request})["flavor"]
        subject.live = subject.world.note(_FLAVORS, flavor["id"], flavor)
        return flavor

    def settle(self, subject: Subject) -> None:
        self.update(subject)

    def update(self, subject: Subject) -> None:
        self.set_specs(subject)
        if not subject.body[_PUBLIC]:
            self.set_projects(subject)
        subject.refresh()


TYPES = (Flavor(),)
