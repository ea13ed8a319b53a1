"""Seeded pairs of templates. A pair has a theme, which keeps it small, and differs in a few of that theme's genes."""

import copy
import json
import random
from dataclasses import dataclass

from tests.support.hot import PUBLIC_KEY, attr, group, hot, param, port, ref, resource, server

OTHER_KEY = PUBLIC_KEY[:-4] + "AAAA"
RULES = [{"protocol": "icmp"}, {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}]


def each(names, **genes):
    return {f"{name} {what}": options for name in names for what, options in genes.items()}


NETWORK = {"cidr": ["192.168.24.0/24", "192.168.24.0/23", "192.168.25.0/24"], "swap addresses": [False, True]}
THEMES = {
    "routing": {
        **NETWORK,
        **each("ab", pinned=[False, True]),
        "gateway_ip": [None, 254],
        "gateway": ["property", "resource", "property", "resource", "both", None],
        "interface": ["subnet", "subnet", "subnet", "gateway port", "other port", "any port", None],
        "interface on": ["router", "router", "spare"],
        "spare": [None, None, "idle", "routing"],
        **each(["near", "far"], route=[None, "single", "set", "other set"]),
        "outer route": [False, False, True],
        **each("xy", at=[None, "a", "b", "low", "high"], spelling=["property", "association"]),
    },
    "servers": {
        **NETWORK,
        "key": [None, PUBLIC_KEY, OTHER_KEY],
        "swap ports": [False, True],
        "workers": [0, 0, 0, 1, 2],
        **each("xy", at=[None, "a", "b"], spelling=["property", "association", "nova", "networks"]),
        **each("ab", port=["named", "unnamed"], pinned=[False, True], second=[None, None, "after", "before"]),
        **each("ab", firewall=[False, True], user_data=["", "hello"]),
        **each("a", flavor=["m1.tiny", "m1.small"], image=["cirros", "cirros-next"], metadata=[{}, {"x": "1"}]),
    },
    "volumes": {
        "disk on": ["", "a", "a", "b", "ab"],
        "read_only": [None, False, True],
        "mountpoint": [None, "/dev/vdd"],
        **each("ab", disk=["attachment", "attachment", "mapping", "old mapping"], user_data=["", "hello"]),
    },
    "ports": {
        **NETWORK,
        "dns": [[], ["192.0.2.1", "192.0.2.2"], ["192.0.2.2", "192.0.2.1"]],
        **each("ab", pinned=[False, True], firewall=[False, True], secured=[None, True, False]),
        **each(["icmp", "tcp"], rule=[None, "property", "resource"]),
        "trunk": [None, "a", "b"],
        "subports": [[], ["low"], ["low", "high"], ["high", "low"]],
    },
    "balancer": {
        **NETWORK,
        **each("ab", pinned=[False, True], member=[False, True]),
        "default pool": [None, "by the pool", "by the listener"],
        **each("x", at=[None, "a", "balancer"], spelling=["property", "association"]),
    },
}
ROTATION = ["routing", "volumes", "routing", "ports", "routing", "servers", "routing", "routing", "routing", "balancer"]
PLAIN = {"gateway": "property", "interface": "subnet", "interface on": "router", "cidr": "192.168.24.0/24"}


class Genes(dict):
    def __missing__(self, name):
        return PLAIN.get(name)

    def ip(self, last):
        return f"{self['cidr'].rpartition('.')[0]}.{last}"

    def pinned(self, name):
        return self.ip(201 if (name == "a") != self["swap addresses"] else 202) if self[f"{name} pinned"] else None

    def target(self, name):
        """Where the floating IP points, if anything could reach that."""
        is_routed = self["spare"] == "routing" or (self["gateway"] and self["interface"])
        is_free = name == "x" or self["x at"] != self["y at"]
        return self[f"{name} at"] if is_routed and is_free else None


def fixed(*addresses):
    return {"fixed_ips": [{"ip_address": ip} for ip in addresses]} if all(addresses) else {}


