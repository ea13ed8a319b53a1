"""For generated templates A and B: the run is its preview, nothing is left to do, and A then B ends as B alone."""

import random
import re

import pytest

from tests.support.hot import PUBLIC_KEY, attr, group, hot, port, ref, resource, server
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.sweeps.journeys import FULL, addresses

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
OTHER_KEY = PUBLIC_KEY[:-4] + "AAAA"
CHOICES = {
    "cidr": ["192.168.24.0/24", "192.168.24.0/23", "192.168.25.0/24"],
    "dns": [[], ["192.0.2.1", "192.0.2.2"], ["192.0.2.2", "192.0.2.1"]],
    "rules": [
        [],
        [{"protocol": "icmp"}],
        [{"direction": "egress", "protocol": "tcp"}, {"remote_mode": "remote_group_id"}],
    ],
    "key": [None, PUBLIC_KEY, OTHER_KEY],
    "floating": [None, "a", "b"],
    "disk on": [None, "a", "b"],
    "swap addresses": [False, True],
    "swap ports": [False, True],
    "workers": [0, 1, 2],
    **{
        f"{name} {what}": options
        for name in "ab"
        for what, options in {
            "port": ["named", "unnamed"],
            "pinned": [False, True],
            "second": [None, "after", "before"],
            "flavor": ["m1.tiny", "m1.small"],
            "image": ["cirros", "cirros-next"],
            "user_data": ["", "hello"],
            "metadata": [{}, {"x": "1"}, {"y": "2"}],
            "firewall": [False, True],
        }.items()
    },
}


def pair(seed):
    dice = random.Random(seed)
    first = {name: dice.choice(options) for name, options in CHOICES.items()}
    changed = dice.sample(sorted(CHOICES), dice.choice([1, 2, 3, 6, 12]))
    return first, first | {
        name: dice.choice([each for each in CHOICES[name] if each != first[name]]) for name in changed
    }


