"""A type's properties that change in place are changed in one run. A service may drop one change of many in silence."""

from uuid import UUID

import pytest

from tests.scenarios.test_types import with_url
from tests.support.alarms import NOWHERE
from tests.support.cases import EVERY_CASE, core
from tests.support.cases.aodh import NIGHTS, QUERY
from tests.support.cases.core import ours
from tests.support.dns_and_shares import rule
from tests.support.hot import hot, own_network, ref, resource
from tests.support.type_cases import OURS, SPECS, STRANGERS, make_admin, route, sub_port
from tests.support.web import web as web

CASES = {case.type: case for case in EVERY_CASE}
ON_OFF, OFF_ON, TEXTS, TAGS = (True, False), (False, True), ("één", "two"), (["a", "b"], ["b", "c"])
BOTH = ref("a"), ref("b")
NAMED = {"name": (ours("first"), ours("second"))}
DESCRIBED = NAMED | {"description": TEXTS}
UP = {"admin_state_up": OFF_ON}


def two(type):
    return dict.fromkeys("ab", resource(type))


def limits(*names):
    return dict.fromkeys(names, (41, -1))


ALARM = {
    "description": TEXTS,
    "repeat_actions": OFF_ON,
    "severity": ("moderate", "critical"),
    "time_constraints": ([NIGHTS | {"timezone": "Europe/Paris", "description": "late"}], [NIGHTS | {"duration": 60}]),
    **dict.fromkeys(("alarm_actions", "ok_actions", "insufficient_data_actions"), ([f"{NOWHERE}/a"], [NOWHERE])),
}
THRESHOLD = ALARM | {"comparison_operator": ("gt", "le"), "threshold": (0.5, 3)}
GNOCCHI = THRESHOLD | {"aggregation_method": ("max", "min"), "evaluation_periods": (2, 3), "granularity": (300, 1)}
METRIC = GNOCCHI | {"metric": ("memory", "disk"), "resource_type": ("generic", "instance")}
IMAGE = NAMED | {"extra_properties": SPECS, "min_disk": (1, 2), "min_ram": (64, 128), "tags": TAGS}
IMAGE |= {"protected": ON_OFF, "architecture": ("x86_64", "aarch64"), "os_distro": ("debian", "cirros")}
IMAGE |= dict.fromkeys(("kernel_id", "ramdisk_id"), (str(UUID(int=1)), str(UUID(int=2))))
NETWORK = NAMED | UP | {"port_security_enabled": OFF_ON, "tags": TAGS}
GRANTS = {"roles": ([{"role": ref("role"), "project": OURS}], [{"role": ref("role"), "domain": "default"}])}
ROLE = {"role": resource("Keystone::Role", name=ours("role"))}
POLICIES = {f"qos_{name}": resource("Neutron::QoSPolicy") for name in "ab"}
QOS = {"qos_policy": (ref("qos_a"), ref("qos_b"))}
DIRECTIONS = {"direction": ("ingress", "egress")}

