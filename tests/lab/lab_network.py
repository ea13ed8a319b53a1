# mypy: disable-error-code="import-not-found,misc"
"""An ML2 mechanism driver that binds every port and wires nothing."""

from typing import Any

from neutron.services.trunk.drivers.base import DriverBase
from neutron_lib.plugins.ml2 import api


class Trunks(DriverBase):
    is_loaded = True


class BindAll(api.MechanismDriver):
    def initialize(self) -> None:
        self.trunks = Trunks("lab", ["ovs"], ["vlan"], can_trunk_bound_port=True)

    def bind_port(self, context: Any) -> None:
        context.set_binding(context.segments_to_bind[0]["id"], "ovs", {"port_filter": True}, status="ACTIVE")

    def check_vlan_transparency(self, context: Any) -> bool:
        return True
