"""The rarer types of Nova, Neutron, Cinder and Octavia, and Ironic's port."""

import random
from operator import itemgetter

from tests.support.hot import ref, resource
from tests.support.type_cases import OURS, SPECS, TWO_PORTS, Case, renamed, send

QUOTAS = {
    "Nova": ("compute", "/os-quota-sets", "quota_set"),
    "Neutron": ("network", "/quotas", "quota"),
    "Cinder": ("block_storage", "/os-quota-sets", "quota_set"),
    "Octavia": ("load_balancer", "/lbaas/quotas", "quota"),
}
UNRENAMED = "app-it-"
"""How the name of an object begins that is made under its default name."""
LUKS = {"provider": "luks", "cipher": "aes-xts-plain64", "key_size": 256}


def ours(word: str) -> dict:
    """A name that no other test uses."""
    return {"list_join": ["-", [OURS, word]]}


def limits(project, service: str, **changes: int) -> dict:
    api, path, key = QUOTAS[service]
    call = ("PUT", f"{path}/{project.id}", {key: changes}) if changes else ("GET", f"{path}/{project.id}")
    return send(getattr(project.admin, api), *call)[key]


def quota(service: str, name: str, usual: int, **more) -> Case:
    def objects(project):
        found = limits(project, service)
        return [] if found[name] == usual else [found | {"id": project.id}]

    return Case(
        *(f"{service}::Quota", {"project": OURS, name: 31}, {name: 32}, "update"),
        *(f"{service.lower()} PUT .*{QUOTAS[service][1]}/", objects, itemgetter(name), (31, 32)),
        lambda project, found: limits(project, service, **{name: 33}),
        admin=True,
        **more,
    )


def aggregates(project):
    found = send(project.admin.compute, "GET", "/os-aggregates")["aggregates"]
    return [each for each in found if each["name"].startswith((project.id, UNRENAMED))]


def act_on_aggregate(project, aggregate, **action):
    send(project.admin.compute, "POST", f"/os-aggregates/{aggregate['id']}/action", action)


def segments(project):
    ids = [each["id"] for each in project.network("networks")]
    found = project.listed(project.admin.network, "/segments", "segments", {"network_id": ids}) if ids else []
    return [each for each in found if each["name"]]


def forwards(project):
    paths = [f"/floatingips/{each['id']}/port_forwardings" for each in project.network("floatingips")]
    listed = ((path, send(project.cloud.network, "GET", path)["port_forwardings"]) for path in paths)
    return [each | {"path": f"{path}/{each['id']}"} for path, found in listed for each in found]


def forward(port: str, last: int, outer: int, inner: int = 22) -> dict:
    inside = {"internal_port": ref(port), "internal_ip_address": f"192.168.24.{last}", "internal_port_number": inner}
    return {"floating_ip": ref("address"), "protocol": "tcp", "external_port": outer, **inside}


def qos_specs(project, word=""):
    found = project.listed(project.admin.block_storage, "/qos-specs", "qos_specs")
    return [each for each in found if each["name"].startswith(f"{project.id}-{word}")]


def volume_types(project, word=""):
    found = project.listed(project.admin.block_storage, "/types", "volume_types", {"is_public": "None"})
    return [each for each in found if each["name"].startswith(f"{project.id}-{word}")]


def associated(project):
    return [each for each in volume_types(project) if each.get("qos_specs_id")]


def change_association(project, verb: str, specs: str, volume_type: str):
    send(project.admin.block_storage, "GET", f"/qos-specs/{specs}/{verb}?vol_type_id={volume_type}")


def private_type(word: str) -> dict:
    return resource("Cinder::VolumeType", name=ours(word), is_public=False, projects=[OURS])


def encryptions(project):
    found = (
        send(project.admin.block_storage, "GET", f"/types/{each['id']}/encryption") for each in volume_types(project)
    )
    return list(filter(None, found))


def offered(project, noun: str, word: str = ""):
    found = send(project.admin.load_balancer, "GET", f"/lbaas/{noun.replace('_', '')}s")[f"{noun}s"]
    return [each for each in found if each["name"].startswith((f"{project.id}-{word}", UNRENAMED))]


def of_octavia(type: str, noun: str, first: dict, name: str, values: tuple, **around: dict) -> Case:
    """`values` are those of the two versions, and the one that someone else sets."""
    path = f"/lbaas/{noun.replace('_', '')}s"
    return Case(
        *(f"Octavia::{type}", {"name": ours("it"), name: values[0], **first}, {name: values[1]}, "update"),
        *(f"octavia POST .*{path}$", lambda project: offered(project, noun, "it"), itemgetter(name), values[:2]),
        lambda project, found: send(
            project.admin.load_balancer, "PUT", f"{path}/{found.get('id', found['name'])}", {noun: {name: values[2]}}
        ),
        around,
        admin=True,
        needs="load-balancer",
    )


AMPHORA = {"provider_name": "amphora"}
TOPOLOGIES = '{"loadbalancer_topology": "SINGLE"}', '{"loadbalancer_topology": "ACTIVE_STANDBY"}', "{}"
ZONES = '{"compute_zone": "nova"}', "{}", '{"compute_zone":"nova"}'


def ironic(project, method: str, path: str, body=None):
    return send(project.cloud.baremetal, method, path, body, microversion="1.53")


