"""An imported floating IP goes back to the port that it was on, even if a link of the failed run has moved it."""

from __future__ import annotations

from ...cloud.kinds import PORTS
from ...model.resource import Resource
from ...model.schema import Properties
from ..shared.rest import RestType
from .port import point_floating_ip


class ImportedFloatingIP(RestType):
    def as_found(self, resource: Resource) -> Properties:
        resource.data.update({"port": resource.body["port_id"] or "", "fixed_ip": resource.body["fixed_ip_address"]})
        return super().as_found(resource)

    def restore(self, resource: Resource) -> None:
        port = resource.data.get("port")
        if port and not resource.body["port_id"] and resource.cache.fetch(PORTS, port):
            point_floating_ip(resource.context, resource.id, port, resource.data["fixed_ip"])
