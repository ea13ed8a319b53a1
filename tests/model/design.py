"""A stack as its author thinks of it, and the template that says so."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.agents import ALWAYS, script
from tests.support.cfn import pairs
from tests.support.dns_and_shares import DOMAIN, rule
from tests.support.hot import PUBLIC_KEY, attr, hot, param, ref, resource

OWN_IMAGE = "monthly"
"""The project's own, so that it can be retired."""
RELEASES = ("one", "two", "three")
IMAGES = ("cirros", "cirros-next", OWN_IMAGE)
USER_DATA = ("a", "b", param("release"))
PORTS = ("port", "routedport")


@dataclass
class Part:
    """A resource, and any helpers of it, whose names are the part's with an underscore and a word."""

    kind: str
    traits: dict = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    """The names of the parts that it refers to, by role."""
    policy: str = "Delete"
    external_id: str | None = None
    imported: str | None = None
    """The id that the option `import` gives it."""
    formerly: tuple[str, ...] = ()
    """Earlier names, for `moved`."""

    def ref(self, role: str) -> dict | None:
        return ref(self.links[role]) if role in self.links else None


Design = dict[str, Part]


@dataclass
class Kind:
    render: Callable[[str, Part, Design], dict]
    weight: float
    traits: dict[str, tuple]
    """The values that each trait may take. The first is the usual one."""
    links: dict[str, tuple[str, ...]]
    """The kinds that each role may refer to."""
    needs: tuple[str, ...]
    """The roles that it cannot do without."""
    policies: tuple[str, ...]


KINDS: dict[str, Kind] = {}
EXCLUSIVE = ("port", "root", "disk", "behind")
"""Roles in which a part serves only one other."""


def kind(weight, links=None, needs=(), policies=(), **traits):
    def register(render):
        KINDS[render.__name__] = Kind(render, weight, traits, links or {}, needs, policies)
        return render

    return register


def typed(type_name: str, depends_on: list[str] | None = None, **properties) -> dict:
    return resource(type_name, depends_on, **{key: value for key, value in properties.items() if value is not None})


def aws(type_name: str, **properties) -> dict:
    return typed(type_name, **properties) | {"type": f"AWS::{type_name}"}


def machine(**properties) -> dict:
    usual = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}], "user_data_format": "RAW"}
    return typed("Nova::Server", **usual | properties)


