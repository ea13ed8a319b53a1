"""For each resource type: two versions of a resource, and how the cloud shows them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter

from tests.support.hot import PUBLIC_KEY, hot, own_network, param, port, ref, resource, routed_network, server
from tests.support.project import Project, until

OURS = param("OS::project_id")
"""A name that no other test uses, for what all projects share."""
OTHER_KEY = PUBLIC_KEY.replace("Ww9", "Ww8")
STRANGERS = "a" * 32, "b" * 32


@dataclass
class Case:
    type: str
    first: dict
    second: dict
    """The properties that the second version changes."""
    action: str
    create: str
    """The call that makes it, as a fault rule names it."""
    objects: Callable[[Project], list[dict]]
    shows: Callable[[dict], object]
    values: tuple
    """What `shows` gives for the first version, and for the second."""
    spoil: Callable[[Project, dict], object]
    around: dict = field(default_factory=dict)
    admin: bool = False
    needs: str = ""
    """A service that a lab may lack, by its type in the catalog."""

    def prepare(self, project: Project) -> None:
        project.need(self.needs)
        if self.admin:
            make_admin(project)

    def template(self, version: int, address: str = "it", **more) -> dict:
        properties = self.first | (self.second if version else {})
        return hot(**self.around, **{address: resource(self.type, **properties)}, **more)

    def seen(self, project: Project) -> list:
        return [self.shows(each) for each in self.objects(project)]


def make_admin(project: Project) -> None:
    identity = project.admin.identity
    user, role = (
        identity.get(f"/{kind}", params={"name": name}).json()[kind][0]["id"]
        for kind, name in (("users", project.name), ("roles", "admin"))
    )
    identity.put(f"/projects/{project.id}/users/{user}/roles/{role}", raise_exc=True)


def send(api, method: str, path: str, body=None, **options):
    reply = api.request(path, method, json=body, raise_exc=True, **options)
    return reply.json() if reply.text.startswith("{") else None


def neutron(type, noun, first, second, name, values, spoiled, action="update", path="", **more) -> Case:
    """`name` is the field that shows the change, and `spoiled` what someone else sets it to."""
    plural = "policies" if noun == "policy" else f"{noun}s".replace("ys", "ies")
    path = path or "/" + plural.replace("_", "-")

    def objects(project):
        found = send(project.cloud.network, "GET", f"{path}?project_id={project.id}")[plural]
        return [each for each in found if each.get("name") != "default"]

    def spoil(project, body):
        change = ("DELETE", None) if spoiled is None else ("PUT", {noun: {name: spoiled}})
        send(project.cloud.network, change[0], f"{path}/{body['id']}", change[1])

    defaults = {"objects": objects, "shows": itemgetter(name), "spoil": spoil, "create": f"neutron POST .*{path}$"}
    return Case(type, first, second, action, values=values, **defaults | more)


def renamed(type, noun, first=None, **more) -> Case:
    return neutron(type, noun, {"name": "a", **(first or {})}, {"name": "b"}, "name", ("a", "b"), "c", **more)


def qos_rule(type, kind, name, values, **first) -> Case:
    def rules(project):
        policies = send(project.cloud.network, "GET", f"/qos/policies?project_id={project.id}")["policies"]
        return [rule | {"path": f"/qos/policies/{p['id']}/{kind}_rules"} for p in policies for rule in p["rules"]]

    def spoil(project, rule):
        send(project.cloud.network, "PUT", f"{rule['path']}/{rule['id']}", {f"{kind}_rule": {name: values[0]}})

    given = {"policy": ref("policy"), name: values[0], **first}
    around = {"policy": resource("Neutron::QoSPolicy")}
    call = f"neutron POST .*/{kind}_rules"
    return Case(type, given, {name: values[1]}, "update", call, rules, itemgetter(name), values, spoil, around, True)


def routers(project):
    return project.network("routers")


def set_router(**changes):
    return lambda project, router: send(project.cloud.network, "PUT", f"/routers/{router['id']}", {"router": changes})


def with_routes(project):
    return [router for router in routers(project) if router["routes"]]


def destinations(router):
    return sorted(route["destination"] for route in router["routes"])


def route(number: int) -> dict:
    return {"destination": f"10.{number}.0.0/16", "nexthop": "192.168.24.9"}


def interfaces(project):
    return project.network("ports", device_owner="network:router_interface")


def remove_interface(project, found):
    path = f"/routers/{found['device_id']}/remove_router_interface"
    send(project.cloud.network, "PUT", path, {"port_id": found["id"]})


def pointed(project):
    return [address for address in project.network("floatingips") if address["port_id"]]


def unpoint(project, address):
    send(project.cloud.network, "PUT", f"/floatingips/{address['id']}", {"floatingip": {"port_id": None}})


def fixed_port(number: int) -> dict:
    return port(ref("net"), fixed_ips=[{"ip_address": f"192.168.24.{number}"}])


def keys(project):
    return [each["keypair"] for each in send(project.cloud.compute, "GET", "/os-keypairs")["keypairs"]]


def server_groups(project):
    return send(project.cloud.compute, "GET", "/os-server-groups", microversion="2.64")["server_groups"]


def detach(project, volume):
    held = volume["attachments"][0]["server_id"]
    send(project.cloud.compute, "DELETE", f"/servers/{held}/os-volume_attachments/{volume['id']}")
    until(lambda: all(each["status"] == "available" for each in project.volumes()))
    until(lambda: not project.all_servers()[0]["os-extended-volumes:volumes_attached"])


def flavors(project):
    listed = send(project.cloud.compute, "GET", "/flavors/detail?is_public=None", microversion="2.61")["flavors"]
    return [each for each in listed if each["name"] == project.id]


def volume_types(project):
    listed = send(project.cloud.block_storage, "GET", "/types?is_public=None")["volume_types"]
    return [each for each in listed if each["name"].startswith(project.id)]


def set_specs(service: str, path: str):
    return lambda project, body: send(
        getattr(project.cloud, service), "POST", path.format(body["id"]), {"extra_specs": {"b": "spoiled"}}
    )


def images(project):
    return send(project.cloud.image, "GET", f"/images?owner={project.id}")["images"]


def spoil_image(project, image):
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    change = [{"op": "add", "path": "/b", "value": "spoiled"}]
    send(project.cloud.image, "PATCH", f"/images/{image['id']}", change, headers=headers)


def image(type, **second) -> Case:
    first = {"location": param("url"), "disk_format": "raw", "container_format": "bare", "extra_properties": {"a": 1}}
    values = ("active", "private", "1", None), ("active", second.get("visibility", "private"), None, "2")
    return Case(
        type,
        first,
        {"extra_properties": {"b": 2}, "tags": ["t"], "min_ram": 64, **second},
        "update",
        "glance POST .*/images$",
        images,
        lambda found: tuple(map(found.get, ("status", "visibility", "a", "b"))),
        values,
        spoil_image,
    )


def containers(project):
    swift = project.cloud.object_store
    reply = swift.get("/", params={"format": "json"})
    names = [each["name"] for each in (reply.json() if reply.content else []) if "hearth" not in each["name"]]
    heads = {name: swift.head(name) for name in names}
    return [{"name": name, "headers": head.headers} for name, head in heads.items() if head.ok]


ROUTED = routed_network()
TWO_PORTS = ROUTED | {"one": fixed_port(11), "two": fixed_port(12)}
ADDRESSES = "192.168.24.11", "192.168.24.12"
FIXED = itemgetter("fixed_ip_address")
POINT = "neutron PUT .*/floatingips/"
SPECS = {"a": "1"}, {"b": "2"}
SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}


def sub_port(name: str, number: int) -> dict:
    return {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": number}


CASES = [
    renamed("Neutron::Net", "network"),
    renamed("Neutron::Subnet", "subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"}, around={"net": ROUTED["net"]}),
    renamed("Neutron::Port", "port", {"network": "private"}),
    renamed("Neutron::Router", "router"),
    renamed("Neutron::SecurityGroup", "security_group", {"rules": [SSH]}),
    renamed("Neutron::QoSPolicy", "policy", path="/qos/policies", admin=True),
    renamed("Neutron::ProviderNet", "network", {"network_type": "vxlan", "shared": False}, admin=True),
    neutron(
        "Neutron::SubnetPool",
        "subnetpool",
        {"prefixes": ["10.8.0.0/24", "10.8.1.0/24"], "default_prefixlen": 26, "tags": ["t"]},
        {"prefixes": ["10.8.0.0/22"], "default_prefixlen": 27},
        "default_prefixlen",
        (26, 27),
        28,
        shows=lambda pool: int(pool["default_prefixlen"]),
    ),
    neutron(
        "Neutron::SecurityGroupRule",
        "security_group_rule",
        {"security_group": ref("group"), **SSH},
        {"port_range_max": 23},
        "port_range_max",
        (22, 23),
        None,
        "replace",
        around={"group": resource("Neutron::SecurityGroup")},
        objects=lambda project: project.network("security_group_rules", protocol="tcp"),
    ),
    neutron(
        "Neutron::RBACPolicy",
        "rbac_policy",
        {
            "object_type": "network",
            "object_id": ref("net"),
            "action": "access_as_shared",
            "target_tenant": STRANGERS[0],
        },
        {"target_tenant": STRANGERS[1]},
        "target_tenant",
        STRANGERS,
        "c" * 32,
        around={"net": ROUTED["net"]},
    ),
    neutron(
        "Neutron::Trunk",
        "trunk",
        {"port": ref("parent"), "sub_ports": [sub_port("one", 11)], "admin_state_up": False},
        {"sub_ports": [sub_port("one", 12), sub_port("two", 11)]},
        "sub_ports",
        ((False, [11]), (False, [11, 12])),
        None,
        around=own_network() | {name: port(ref("net")) for name in ("parent", "one", "two")},
        shows=lambda trunk: (trunk["admin_state_up"], sorted(each["segmentation_id"] for each in trunk["sub_ports"])),
        spoil=lambda project, trunk: send(
            project.cloud.network, "PUT", f"/trunks/{trunk['id']}", {"trunk": {"admin_state_up": True}}
        ),
    ),
    neutron(
        "Neutron::FloatingIP",
        "floatingip",
        {"floating_network": "public", "port_id": ref("one")},
        {"port_id": ref("two")},
        "fixed_ip_address",
        ADDRESSES,
        None,
        around=TWO_PORTS,
        spoil=unpoint,
    ),
    neutron("Nova::FloatingIP", "floatingip", {}, {"pool": "public"}, "port_id", (None, None), None, "replace"),
    Case(
        "Neutron::FloatingIPAssociation",
        {"floatingip_id": ref("address"), "port_id": ref("one")},
        {"port_id": ref("two")},
        *("update", POINT, pointed, FIXED, ADDRESSES, unpoint),
        TWO_PORTS | {"address": resource("Neutron::FloatingIP", floating_network="public")},
    ),
    Case(
        "Nova::FloatingIPAssociation",
        {"floating_ip": ref("address"), "server_id": ref("web")},
        {"floating_ip": ref("other")},
        *("update", POINT, pointed, FIXED, (ADDRESSES[1],) * 2, unpoint),
        TWO_PORTS
        | dict.fromkeys(("address", "other"), resource("Nova::FloatingIP", pool="public"))
        | {"web": server("web", networks=[{"port": ref("two")}, {"port": ref("one")}])},
    ),
    Case(
        "Neutron::RouterInterface",
        {"router": ref("router"), "subnet": ref("subnet")},
        {"subnet": ref("other")},
        *("replace", "neutron PUT .*/add_router_interface", interfaces),
        lambda found: found["fixed_ips"][0]["ip_address"],
        ("192.168.24.1", "192.168.25.1"),
        remove_interface,
        own_network()
        | {"router": resource("Neutron::Router")}
        | {"other": resource("Neutron::Subnet", network=ref("net"), cidr="192.168.25.0/24")},
    ),
    Case(
        "Neutron::RouterGateway",
        {"router_id": ref("a"), "network_id": "public"},
        {"router_id": ref("b")},
        *("replace", "neutron PUT .*/routers/[^/]+$"),
        lambda project: [router for router in routers(project) if router["external_gateway_info"]],
        *(itemgetter("name"), ("a", "b"), set_router(external_gateway_info={})),
        {name: resource("Neutron::Router", name=name) for name in "ab"},
    ),
    Case(
        "Neutron::ExtraRoute",
        {"router_id": ref("router"), **route(1)},
        route(2),
        *("replace", "neutron PUT .*/add_extraroutes", with_routes, destinations),
        *((["10.1.0.0/16"], ["10.2.0.0/16"]), set_router(routes=[]), ROUTED),
    ),
    Case(
        "Neutron::ExtraRouteSet",
        {"router": ref("router"), "routes": [route(1), route(2)]},
        {"routes": [route(3), route(2)]},
        *("update", "neutron PUT .*/add_extraroutes", with_routes, destinations),
        (["10.1.0.0/16", "10.2.0.0/16"], ["10.2.0.0/16", "10.3.0.0/16"]),
        *(set_router(routes=[route(2)]), ROUTED),
    ),
    qos_rule("Neutron::QoSBandwidthLimitRule", "bandwidth_limit", "max_kbps", (100, 200), direction="ingress"),
    qos_rule("Neutron::QoSDscpMarkingRule", "dscp_marking", "dscp_mark", (8, 46)),
    qos_rule("Neutron::QoSMinimumBandwidthRule", "minimum_bandwidth", "min_kbps", (100, 200)),
    qos_rule("Neutron::QoSMinimumPacketRateRule", "minimum_packet_rate", "min_kpps", (100, 200), direction="any"),
    Case(
        "Nova::KeyPair",
        {"name": "key", "public_key": PUBLIC_KEY},
        {"public_key": OTHER_KEY},
        *("replace", "nova POST .*/os-keypairs", keys, itemgetter("public_key"), (PUBLIC_KEY, OTHER_KEY)),
        lambda project, key: send(project.cloud.compute, "DELETE", "/os-keypairs/key"),
    ),
    Case(
        "Nova::ServerGroup",
        {"policies": ["affinity"]},
        {"policies": ["anti-affinity"]},
        *("replace", "nova POST .*/os-server-groups", server_groups, itemgetter("policy")),
        ("affinity", "anti-affinity"),
        lambda project, group: send(project.cloud.compute, "DELETE", f"/os-server-groups/{group['id']}"),
    ),
    Case(
        "Nova::Server",
        server("a")["properties"],
        {"name": "b"},
        *("update", "nova POST .*/servers$", Project.all_servers, itemgetter("name"), ("a", "b")),
        lambda project, found: send(project.cloud.compute, "PUT", f"/servers/{found['id']}", {"server": {"name": "c"}}),
    ),
    Case(
        "Nova::Flavor",
        {"name": OURS, "ram": 64, "vcpus": 1, "is_public": False, "extra_specs": {"a": 1}},
        {"extra_specs": {"b": 2}},
        *("update", "nova POST .*/flavors$", flavors, itemgetter("extra_specs"), SPECS),
        set_specs("compute", "/flavors/{}/os-extra_specs"),
        admin=True,
    ),
    Case(
        "Cinder::Volume",
        {"name": "a", "size": 1},
        {"name": "b"},
        *("update", "cinder POST .*/volumes$", Project.volumes, itemgetter("name"), ("a", "b")),
        lambda project, disk: send(
            project.cloud.block_storage, "PUT", f"/volumes/{disk['id']}", {"volume": {"name": "c"}}
        ),
    ),
    Case(
        "Cinder::VolumeAttachment",
        {"instance_uuid": ref("web"), "volume_id": ref("a")},
        {"volume_id": ref("b")},
        *("update", "nova POST .*/os-volume_attachments"),
        lambda project: [volume for volume in project.volumes() if volume["attachments"]],
        *(itemgetter("name"), ("a", "b"), detach),
        {name: resource("Cinder::Volume", name=name, size=1) for name in "ab"} | {"web": server("web")},
    ),
    Case(
        "Cinder::VolumeType",
        {"name": OURS, "is_public": False, "projects": [OURS], "metadata": {"a": 1}},
        {"metadata": {"b": 2}, "description": "fast", "projects": [STRANGERS[0]]},
        *("update", "cinder POST .*/types$", volume_types, itemgetter("extra_specs"), SPECS),
        set_specs("block_storage", "/types/{}/extra_specs"),
        admin=True,
    ),
    image("Glance::WebImage", visibility="shared", members=[STRANGERS[0]], os_version="1"),
    image("Glance::Image", os_distro="cirros"),
    Case(
        "Swift::Container",
        {"name": "my files", "X-Container-Meta": {"Old_Key": 1}, "X-Account-Meta": {"Team": "é"}},
        {"X-Container-Meta": {"New": "é"}, "X-Container-Read": ".referrer: *, .rlistings"},
        *("update", "swift PUT .*/my.*files$", containers),
        lambda found: tuple(found["headers"].get(f"X-Container-{key}") for key in ("Meta-Old-Key", "Meta-New")),
        (("1", None), (None, "é".encode().decode("latin-1"))),
        lambda project, found: project.cloud.object_store.post("my%20files", headers={"X-Container-Meta-New": "x"}),
    ),
]