def network(genes):
    given = {"dns_nameservers": genes["dns"], "gateway_ip": genes["gateway_ip"] and genes.ip(genes["gateway_ip"])}
    given = {name: value for name, value in given.items() if value}
    subnet = resource("Neutron::Subnet", network=ref("net"), name="subnet", cidr=genes["cidr"], **given)
    return {"net": resource("Neutron::Net", name="net"), "subnet": subnet}


def named_port(genes, name):
    given = {"port_security_enabled": genes[f"{name} secured"]} if genes[f"{name} secured"] is not None else {}
    if genes[f"{name} firewall"] and genes[f"{name} secured"] is not False:
        given["security_groups"] = [ref("firewall")]
    return port(ref("net"), name=name, **fixed(genes.pinned(name)), **given)


def routing(genes):
    outside = {"external_gateway_info": {"network": "public"}}
    chosen = "router" if genes["spare"] == "routing" else genes["interface on"]
    made = {name: resource("Neutron::Router", name=name) for name in {"router", chosen}}
    if genes["spare"]:
        made["spare"] = resource("Neutron::Router", name="spare")
    if genes["gateway"] in ("property", "both"):
        made[chosen]["properties"] |= outside
    if genes["gateway"] in ("resource", "both"):
        made["uplink"] = resource("Neutron::RouterGateway", router_id=ref(chosen), network="public")
    if genes["spare"] == "routing":
        made["spare"]["properties"] |= outside
        made["spare_leg"] = port(ref("net"), name="spare_leg", **fixed(genes.ip(240)))
        made["spare_interface"] = resource("Neutron::RouterInterface", router=ref("spare"), port=ref("spare_leg"))
    if genes["interface"]:
        end = {"subnet": ref("subnet")} if genes["interface"] == "subnet" else {"port": ref("leg")}
        made["interface"] = resource("Neutron::RouterInterface", router=ref(chosen), **end)
        last = {"gateway port": genes["gateway_ip"] or 1, "other port": 241}.get(genes["interface"])
        made |= {"leg": port(ref("net"), name="leg", **fixed(last and genes.ip(last)))} if "port" in end else {}
    return made | routes(genes, chosen)


def routes(genes, router):
    made, sets = {}, {}
    for number, name in enumerate(["near", "far"] if genes["interface"] else []):
        route = {"destination": f"10.{70 + number}.0.0/16", "nexthop": genes.ip(230)}
        if genes[f"{name} route"] == "single":
            made[name] = resource("Neutron::ExtraRoute", router_id=ref(router), **route)
        elif genes[f"{name} route"]:
            sets.setdefault(genes[f"{name} route"].replace(" ", "_"), []).append(route)
    if genes["outer route"] and genes["gateway"]:
        sets.setdefault("set", []).append({"destination": "10.79.0.0/16", "nexthop": "198.18.0.1"})
    return made | {name: resource("Neutron::ExtraRouteSet", router=ref(router), routes=sets[name]) for name in sets}


def floating_ips(genes, ports, machines=None):
    """`ports` are the port and the fixed IP of each target. A spelling that needs a server falls back without one."""
    made = {}
    for name in (name for name in "xy" if f"{name} at" in genes):
        made[name] = resource("Neutron::FloatingIP", floating_network="public")
        if genes[f"{name} is Nova's"]:
            made[name] = resource("Nova::FloatingIP", pool="public")
        if not (target := genes.target(name)):
            continue
        spelling, machine = genes[f"{name} spelling"], (machines or {}).get(target)
        if spelling == "networks":
            next(entry for entry in machine["properties"]["networks"] if entry != PRIVATE)["floating_ip"] = ref(name)
        elif spelling == "nova" and genes[f"{target} second"] != "before":
            link = resource("Nova::FloatingIPAssociation", floating_ip=ref(name), server_id=ref(target))
            made[f"{name}_nova"] = link
        elif spelling == "property" and not genes[f"{name} is Nova's"]:
            made[name]["properties"] |= ports[target]
        else:
            made[f"{name}_link"] = resource("Neutron::FloatingIPAssociation", floatingip_id=ref(name), **ports[target])
    return made