VALUES = {
    "Aodh::CompositeAlarm": ALARM,
    "Aodh::EventAlarm": ALARM
    | {
        "event_type": ("a.*", "b.*"),
        "query": (
            [{"field": "traits.a", "type": "float", "op": "ge", "value": "1.5"}],
            [{"field": "traits.b", "type": "boolean", "value": "true"}],
        ),
    },
    "Aodh::GnocchiAggregationByMetricsAlarm": GNOCCHI | {"metrics": TAGS},
    "Aodh::GnocchiAggregationByResourcesAlarm": METRIC | {"query": ('{"=": {"creator": "a"}}', QUERY)},
    "Aodh::GnocchiResourcesAlarm": METRIC | {"resource_id": ("b", "c")},
    "Aodh::LBMemberHealthAlarm": ALARM | {"stack": TEXTS, "autoscaling_group_id": TEXTS},
    "Aodh::PrometheusAlarm": THRESHOLD | {"query": ("a", "b")},
    "Cinder::EncryptedVolumeType": {
        "provider": ("plain", "luks2"),
        "control_location": ("back-end", "front-end"),
        "cipher": ("aes-cbc-essiv", "aes-xts-plain64"),
        "key_size": (128, 512),
    },
    "Cinder::Quota": limits("volumes", "gigabytes", "snapshots", "backups", "backup_gigabytes"),
    "Cinder::Volume": DESCRIBED | {"metadata": SPECS, "read_only": ON_OFF},
    "Cinder::VolumeType": DESCRIBED | {"is_public": ON_OFF, "metadata": SPECS, "projects": ([], STRANGERS)},
    "Designate::RecordSet": {"ttl": (60, 90), "description": TEXTS, "records": (["192.0.2.3"], ["192.0.2.4"])},
    "Designate::Zone": {"ttl": (60, 90), "description": TEXTS, "email": ("b@example.org", "c.d@example.org")},
    "Glance::Image": IMAGE,
    "Glance::WebImage": IMAGE | {"os_version": ("1", "2"), "visibility": ("community", "shared")},
    "Ironic::Port": {
        "address": (core.new_mac(), core.new_mac()),
        "portgroup": (ours("bond"), None),
        "local_link_connection": [{"hostname": name, "port_id": "Gi0/1"} for name in "ab"],
        "is_smartnic": (True, True),
        "pxe_enabled": OFF_ON,
        "physical_network": ("one", "two"),
        "extra": SPECS,
    },
    "Keystone::Domain": DESCRIBED | {"enabled": OFF_ON},
    "Keystone::Endpoint": NAMED
    | {"region": BOTH, "service": (ref("other"), ref("service")), "interface": ("public", "internal")}
    | {"url": ("https://a.invalid", "https://b.invalid/%(project_id)s"), "enabled": OFF_ON},
    "Keystone::Group": DESCRIBED | GRANTS,
    "Keystone::Project": DESCRIBED | {"enabled": OFF_ON, "tags": TAGS},
    "Keystone::Region": {"parent_region": BOTH, "description": TEXTS, "enabled": OFF_ON},
    "Keystone::Service": DESCRIBED | {"type": ("hearth-a", "hearth-b"), "enabled": OFF_ON},
    "Keystone::User": DESCRIBED
    | GRANTS
    | {"enabled": OFF_ON, "email": ("b@example.org", "c@example.org"), "password": ("second secret", "third secret")}
    | {"default_project": (OURS, ref("other")), "groups": ([ref("a")], [ref("b")])},
    "Manila::SecurityService": DESCRIBED
    | {"dns_ip": ("192.0.2.1", "192.0.2.2"), "password": ("second-password", "third-password")}
    | dict.fromkeys(("server", "domain", "user"), ("a.test", "b.test")),
    "Manila::Share": DESCRIBED
    | {"metadata": SPECS, "is_public": ON_OFF, "access_rules": ([rule("10.2.0.1", "ro")], [rule("10.3.0.0/16")])},
    "Manila::ShareNetwork": DESCRIBED
    | {"neutron_subnet": (ref("other"), ref("subnet")), "security_services": ([ref("new")], [])},
    "Manila::ShareType": NAMED
    | {"is_public": ON_OFF, "driver_handles_share_servers": ON_OFF, "extra_specs": SPECS, "snapshot_support": OFF_ON},
    "Neutron::AddressScope": NAMED,
    "Neutron::FloatingIPPortForward": {
        name: (value, core.forward("one", 11, 2203, 24)[name])
        for name, value in (core.forward("two", 12, 2202, 23) | {"protocol": "udp"}).items()
    },
    "Neutron::Net": NETWORK | QOS | {"value_specs": ({"mtu": 1400}, {"mtu": 1300, "description": "b"})},
    "Neutron::Port": NAMED
    | UP
    | QOS
    | {"device_id": ("a", "b"), "device_owner": ("a", "b"), "tags": TAGS}
    | {"security_groups": ([ref("a")], []), "port_security_enabled": ON_OFF, "binding:vnic_type": ("direct", "normal")}
    | {"allowed_address_pairs": ([{"ip_address": "10.9.0.0/24", "mac_address": "FA:16:3E:00:00:01"}], [])}
    | {"value_specs": ({"description": "a"}, {"description": "b"})},
    "Neutron::ProviderNet": NETWORK,
    "Neutron::QoSBandwidthLimitRule": {"max_kbps": (200, 300), "max_burst_kbps": (20, 30)}
    | {"direction": ("egress", "ingress")},
    "Neutron::QoSMinimumBandwidthRule": DIRECTIONS | {"min_kbps": (200, 300)},
    "Neutron::QoSMinimumPacketRateRule": DIRECTIONS | {"min_kpps": (200, 300)},
    "Neutron::QoSPolicy": DESCRIBED | {"shared": ON_OFF},
    "Neutron::Quota": limits("network", "subnet", "subnetpool", "port", "router", "floatingip", "rbac_policy")
    | limits("security_group", "security_group_rule"),
    "Neutron::Router": NAMED
    | UP
    | {"external_gateway_info": [{"network": "public", "enable_snat": each} for each in OFF_ON], "tags": TAGS}
    | {"value_specs": ({"description": "a"}, {"description": "b"})},
    "Neutron::SecurityGroup": DESCRIBED | {"stateful": OFF_ON, "rules": ([{"protocol": "icmp"}], [])},
    "Neutron::Segment": DESCRIBED,
    "Neutron::Subnet": NAMED
    | {"dns_nameservers": (["192.0.2.1", "192.0.2.2"], ["192.0.2.2", "192.0.2.1"]), "enable_dhcp": OFF_ON}
    | {"gateway_ip": ("10.1.0.100", "10.1.0.1"), "host_routes": ([route(2)], [route(3)]), "tags": TAGS}
    | {"allocation_pools": [[{"start": "10.1.0.2", "end": f"10.1.0.{last}"}] for last in (50, 150)]}
    | {"value_specs": ({"description": "a"}, {"description": "b"})},
    "Neutron::SubnetPool": NAMED
    | {"address_scope": BOTH, "default_quota": (64, 128), "tags": TAGS}
    | {"default_prefixlen": (27, 25), "min_prefixlen": (27, 24), "max_prefixlen": (30, 26)},
    "Neutron::Trunk": DESCRIBED | {"admin_state_up": ON_OFF, "sub_ports": ([sub_port("two", 11)], [])},
    "Nova::HostAggregate": NAMED | {"hosts": (["lab"], []), "metadata": SPECS},
    "Nova::Quota": limits("cores", "instances", "ram", "key_pairs", "metadata_items")
    | limits("server_groups", "server_group_members"),
    "Nova::Server": NAMED | {"metadata": SPECS, "tags": TAGS, "security_groups": ([ref("a")], [ref("b")])},
    "Octavia::AvailabilityZone": {"description": TEXTS, "enabled": OFF_ON},
    "Octavia::AvailabilityZoneProfile": NAMED | {"availability_zone_data": core.ZONES[1:]},
    "Octavia::Flavor": DESCRIBED | {"enabled": OFF_ON},
    "Octavia::FlavorProfile": NAMED | {"flavor_data": core.TOPOLOGIES[1:]},
    "Octavia::Quota": limits("listener", "pool", "member", "loadbalancer", "healthmonitor"),
    "Swift::Container": {"X-Container-Meta": SPECS, "X-Account-Meta": SPECS}
    | {"X-Container-Read": (".r:*", "a:b"), "X-Container-Write": ("a:b", "c:d, e:f")},
}
"""Two values for each property. Left out is what cannot go back, such as a size, or would disturb other tests."""

