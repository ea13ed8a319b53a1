"""The cluster that every benchmark builds: a network, a security group, and members of one port and one server."""

from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, server

CIDR = "10.8.0.0/16"
FILES = {
    "node.yaml": hot(
        parameters={name: {"type": "string"} for name in ("name", "net", "subnet", "firewall")},
        port=port(param("net"), fixed_ips=[{"subnet": param("subnet")}], security_groups=[param("firewall")]),
        box=server(param("name"), networks=[{"port": ref("port")}]),
        outputs={"ip": attr("port", "fixed_ips", 0, "ip_address")},
    )
}


def cluster(members):
    member = resource("node.yaml", name="n%index%", net=ref("net"), subnet=ref("subnet"), firewall=ref("firewall"))
    return hot(
        **own_network(CIDR),
        firewall=resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
        nodes=group(members, member),
        outputs={"ips": attr("nodes", "ip")},
    )
