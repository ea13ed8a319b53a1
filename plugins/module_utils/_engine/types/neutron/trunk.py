"""Trunks: tagged subports behind one parent port."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import PORTS, neutron
from ...cloud.lost_replies import ensure
from ...errors import HearthError
from ...model.facets import Claim, HasClaims, HasOrder
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import NAME, Prop
from ...model.updates import value_to_send
from ..shared.rest import RestType, to_api

TRUNKS = neutron("trunk", "trunk")
_SUB_PORT = {
    "port": Prop(required=True, lookup="port", api="port_id"),
    "segmentation_type": Prop(required=True, choices=("vlan",)),
    "segmentation_id": Prop("integer", required=True, minimum=1, maximum=4094),
}


def _claim(port: Any) -> Claim:
    return ("port in a trunk", port)


def _parent_claim(port: Any) -> Claim:
    return ("parent port", port)


class Trunk(RestType, HasOrder, HasClaims):
    name = "OS::Neutron::Trunk"
    extension = "trunk"
    endpoint = TRUNKS
    probed = False
    properties = {
        "name": NAME,
        "port": Prop(required=True, lookup="port", api="port_id"),
        "sub_ports": Prop(
            "list",
            "update",
            default=[],
            item=Prop("map", fields=_SUB_PORT),
            unordered=True,
            additive=True,
            detaches=True,
        ),
        "description": Prop(change="update", reset=""),
        "admin_state_up": Prop("boolean", "update", reset=True),
    }
    attributes = ("port_id",)

    def predict(self, resource: Resource, name: str | None) -> Any:
        return resource.declared["port"] if name == "port_id" else super().predict(resource, name)

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        """The Open vSwitch driver neither makes nor deletes a trunk while its parent port is bound."""
        return [("trunk on", resource.properties["port"])]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        """A port serves one trunk in one role, so each port is wanted from both kinds of holder."""
        declared = resource.properties["sub_ports"]
        entries = [each for each in declared if isinstance(each, dict)] if isinstance(declared, list) else []
        ports = [resource.properties["port"], *(each["port"] for each in entries)]
        return [claim(port) for port in ports for claim in (_claim, _parent_claim)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        held = resource.live["sub_ports"] if resource.live else []
        return [_parent_claim(resource.applied["port"]), *(_claim(each["port_id"]) for each in held)]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return any(claim[0] == "parent port" for claim in claims)

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        staying = [each for each in resource.body["sub_ports"] if _claim(each["port_id"]) not in claims]
        self._set_sub_ports(resource, staying, resource.body["admin_state_up"])

    def is_in_the_way(self, resource: Resource, name: str, item: Any) -> bool:
        wanted = resource.properties[name] if isinstance(resource.properties[name], list) else []
        return any(
            each[key] == item[key] for each in wanted if isinstance(each, dict) for key in ("port", "segmentation_id")
        )

    def finish_create(self, resource: Resource) -> None:
        self._await_wiring(resource)

    def _await_wiring(self, resource: Resource) -> None:
        if resource.body["status"] == "BUILD":
            resource.live = resource.cache.until(
                TRUNKS, resource.id, lambda trunk: trunk is None or trunk["status"] != "BUILD", "the trunk to be wired"
            )
        if resource.body["status"] in ("ERROR", "DEGRADED") and not resource.undoing:
            raise HearthError(f"the trunk's status is {resource.body['status']}")

    def update(self, resource: Resource) -> None:
        body = self.amendment(resource)
        body.pop("sub_ports", None)
        if "sub_ports" in resource.changed:
            wanted = to_api(self.properties["sub_ports"], value_to_send(resource, "sub_ports"))
            self._set_sub_ports(resource, wanted, body.pop("admin_state_up", resource.body["admin_state_up"]))
        if body:
            self.put(resource, body)
        self._await_wiring(resource)

    def _set_sub_ports(self, resource: Resource, wanted: list[Body], enabled: bool) -> None:
        held = resource.body["sub_ports"]
        leaving = [each for each in held if each not in wanted]
        coming = [each for each in wanted if each not in held]
        # Neutron changes no subport of a disabled trunk.
        if (leaving or coming) and not resource.body["admin_state_up"]:
            self.put(resource, {"admin_state_up": True})

        def send(action: str, entries: list[Body], present: bool) -> None:
            ensure(
                resource.waiter,
                lambda: resource.cloud.network.put(f"{TRUNKS.url(resource.id)}/{action}", {"sub_ports": entries}),
                lambda: bool(resource.refresh()) and all((e in resource.body["sub_ports"]) == present for e in entries),
            )

        if leaving:
            send("remove_subports", leaving, present=False)
        if coming:
            send("add_subports", coming, present=True)
        if resource.refresh() and resource.body["admin_state_up"] != enabled:
            self.put(resource, {"admin_state_up": enabled})

    def delete(self, resource: Resource) -> None:
        # Neutron deletes no trunk that is disabled.
        if not resource.body["admin_state_up"]:
            self.put(resource, {"admin_state_up": True})
        super().delete(resource)

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        port = resource.cache.fetch(PORTS, resource.body["port_id"])
        if port is None or not (server := port["device_id"]):
            return {}
        return {("server", server): f"server {server}, to which its parent port {port['id']} is bound"}
