"""Networks, subnets and subnet pools."""

import itertools
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, collapse_addresses, ip_address, ip_network
from typing import Any

from ...cloud import Cloud, Row, shown
from ...web import Refusal, Request
from .api import Collection, forbidden, invalid, malformed

PROVIDER = ("provider:network_type", "provider:physical_network", "provider:segmentation_id")


def parse_cidr(field: str, text: object) -> IPv4Network | IPv6Network:
    try:
        return ip_network(str(text), strict=False)
    except ValueError:
        raise malformed(field, f"'{text}' is not a valid IP subnet") from None


def parse_address(field: str, text: object) -> IPv4Address | IPv6Address:
    try:
        return ip_address(str(text))
    except ValueError:
        raise malformed(field, f"'{text}' is not a valid IP address") from None


def pool_ranges(subnet: Row) -> list[range]:
    return [
        range(
            int(parse_address("allocation_pools", pool["start"])),
            int(parse_address("allocation_pools", pool["end"])) + 1,
        )
        for pool in subnet["allocation_pools"]
    ]


class Networks(Collection):
    singular = "network"
    defaults = {
        "name": "",
        "admin_state_up": True,
        "mtu": 1450,
        "shared": False,
        "router:external": False,
        "is_default": False,
        "port_security_enabled": True,
        "qos_policy_id": None,
        "vlan_transparent": False,
        "availability_zone_hints": [],
        **dict.fromkeys(PROVIDER),
    }
    computed = {
        "status": "ACTIVE",
        "subnets": [],
        "qinq": False,
        "availability_zones": [],
        "ipv4_address_scope": None,
        "ipv6_address_scope": None,
    }
    create_only = ("availability_zone_hints", "vlan_transparent")
    admin_only = ("shared", "router:external", "is_default", *PROVIDER)
    indexed_fields = ("name",)
    extensions = ("external-net", "net-mtu", "net-mtu-writable", "provider", "network_availability_zone")
    quota = 100

    def __init__(self) -> None:
        super().__init__()
        self.on_delete: list[Callable[[Cloud, Row], None]] = []

    def public(self, row: Row) -> bool:
        return bool(row["shared"] or (row["router:external"] and not row.get("_by_grant_only")))

    def build(self, request: Request, row: Row, given: Row) -> None:
        row["provider:network_type"] = row["provider:network_type"] or "vxlan"
        self._check_mtu(row)
        self._check_segment(request, row)

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        self._check_mtu(row | changes)
        if any(changes.get(name, row[name]) != row[name] for name in PROVIDER[:2]):
            raise invalid("Plugin does not support updating the following provider network attributes")
        for key in row["subnets"]:
            subnet = request.cloud[SUBNETS][key]
            request.cloud[SUBNETS].update(subnet, _inherited(row | changes))

    def release(self, request: Request, row: Row) -> None:
        for key in row["subnets"]:
            request.cloud[SUBNETS].remove(request.cloud[SUBNETS][key])
        for follow in self.on_delete:
            follow(request.cloud, row)

    def view(self, request: Request, row: Row) -> Row:
        hidden = (*(() if request.caller.admin else PROVIDER), *(() if row["router:external"] else ("is_default",)))
        return {name: value for name, value in shown(row).items() if name not in hidden}

    def _check_segment(self, request: Request, row: Row) -> None:
        if row[PROVIDER[2]] is None:
            return
        row[PROVIDER[2]] = number = int(row[PROVIDER[2]])
        if any(all(other[name] == row[name] for name in PROVIDER) for other in request.cloud[self]):
            raise Refusal(409, f"Unable to create the network. The tunnel ID {number} is in use.", "TunnelIdInUse")

    def _check_mtu(self, row: Row) -> None:
        if int(row["mtu"]) > 1450 and row["provider:network_type"] == "vxlan":
            raise invalid("Requested MTU is too big, maximum is 1450")


def _inherited(network: Row) -> Row:
    return {"shared": network["shared"], "router:external": network["router:external"]}


