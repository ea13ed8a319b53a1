"""Objects whose names need care: a name that must be free, and a name that stands in for the marker."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.resource import Resource, default_name
from ...model.schema import Invalid
from .rest import RestType


class Unlisted(RestType):
    """It has no marker, or belongs to no project. So nothing but its record says whose it is."""

    probed = False

    def marked(self, context: Context) -> list[Body]:
        return []


class UniqueName(Unlisted, HasClaims):
    """The whole cloud has one object of each name."""

    can_double = False

    def namesakes(self, resource: Resource) -> list[Body]:
        return [body for body in self.endpoint.search(resource.cloud) if body["name"] == resource.name]

    def vet(self, resource: Resource) -> None:
        is_asked = resource.record.id is None or "name" in resource.changed
        is_given = isinstance(resource.properties["name"], str)
        for body in self.namesakes(resource) if is_asked and is_given and resource.cloud.has(str(self.service)) else ():
            record = resource.index.find(self.kind, body["id"])
            if record is None or record.external:
                raise self.taken(resource)

    def taken(self, resource: Resource) -> Invalid:
        return Invalid(
            f"the {self.endpoint.title} '{resource.name}' exists, and is not this stack's. "
            f"Choose another name, or import it",
            "name",
        )

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("name", self.kind, resource.properties["name"])] if resource.properties["name"] else []

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return self.properties["name"].change == "replace"

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """Others may still use it, so it steps aside under another name."""
        if ("name", self.kind, resource.body["name"]) in claims:
            self.put(resource, {"name": f"{resource.body['name'][:240]}-{resource.record.key}"})


class NamedLater(Unlisted):
    """It has no description. So it is made under a name that ends in its record's key, and is renamed afterwards."""

    def request(self, resource: Resource) -> Body:
        body = super().request(resource) | {"name": default_name(resource.context.stack_name, resource.record)}
        del body["description"]
        return body

    def find(self, resource: Resource) -> list[Body]:
        return [body for body in self.endpoint.search(resource.cloud) if body["name"].endswith(resource.record.key)]

    def finish_create(self, resource: Resource) -> None:
        if resource.body["name"] != resource.name:
            # From here on, only its id finds it.
            resource.save()
            self.put(resource, {"name": resource.name})

    def mark(self, resource: Resource) -> None:
        pass
