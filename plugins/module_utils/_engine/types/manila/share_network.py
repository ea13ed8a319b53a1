"""The networks that Manila starts share servers on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from ...cloud.endpoint import Body, Source
from ...cloud.kinds import KINDS, PORTS
from ...model.context import Context
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import NAME, Invalid, Prop, Properties
from ...model.updates import value_to_send
from ...values import is_known
from ..neutron.net import network_of_subnet
from .manila_type import DESCRIPTION, SHARES, Below, ManilaType, why_fixed

_SERVICES = Below("/security-services?share_network_id={}", "security_services", ("id",))


def _place(resource: Resource) -> Body:
    """Manila takes both or neither."""
    subnet = resource.properties["neutron_subnet"]
    network = subnet and network_of_subnet(subnet, resource.context, "neutron_subnet")
    return {"neutron_net_id": network, "neutron_subnet_id": subnet}


def _moves(resource: Resource) -> bool:
    is_elsewhere = resource.properties["neutron_subnet"] != resource.body["neutron_subnet_id"]
    return is_elsewhere and "neutron_subnet" in resource.changed


def _type_of(resource: Resource, service: Any) -> Any:
    planned = resource.outlook.planned.get(("security_service", service))
    if planned and planned.properties["type"]:
        return planned.properties["type"]
    found = resource.context.lookups.get("security_service", service) if isinstance(service, str) else None
    return found and found["type"]


class ShareNetwork(ManilaType):
    name = "OS::Manila::ShareNetwork"
    kind = "share_network"
    endpoint = KINDS[kind]
    deleted_before = ("security_service", "subnet", "network")
    properties = {
        "name": NAME,
        "neutron_network": Prop(change="nothing", lookup="network"),
        "neutron_subnet": Prop(change="update", lookup="subnet", api="", reset=None),
        "nova_network": Prop(refused="OpenStack has no nova-network any more. Give neutron_subnet"),
        "description": DESCRIPTION,
        "security_services": Prop(
            *("list", "update"),
            default=[],
            item=Prop(lookup="security_service"),
            api="",
            unordered=True,
            additive=True,
            detaches=True,
        ),
    }
    attributes = ("segmentation_id", "cidr", "ip_version", "network_type")
    affects = {"neutron_subnet": attributes}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if properties["neutron_network"] and not properties["neutron_subnet"]:
            raise Invalid("property neutron_network needs neutron_subnet", "neutron_network")
        return properties

    def vet(self, resource: Resource) -> None:
        given, real = resource.properties["neutron_network"], _place(resource)["neutron_net_id"]
        if given and is_known([given, real]) and given != real:
            raise Invalid("neutron_subnet is not a subnet of neutron_network", "neutron_subnet")

    def effect(self, resource: Resource) -> Effect:
        names = resource.changed & {"security_services", "neutron_subnet"}
        what = "the subnet or the security services"
        reason = why_fixed(resource.context, [resource.id], what) if names and resource.live else None
        return Effect(impossible=dict.fromkeys(sorted(names), reason) if reason else {})

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(source, resource.id) for source in (self.endpoint, _SERVICES)] if resource.record.id else []

    def read(self, resource: Resource) -> Properties:
        services = [each["id"] for each in _SERVICES.of(resource)]
        return super().read(resource) | {
            "neutron_subnet": resource.body["neutron_subnet_id"],
            "security_services": services,
        }

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | (_place(resource) if resource.properties["neutron_subnet"] else {})

    def amendment(self, resource: Resource) -> Body:
        return super().amendment(resource) | (_place(resource) if _moves(resource) else {})

    def is_in_the_way(self, resource: Resource, name: str, item: Any) -> bool:
        """A network takes one security service of each type."""
        others = resource.properties[name] if isinstance(resource.properties[name], list) else []
        return item not in others and any(_type_of(resource, each) == _type_of(resource, item) for each in others)

    def _set_services(self, resource: Resource) -> None:
        held = {each["id"] for each in _SERVICES.now(resource)}
        name = "security_services"
        wanted = {id for id in value_to_send(resource, name) if not self.is_in_the_way(resource, name, id)}

        def is_right(id: str) -> bool:
            return ({"id": id} in _SERVICES.now(resource)) == (id in wanted)

        for id in (*sorted(held - wanted), *sorted(wanted - held)):
            action = "add_security_service" if id in wanted else "remove_security_service"
            self.act(resource, {action: {"security_service_id": id}}, partial(is_right, id))
        resource.cache.forget(_SERVICES, resource.id)

    def finish_create(self, resource: Resource) -> None:
        if resource.properties["security_services"]:
            self._set_services(resource)

    def update(self, resource: Resource) -> None:
        super().update(resource)
        if "security_services" in resource.changed:
            self._set_services(resource)

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        shares = SHARES.search(resource.cloud, share_network_id=resource.id)
        return {("share", each["id"]): f"share {each['id']}" for each in shares}

    def delete(self, resource: Resource) -> None:
        """Its share servers go only afterwards, and their ports hold the subnet until then."""
        subnet = resource.body["neutron_subnet_id"]
        super().delete(resource)
        if ("subnet", subnet) in resource.outlook.doomed:
            for _ in resource.waiter.rounds("the ports of its share servers to go", resource.cloud.pace.outage):
                if not PORTS.search(resource.cloud, device_owner="manila:share", fixed_ips=f"subnet_id={subnet}"):
                    break