class Subnets(Collection):
    singular = "subnet"
    defaults = {
        "name": "",
        "network_id": None,
        "ip_version": None,
        "cidr": None,
        "prefixlen": None,
        "subnetpool_id": None,
        "enable_dhcp": True,
        "gateway_ip": None,
        "allocation_pools": [],
        "dns_nameservers": [],
        "host_routes": [],
        "ipv6_ra_mode": None,
        "ipv6_address_mode": None,
        "service_types": [],
        "segment_id": None,
    }
    computed = {"shared": False, "router:external": False}
    required = ("network_id", "ip_version")
    create_only = (*required, "cidr", "prefixlen", "subnetpool_id", "ipv6_ra_mode", "ipv6_address_mode")
    indexed_fields = ("network_id", "subnetpool_id")
    extensions = ("subnet-external-network", "subnet-service-types")
    quota = 100
    first_revision = 0

    def __init__(self) -> None:
        super().__init__()
        self.create_guards: list[Callable[[Cloud, Row], None]] = []
        self.update_guards: list[Callable[[Cloud, Row, Row], None]] = []

    def public(self, row: Row) -> bool:
        return bool(row["shared"] or row["router:external"])

    def build(self, request: Request, row: Row, given: Row) -> None:
        network = NETWORKS.get(request, row["network_id"])
        if not request.caller.owns(network):
            raise forbidden("create_subnet")
        for guard in self.create_guards:
            guard(request.cloud, row)
        if row["subnetpool_id"]:
            row["cidr"] = SUBNET_POOLS.allocate(request, row)
        if not row["cidr"]:
            raise Refusal(
                400, "Bad subnets request: a subnetpool must be specified in the absence of a cidr.", "BadRequest"
            )
        cidr = parse_cidr("cidr", row["cidr"])
        if str(cidr.version) != str(row["ip_version"]):
            raise invalid(f"cidr '{cidr}' does not match the ip_version '{row['ip_version']}'")
        if cidr.version == 4 and (row["ipv6_ra_mode"] or row["ipv6_address_mode"]):
            raise invalid("ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4")
        _check_ipv6_modes(row, cidr)
        if any(cidr.overlaps(ip_network(request.cloud[self][key]["cidr"])) for key in network["subnets"]):
            raise invalid(
                f"Requested subnet with cidr: {cidr} for network: {network['id']} overlaps with another subnet"
            )
        row |= _inherited(network) | {"cidr": str(cidr), "ip_version": cidr.version}
        if "gateway_ip" not in given:
            row["gateway_ip"] = str(cidr.network_address + (cidr.version == 4))
        if not row["allocation_pools"]:
            row["allocation_pools"] = _default_pools(cidr, row["gateway_ip"])
        self._check_addresses(row)

    def created(self, request: Request, row: Row) -> None:
        network = request.cloud[NETWORKS][row["network_id"]]
        NETWORKS.save(request.cloud, network, {"subnets": [*network["subnets"], row["id"]]})

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        for guard in self.update_guards:
            guard(request.cloud, row, changes)
        self._check_addresses(row | changes)

    def release(self, request: Request, row: Row) -> None:
        network = request.cloud[NETWORKS][row["network_id"]]
        NETWORKS.save(request.cloud, network, {"subnets": [key for key in network["subnets"] if key != row["id"]]})

    def view(self, request: Request, row: Row) -> Row:
        return {name: value for name, value in shown(row).items() if name not in ("shared", "prefixlen")}

    def _check_addresses(self, row: Row) -> None:
        cidr, ranges = ip_network(row["cidr"]), pool_ranges(row)
        gateway = int(parse_address("gateway_ip", row["gateway_ip"])) if row["gateway_ip"] else -1
        for server in row["dns_nameservers"]:
            parse_address("dns_nameservers", server)
        for pool, addresses in zip(row["allocation_pools"], ranges, strict=True):
            text = f"{pool['start']}-{pool['end']}"
            if not addresses:
                raise Refusal(400, f"The allocation pool {text} is not valid.", "InvalidAllocationPool")
            if addresses[0] <= int(cidr.network_address) or addresses[-1] > _last_host(cidr):
                reason = f"The allocation pool {text} spans beyond the subnet cidr {cidr}."
                raise Refusal(400, reason, "OutOfBoundsAllocationPool")
            if gateway in addresses:
                reason = f"Gateway ip {row['gateway_ip']} conflicts with allocation pool {text}."
                raise Refusal(409, reason, "GatewayConflictWithAllocationPools")
        if any(
            one.stop > other.start for one, other in itertools.pairwise(sorted(ranges, key=lambda each: each.start))
        ):
            reason = f"Found overlapping allocation pools for subnet {cidr}."
            raise Refusal(409, reason, "OverlappingAllocationPools")


def is_automatic(subnet: Row) -> bool:
    """Whether each port's address follows from its MAC."""
    return bool({subnet["ipv6_address_mode"], subnet["ipv6_ra_mode"]} & {"slaac", "dhcpv6-stateless"})