def routing_theme(genes):
    made, ports = network(genes) | routing(genes), {}
    for name in "ab":
        made[f"{name}_port"], ports[name] = named_port(genes, name), {"port_id": ref(f"{name}_port")}
    for name, last in (("low", 210), ("high", 211)):
        ports[name] = {"port_id": ref("twin"), "fixed_ip_address": genes.ip(last)}
        if name in (genes["x at"], genes["y at"]):
            made["twin"] = port(ref("net"), name="twin", **fixed(genes.ip(210), genes.ip(211)))
    return made | floating_ips(genes, ports)


PRIVATE = {"network": "private"}


def servers_theme(genes):
    made = network(genes) | routing(genes) | {"firewall": resource("Neutron::SecurityGroup", name="firewall")}
    made["workers"] = group(genes["workers"], server("w%index%"))
    if genes["key"]:
        made["key"] = resource("Nova::KeyPair", name="key", public_key=genes["key"])
    swapped, ports = genes["swap ports"] and genes["a port"] == genes["b port"] == "named", {}
    for name, other in ("ab", "ba"):
        entry = {"network": ref("net"), "fixed_ip": genes.pinned(name)}
        groups, ports[name] = [ref("firewall")], {"port_id": attr(name, "addresses", "net", 0, "port")}
        if genes[f"{name} port"] == "named":
            made[f"{name}_port"] = named_port(genes, name)
            entry, groups = {"port": ref(f"{other if swapped else name}_port")}, None
            ports[name] = {"port_id": entry["port"]}
        made[name] = server(
            name,
            networks={None: [entry], "after": [entry, PRIVATE], "before": [PRIVATE, entry]}[genes[f"{name} second"]],
            security_groups=groups if genes[f"{name} firewall"] else None,
            key_name=ref("key") if genes["key"] else None,
            **{
                what: genes[key]
                for what in ("flavor", "image", "user_data", "metadata")
                if (key := f"{name} {what}") in genes
            },
        )
    return made | floating_ips(genes, ports, made)


def volumes_theme(genes):
    given = {"read_only": genes["read_only"]} if genes["read_only"] is not None else {}
    made = {"disk": resource("Cinder::Volume", name="disk", size=1, **given)}
    if genes["shared"]:
        made["disk"]["properties"]["volume_type"] = param("shared_type")
    for name in genes["servers"]:
        spelling = genes[f"{name} disk"] if name in genes["disk on"] else None
        mapping = {
            "mapping": {"block_device_mapping_v2": [{"volume_id": ref("disk"), "boot_index": -1}]},
            "old mapping": {"block_device_mapping": [{"volume_id": ref("disk"), "device_name": "vdb"}]},
        }
        networks = [{"allocate_network": "none"}]
        made[name] = server(name, networks=networks, user_data=genes[f"{name} user_data"], **mapping.get(spelling, {}))
        if spelling == "attachment":
            ends = {"instance_uuid": ref(name), "volume_id": ref("disk"), "mountpoint": genes["mountpoint"]}
            made[f"{name}_mount" if genes["shared"] else "mount"] = resource("Cinder::VolumeAttachment", **ends)
    return made


