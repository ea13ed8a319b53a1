"""The cluster that every benchmark builds: a network, a security group, and members of one port and one server."""

from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, server

CIDR = "10.8.0.0/16"
BATCH = 5
FILES = {
    "node.yaml": hot(
        parameters={name: {"type": "string"} for name in ("name", "net", "subnet", "firewall", "release")},
        port=port(param("net"), fixed_ips=[{"subnet": param("subnet")}], security_groups=[param("firewall")]),
        box=server(param("name"), networks=[{"port": ref("port")}], user_data=param("release")),
        outputs={"ip": attr("port", "fixed_ips", 0, "ip_address")},
    )
}


def cluster(members, release="one"):
    """Another release replaces every server, in batches."""
    links = {name: ref(name) for name in ("net", "subnet", "firewall")}
    policy = {"update_policy": {"rolling_update": {"max_batch_size": BATCH}}} if release != "one" else {}
    return hot(
        **own_network(CIDR),
        firewall=resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
        nodes=group(members, resource("node.yaml", name="n%index%", release=release, **links)) | policy,
        outputs={"ips": attr("nodes", "ip")},
    )
