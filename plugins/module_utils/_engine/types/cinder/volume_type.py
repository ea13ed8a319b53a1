"""Volume types."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasMarker
from ...model.importer import Importer, Origin
from ...model.markers import marker_of, unmarked
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import reveal
from ..shared.offerings import EXTRA_SPECS, PROJECTS, AllowedProjects, Offering, spec_texts
from ..shared.rest import note_long_description, uncut_description

_TYPES = Endpoint.like(KINDS["volume_type"], filters=(("is_public", "None"),))


class VolumeType(Offering, HasMarker, HasClaims, Importer):
    name = "OS::Cinder::VolumeType"
    kind = "volume_type"
    can_double = True
    probed = False
    service = "block-storage"
    endpoint = _TYPES
    access = AllowedProjects(
        _TYPES, "os-volume-type-access", "volume_type_access", "project", "addProjectAccess", "removeProjectAccess"
    )
    specs_path, specs_property, projects_property = "extra_specs", "metadata", "projects"
    properties = {
        "name": Prop(change="update", required=True, minimum=1, maximum=255),
        "description": Prop(change="update", reset=""),
        "is_public": Prop("boolean", "update", default=True),
        "metadata": EXTRA_SPECS,
        "projects": PROJECTS,
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["is_public"] is True and isinstance(given["projects"], list) and given["projects"]:
            raise Invalid("projects needs is_public false", "projects")
        return properties

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("volume type name", resource.properties["name"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """Its volumes may still need it, so it steps aside under another name."""
        if resource.body["name"] == resource.applied["name"]:
            self._put(resource, {"name": f"{resource.applied['name'][:240]}-{resource.record.key}"})

    def marked(self, context: Context) -> list[Body]:
        return _TYPES.search(context.cloud)

    def find(self, resource: Resource) -> list[Body]:
        return [body for body in self.marked(resource.context) if marker_of(body) == resource.marker]

    def _description(self, resource: Resource) -> str:
        return resource.marker.description(resource.properties["description"])

    def read(self, resource: Resource) -> Properties:
        body = unmarked(resource.body)
        as_declared = resource.body["description"] == self._description(resource)
        return {
            "name": body["name"],
            "description": resource.properties["description"] if as_declared else body["description"],
            "is_public": body["is_public"],
            "metadata": self.specs(resource),
            "projects": [] if body["is_public"] else self.projects(resource),
        }

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        request = {
            "name": given["name"],
            "description": self._description(resource),
            "os-volume-type-access:is_public": given["is_public"],
            "extra_specs": spec_texts(given["metadata"]),
        }
        made = _TYPES.create(resource.cloud, request)
        resource.live = resource.cache.note(_TYPES, made["id"], made)
        return made

    def finish_create(self, resource: Resource) -> None:
        if resource.properties["projects"]:
            self.set_projects(resource)

    def _put(self, resource: Resource, changes: Body) -> None:
        resource.cloud.volume.put(self.url(resource), {"volume_type": changes})
        resource.refresh()

    def update(self, resource: Resource) -> None:
        given = resource.properties
        if "projects" in resource.changed and given["is_public"] and not resource.body["is_public"]:
            # A public type keeps its list out of reach, and those projects would have it when it is private again.
            self.set_projects(resource)
        if resource.changed & {"name", "description", "is_public"}:
            described = {"description": self._description(resource)} if "description" in resource.changed else {}
            self._put(resource, {name: given[name] for name in resource.changed & {"name", "is_public"}} | described)
        if "metadata" in resource.changed:
            self.set_specs(resource)
        if resource.changed & {"projects", "is_public"} and not resource.body["is_public"]:
            self.set_projects(resource)
        resource.refresh()

    def mark(self, resource: Resource) -> None:
        self._put(resource, {"description": resource.marker.description(unmarked(resource.body)["description"])})

    def unmark(self, resource: Resource) -> None:
        if marker_of(resource.body):
            self._put(resource, {"description": uncut_description(resource)})

    def adopt(self, resource: Resource, origin: Origin) -> None:
        note_long_description(resource)