def enroll(project, name: str) -> str:
    """A node of the project's own, on which no server can boot."""
    id = ironic(project, "POST", "/nodes", {"name": name, "driver": "lab"})["uuid"]
    project.on_purge.append(lambda: ironic(project, "DELETE", f"/nodes/{id}"))
    return id


def new_mac() -> str:
    return f"52:54:01:{random.randbytes(3).hex(':')}"


class OnANode(Case):
    def prepare(self, project) -> None:
        super().prepare(project)
        enroll(project, f"{project.id}-node")


CASES = [
    quota("Nova", "metadata_items", 128),
    quota("Neutron", "rbac_policy", 10),
    quota("Cinder", "snapshots", 10),
    quota("Octavia", "healthmonitor", -1, needs="load-balancer"),
    Case(
        "Nova::HostAggregate",
        {"name": ours("it"), "metadata": {"a": 1}},
        {"metadata": {"b": 2}, "hosts": ["lab"]},
        *("update", "nova POST .*/os-aggregates$", aggregates, itemgetter("metadata", "hosts")),
        ((SPECS[0], []), (SPECS[1], ["lab"])),
        lambda project, found: act_on_aggregate(project, found, remove_host={"host": "lab"}),
        admin=True,
    ),
    renamed("Neutron::AddressScope", "address_scope"),
    renamed(
        *("Neutron::Segment", "segment", {"network": ref("net"), "network_type": "vxlan"}),
        around={"net": resource("Neutron::Net")},
        objects=segments,
        admin=True,
    ),
    Case(
        "Neutron::FloatingIPPortForward",
        forward("one", 11, 2201),
        forward("two", 12, 2202),
        *("update", "neutron POST .*/port_forwardings$", forwards, itemgetter("internal_ip_address", "external_port")),
        (("192.168.24.11", 2201), ("192.168.24.12", 2202)),
        lambda project, found: send(
            project.cloud.network, "PUT", found["path"], {"port_forwarding": {"external_port": 2203}}
        ),
        TWO_PORTS | {"address": resource("Neutron::FloatingIP", floating_network="public")},
    ),
    Case(
        "Cinder::QoSSpecs",
        {"name": ours("it"), "specs": {"a": 1, "consumer": "both"}},
        {"specs": {"b": 2}},
        *("update", "cinder POST .*/qos-specs$", lambda project: qos_specs(project, "it")),
        *(itemgetter("specs", "consumer"), ((SPECS[0], "both"), (SPECS[1], "back-end"))),
        lambda project, found: send(
            project.admin.block_storage, "PUT", f"/qos-specs/{found['id']}", {"qos_specs": {"b": "3"}}
        ),
        admin=True,
    ),
    Case(
        "Cinder::QoSAssociation",
        {"qos_specs": ref("specs"), "volume_types": [ref("a")]},
        {"volume_types": [ref("b")]},
        *("update", "cinder GET .*/associate", associated, lambda found: found["name"][-1], ("a", "b")),
        lambda project, found: change_association(project, "disassociate", found["qos_specs_id"], found["id"]),
        {"specs": resource("Cinder::QoSSpecs", specs={"a": 1}), "a": private_type("a"), "b": private_type("b")},
        admin=True,
    ),
    Case(
        "Cinder::EncryptedVolumeType",
        {"volume_type": ref("secure"), **LUKS},
        {"key_size": 512, "cipher": None},
        *("update", "cinder POST .*/encryption$", encryptions, itemgetter("key_size", "cipher")),
        ((256, "aes-xts-plain64"), (512, None)),
        lambda project, found: send(
            project.admin.block_storage,
            *("PUT", f"/types/{found['volume_type_id']}/encryption/provider", {"encryption": {"key_size": 128}}),
        ),
        {"secure": private_type("secure")},
        admin=True,
    ),
    of_octavia("FlavorProfile", "flavorprofile", AMPHORA, "flavor_data", TOPOLOGIES),
    of_octavia("AvailabilityZoneProfile", "availability_zone_profile", AMPHORA, "availability_zone_data", ZONES),
    of_octavia(
        *("Flavor", "flavor", {"flavor_profile": ref("profile")}, "enabled", (True, False, True)),
        profile=resource("Octavia::FlavorProfile", flavor_data="{}", **AMPHORA),
    ),
    of_octavia(
        *("AvailabilityZone", "availability_zone", {"availability_zone_profile": ref("profile")}),
        *("enabled", (True, False, True)),
        profile=resource("Octavia::AvailabilityZoneProfile", availability_zone_data="{}", **AMPHORA),
    ),
    OnANode(
        "Ironic::Port",
        {"node": ours("node"), "address": new_mac(), "extra": {"a": "1"}, "physical_network": "one"},
        {"extra": {"b": "2"}, "physical_network": None, "pxe_enabled": False},
        *("update", "ironic POST .*/ports$", lambda project: ironic(project, "GET", "/ports/detail")["ports"]),
        *(itemgetter("extra", "physical_network", "pxe_enabled"), ((SPECS[0], "one", True), (SPECS[1], None, False))),
        lambda project, found: ironic(
            project, "PATCH", f"/ports/{found['uuid']}", [{"op": "add", "path": "/pxe_enabled", "value": True}]
        ),
        admin=True,
        needs="baremetal",
    ),
]
