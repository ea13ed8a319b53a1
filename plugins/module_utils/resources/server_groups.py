"""Server groups. They can carry no marker: a lost one is the group of its name that was not there before."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ..cloud.gate import Location
from ..state.model import Record
from ..values import reveal
from .base import ResourceType
from .cells import ServerGroups
from .collections import Body, Source
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import World

SERVER_GROUPS = ServerGroups("compute", "/os-server-groups", "server_group", "server_groups", listing="")
_POLICIES = ("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")


def policy_of(group: Body) -> str:
    return str(group.get("policy") or group["policies"][0])


class ServerGroup(ResourceType):
    name = "OS::Nova::ServerGroup"
    kind = "server_group"
    service = "compute"
    properties = {
        "name": Prop(),
        "policies": Prop("list", default=["anti-affinity"], item=Prop(choices=_POLICIES)),
        "rules": Prop("map", fields={"max_server_per_host": Prop("integer", minimum=1)}),
    }

    def prepare(self, properties: Properties, world: World) -> Properties:
        policies = reveal(properties["policies"])
        if isinstance(policies, list) and len(policies) != 1:
            raise Invalid("a server group has exactly one policy", "policies")
        return properties

    def quota(self, subject: Subject) -> dict[str, int]:
        return {"server_groups": 1}

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [SERVER_GROUPS.location(subject.id)]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(SERVER_GROUPS, record.id)] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        return subject.world.get(SERVER_GROUPS, subject.id)

    def _namesakes(self, subject: Subject) -> list[Body]:
        return [group for group in SERVER_GROUPS.search(subject.cloud) if group["name"] == subject.name]

    def find(self, subject: Subject) -> list[Body]:
        return [
            group
            for group in self._namesakes(subject)
            if group["id"] not in subject.data["namesakes"]
            and subject.world.record_with_id(self.kind, group["id"]) is None
            and policy_of(group) == subject.before["policies"][0]
        ][:1]

    def turn(self, subject: Subject) -> Hashable | None:
        return ("server group name", subject.name)

    def reserve(self, subject: Subject) -> None:
        subject.data["namesakes"] = [group["id"] for group in self._namesakes(subject)]

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        request: Body = {"name": subject.name}
        if subject.cloud.compute.supports("2.64"):
            request["policy"] = given["policies"][0]
        else:
            request["policies"] = given["policies"]
        rules = {name: value for name, value in (given["rules"] or {}).items() if value is not None}
        body = {"server_group": request | ({"rules": rules} if rules else {})}
        group: Body = subject.cloud.compute.post(SERVER_GROUPS.path, body, version="2.64" if rules else None)[
            "server_group"
        ]
        subject.live = subject.world.note(SERVER_GROUPS, group["id"], group)
        return group

    def delete(self, subject: Subject) -> None:
        subject.cloud.compute.delete(SERVER_GROUPS.url(subject.id))


TYPES = (ServerGroup(),)