AROUND = {
    "Keystone::Endpoint": two("Keystone::Region")
    | {"other": resource("Keystone::Service", type="hearth-spare", enabled=False)},
    "Keystone::Group": ROLE,
    "Keystone::Region": two("Keystone::Region"),
    "Keystone::User": ROLE | two("Keystone::Group") | {"other": resource("Keystone::Project")},
    "Manila::ShareNetwork": {"other": resource("Neutron::Subnet", network=ref("net"), cidr="192.168.25.0/24")},
    "Neutron::Net": POLICIES,
    "Neutron::Port": POLICIES | two("Neutron::SecurityGroup"),
    "Neutron::SubnetPool": two("Neutron::AddressScope"),
    "Nova::Server": two("Neutron::SecurityGroup"),
}


def versions(values):
    return [{name: pair[index] for name, pair in values.items()} for index in (0, 1)]


def arrives(stack, template):
    """The plan is of updates alone, and a preview then finds the cloud as the template has it."""
    assert set(stack.deploy(template).succeeded().actions().values()) == {"update"}
    again = stack.deploy(template, flags=("--check",), drift="strict").succeeded()
    assert not again.actions(), again.returned["plan"]


@pytest.mark.parametrize("type", VALUES)
def test_all_change_at_once_and_go_back(stack, project, web, type):
    def template(changes):
        return with_url(hot(**case.around, **AROUND.get(type, {}), it=resource(type, **case.first | changes)), web)

    case = CASES[type]
    if project.site.is_lab and "Glance" in type:
        pytest.skip("the lab's Glance downloads nothing from loopback")
    case.prepare(project)
    make_admin(project)
    if type == "Ironic::Port":
        [node] = core.ironic(project, "GET", "/nodes")["nodes"]
        bond = {"node_uuid": node["uuid"], "name": f"{project.id}-bond"}
        core.ironic(project, "POST", "/portgroups", bond)
    stack.deploy(template({})).succeeded()
    for changes in (*versions(VALUES[type]), {}):
        arrives(stack, template(changes))
    stack.delete().succeeded()


