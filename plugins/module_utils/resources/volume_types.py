"""Volume types."""

from __future__ import annotations

from collections.abc import Iterable

from ..values import reveal
from .base import Claim
from .collections import Body, Detailed
from .markers import marker_of, unmarked
from .offerings import PROJECTS, SPECS, Access, Offering, check_project_ids, spec_texts
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import World

_TYPES = Detailed("volume", "/types", "volume_type", "volume_types", (("is_public", "None"),), listing="")


class VolumeType(Offering):
    name = "OS::Cinder::VolumeType"
    kind = "volume_type"
    service = "block-storage"
    collection = _TYPES
    access = Access(
        _TYPES, "os-volume-type-access", "volume_type_access", "project", "addProjectAccess", "removeProjectAccess"
    )
    specs_path, specs_property, projects_property = "extra_specs", "metadata", "projects"
    properties = {
        "name": Prop(change="update", required=True, minimum=1, maximum=255),
        "description": Prop(change="update", reset=""),
        "is_public": Prop("boolean", "update", default=True),
        "metadata": SPECS,
        "projects": PROJECTS,
    }

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["is_public"] is True and isinstance(given["projects"], list) and given["projects"]:
            raise Invalid("projects needs is_public false", "projects")
        check_project_ids(properties, "projects")
        return properties

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [("volume type name", subject.properties["name"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        """Its volumes may still need it, so it steps aside under another name."""
        if subject.body["name"] == subject.before["name"]:
            self._put(subject, {"name": f"{subject.before['name'][:240]}-{subject.record.key}"})

    def marked(self, world: World) -> list[Body]:
        return _TYPES.search(world.cloud)

    def find(self, subject: Subject) -> list[Body]:
        return [body for body in self.marked(subject.world) if marker_of(body) == subject.marker]

    def _description(self, subject: Subject) -> str:
        return subject.marker.description(subject.properties["description"])

    def read(self, subject: Subject) -> Properties:
        body = unmarked(subject.body)
        as_declared = subject.body["description"] == self._description(subject)
        return {
            "name": body["name"],
            "description": subject.properties["description"] if as_declared else body["description"],
            "is_public": body["is_public"],
            "metadata": self.specs(subject),
            "projects": [] if body["is_public"] else self.projects(subject),
        }

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        request = {
            "name": given["name"],
            "description": self._description(subject),
            "os-volume-type-access:is_public": given["is_public"],
            "extra_specs": spec_texts(given["metadata"]),
        }
        made: Body = subject.cloud.volume.post(_TYPES.path, {"volume_type": request})["volume_type"]
        subject.live = subject.world.note(_TYPES, made["id"], made)
        return made

    def settle(self, subject: Subject) -> None:
        if subject.properties["projects"]:
            self.set_projects(subject)

    def _put(self, subject: Subject, changes: Body) -> None:
        subject.cloud.volume.put(self.url(subject), {"volume_type": changes})
        subject.refresh()

    def update(self, subject: Subject) -> None:
        given = subject.properties
        if subject.changed & {"name", "description", "is_public"}:
            described = {"description": self._description(subject)} if "description" in subject.changed else {}
            self._put(subject, {name: given[name] for name in subject.changed & {"name", "is_public"}} | described)
        if "metadata" in subject.changed:
            self.set_specs(subject)
        if subject.changed & {"projects", "is_public"} and not subject.body["is_public"]:
            self.set_projects(subject)
        subject.refresh()

    def mark(self, subject: Subject) -> None:
        self._put(subject, {"description": subject.marker.description(unmarked(subject.body)["description"])})

    def unmark(self, subject: Subject) -> None:
        if marker_of(subject.body):
            self._put(subject, {"description": unmarked(subject.body)["description"]})


TYPES = (VolumeType(),)
