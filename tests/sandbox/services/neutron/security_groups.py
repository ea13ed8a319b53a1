"""Security groups and their rules."""

from ...cloud import Row, shown
from ...web import Refusal, Reply, Request
from .api import Collection, malformed
from .networks import parse_cidr

PROTOCOLS = {
    "ah": 51,
    "dccp": 33,
    "egp": 8,
    "esp": 50,
    "gre": 47,
    "hopopt": 0,
    "icmp": 1,
    "igmp": 2,
    "ip": 0,
    "ipip": 4,
    "ipv6-encap": 41,
    "ipv6-frag": 44,
    "ipv6-icmp": 58,
    "icmpv6": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ipv6-route": 43,
    "ospf": 89,
    "pgm": 113,
    "rsvp": 46,
    "sctp": 132,
    "tcp": 6,
    "udp": 17,
    "udplite": 136,
    "vrrp": 112,
}
WITH_PORTS, ICMP = {6, 17, 33, 132, 136}, {1, 58}


class SecurityGroups(Collection):
    singular = "security_group"
    defaults = {"name": "", "stateful": True}
    computed = {"shared": False}
    indexed = {"default_of": lambda row: [row["project_id"]] if row["name"] == "default" else []}
    extensions = ("security-group", "stateful-security-group", "security-groups-normalized-cidr")
    quota = 10
    missing = "Security group {id} does not exist"

    def default(self, request: Request, project_id: str) -> Row:
        """A project's default group appears when it is first needed."""
        given = {"name": "default", "description": "Default security group", "project_id": project_id, "_default": True}
        return request.cloud[self].first("default_of", project_id) or self.add(request, given)

    def build(self, request: Request, row: Row, given: Row) -> None:
        if "_default" not in given:
            self.revise(request, {"name": ""}, row)
            self.default(request, row["project_id"])
            RULES.check_quota(request.cloud, row["project_id"], 2)

    def created(self, request: Request, row: Row) -> None:
        for ethertype in ("IPv4", "IPv6"):
            rule = {"security_group_id": row["id"], "project_id": row["project_id"], "ethertype": ethertype}
            RULES.add(request, rule | {"direction": "egress", "description": None})
            if "_default" in row:
                RULES.add(request, rule | {"direction": "ingress", "description": None, "remote_group_id": row["id"]})
        row["revision_number"] = 1

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        if row["name"] == "default" and "name" in changes:
            raise Refusal(409, "Updating default security group not allowed.", "SecurityGroupCannotUpdateDefault")
        if changes.get("name", "").lower() == "default":
            raise Refusal(409, "Default security group already exists.", "SecurityGroupDefaultAlreadyExists")

    def release(self, request: Request, row: Row) -> None:
        if row["name"] == "default" and not request.caller.admin:
            reason = "Insufficient rights for removing default security group."
            raise Refusal(409, reason, "SecurityGroupCannotRemoveDefault")
        for index in ("security_group_id", "remote_group_id"):
            for rule in request.cloud[RULES].find(index, row["id"]):
                RULES.remove(request, rule)

    def view(self, request: Request, row: Row) -> Row:
        rules = request.cloud[RULES].find("security_group_id", row["id"])
        return shown(row) | {"security_group_rules": [shown(rule) for rule in rules]}

    def _list(self, request: Request) -> Reply:
        self.default(request, request.caller.project_id)
        return super()._list(request)


class Rules(Collection):
    singular = "security_group_rule"
    defaults = {
        "security_group_id": None,
        "direction": None,
        "ethertype": "IPv4",
        "protocol": None,
        "port_range_min": None,
        "port_range_max": None,
        "remote_ip_prefix": None,
        "remote_group_id": None,
        "remote_address_group_id": None,
    }
    computed = {"normalized_cidr": None}
    required = ("security_group_id", "direction")
    create_only = (*defaults, "description")
    indexed_fields = ("security_group_id", "remote_group_id", "_meaning")
    quota = 100
    first_revision = 0
    missing = "Security group rule {id} does not exist"

    def build(self, request: Request, row: Row, given: Row) -> None:
        row["ethertype"] = {"ipv4": "IPv4", "ipv6": "IPv6"}.get(str(row["ethertype"]).lower(), row["ethertype"])
        for name, allowed in (("direction", ["ingress", "egress"]), ("ethertype", ["IPv4", "IPv6"])):
            if row[name] not in allowed:
                raise malformed(name, f"{row[name]} is not in valid_values")
        SECURITY_GROUPS.get(request, row["security_group_id"])
        protocol = _protocol(row)
        _check_ports(row, protocol)
        _check_remote(request, row)
        prefix = None if row["normalized_cidr"] in ("0.0.0.0/0", "::/0") else row["normalized_cidr"]
        same = ("security_group_id", "direction", "ethertype", "port_range_min", "port_range_max", "remote_group_id")
        row["_meaning"] = ("hopopt" if row["protocol"] == "hopopt" else protocol, prefix, *(row[name] for name in same))
        if twin := request.cloud[self].first("_meaning", row["_meaning"]):
            raise Refusal(
                409, f"Security group rule already exists. Rule id is {twin['id']}.", "SecurityGroupRuleExists"
            )

    def created(self, request: Request, row: Row) -> None:
        SECURITY_GROUPS.save(request.cloud, request.cloud[SECURITY_GROUPS][row["security_group_id"]], {})

    release = created