def test_all_parts_of_a_load_balancer_change_at_once_and_go_back(stack, project):
    project.need("load-balancer")
    on_balancer = {"loadbalancer": ref("balancer"), "protocol": "HTTP"}
    parts = {
        "balancer": ("LoadBalancer", {"vip_subnet": ref("subnet")}, DESCRIBED),
        "listener": (
            *("Listener", on_balancer | {"protocol_port": 80}),
            DESCRIBED | {"connection_limit": (5, 6), "allowed_cidrs": (["10.1.0.0/16"], ["10.2.0.0/16"])},
        ),
        "pool": (
            *("Pool", on_balancer | {"lb_algorithm": "ROUND_ROBIN"}),
            DESCRIBED
            | {"lb_algorithm": ("SOURCE_IP", "LEAST_CONNECTIONS"), "tls_enabled": ON_OFF}
            | {"session_persistence": ({"type": "APP_COOKIE", "cookie_name": "a"}, {"type": "SOURCE_IP"})},
        ),
        "member": (
            *("PoolMember", {"pool": ref("pool"), "address": "192.168.24.9", "protocol_port": 80}),
            {"monitor_address": ("10.0.0.1", "10.0.0.2"), "monitor_port": (81, 82), "weight": (0, 5), "tags": TAGS},
        ),
        "monitor": (
            *("HealthMonitor", {"pool": ref("pool"), "type": "HTTP", "delay": 5, "timeout": 4, "max_retries": 3}),
            {"delay": (9, 2), "timeout": (8, 1), "max_retries": (4, 5), "http_method": ("HEAD", "POST")}
            | {"url_path": ("/a", "/b"), "expected_codes": ("200-204", "200,202")},
        ),
        "policy": (
            *("L7Policy", {"listener": ref("listener"), "action": "REJECT"}),
            DESCRIBED
            | {"action": ("REDIRECT_TO_URL", "REDIRECT_TO_POOL")}
            | {"redirect_url": ("http://a.invalid/", None), "redirect_pool": (None, ref("pool"))},
        ),
        "rule": (
            *("L7Rule", {"l7policy": ref("policy"), "type": "PATH", "compare_type": "STARTS_WITH", "value": "/a"}),
            {"type": ("HEADER", "COOKIE"), "compare_type": ("EQUAL_TO", "REGEX"), "invert": ON_OFF}
            | {"key": ("a", "b"), "value": ("a", "b")},
        ),
    }

    def template(version):
        resources = {
            name: resource(f"Octavia::{type}", **needed | ({}, *versions(values | UP))[version])
            for name, (type, needed, values) in parts.items()
        }
        return hot(**own_network(), **resources)

    stack.deploy(template(0)).succeeded()
    for version in (1, 2, 0):
        arrives(stack, template(version))
    stack.delete().succeeded()
