"""The network interfaces of bare-metal nodes. Each gets its id before it is made, and is found by that."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable
from typing import Any

from ...cloud.call_errors import Conflict
from ...cloud.catalog import BARE_METAL
from ...cloud.endpoint import Body, Keyed
from ...cloud.kinds import KINDS
from ...model.facets import Claim
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from ..neutron.markerless import Markerless

_PORTS = Keyed(BARE_METAL, "/ports", "", "ports", "bare-metal port", "/detail", key="uuid")


def _as_stored(connection: Body) -> Body:
    """Ironic writes a switch's MAC address or datapath id in one way."""
    switch = connection.get("switch_id")
    return connection | {"switch_id": switch.lower().replace("-", ":")} if isinstance(switch, str) else connection


class IronicPort(Markerless):
    name = "OS::Ironic::Port"
    kind = "baremetal_port"
    service = "baremetal"
    endpoint = _PORTS
    exclusive = {"MAC address": "address"}
    properties = {
        # Asked to move a port, Ironic 39 tries to give the old node the new one's UUID, and answers 500.
        "node": Prop(required=True, lookup="node", api="node_uuid"),
        "address": Prop(change="update", required=True, format="mac"),
        "portgroup": Prop(change="update", lookup="portgroup", api="portgroup_uuid", reset=None),
        "local_link_connection": Prop("map", "update", reset={}, canonical=_as_stored),
        "pxe_enabled": Prop("boolean", "update", reset=True),
        "physical_network": Prop(change="update", minimum=1, maximum=64, reset=None),
        "extra": Prop("map", "update", default={}, additive=True),
        "is_smartnic": Prop("boolean", "update", reset=False),
    }
    attributes = (
        *("address", "extra", "internal_info", "is_smartnic", "local_link_connection", "node_uuid"),
        *("physical_network", "portgroup_uuid", "pxe_enabled"),
    )

    def vet(self, resource: Resource) -> None:
        is_asked = resource.record.id is None or "address" in resource.changed
        for port in self.alike(resource) if is_asked and isinstance(resource.properties["address"], str) else ():
            if (record := resource.index.find(self.kind, port["id"])) is None or record.external:
                node = f"{KINDS['node'].title} {port['node_uuid']}"
                raise Invalid(f"port {port['id']} of {node} has that address, and is not this stack's", "address")

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("MAC address", resource.properties["address"])]

    def alike(self, resource: Resource) -> list[Body]:
        return _PORTS.search(resource.cloud, address=resource.properties["address"])

    def reserve(self, resource: Resource) -> None:
        resource.data["id"] = str(uuid.uuid4())

    def find(self, resource: Resource) -> list[Body]:
        return [*filter(None, [resource.cache.fetch(_PORTS, resource.data["id"])])]

    def create(self, resource: Resource) -> Body:
        request = self.request(resource) | {"uuid": resource.data["id"]}
        return self._send_to_node(resource, lambda: _PORTS.service(resource.cloud).post(_PORTS.path, request))

    def put(self, resource: Resource, body: Body) -> None:
        # Ironic drops a new port group in silence, unless that is the first change of the patch.
        names = sorted(body, key=lambda name: name != "portgroup_uuid")
        changes = [{"op": "add", "path": f"/{name}", "value": body[name]} for name in names]
        self._send_to_node(resource, lambda: _PORTS.service(resource.cloud).patch(_PORTS.url(resource.id), changes))

    def _send_to_node(self, resource: Resource, send: Callable[[], Any]) -> Body:
        """Ironic locks a node for each change to it, and whenever it checks its power."""
        for _ in resource.waiter.rounds("the node to be unlocked", resource.cloud.pace.outage):
            try:
                return self._heard(resource, _PORTS.with_id(send()))
            except Conflict as conflict:
                if "is locked" not in conflict.words:
                    raise
                locked = conflict
        raise locked