@kind(
    6,
    links={
        "port": PORTS,
        "root": ("bootvolume",),
        "apart": ("servergroup",),
        "key": ("keypair",),
        "quotes": ("volume", "port", "server", "container", "group"),
    },
    policies=("Retain", "Snapshot"),
    image=IMAGES,
    image_update_policy=(None, "REPLACE"),
    user_data=USER_DATA,
    user_data_update_policy=(None, "REBUILD"),
    flavor=("m1.tiny", "m1.small"),
    metadata=(None, {"tier": "gold"}),
    second_port=(False, True),
    own_root=(False, False, True),
    personality=(None, None, {"/etc/motd": "hello"}),
    as_instance=(False, False, True),
    user_data_format=("SOFTWARE_CONFIG", "RAW"),
)
def server(name, part, design):
    traits = dict(part.traits)
    port_id = traits.pop("port_id", None) or part.ref("port")
    networks = [{"port": port_id} if port_id else {"network": "private"}]
    networks += [{"network": "private"}] * traits.pop("second_port")
    root = {"image": traits["image"], "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    root = root if traits.pop("own_root") else None
    if "root" in part.links:
        root = {"volume_id": part.ref("root")}
    if root:
        traits |= {"image": None, "block_device_mapping_v2": [root], "user_data_update_policy": None}
    if quoted := part.links.get("quotes"):
        quote = ref(quoted)
        if design[quoted].kind == "group":
            quote = {"list_join": [",", attr(quoted, "refs")]}
        traits["user_data"] = {"list_join": [" ", [traits["user_data"], quote]]}
    hints = {"group": part.ref("apart")} if "apart" in part.links else None
    if traits.pop("as_instance") and not root:
        interfaces = {"NetworkInterfaces": [port_id]} if port_id else {"SubnetId": "private"}
        lists = {"Tags": pairs(**traits["metadata"] or {}), "NovaSchedulerHints": pairs(**hints or {})}
        given = {"ImageId": traits["image"], "InstanceType": traits["flavor"], "UserData": traits["user_data"]}
        return {name: aws("EC2::Instance", KeyName=part.ref("key"), **given, **interfaces, **lists)}
    if traits["personality"]:
        traits["user_data_update_policy"] = None
    return {name: machine(networks=networks, key_name=part.ref("key"), scheduler_hints=hints, **traits)}


@kind(5, links={"source": ("volume",)}, policies=("Retain", "Snapshot"), size=(1,), metadata=(None, {"tier": "gold"}))
def volume(name, part, design):
    return {name: typed("Cinder::Volume", source_volid=part.ref("source"), **part.traits)}


@kind(0.3, policies=("Retain",), size=(1,))
def bootvolume(name, part, design):
    return {name: typed("Cinder::Volume", image="cirros", **part.traits)}


@kind(2, links={"server": ("server",), "disk": ("volume",)}, needs=("server", "disk"))
def attachment(name, part, design):
    return {name: typed("Cinder::VolumeAttachment", instance_uuid=part.ref("server"), volume_id=part.ref("disk"))}


@kind(
    2.5,
    links={"server": ("server",), "after": ("deployment",)},
    needs=("server",),
    word=USER_DATA,
    actions=(ALWAYS, None, ["CREATE"]),
    replace_on_change=(False, True),
    grouped=(False, True),
)
def deployment(name, part, design):
    traits = part.traits
    inputs = [{"name": "word", "replace_on_change": traits["replace_on_change"]}]
    values = {"word": traits["word"], "other": attr(part.links["after"], "said") if "after" in part.links else ""}
    target = {"servers": {"only": part.ref("server")}} if traits["grouped"] else {"server": part.ref("server")}
    given = {"config": ref(f"{name}_config"), "input_values": values, "actions": traits["actions"]} | target
    main = typed("Heat::SoftwareDeployment" + "Group" * traits["grouped"], **given)
    return {name: main, f"{name}_config": script(inputs=inputs)}


@kind(1.5, links={"firewall": ("firewall",)}, policies=("Retain",), tags=(None, ["front"]))
def port(name, part, design):
    groups = [part.ref("firewall")] if "firewall" in part.links else None
    return {name: typed("Neutron::Port", network="private", security_groups=groups, **part.traits)}


@kind(0.1, links={"network": ("network",)}, needs=("network",))
def routedport(name, part, design):
    return {name: typed("Neutron::Port", [f"{part.links['network']}_interface"], network=part.ref("network"))}


@kind(0.1, dns_nameservers=(None, ["192.0.2.53"]))
def network(name, part, design):
    return {
        name: typed("Neutron::Net"),
        f"{name}_subnet": typed("Neutron::Subnet", network=ref(name), cidr="192.168.24.0/24", **part.traits),
        f"{name}_router": typed("Neutron::Router", external_gateway_info={"network": "public"}),
        f"{name}_interface": typed(
            "Neutron::RouterInterface", router=ref(f"{name}_router"), subnet=ref(f"{name}_subnet")
        ),
    }


@kind(0.8, links={"behind": ("routedport",)}, needs=("behind",), forwarded=(None, 22, 2222))
def floating(name, part, design):
    port, outer = part.links["behind"], part.traits["forwarded"]
    if not outer:
        return {name: typed("Neutron::FloatingIP", floating_network="public", port_id=ref(port))}
    inside = {"internal_port": ref(port), "internal_ip_address": attr(port, "fixed_ips", 0, "ip_address")}
    forward = typed(
        "Neutron::FloatingIPPortForward", floating_ip=ref(name), protocol="tcp", external_port=outer, **inside
    )
    return {name: typed("Neutron::FloatingIP", floating_network="public"), f"{name}_forward": forward}


@kind(0.6, rules=([{"protocol": "tcp"}], [{"protocol": "icmp"}], []))
def firewall(name, part, design):
    return {name: typed("Neutron::SecurityGroup", **part.traits)}


@kind(0.5, rule=("soft-anti-affinity", "soft-affinity"))
def servergroup(name, part, design):
    return {name: typed("Nova::ServerGroup", policies=[part.traits["rule"]])}


def _physical_name(name, part, design):
    """The first container and the first keypair may share a name, which is the id of both."""
    first = next(each for each in design if design[each].kind == part.kind)
    return "twin" if part.traits["named"] == "twin" and name == first else name


@kind(0.5, named=("twin", "own"), public_key=(PUBLIC_KEY, PUBLIC_KEY[:-4] + "AAAA"))
def keypair(name, part, design):
    return {name: typed("Nova::KeyPair", name=_physical_name(name, part, design), public_key=part.traits["public_key"])}


@kind(1.5, policies=("Retain",), named=(None, "twin", "own"), meta=(None, {"tier": "gold"}))
def container(name, part, design):
    given = part.traits["named"] and _physical_name(name, part, design)
    return {name: typed("Swift::Container", name=given, **{"X-Container-Meta": part.traits["meta"]})}


@kind(1, policies=("Retain",), payload=("first text", "second text"), named=(None, "twin"))
def secret(name, part, design):
    return {name: typed("Barbican::Secret", name=part.traits["named"], payload=part.traits["payload"])}


@kind(0.2, named=("twin", "own"), ttl=(None, 60))
def zone(name, part, design):
    domain = {"list_join": ["-", [_physical_name(name, part, design), DOMAIN]]}
    return {name: typed("Designate::Zone", name=domain, email="dns@example.org", ttl=part.traits["ttl"])}


def _addresses(part):
    return [attr(part.links["server"], "first_address")] if "server" in part.links else ["192.0.2.1"]


@kind(1, links={"zone": ("zone",), "server": ("server",)}, needs=("zone",), named=("twin", "own"), type=("A", "TXT"))
def recordset(name, part, design):
    given = {"name": _physical_name(name, part, design), "type": part.traits["type"], "records": _addresses(part)}
    return {name: typed("Designate::RecordSet", zone=part.ref("zone"), **given)}


@kind(1, links={"server": ("server",)}, policies=("Retain",), share_protocol=("NFS", "CIFS"), level=("rw", "ro"))
def share(name, part, design):
    protocol, level = part.traits["share_protocol"], part.traits["level"]
    rules = [rule(each, level) for each in _addresses(part)] if protocol == "NFS" else [rule("staff", level, "user")]
    return {name: typed("Manila::Share", share_protocol=protocol, size=1, access_rules=rules)}


NODE = hot(
    parameters={"user_data": {"type": "string"}, "image": {"type": "string"}},
    box=machine(user_data=param("user_data"), image=param("image")),
    disk=typed("Cinder::Volume", size=1),
    mount=typed("Cinder::VolumeAttachment", instance_uuid=ref("box"), volume_id=ref("disk")),
)
FILES = {"node.yaml": NODE}


@kind(1, user_data=USER_DATA, image=IMAGES)
def nested(name, part, design):
    return {name: typed("node.yaml", **part.traits)}


@kind(
    5,
    scaling=(False, True),
    count=(2, 1, 3),
    member=("server", "server", "volume", "port", "nested"),
    rolling=(False, True),
    user_data=USER_DATA,
    image=IMAGES,
    image_update_policy=("REPLACE", None),
    of_instances=(False, True),
    threshold=(80, 90, None),
)
def group(name, part, design):
    traits = part.traits
    release = {"user_data": traits["user_data"], "image": traits["image"]}
    member = {
        "server": machine(image_update_policy=traits["image_update_policy"], **release),
        "volume": typed("Cinder::Volume", size=1),
        "port": typed("Neutron::Port", network="private"),
        "nested": typed("node.yaml", **release),
    }[traits["member"]]
    if traits["scaling"]:
        main = typed(
            "Heat::AutoScalingGroup", min_size=0, max_size=4, desired_capacity=traits["count"], resource=member
        )
    else:
        removals = [{"resource_list": traits["removed"]}] if "removed" in traits else None
        main = typed("Heat::ResourceGroup", count=traits["count"], resource_def=member, removal_policies=removals)
        main["properties"] |= {"removal_policies_mode": "update"} if removals else {}
    if traits["rolling"] and traits["scaling"]:
        main["properties"]["rolling_updates"] = {"max_batch_size": 1}
    elif traits["rolling"]:
        main["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
    launch = {}
    if traits["of_instances"] and traits["scaling"] and traits["member"] == "server":
        given = {"ImageId": traits["image"], "InstanceType": "m1.tiny", "UserData": traits["user_data"]}
        launch = {f"{name}_launch": aws("AutoScaling::LaunchConfiguration", **given)}
        sizes = {"MinSize": 0, "MaxSize": 4, "DesiredCapacity": traits["count"]}
        places = {"AvailabilityZones": ["nova"], "VPCZoneIdentifier": ["private"]}
        main = aws("AutoScaling::AutoScalingGroup", LaunchConfigurationName=ref(f"{name}_launch"), **sizes, **places)
        main |= {"update_policy": {"AutoScalingRollingUpdate": {}}} if traits["rolling"] else {}
    policies = {
        f"{name}_{word}": typed(
            "Heat::ScalingPolicy",
            auto_scaling_group_id=ref(name),
            adjustment_type="change_in_capacity",
            scaling_adjustment=step,
        )
        for word, step in (("more", 1), ("fewer", -1))
    }
    for policy in list(policies) if traits["threshold"] else ():
        rule = {"metrics": ["cpu"], "aggregation_method": "mean", "threshold": traits["threshold"]}
        # Each time that it goes on counts once, so a second run has nothing to do.
        once = {"repeat_actions": False, "alarm_actions": [attr(policy, "alarm_url")]}
        policies[f"{policy}_alarm"] = typed("Aodh::GnocchiAggregationByMetricsAlarm", **rule, **once)
    return {name: main} | launch | (policies if traits["scaling"] else {})


@kind(0)
def late(name, part, design):
    """The last step of a run, for the mishap that fails it."""
    return {name: typed("Neutron::Net", [each for each in design if each != name], name="late")}


def policy_of(part: Part) -> str:
    # The image of a server on a volume is a volume snapshot, which would keep that volume from being deleted.
    on_volume = part.traits.get("own_root") or "root" in part.links
    return "Delete" if part.policy == "Snapshot" and on_volume else part.policy


def resources_of(name: str, design: Design) -> dict:
    part = design[name]
    found = KINDS[part.kind].render(name, part, design)
    if part.external_id:
        found[name] = {"type": found[name]["type"], "external_id": part.external_id}
    elif policy_of(part) != "Delete":
        found[name]["deletion_policy"] = policy_of(part)
    return found


def template_of(design: Design) -> dict:
    resources = {key: value for name in design for key, value in resources_of(name, design).items()}
    return hot(parameters={"release": {"type": "string", "default": RELEASES[0]}}, **resources)


def part_at(address: str) -> str:
    return address.partition("/")[0].partition("_")[0]


def named_ids(design: Design) -> set[str]:
    """The objects that the template uses by their ids."""
    return {each for part in design.values() if (each := part.external_id or part.traits.get("port_id"))}


def used_by(name: str, design: Design) -> set[str]:
    """The part, and all that it refers to, at any remove."""
    if name not in design:
        return {name}
    direct = set(design) - {name} if design[name].kind == "late" else design[name].links.values()
    return {name}.union(*(used_by(each, design) for each in direct))
