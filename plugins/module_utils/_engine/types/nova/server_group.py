"""Server groups. They can carry no marker: a lost one is the group of its name that was not there before."""

from __future__ import annotations

from collections.abc import Hashable

from ...cloud.cells import ServerGroups
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.facets import HasOrder
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Invalid, Prop, Properties
from ...values import reveal

SERVER_GROUPS = ServerGroups.like(KINDS["server_group"])
_POLICIES = ("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")


def policy_of(group: Body) -> str:
    return str(group.get("policy") or group["policies"][0])


class ServerGroup(ResourceType, HasOrder, Importer):
    name = "OS::Nova::ServerGroup"
    kind = "server_group"
    endpoint = SERVER_GROUPS
    can_double = True
    service = "compute"
    properties = {
        "name": Prop(),
        "policies": Prop("list", default=["anti-affinity"], item=Prop(choices=_POLICIES)),
        "rules": Prop("map", fields={"max_server_per_host": Prop("integer", minimum=1)}),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        policies = reveal(properties["policies"])
        if isinstance(policies, list) and len(policies) != 1:
            raise Invalid("a server group has exactly one policy", "policies")
        return properties

    def quota(self, resource: Resource) -> dict[str, int]:
        return {"server_groups": 1}

    def _namesakes(self, resource: Resource) -> list[Body]:
        return [group for group in SERVER_GROUPS.search(resource.cloud) if group["name"] == resource.name]

    def find(self, resource: Resource) -> list[Body]:
        return [
            group
            for group in self._namesakes(resource)
            if group["id"] not in resource.data["namesakes"]
            and resource.index.find(self.kind, group["id"]) is None
            and policy_of(group) == resource.applied["policies"][0]
        ][:1]

    def create_lock(self, resource: Resource) -> Hashable | None:
        return ("server group name", resource.name)

    def reserve(self, resource: Resource) -> None:
        resource.data["namesakes"] = [group["id"] for group in self._namesakes(resource)]

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        request: Body = {"name": resource.name}
        if resource.cloud.compute.supports("2.64"):
            request["policy"] = given["policies"][0]
        else:
            request["policies"] = given["policies"]
        rules = {name: value for name, value in (given["rules"] or {}).items() if value is not None}
        request |= {"rules": rules} if rules else {}
        group = SERVER_GROUPS.create(resource.cloud, request, "2.64" if rules else None)
        resource.live = resource.cache.note(SERVER_GROUPS, group["id"], group)
        return group

    def adopt(self, resource: Resource, origin: Origin) -> None:
        resource.data["namesakes"] = []

    def endpoint_by_id(self) -> Endpoint | None:
        return SERVER_GROUPS

    def as_found(self, resource: Resource) -> Properties:
        group = resource.body
        found: Properties = {"name": group["name"], "policies": [policy_of(group)]}
        if "rules" in group:
            found["rules"] = {name: int(value) for name, value in group["rules"].items()}
        return found