def ports_theme(genes):
    spelt = {rule["protocol"]: genes[f"{rule['protocol']} rule"] for rule in RULES}
    inline = [rule for rule in RULES if spelt[rule["protocol"]] == "property"]
    made = network(genes) | {"firewall": resource("Neutron::SecurityGroup", name="firewall", rules=inline)}
    for rule in (rule for rule in RULES if spelt[rule["protocol"]] == "resource"):
        made[rule["protocol"]] = resource("Neutron::SecurityGroupRule", security_group=ref("firewall"), **rule)
    made |= {f"{name}_port": named_port(genes, name) for name in "ab"}
    if genes["trunk"]:
        made |= {name: port(ref("net"), name=name) for name in genes["subports"]}
        tagged = [
            {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": tag}
            for tag, name in enumerate(genes["subports"], 7)
        ]
        made["trunk"] = resource("Neutron::Trunk", port=ref(f"{genes['trunk']}_port"), sub_ports=tagged)
    return made


def balancer_theme(genes):
    made = network(genes) | routing(genes) | {f"{name}_port": named_port(genes, name) for name in "ab"}
    above, spelling = {"loadbalancer": ref("balancer")}, genes["default pool"]
    default = {"default_pool": ref("pool")} if spelling == "by the listener" else {}
    parent = {"listener": ref("listener")} if spelling == "by the pool" else above
    made["balancer"] = resource("Octavia::LoadBalancer", vip_subnet=ref("subnet"))
    made["listener"] = resource("Octavia::Listener", protocol="TCP", protocol_port=80, **above, **default)
    made["pool"] = resource("Octavia::Pool", protocol="TCP", lb_algorithm="ROUND_ROBIN", **parent)
    for name in (name for name in "ab" if genes[f"{name} member"]):
        where = {"address": attr(f"{name}_port", "fixed_ips", 0, "ip_address"), "subnet": ref("subnet")}
        made[f"{name}_member"] = resource("Octavia::PoolMember", pool=ref("pool"), protocol_port=80, **where)
    ports = {"a": {"port_id": ref("a_port")}, "balancer": {"port_id": attr("balancer", "vip_port_id")}}
    return made | floating_ips(genes, ports)


BUILDERS = dict(zip(THEMES, [routing_theme, servers_theme, volumes_theme, ports_theme, balancer_theme], strict=True))


def renamed(value, names):
    """With each reference to a resource following its new name."""
    if isinstance(value, list):
        return [renamed(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    if "get_resource" in value:
        return ref(names.get(value["get_resource"], value["get_resource"]))
    if "get_attr" in value:
        return attr(names.get(value["get_attr"][0], value["get_attr"][0]), *value["get_attr"][1:])
    return {key: renamed(item, names) for key, item in value.items()}


def nested(definition, reads):
    """A template that stands for the resource, with a parameter for each property and an output for each of `reads`."""
    given = {name: value for name, value in definition["properties"].items() if value is not None}
    kinds = {name: "json" if isinstance(value, list | dict) else "string" for name, value in given.items()}
    kinds |= {
        name: "string" for name, value in given.items() if isinstance(value, dict) and "get_" in next(iter(value), "")
    }
    inner = {"type": definition["type"], "properties": {name: param(name) for name in given}}
    outputs = {"OS::stack_id": ref("it")} | {name: attr("it", name) for name in reads}
    return hot(outputs, {name: {"type": kind} for name, kind in kinds.items()}, it=inner), given


@dataclass
class Side:
    """One template of a pair."""

    resources: dict
    outputs: dict
    files: dict
    addresses: dict
    """By the name that the theme gave the resource."""


def side(theme, genes, places, label):
    made = copy.deepcopy(BUILDERS[theme](genes))
    places = {name: place for name, place in places.items() if name in made}
    names = {name: f"{name}_{place}" for name, place in places.items()}
    resources, files = {names.get(name, name): renamed(made[name], names) for name in made}, {}
    for name in (name for name in places if places[name] == "nested"):
        reads = [
            what for what in ("addresses", "fixed_ips", "vip_port_id") if f'["{name}", "{what}"' in json.dumps(made)
        ]
        files[f"{label}-{name}.yaml"], given = nested(resources[names[name]], reads)
        resources[names[name]] = {"type": f"{label}-{name}.yaml", "properties": given}
    outputs = {name: ref(names.get(name, name)) for name in "xy" if name in made}
    addresses = {name: names.get(name, name) + ("/it" if places.get(name) == "nested" else "") for name in made}
    return Side(resources, outputs, files, addresses)


def either(one, other):
    """An `if` with no third item leaves the property out. A null would not: as `gateway_ip`, it means no gateway."""
    if one == other:
        return one
    return {"if": ["second", other]} if one is None else {"if": ["first", one, *([] if other is None else [other])]}


def merged(first, second):
    """One template that is the first or the second, as its parameter `first` says."""
    resources = {}
    for name in first.resources | second.resources:
        one, other = first.resources.get(name), second.resources.get(name)
        if not (one and other):
            resources[name] = (one or other) | {"condition": "first" if one else "second"}
            continue
        values = {
            key: [each["properties"].get(key) for each in (one, other)]
            for key in one["properties"] | other["properties"]
        }
        chosen = {key: either(*pair) for key, pair in values.items()}
        resources[name] = one | {"properties": chosen}
    outputs = {name: {"if": ["first", first.outputs[name], second.outputs[name]]} for name in first.outputs}
    conditions = {"first": {"get_param": "first"}, "second": {"not": "first"}}
    return hot(outputs, {"first": {"type": "boolean"}}, **resources) | {"conditions": conditions}


class Pair:
    def __init__(self, seed, lacks=()):
        """A theme in `lacks` gives its turn to another."""
        dice = random.Random(seed)
        self.theme = ROTATION[seed % len(ROTATION)]
        self.theme = "routing" if self.theme in lacks else self.theme
        choices = THEMES[self.theme]
        first = Genes({name: dice.choice(options) for name, options in choices.items()})
        second = Genes(first)
        for name in dice.sample(sorted(choices), min(len(choices), dice.choice([1, 2, 3, 4, 6, 12]))):
            second[name] = dice.choice([option for option in choices[name] if option != first[name]])
        if self.theme == "volumes":
            both = {"shared": "ab" in (first["disk on"], second["disk on"])}
            both["servers"] = sorted({"a", *first["disk on"], *second["disk on"]})
            first, second = Genes(first | both), Genes(second | both)
        if self.theme == "servers":
            both = {"y is Nova's": dice.random() < 0.4}
            first, second = Genes(first | both), Genes(second | both)
        self.genes = first, second
        names = sorted((BUILDERS[self.theme](first).keys() & BUILDERS[self.theme](second).keys()) - {"workers"})
        places = [{}, {}]
        for name in dice.sample(names, min(len(names), dice.choice([0, 1, 1, 2, 3]))):
            places[dice.random() < 0.7][name] = dice.choice(["renamed", "nested"])
        self.sides = [side(self.theme, *each) for each in zip(self.genes, places, "AB", strict=True)]
        before, after = (each.addresses for each in self.sides)
        moved = (name for name in sorted({*places[0], *places[1]}) if dice.random() < 0.3)
        self.moved = {before[name]: after[name] for name in moved}
        self.by_condition = dice.random() < 0.25
        self.undone = dice.choice(["at its end", "before the commit", "at a refused write", "at a refused write"])
        self.refused_write, self.pauses = (
            dice.randrange(6),
            self.theme in ("servers", "volumes") and dice.random() < 0.5,
        )
        self.story = {
            "theme": self.theme,
            "first": first,
            "changes": {name: second[name] for name in first if first[name] != second[name]},
            "places": places,
            "moved": self.moved,
            "by condition": self.by_condition,
            "undone": (self.undone, self.refused_write),
            "pauses": self.pauses,
        }

    def inputs(self, which, shared_type=None, failing=False):
        """The arguments of `deploy` for the first template (0) or the second (1)."""
        chosen, files = self.sides[which], self.sides[0].files | self.sides[1].files
        template = merged(*self.sides) if self.by_condition else hot(chosen.outputs, **chosen.resources)
        parameters = {"first": which == 0} if self.by_condition else {}
        if self.genes[0]["shared"]:
            template["parameters"]["shared_type"], parameters["shared_type"] = {"type": "string"}, shared_type
        if failing:
            template["resources"]["late"] = resource("Heat::TestResource", list(chosen.resources), fail=True)
        return {"template": template, "files": files, "parameters": parameters}