def _check_ipv6_modes(subnet: Row, cidr: IPv4Network | IPv6Network) -> None:
    modes = {subnet["ipv6_ra_mode"], subnet["ipv6_address_mode"]} - {None}
    if modes and not subnet["enable_dhcp"]:
        raise invalid("ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is set to False")
    if len(modes) > 1:
        raise invalid("If both attributes are set, they must be the same value")
    if is_automatic(subnet) and cidr.prefixlen != 64:
        raise invalid(f"Invalid CIDR {cidr} for IPv6 address mode, which requires the prefix to be /64")


def _last_host(cidr: IPv4Network | IPv6Network) -> int:
    return int(cidr.broadcast_address) - (cidr.version == 4)


def _default_pools(cidr: IPv4Network | IPv6Network, gateway_ip: str | None) -> list[Row]:
    first, last, address = int(cidr.network_address) + 1, _last_host(cidr), type(cidr.network_address)
    gateway = int(parse_address("gateway_ip", gateway_ip)) if gateway_ip else -1
    spans = [(first, gateway - 1), (gateway + 1, last)] if first <= gateway <= last else [(first, last)]
    return [{"start": str(address(start)), "end": str(address(end))} for start, end in spans if start <= end]


class SubnetPools(Collection):
    singular = "subnetpool"
    defaults = {
        "name": "",
        "prefixes": [],
        "default_prefixlen": None,
        "min_prefixlen": None,
        "max_prefixlen": None,
        "default_quota": None,
        "address_scope_id": None,
        "is_default": False,
        "shared": False,
    }
    computed = {"ip_version": 4}
    required = ("prefixes",)
    create_only = ("shared",)
    admin_only = ("shared", "is_default")
    indexed_fields = ("name",)
    extensions = ("subnet_allocation", "default-subnetpools")
    first_revision = 0
    missing = "Subnet pool {id} could not be found."

    def __init__(self) -> None:
        super().__init__()
        self.title = "SubnetPool"

    def build(self, request: Request, row: Row, given: Row) -> None:
        if not row["prefixes"]:
            raise Refusal(400, "Empty subnet pool prefix list.", "EmptySubnetPoolPrefixList")
        self.revise(request, row, row)
        row["ip_version"] = version = ip_network(row["prefixes"][0]).version
        row["min_prefixlen"] = row["min_prefixlen"] or (8 if version == 4 else 64)
        row["max_prefixlen"] = row["max_prefixlen"] or (32 if version == 4 else 128)
        row["default_prefixlen"] = row["default_prefixlen"] or row["min_prefixlen"]

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        if "prefixes" in changes:
            prefixes: list[Any] = [parse_cidr("prefixes", prefix) for prefix in changes["prefixes"]]
            if len({prefix.version for prefix in prefixes}) > 1:
                raise Refusal(400, "Cannot mix IPv4 and IPv6 prefixes in a subnet pool.", "PrefixVersionMismatch")
            held = [parse_cidr("prefixes", prefix) for prefix in row["prefixes"]]
            if list(collapse_addresses(prefixes + held)) != list(collapse_addresses(prefixes)):
                reason = "Illegal update to prefixes: Existing prefixes must be a subset of the new prefixes."
                raise Refusal(400, reason, "IllegalSubnetPoolPrefixUpdate")
            changes["prefixes"] = [str(prefix) for prefix in collapse_addresses(prefixes)]

    def release(self, request: Request, row: Row) -> None:
        if request.cloud[SUBNETS].first("subnetpool_id", row["id"]):
            reason = "Unable to delete subnet pool: Subnet pool has existing allocations."
            raise Refusal(400, reason, "SubnetPoolDeleteError")

    def allocate(self, request: Request, subnet: Row) -> str:
        pool = self.get(request, subnet["subnetpool_id"])
        taken = [ip_network(each["cidr"]) for each in request.cloud[SUBNETS].find("subnetpool_id", pool["id"])]
        wanted = parse_cidr("cidr", subnet["cidr"]) if subnet["cidr"] else None
        length = wanted.prefixlen if wanted else int(subnet["prefixlen"] or pool["default_prefixlen"])
        for prefix in map(ip_network, pool["prefixes"]):
            if prefix.prefixlen <= length:
                for cidr in [wanted] if wanted else prefix.subnets(new_prefix=length):
                    if cidr.overlaps(prefix) and not any(cidr.overlaps(other) for other in taken):
                        return str(cidr)
        reason = "Failed to allocate subnet: Insufficient prefix space to allocate subnet size."
        raise Refusal(500, reason, "SubnetAllocationError")


NETWORKS, SUBNETS, SUBNET_POOLS = Networks(), Subnets(), SubnetPools()