def template(genes):
    resources = {
        "net": resource("Neutron::Net", name="net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr=genes["cidr"], dns_nameservers=genes["dns"]),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "interface": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "firewall": resource("Neutron::SecurityGroup", name="fw", rules=genes["rules"]),
        "workers": group(genes["workers"], server("w%index%")),
        "disk": resource("Cinder::Volume", size=1),
    }
    if genes["key"]:
        resources["key"] = resource("Nova::KeyPair", name="key", public_key=genes["key"])
    swapped = genes["swap ports"] and genes["a port"] == genes["b port"] == "named"
    for name, other in ("ab", "ba"):
        address = genes["cidr"].rpartition(".")[0] + (".201" if (name == "a") != genes["swap addresses"] else ".202")
        address, groups = (
            address if genes[f"{name} pinned"] else None,
            [ref("firewall")] if genes[f"{name} firewall"] else None,
        )
        entry = {"network": ref("net"), "fixed_ip": address}
        if genes[f"{name} port"] == "named":
            fixed = {"fixed_ips": [{"ip_address": address}]} if address else {}
            resources[f"{name}_port"] = port(ref("net"), **fixed, **({"security_groups": groups} if groups else {}))
            entry, groups = {"port": ref(f"{other if swapped else name}_port")}, None
        second = {"network": "private"}
        resources[name] = server(
            name,
            networks={None: [entry], "after": [entry, second], "before": [second, entry]}[genes[f"{name} second"]],
            security_groups=groups,
            key_name=ref("key") if genes["key"] else None,
            **{what: genes[f"{name} {what}"] for what in ("flavor", "image", "user_data", "metadata")},
        )
    if genes["floating"]:
        port_id = attr(genes["floating"], "addresses", "net", 0, "port")
        resources["floating"] = resource("Neutron::FloatingIP", floating_network="public", port_id=port_id)
    if genes["disk on"]:
        resources["mount"] = resource(
            "Cinder::VolumeAttachment", instance_uuid=ref(genes["disk on"]), volume_id=ref("disk")
        )
    return hot(**resources)


def likeness(project):
    """All that a template decides, without what the cloud chooses."""
    groups = {group["id"]: group for group in project.network("security_groups")}
    ports = {port["mac_address"]: port for port in project.ports()}
    floating = {each["port_id"] for each in project.network("floatingips")}

    def interface(network, port):
        return (
            network,
            len(port["fixed_ips"]),
            [groups[id]["name"] for id in port["security_groups"]],
            port["id"] in floating,
        )

    def machine(found):
        fixed = [
            (name, each)
            for name, listed in found["addresses"].items()
            for each in listed
            if each["OS-EXT-IPS:type"] == "fixed"
        ]
        return {
            "interfaces": [interface(name, ports[each["OS-EXT-IPS-MAC:mac_addr"]]) for name, each in fixed],
            "metadata": {key: value for key, value in found["metadata"].items() if not key.startswith("hearth")},
            "volumes": len(found["os-extended-volumes:volumes_attached"]),
            "user_data": project.user_data(found["id"]),
            "kind": (found["status"], found["key_name"], found["flavor"]["original_name"], found["image"]["id"]),
        }

    [firewall] = [group for group in groups.values() if group["name"] == "fw"]
    keys = project.cloud.compute.get("/os-keypairs").json()["keypairs"]
    return project.counts() | {
        "machines": {name: machine(found) for name, found in project.servers().items()},
        "subnet": [(subnet["cidr"], subnet["dns_nameservers"]) for subnet in project.network("subnets")],
        "rules": sorted(
            str((r["direction"], r["ethertype"], r["protocol"], bool(r["remote_group_id"])))
            for r in firewall["security_group_rules"]
        ),
        "key": [key["keypair"]["public_key"] for key in keys],
    }


def pinned_addresses(project):
    return sorted(ip["ip_address"] for port in project.ports() for ip in port["fixed_ips"])


def owners(stack):
    [info] = stack.call("stack_info").succeeded().returned["stacks"]
    return {each["id"]: each["address"] for each in info["resources"]}


@pytest.mark.sandbox_only
@pytest.mark.parametrize("seed", range(60 if FULL else 4))
def test_a_then_b_is_the_preview_and_ends_as_b(stack, project, site, tmp_path, seed):
    first, second = pair(seed)
    print({name: (first[name], second[name]) for name in first if first[name] != second[name]}, first)
    stack.deploy(template(first)).succeeded()
    before, ids = project.snapshot(), owners(stack)

    preview = stack.deploy(template(second), flags=("--check", "--diff")).succeeded()
    print(preview.printed)
    assert preview.writes == [] and project.snapshot() == before
    run = stack.deploy(template(second), plan_digest=preview.returned["plan_digest"]).succeeded()
    shown, after = preview.actions(), owners(stack)
    assert run.actions() == shown
    for id, address in ids.items():
        assert id in after or shown.get(address) in ("replace", "delete", "move") or address == "mount", (
            f"{address} went unannounced"
        )
    for write in run.writes:
        # A call names the object that it changes last; a server or a router before it only carries it.
        touched = [ids[id] for id in UUID.findall(write) if id in ids]
        carried = ("os-volume_attachments" in write and "mount" in shown) or (
            "router_interface" in write and "interface" in shown
        )
        assert carried or not touched or touched[0] in shown or after.get(UUID.findall(write)[0]) in shown, write

    stack.deploy(template(second)).unchanged()
    fresh = InProcess(Project(site), tmp_path)
    fresh.deploy(template(second)).succeeded()
    assert likeness(project) == likeness(fresh.project)
    wanted = set(re.findall(r"192\.168\.\d+\.20[12]", str(template(second))))
    assert wanted <= set(pinned_addresses(project))
    fresh.leave_nothing()


@pytest.mark.sandbox_only
@pytest.mark.parametrize("seed", range(60 if FULL else 4))
def test_undoing_b_gives_a_back(stack, project, seed):
    first, second = pair(seed)
    second |= {name: first[name] for name in ("a image", "b image")}  # a rebuilt disk is not undone
    print({name: (first[name], second[name]) for name in first if first[name] != second[name]}, first)
    stack.deploy(template(first)).succeeded()
    before = likeness(project), project.inventory()["servers"], addresses(project), pinned_addresses(project)
    print(stack.deploy(template(second), finalize=False, flags=("--diff",)).succeeded().printed)
    print(stack.call("stack_rollback", flags=("--diff",)).succeeded().printed)
    assert (likeness(project), project.inventory()["servers"], addresses(project), pinned_addresses(project)) == before
    stack.deploy(template(first)).unchanged()
