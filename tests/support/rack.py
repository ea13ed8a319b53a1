"""Bare-metal nodes of one NIC each, as their operator sees them: the lab's three, or a sandbox project's own."""

import contextlib
import fcntl

from tests.sandbox.services.nova import metal
from tests.support.hot import server
from tests.support.project import until


def machine(name, **properties) -> dict:
    return server(name, **{"flavor": "baremetal"} | properties)


class Rack:
    def __init__(self, project) -> None:
        self.project = project

    def wired(self, name: str) -> list[str]:
        """The server's addresses, once Nova, Ironic and Neutron are seen to agree."""
        found = self.project.servers()[name]
        [port] = self.project.network("ports", device_id=found["id"])
        assert (found["status"], port["binding:vnic_type"]) == ("ACTIVE", "baremetal")
        assert self.nic_of(found["id"]) == (port["mac_address"], port["id"])
        return [ip["ip_address"] for ip in port["fixed_ips"]]


class SandboxRack(Rack):
    def offer(self, count: int, clean_seconds: float = 0, unnoticed: int = 0) -> None:
        """The time is the lab's, where everything takes longer."""
        with self.project.sandbox.cloud.lock:
            metal.build_rack(self.project.sandbox.cloud, self.project.id, count, clean_seconds / 40, unnoticed)

    def _nodes(self) -> list[dict]:
        return self.project.sandbox.cloud[metal.NODES].find("project_id", self.project.id)

    def nic_of(self, server_id: str) -> tuple[str, str]:
        [nic] = next(node for node in self._nodes() if node["server"] == server_id)["nics"].items()
        return nic

    def end_cleaning(self) -> None:
        for node in self._nodes():
            node["clean_at"] = 0


class LabRack(Rack):
    def _nodes(self) -> list:
        racked = self.project.admin.baremetal.nodes(details=True, resource_class="baremetal")
        return sorted(racked, key=lambda node: node.name)

    def _free(self) -> set[str]:
        """As the scheduler sees it, which is later than Ironic does."""
        reply = self.project.admin.placement.get("/resource_providers?resources=CUSTOM_BAREMETAL:1", microversion="1.4")
        return {each["uuid"] for each in reply.json().get("resource_providers", [])}

    def offer(self, count: int, clean_seconds: float = 0) -> None:
        """Empties the rack, and leaves this many nodes in service."""
        admin = self.project.admin
        for node in self._nodes():
            if node.instance_id:
                admin.compute.delete(f"/servers/{node.instance_id}")
        until(lambda: all(node.provision_state == "available" for node in self._nodes()), 180)
        for index, node in enumerate(self._nodes()):
            settings = {"/maintenance": index >= count, "/extra/lab_clean_seconds": clean_seconds}
            admin.baremetal.patch_node(node, [{"op": "add", "path": k, "value": v} for k, v in settings.items()])
        offered = {node.id for node in self._nodes()[:count]}
        until(lambda: self._free() == offered)

    def nic_of(self, server_id: str) -> tuple[str, str]:
        [node] = [node for node in self._nodes() if node.instance_id == server_id]
        assert (node.provision_state, node.power_state) == ("active", "power on")
        [nic] = self.project.admin.baremetal.ports(node=node.id, details=True)
        return nic.address, nic.internal_info.get("tenant_vif_port_id")


@contextlib.contextmanager
def rack_of(project):
    if project.sandbox:
        yield SandboxRack(project)
        return
    project.need("baremetal")
    # All projects share the nodes.
    with open(project.site.home / "data/run/rack.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield LabRack(project)
