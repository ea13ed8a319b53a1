"""What flavors and volume types share: extra specs, and a list of the projects that may use a private one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint, Source
from ...cloud.lost_replies import ensure
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Prop
from ...model.updates import value_to_send


def spec_texts(values: Mapping[Any, Any]) -> dict[str, str]:
    return {str(key): str(value) for key, value in values.items()}


EXTRA_SPECS = Prop("map", "update", default={}, additive=True, canonical=spec_texts)
PROJECTS = Prop("list", "update", default=[], item=Prop(lookup="project"), unordered=True, additive=True)


@dataclass(frozen=True)
class AllowedProjects:
    """The projects that may use an offering, as `{"projects": [...]}`."""

    endpoint: Endpoint
    path: str
    key: str
    field: str
    add: str
    remove: str

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {id: self.read_one(cloud, id) for id in ids}

    def read_one(self, cloud: Cloud, id: str) -> Body:
        reply = self.endpoint.service(cloud).find(f"{self.endpoint.url(id)}/{self.path}")
        return {"projects": [each[f"{self.field}_id"] for each in reply[self.key]] if reply else []}


class Offering(ResourceType):
    endpoint: Endpoint
    access: AllowedProjects
    specs_path: str
    specs_property: str
    projects_property: str

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        private = resource.record.id and (not resource.applied["is_public"] or resource.record.attempted)
        return [*super().watches(resource), *([(self.access, resource.id)] if private else [])]

    def url(self, resource: Resource) -> str:
        return self.endpoint.url(resource.id)

    def specs(self, resource: Resource) -> dict[str, str]:
        # Nova puts them in the flavor only from microversion 2.61 on.
        whole = resource.body
        if "extra_specs" not in whole:
            whole = self.endpoint.service(resource.cloud).get(f"{self.url(resource)}/{self.specs_path}")
        return dict(whole["extra_specs"] or {})

    def projects(self, resource: Resource) -> list[str]:
        return list((resource.cache.get(self.access, resource.id) or {"projects": []})["projects"])

    def set_specs(self, resource: Resource) -> None:
        api, url = self.endpoint.service(resource.cloud), f"{self.url(resource)}/{self.specs_path}"
        held, wanted = self.specs(resource), spec_texts(value_to_send(resource, self.specs_property))
        if changes := {key: text for key, text in wanted.items() if held.get(key) != text}:
            api.post(url, {"extra_specs": changes}, repeatable=True)
        for key in held.keys() - wanted.keys():
            api.delete(f"{url}/{quote(key, safe='')}")

    def set_projects(self, resource: Resource) -> None:
        api, access = self.endpoint.service(resource.cloud), self.access
        resource.cache.forget(access, resource.id)
        held, wanted = set(self.projects(resource)), set(value_to_send(resource, self.projects_property))

        def is_right(project: str) -> bool:
            return (project in access.read_one(resource.cloud, resource.id)["projects"]) == (project in wanted)

        for project in sorted(held ^ wanted):
            action = {access.add if project in wanted else access.remove: {access.field: project}}
            ensure(
                resource.waiter,
                partial(api.post, f"{self.url(resource)}/action", action, repeatable=True),
                partial(is_right, project),
            )
        resource.cache.forget(access, resource.id)

    def delete(self, resource: Resource) -> None:
        super().delete(resource)
        resource.cache.forget(self.endpoint, resource.id)
        resource.context.lookups.forget(str(self.kind), resource.id)
