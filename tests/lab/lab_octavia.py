# mypy: disable-error-code="import-not-found,misc"
"""Octavia's no-op network driver, but with a real port for each virtual address.

The no-op driver alone accepts any subnet and invents the port, so that no floating IP could be put on it.
"""

import functools
from typing import Any

from octavia.network import base
from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver


@functools.cache
def neutron() -> Any:
    return AllowedAddressPairsDriver()


class RealAddresses(NoopNetworkDriver):
    def allocate_vip(self, loadbalancer: Any) -> Any:
        return neutron().allocate_vip(loadbalancer)

    def deallocate_vip(self, vip: Any) -> None:
        neutron().deallocate_vip(vip)

    def get_network(self, network_id: str, context: Any = None) -> Any:
        return neutron().get_network(network_id)

    def get_subnet(self, subnet_id: str, context: Any = None) -> Any:
        return neutron().get_subnet(subnet_id)

    def get_port(self, port_id: str, context: Any = None) -> Any:
        try:
            return neutron().get_port(port_id)
        except base.PortNotFound:
            # The API passes a context. The worker passes none, and also asks for the amphorae's invented ports.
            if context:
                raise
            return super().get_port(port_id)
