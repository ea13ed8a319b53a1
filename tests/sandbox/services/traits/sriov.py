"""A Nova that takes some ports only at boot. Its microversion stands for its release: 2.87 is Ussuri here.

After `_validate_requested_port_ids` in `nova/network/neutron.py` and `attach_interface` in `nova/compute/api.py`,
as they were up to Ussuri and up to Victoria.
"""

from ...cloud import Cloud, Row
from ...web import Proceed, Refusal, Reply, Request, intercept
from ..neutron.networks import NETWORKS
from ..neutron.ports import PORTS
from ..neutron.qos import POLICIES

SRIOV = ("direct", "macvtap", "direct-physical", "virtio-forwarder")


def _requests_resources(cloud: Cloud, port: Row) -> bool:
    policy = cloud[POLICIES].get(port["qos_policy_id"] or cloud[NETWORKS][port["network_id"]].get("qos_policy_id"))
    return any(rule["type"] == "minimum_bandwidth" for rule in (policy["rules"] if policy else ()))


@intercept("oldest", r"^nova POST .*/os-interface$")
@intercept("sriov", r"^nova POST .*/os-interface$")
def attach(request: Request, proceed: Proceed) -> Reply:
    cloud, server_id = request.cloud, request.path.split("/")[-2]
    port, newest = (
        cloud[PORTS].get(request.body("interfaceAttachment").get("port_id")),
        cloud.settings.compute_microversion,
    )
    if port and 72 <= newest < 88 and _requests_resources(cloud, port):
        raise Refusal(400, f"Attaching interfaces with QoS policy is not supported for instance {server_id}.")
    if port and newest < 88 and port["binding:vnic_type"] in SRIOV:
        reason = f"Attaching SR-IOV port {port['id']} to server {server_id} is not supported."
        raise Refusal(400, f"{reason} SR-IOV ports must be specified during server creation.")
    return proceed(request)
