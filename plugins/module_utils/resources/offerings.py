"""What flavors and volume types share: extra specs, and a list of the projects that may use a private one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..cloud.gate import Location
from ..state.model import Record
from ..values import leaves, reveal
from .base import ResourceType
from .collections import Body, Collection, Source
from .repeating import ensure
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import World

if TYPE_CHECKING:
    from ..cloud.client import Cloud


def spec_texts(values: Mapping[Any, Any]) -> dict[str, str]:
    return {str(key): str(value) for key, value in values.items()}


SPECS = Prop("map", "update", default={}, additive=True, canonical=spec_texts)
PROJECTS = Prop("list", "update", default=[], item=Prop(), unordered=True, additive=True)


@dataclass(frozen=True)
class Access:
    """The projects that may use an offering, as `{"projects": [...]}`."""

    collection: Collection
    path: str
    key: str
    field: str
    add: str
    remove: str

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {id: self.read_one(cloud, id) for id in ids}

    def read_one(self, cloud: Cloud, id: str) -> Body:
        reply = self.collection.api(cloud).find(f"{self.collection.url(id)}/{self.path}")
        return {"projects": [each[f"{self.field}_id"] for each in reply[self.key]] if reply else []}


def check_project_ids(properties: Properties, name: str) -> None:
    for project in leaves(reveal(properties[name])):
        if isinstance(project, str) and not re.fullmatch(r"[0-9a-fA-F-]{32,64}", project):
            raise Invalid(f"{name} takes the ids of projects: a name, such as '{project}', is not supported", name)


class Offering(ResourceType):
    telltale = False
    collection: Collection
    access: Access
    specs_path: str
    specs_property: str
    projects_property: str

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [self.collection.location(subject.id)]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        private = not reveal(record.properties.get("is_public")) or record.attempted
        sources: list[Source] = [self.collection, self.access] if private else [self.collection]
        return [(source, record.id) for source in sources] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        return subject.world.get(self.collection, subject.id)

    def url(self, subject: Subject) -> str:
        return self.collection.url(subject.id)

    def specs(self, subject: Subject) -> dict[str, str]:
        # Nova puts them in the flavor only from microversion 2.61 on.
        whole = subject.body
        if "extra_specs" not in whole:
            whole = self.collection.api(subject.cloud).get(f"{self.url(subject)}/{self.specs_path}")
        return dict(whole["extra_specs"] or {})

    def projects(self, subject: Subject) -> list[str]:
        return list((subject.world.get(self.access, subject.id) or {"projects": []})["projects"])

    def set_specs(self, subject: Subject) -> None:
        api, url = self.collection.api(subject.cloud), f"{self.url(subject)}/{self.specs_path}"
        held, wanted = self.specs(subject), spec_texts(subject.target(self.specs_property))
        if changes := {key: text for key, text in wanted.items() if held.get(key) != text}:
            api.post(url, {"extra_specs": changes}, repeatable=True)
        for key in held.keys() - wanted.keys():
            api.delete(f"{url}/{quote(key, safe='')}")

    def set_projects(self, subject: Subject) -> None:
        api, access = self.collection.api(subject.cloud), self.access
        subject.world.forget(access, subject.id)
        held, wanted = set(self.projects(subject)), set(subject.target(self.projects_property))

        def is_right(project: str) -> bool:
            return (project in access.read_one(subject.cloud, subject.id)["projects"]) == (project in wanted)

        for project in sorted(held ^ wanted):
            action = {access.add if project in wanted else access.remove: {access.field: project}}
            ensure(
                partial(api.post, f"{self.url(subject)}/action", action, repeatable=True), partial(is_right, project)
            )
        subject.world.forget(access, subject.id)

    def delete(self, subject: Subject) -> None:
        self.collection.api(subject.cloud).delete(self.url(subject))
        subject.world.forget(self.collection, subject.id)
        subject.world.lookups.forget(str(self.kind), subject.id)
