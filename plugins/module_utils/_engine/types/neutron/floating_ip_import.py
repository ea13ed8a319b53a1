"""What both types of floating IP need in order to come under a stack, and to leave it."""

from __future__ import annotations

from ...cloud.call_errors import CloudError
from ...cloud.endpoint import Body
from ...cloud.kinds import PORTS
from ...model.resource import Resource
from ...model.schema import Properties
from ..shared.rest import RestType
from .port import point_floating_ip


class ImportedFloatingIP(RestType):
    def put(self, resource: Resource, body: Body) -> None:
        """At each update Neutron works the association out again, which fails on a port with two IPv4 addresses."""
        try:
            super().put(resource, body)
        except CloudError as error:
            now = resource.cache.fetch(self.endpoint, resource.id) if error.status == 400 else None
            if "port_id" in body or not (now and now["port_id"]):
                raise
            super().put(resource, body | {name: now[name] for name in ("port_id", "fixed_ip_address")})

    def as_found(self, resource: Resource) -> Properties:
        resource.data.update({"port": resource.body["port_id"] or "", "fixed_ip": resource.body["fixed_ip_address"]})
        return super().as_found(resource)

    def restore(self, resource: Resource) -> None:
        """It goes back to the port that it was on, even if a link of the failed run has moved it."""
        port = resource.data.get("port")
        if port and not resource.body["port_id"] and resource.cache.fetch(PORTS, port):
            point_floating_ip(resource.context, resource.id, port, resource.data["fixed_ip"])
