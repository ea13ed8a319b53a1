"""Ports and their addresses."""

import itertools
import re
from collections.abc import Callable
from ipaddress import ip_address, ip_network

from ...cloud import Cloud, Row, shown
from ...web import Refusal, Request
from .api import Collection, forbidden, invalid, malformed
from .networks import NETWORKS, SUBNETS, is_automatic, parse_address, parse_cidr, pool_ranges
from .security_groups import SECURITY_GROUPS

ADMIN_SEES = ("binding:host_id", "binding:profile", "binding:vif_type", "binding:vif_details")
INTERFACES = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
SNAT = "network:router_centralized_snat"
GO_WITH_NETWORK = ("network:dhcp", "network:distributed")
VNIC_TYPES = ("normal", "direct", "macvtap", "baremetal", "direct-physical", "virtio-forwarder", "smart-nic", "vdpa")


class Ports(Collection):
    singular = "port"
    defaults = {
        "name": "",
        "network_id": None,
        "admin_state_up": True,
        "mac_address": None,
        "fixed_ips": [],
        "device_id": "",
        "device_owner": "",
        "security_groups": [],
        "port_security_enabled": True,
        "allowed_address_pairs": [],
        "extra_dhcp_opts": [],
        "qos_policy_id": None,
        "binding:vnic_type": "normal",
        "binding:host_id": "",
        "binding:profile": {},
    }
    computed = {
        "status": "DOWN",
        "binding:vif_type": "unbound",
        "binding:vif_details": {},
        "qos_network_policy_id": None,
    }
    required = create_only = ("network_id",)
    admin_only = ("binding:host_id", "binding:profile")
    indexed_fields = ("network_id", "device_id", "name", "description", "mac_address")
    indexed = {
        "security_groups": lambda row: row["security_groups"],
        "fixed_ips": lambda row: [f"{name}={value}" for entry in row["fixed_ips"] for name, value in entry.items()],
        "address": lambda row: [(entry["subnet_id"], entry["ip_address"]) for entry in row["fixed_ips"]],
    }
    extensions = (
        "allowed-address-pairs",
        "binding",
        "extra_dhcp_opt",
        "port-security",
        "port-security-groups-filtering",
    )
    quota = 500

    def __init__(self) -> None:
        super().__init__()
        self.address_guards: list[Callable[[Cloud, Row, list[Row]], None]] = []
        """Functions that may refuse the fixed IPs that an update asks for."""
        self.on_delete: list[Callable[[Cloud, Row], None]] = []

    def build(self, request: Request, row: Row, given: Row) -> None:
        network = NETWORKS.get(request, row["network_id"])
        _check_policy(request, "create_port", network, given)
        row["_host"] = network["project_id"]  # who owns a network sees all its ports
        row["mac_address"] = row["mac_address"] or _new_mac(request.cloud)
        self._check_mac(request.cloud, row, row)
        trusted = row["device_owner"].startswith("network:")
        if "port_security_enabled" not in given:
            row["port_security_enabled"] = network["port_security_enabled"] and not trusted
        if "security_groups" not in given and row["port_security_enabled"]:
            row["security_groups"] = [SECURITY_GROUPS.default(request, row["project_id"])["id"]]
        if row["security_groups"] and not row["port_security_enabled"]:
            raise _needs_port_security()
        _check_settings(request, row, row)
        row["fixed_ips"] = allocate(request.cloud, row | {"fixed_ips": []}, given.get("fixed_ips"))
        named = {entry.get("ip_address") for entry in given.get("fixed_ips", ())}
        for entry in row["fixed_ips"] if row["device_owner"] not in (*INTERFACES, SNAT) else ():
            # It is allocated twice: once as asked for, and once unasked.
            if entry["ip_address"] in named and is_automatic(request.cloud[SUBNETS][entry["subnet_id"]]):
                reason = f"IP address {entry['ip_address']} already allocated in subnet {entry['subnet_id']}"
                raise Refusal(409, reason, "IpAddressAlreadyAllocated")

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        _check_policy(request, "update_port", request.cloud[NETWORKS][row["network_id"]], changes)
        after = row | changes
        if after["mac_address"] != row["mac_address"]:
            if not request.caller.admin:
                raise forbidden("update_port", "mac_address")
            self._check_mac(request.cloud, row, changes)
        if after["binding:vnic_type"] != row["binding:vnic_type"] and row["binding:host_id"]:
            reason = f"Unable to complete operation on port {row['id']}, port is already bound, port type: ovs."
            raise Refusal(409, reason, "PortBound")
        if after["security_groups"] and not after["port_security_enabled"]:
            if changes.get("security_groups"):
                raise _needs_port_security()
            reason = "Port has security group associated. Cannot disable port security or IP address until"
            raise Refusal(409, f"{reason} security group is removed.", "PortSecurityPortHasSecurityGroup")
        _check_settings(request, after, changes)
        if "extra_dhcp_opts" in changes:  # an update merges; a null value removes
            merged = {option["opt_name"]: option for option in row["extra_dhcp_opts"] + changes["extra_dhcp_opts"]}
            changes["extra_dhcp_opts"] = [option for option in merged.values() if option["opt_value"] is not None]
        if "fixed_ips" in changes:
            for guard in self.address_guards:
                guard(request.cloud, row, changes["fixed_ips"])
            changes["fixed_ips"] = allocate(request.cloud, row, changes["fixed_ips"])

    def release(self, request: Request, row: Row) -> None:
        owner = row["device_owner"]
        if owner.startswith(("compute:", "baremetal:")) and not request.caller.admin:
            raise forbidden("delete_port")
        if owner.startswith("network:") and row.get("_managed"):
            reason = f"Port {row['id']} cannot be deleted directly via the port API: has device owner {owner}."
            raise Refusal(409, reason, "ServicePortInUse")
        for notify in self.on_delete:
            notify(request.cloud, row)

    def view(self, request: Request, row: Row) -> Row:
        return {name: value for name, value in shown(row).items() if request.caller.admin or name not in ADMIN_SEES}

    def matches(self, row: Row, name: str, values: list[str]) -> bool:
        if name != "fixed_ips":
            return super().matches(row, name, values)
        wanted: dict[str, list[str]] = {}
        for key, _, value in (each.partition("=") for each in values):
            wanted.setdefault(key, []).append(value)
        return any(all(entry.get(key) in wanted[key] for key in wanted) for entry in row["fixed_ips"])

    def _check_mac(self, cloud: Cloud, row: Row, changes: Row) -> None:
        changes["mac_address"] = mac = str(changes["mac_address"]).lower()
        if not re.fullmatch(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", mac):
            raise malformed("mac_address", f"'{mac}' is not a valid MAC address")
        if any(other["network_id"] == row["network_id"] for other in cloud[self].find("mac_address", mac)):
            reason = f"Unable to complete operation for network {row['network_id']}. The mac address {mac} is in use."
            raise Refusal(409, reason, "MacAddressInUse")


def _new_mac(cloud: Cloud) -> str:
    while cloud[PORTS].first("mac_address", mac := f"fa:16:3e:{cloud.random.randbytes(3).hex(':')}"):
        pass
    return mac


def _needs_port_security() -> Refusal:
    reason = "Port security must be enabled and port must have an IP address in order to use security groups."
    return Refusal(400, reason, "PortSecurityAndIPRequiredForSecurityGroups")


def _check_policy(request: Request, action: str, network: Row, given: Row) -> None:
    """On another project's network, a member may choose a subnet but nothing that could pose as a neighbour."""
    if request.caller.owns(network):
        return
    if action == "create_port" and not network["shared"]:
        raise forbidden(action)
    if any("ip_address" in entry for entry in given.get("fixed_ips", ())):
        raise forbidden(action, "fixed_ips", "fixed_ips:ip_address")
    for name in ("mac_address", "port_security_enabled", "allowed_address_pairs"):
        if name in given and (given[name] != [] or action == "update_port"):
            raise forbidden(action, name)
    if given.get("device_owner", "").startswith("network:"):
        raise forbidden(action, "device_owner")


def _check_settings(request: Request, port: Row, changes: Row) -> None:
    if port["binding:vnic_type"] not in VNIC_TYPES:
        raise malformed("binding:vnic_type", f"{port['binding:vnic_type']} is not in valid_values")
    if "security_groups" in changes:
        for key in changes["security_groups"]:
            if not re.fullmatch(r"[0-9a-f-]{32,36}", str(key)):
                raise invalid(f"'{key}' is not an integer or uuid")
        changes["security_groups"] = sorted(
            {SECURITY_GROUPS.get(request, key)["id"] for key in port["security_groups"]}
        )
    if port["allowed_address_pairs"] and not port["port_security_enabled"]:
        reason = "Port Security must be enabled in order to have allowed address pairs on a port."
        raise Refusal(409, reason, "AddressPairAndPortSecurityRequired")
    for pair in changes.get("allowed_address_pairs", ()):
        parse_cidr("allowed_address_pairs", pair.get("ip_address"))
        pair.setdefault("mac_address", port["mac_address"])
    for option in changes.get("extra_dhcp_opts", ()):
        option.setdefault("ip_version", 4)


def allocate(cloud: Cloud, port: Row, wanted: list[Row] | None) -> list[Row]:
    """The port's fixed IPs after a request for `wanted`; None asks for one address of each IP version.

    Whatever is asked, each port but a router's gets and keeps an address in every SLAAC subnet.
    """
    subnets = cloud[SUBNETS].find("network_id", port["network_id"])
    chosen: list[Row] = []
    for version in (4, 6) if wanted is None else ():
        if usable := [each for each in subnets if each["ip_version"] == version and not is_automatic(each)]:
            chosen.append(_any_address(cloud, usable, chosen))
    for entry in sorted(wanted or (), key=lambda entry: "ip_address" not in entry):
        subnet = _subnet_for(cloud, port, subnets, entry)
        held = [each for each in port["fixed_ips"] if each["subnet_id"] == subnet["id"] and each not in chosen]
        if "ip_address" in entry:
            chosen.append(_exact_address(cloud, port, subnet, entry["ip_address"], chosen))
        elif held:
            chosen.append(held[0])
        elif not is_automatic(subnet):
            chosen.append(_any_address(cloud, [subnet], chosen))
        elif (derived := _derived_address(subnet, port)) not in chosen:
            chosen.append(derived)
    for subnet in filter(is_automatic, subnets) if port["device_owner"] not in (*INTERFACES, SNAT) else ():
        if all(each["subnet_id"] != subnet["id"] for each in chosen):
            held = [each for each in port["fixed_ips"] if each["subnet_id"] == subnet["id"]]
            chosen += held or [_derived_address(subnet, port)]
    return chosen


def change_mac(cloud: Cloud, port: Row, mac: str) -> None:
    """The addresses that were derived from the old one are derived anew."""
    staying = [each for each in port["fixed_ips"] if not is_automatic(cloud[SUBNETS][each["subnet_id"]])]
    addresses = allocate(cloud, port | {"mac_address": mac, "fixed_ips": staying}, staying)
    PORTS.save(cloud, port, {"mac_address": mac, "fixed_ips": addresses})


def _hand_out_addresses(request: Request, subnet: Row) -> None:
    """A new SLAAC subnet reaches the ports that are there already."""
    for port in request.cloud[PORTS].find("network_id", subnet["network_id"]) if is_automatic(subnet) else ():
        if (addresses := allocate(request.cloud, port, port["fixed_ips"])) != port["fixed_ips"]:
            PORTS.save(request.cloud, port, {"fixed_ips": addresses})


def _subnet_for(cloud: Cloud, port: Row, subnets: list[Row], entry: Row) -> Row:
    if not entry or entry.keys() - {"subnet_id", "ip_address"}:
        raise malformed("fixed_ips", f"Invalid data format for fixed IP: '{entry}'")
    if "subnet_id" in entry:
        if not (subnet := cloud[SUBNETS].get(entry["subnet_id"])):
            raise Refusal(404, f"Subnet {entry['subnet_id']} could not be found.", "SubnetNotFound")
        if subnet["network_id"] != port["network_id"]:
            where = f"Failed to create port on network {port['network_id']}"
            raise invalid(f"{where}, because fixed_ips included invalid subnet {subnet['id']}")
        return subnet
    address = parse_address("fixed_ips", entry["ip_address"])
    for each in subnets:
        if address in ip_network(each["cidr"]):
            return each
    reason = f"IP address {address} is not a valid IP for any of the subnets on the specified network."
    raise Refusal(400, reason, "InvalidIpForNetwork")


def _exact_address(cloud: Cloud, port: Row, subnet: Row, text: str, chosen: list[Row]) -> Row:
    address, cidr = parse_address("fixed_ips", text), ip_network(subnet["cidr"])
    if address not in cidr or (cidr.version == 4 and address in (cidr.network_address, cidr.broadcast_address)):
        raise Refusal(400, f"IP address {address} is not a valid IP for the specified subnet.", "InvalidIpForSubnet")
    entry = {"subnet_id": subnet["id"], "ip_address": str(address)}
    is_new = entry not in port["fixed_ips"] and port["device_owner"] not in INTERFACES
    if is_new and is_automatic(subnet) and entry != _derived_address(subnet, port):
        reason = f"IPv6 address {address} cannot be directly assigned to a port on subnet {subnet['id']}"
        reason += " as the subnet is configured for automatic addresses"
        raise Refusal(400, reason, "AllocationOnAutoAddressSubnet")
    holder = cloud[PORTS].first("address", (subnet["id"], str(address)))
    if entry in chosen or (holder and holder["id"] != port["id"]):
        raise Refusal(
            409, f"IP address {address} already allocated in subnet {subnet['id']}", "IpAddressAlreadyAllocated"
        )
    return entry


def _any_address(cloud: Cloud, subnets: list[Row], chosen: list[Row]) -> Row:
    """Like Neutron, picks at random, so that a port made anew does not get its old address by luck."""
    for subnet in subnets:
        for pool in pool_ranges(subnet):
            address = type(ip_address(subnet["allocation_pools"][0]["start"]))
            guesses = (cloud.random.randrange(pool.start, pool.stop) for _ in range(32))
            for number in itertools.chain(guesses, pool):
                entry = {"subnet_id": subnet["id"], "ip_address": str(address(number))}
                if entry not in chosen and not cloud[PORTS].first("address", tuple(entry.values())):
                    return entry
    reason = f"No more IP addresses available on network {subnets[0]['network_id']}."
    raise Refusal(409, reason, "IpAddressGenerationFailure")


def _derived_address(subnet: Row, port: Row) -> Row:
    mac = bytes.fromhex(port["mac_address"].replace(":", ""))
    eui64 = int.from_bytes(bytes([mac[0] ^ 2]) + mac[1:3] + b"\xff\xfe" + mac[3:])
    return {"subnet_id": subnet["id"], "ip_address": str(ip_network(subnet["cidr"]).network_address + eui64)}


def _network_unused(cloud: Cloud, network: Row) -> None:
    everything = cloud[PORTS].find("network_id", network["id"])
    if ports := [port for port in everything if port["device_owner"] not in GO_WITH_NETWORK]:
        reason = f"Unable to complete operation on network {network['id']}. There are one or more ports still in use"
        reason += f" on the network, id for these ports is: {','.join(port['id'] for port in ports)}."
        raise Refusal(409, reason, "NetworkInUse")
    for port in everything:
        cloud[PORTS].remove(port)


def _subnet_unused(cloud: Cloud, subnet: Row) -> None:
    ports = cloud[PORTS].find("fixed_ips", f"subnet_id={subnet['id']}")
    owners = {port["device_owner"] for port in ports}
    if owners.intersection(INTERFACES) if is_automatic(subnet) else owners.difference(GO_WITH_NETWORK):
        reason = f"Unable to complete operation on subnet {subnet['id']}: One or more ports have an IP allocation"
        raise Refusal(409, f"{reason} from this subnet.", "SubnetInUse")
    for port in ports:
        PORTS.save(cloud, port, {"fixed_ips": [ip for ip in port["fixed_ips"] if ip["subnet_id"] != subnet["id"]]})


def _group_unused(cloud: Cloud, group: Row) -> None:
    if cloud[PORTS].first("security_groups", group["id"]):
        raise Refusal(409, f"Security Group {group['id']} in use.", "SecurityGroupInUse")


PORTS = Ports()
NETWORKS.delete_guards.append(_network_unused)
SUBNETS.delete_guards.append(_subnet_unused)
SUBNETS.after_write.append(_hand_out_addresses)
SECURITY_GROUPS.delete_guards.append(_group_unused)