def _protocol(row: Row) -> int | None:
    if row["protocol"] in (None, "any"):
        row["protocol"] = None
        return None
    row["protocol"] = name = str(row["protocol"]).lower()
    if name not in PROTOCOLS and not (name.isdigit() and int(name) < 256):
        reason = f"Security group rule protocol {name} not supported. Only protocol values {[None, *PROTOCOLS]}"
        reason += " and integer representations [0 to 255] are supported."
        raise Refusal(400, reason, "SecurityGroupRuleInvalidProtocol")
    if row["ethertype"] == "IPv6" and name in ("icmp", "icmpv6", "1"):
        row["protocol"] = name = "58" if name == "1" else "ipv6-icmp"
    if row["ethertype"] == "IPv4" and "v6" in name:
        reason = f"Invalid ethertype IPv4 for protocol {name}."
        raise Refusal(400, reason, "SecurityGroupEthertypeConflictWithProtocol")
    return PROTOCOLS[name] if name in PROTOCOLS else int(name)


def _check_ports(row: Row, protocol: int | None) -> None:
    for name in ("port_range_min", "port_range_max"):
        if row[name] is not None:
            if not str(row[name]).isdigit() or int(row[name]) > 65535:
                raise Refusal(400, f"Invalid value for port {row[name]}", "SecurityGroupInvalidPortValue")
            row[name] = int(row[name])
    low, high = row["port_range_min"], row["port_range_max"]
    if low is None and high is None:
        return
    if protocol is None:
        reason = "Must also specify protocol if port range is given."
        raise Refusal(400, reason, "SecurityGroupProtocolRequiredWithPorts")
    if protocol in ICMP:
        if max(low or 0, high or 0) > 255:
            raise Refusal(
                400, "Invalid value for ICMP type or code. It must be 0 to 255.", "SecurityGroupInvalidIcmpValue"
            )
    elif protocol not in WITH_PORTS:
        reason = f"Port range cannot be specified for protocol {row['protocol']}."
        raise Refusal(400, reason, "SecurityGroupInvalidProtocolForPort")
    elif 0 in (low, high):
        raise Refusal(400, "Invalid value for port 0", "SecurityGroupInvalidPortValue")
    elif low is None or high is None or low > high:
        reason = "For TCP/UDP protocols, port_range_min must be <= port_range_max"
        raise Refusal(400, reason, "SecurityGroupInvalidPortRange")
    elif (low, high) == (1, 65535):  # Neutron stores the whole range as no range
        row["port_range_min"] = row["port_range_max"] = None


def _check_remote(request: Request, row: Row) -> None:
    if row["remote_group_id"] and row["remote_ip_prefix"]:
        reason = "Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided."
        raise Refusal(400, reason, "SecurityGroupMultipleRemoteEntites")
    if row["remote_group_id"]:
        SECURITY_GROUPS.get(request, row["remote_group_id"])
    if row["remote_ip_prefix"]:
        cidr = parse_cidr("remote_ip_prefix", row["remote_ip_prefix"])
        if f"IPv{cidr.version}" != row["ethertype"]:
            reason = f"Conflicting value ethertype {row['ethertype']} for CIDR {row['remote_ip_prefix']}"
            raise Refusal(400, reason, "SecurityGroupRuleParameterConflict")
        row["normalized_cidr"] = str(cidr)
        row["remote_ip_prefix"] = f"{row['remote_ip_prefix'].partition('/')[0]}/{cidr.prefixlen}"


SECURITY_GROUPS, RULES = SecurityGroups(), Rules()
