"""What resource types do to each other, to strangers' objects, and with bad input."""

import uuid

import pytest

from tests.support.hot import attr, hot, own_network, port, ref, resource, routed_network, server
from tests.support.type_cases import (
    OURS,
    STRANGERS,
    containers,
    destinations,
    flavors,
    images,
    make_admin,
    pointed,
    route,
    routers,
    send,
    sub_port,
    volume_types,
)
from tests.support.web import web as web

IMAGE = {"disk_format": "raw", "container_format": "bare"}


def trunked(parent="parent", **web):
    return hot(
        **own_network(),
        web=server("web", networks=[{"port": ref(parent)}], **web),
        **{name: port(ref("net")) for name in ("parent", "spare", "tagged")},
        trunk=resource("Neutron::Trunk", port=ref(parent), sub_ports=[sub_port("tagged", 7)]),
    )


def test_trunk_comes_before_its_server_outlives_it_and_moves_to_another_parent(stack, project):
    writes = [call.rpartition("/")[2] for call in stack.deploy(trunked()).succeeded().writes]
    assert writes.index("trunks") < writes.index("servers")
    (trunk,), interfaces = project.network("trunks"), project.interfaces("web")

    assert stack.deploy(trunked(config_drive=True)).succeeded().actions() == {"web": "replace"}
    assert [each["id"] for each in project.network("trunks")] == [trunk["id"]]
    assert project.interfaces("web") == interfaces

    stack.deploy(trunked("spare", config_drive=True)).succeeded()
    (moved,) = project.network("trunks")
    assert moved["port_id"] == project.interfaces("web")[0][0] != trunk["port_id"]
    assert moved["sub_ports"] == trunk["sub_ports"]

    writes = [call.split("/")[-2] for call in stack.delete().succeeded().writes]
    assert writes.index("servers") < writes.index("trunks")


@pytest.mark.sandbox_only
def test_nova_association_follows_its_server_and_its_port(stack, project):
    def template(first="one", **web):
        return hot(
            **routed_network(),
            **{name: port(ref("net")) for name in ("one", "two")},
            web=server("web", networks=[{"port": ref(first)}], **web),
            address=resource("Nova::FloatingIP"),
            link=resource("Nova::FloatingIPAssociation", floating_ip=ref("address"), server_id=ref("web")),
            outputs={"ip": attr("address", "ip"), "port": ref(first)},
        )

    for each in (template(), template(config_drive=True), template("two", config_drive=True)):
        outputs = stack.deploy(each).succeeded().outputs
        assert [(found["floating_ip_address"], found["port_id"]) for found in pointed(project)] == [
            (outputs["ip"], outputs["port"])
        ]
        stack.deploy(each).unchanged()


@pytest.mark.sandbox_only
def test_external_server_shows_its_addresses(stack, project):
    made = stack.deploy(hot(web=server("web"), outputs={"id": ref("web")})).succeeded().outputs
    theirs = {"type": "OS::Nova::Server", "external_id": made["id"]}
    template = hot(theirs=theirs, outputs={"ips": attr("theirs", "networks", "private")})
    stack.call("template_info", name=None, cloud=None, **stack.inputs(template)).succeeded()
    assert stack.deploy(template, name="onlooker").succeeded().outputs["ips"] == project.interfaces("web")[0][2]
    stack.delete(name="onlooker").succeeded()


def test_gateway_is_renamed_under_a_floating_ip(stack, project):
    def template(name):
        gateway = resource("Neutron::RouterGateway", router_id=ref("router"), network="public")
        return hot(
            address=resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
            port=port(ref("net")),
            **routed_network() | {"router": resource("Neutron::Router"), name: gateway},
        )

    stack.deploy(template("gateway")).succeeded()
    before = routers(project)[0]["external_gateway_info"]
    assert stack.deploy(template("uplink")).succeeded().writes == []
    assert routers(project)[0]["external_gateway_info"] == before and len(pointed(project)) == 1


def test_gateway_of_a_stranger_is_not_taken(stack, project):
    public = project.cloud.network.find_network("public").id
    router = project.cloud.network.create_router(external_gateway_info={"network_id": public})
    gateway = resource("Neutron::RouterGateway", router_id=router.id, network="public")
    assert stack.deploy(hot(gateway=gateway)).failed("has a gateway already").writes == []
    stack.delete().succeeded()
    assert routers(project)[0]["external_gateway_info"]
    project.cloud.network.delete_router(router)


def test_routes_move_between_sets_and_a_strangers_stays(stack, project):
    def template(**sets):
        kind = "Neutron::ExtraRouteSet"
        made = {
            name: resource(kind, router=ref("router"), routes=list(map(route, each))) for name, each in sets.items()
        }
        return hot(**routed_network(), **made)

    stack.deploy(template(a=[1, 2], b=[3])).succeeded()
    path = f"/routers/{routers(project)[0]['id']}"
    send(project.cloud.network, "PUT", f"{path}/add_extraroutes", {"router": {"routes": [route(9)]}})
    stack.deploy(template(a=[3], b=[1])).succeeded()
    assert destinations(routers(project)[0]) == [route(number)["destination"] for number in (1, 3, 9)]
    stack.deploy(template(a=[3, 9], b=[1])).failed("10.9.0.0/16", "already")
    stack.deploy(template()).succeeded()
    assert routers(project)[0]["routes"] == [route(9)]
    send(project.cloud.network, "PUT", path, {"router": {"routes": []}})


def test_container_of_a_stranger_is_not_taken(stack, project):
    template = hot(files=resource("Swift::Container", name="files", PurgeOnDelete=True))
    swift = project.cloud.object_store
    stack.deploy(template).succeeded()
    swift.delete("files")
    swift.put("files")
    swift.put("files/theirs", data=b"x")
    stack.deploy(template).failed("'files' exists")
    stack.delete().succeeded()
    assert swift.get("files/theirs").content == b"x"


def test_container_with_objects_goes_only_when_told_to_purge(stack, project):
    def template(**more):
        return hot(
            files=resource("Swift::Container", name="files", **more), outputs={"url": attr("files", "WebsiteURL")}
        )

    url = stack.deploy(template()).succeeded().outputs["url"]
    project.cloud.object_store.put(f"{url}/a%20b/c", data=b"x", raise_exc=True)
    stack.deploy(template(**{"X-Container-Read": ".r:*"})).succeeded()
    stack.delete().failed("not empty", "PurgeOnDelete")
    assert project.cloud.object_store.get("files/a%20b/c").content == b"x"
    stack.deploy(template(PurgeOnDelete=True)).succeeded()
    stack.delete().succeeded()
    assert containers(project) == []


def test_retained_container_loses_its_marker(stack, project):
    stack.deploy(hot(files=resource("Swift::Container") | {"deletion_policy": "Retain"})).succeeded()
    assert "X-Container-Meta-Hearth" in containers(project)[0]["headers"]
    stack.delete().succeeded()
    assert "X-Container-Meta-Hearth" not in containers(project)[0]["headers"]


def test_pool_serves_a_subnet_and_cannot_shrink(stack, project):
    def template(prefix):
        return hot(
            pool=resource("Neutron::SubnetPool", prefixes=[prefix]),
            net=resource("Neutron::Net"),
            subnet=resource("Neutron::Subnet", network=ref("net"), subnetpool=ref("pool"), prefixlen=24),
            outputs={"cidr": attr("subnet", "cidr")},
        )

    assert stack.deploy(template("10.8.0.0/23")).succeeded().outputs["cidr"] in ("10.8.0.0/24", "10.8.1.0/24")
    stack.deploy(template("10.8.0.0/24")).failed("can only grow")
    assert project.network("subnetpools")[0]["prefixes"] == ["10.8.0.0/23"]


@pytest.mark.sandbox_only  # The lab's projects would all see the network.
def test_grant_to_everyone_is_not_drift_of_the_network(stack, project):
    make_admin(project)
    grant = {"object_type": "network", "object_id": ref("net"), "action": "access_as_shared", "target_tenant": "*"}
    template = hot(net=resource("Neutron::Net"), grant=resource("Neutron::RBACPolicy", **grant))
    stack.deploy(template).succeeded()
    stack.deploy(template).unchanged()
    assert project.network("networks")[0]["shared"]


def test_provider_net_hands_its_segment_on(stack, project):
    make_admin(project)
    number = 100_000 + int(project.id[:5], 16)
    net = resource("Neutron::ProviderNet", network_type="vxlan", segmentation_id=number, shared=False)
    for name in ("old", "new"):
        stack.deploy(hot(**{name: net})).succeeded()
        stack.deploy(hot(**{name: net})).unchanged()
    assert [each["provider:segmentation_id"] for each in project.network("networks")] == [number]


def test_flavor_is_replaced_under_its_name_and_id(stack, project):
    make_admin(project)
    for ram in (64, 128):
        template = hot(size=resource("Nova::Flavor", name=OURS, flavorid=OURS, ram=ram, vcpus=1, is_public=False))
        stack.deploy(template).succeeded()
        assert [(each["id"], each["ram"]) for each in flavors(project)] == [(project.id, ram)]
    access = send(project.cloud.compute, "GET", f"/flavors/{project.id}/os-flavor-access")["flavor_access"]
    assert [each["tenant_id"] for each in access] == [project.id]


def test_volume_type_outlasts_its_volume(stack, project):
    make_admin(project)
    kind = resource("Cinder::VolumeType", name=OURS, is_public=False, projects=[OURS])
    stack.deploy(hot(kind=kind, disk=resource("Cinder::Volume", size=1, volume_type=ref("kind")))).succeeded()
    assert project.volumes()[0]["volume_type"] == project.id
    stack.delete().succeeded()
    assert volume_types(project) == []


def test_member_is_told_that_a_type_needs_an_admin(stack):
    stack.deploy(hot(size=resource("Nova::Flavor", ram=64, vcpus=1))).failed("size", "403", "flavor-manage")


@pytest.mark.sandbox_only
def test_image_that_cannot_be_downloaded_fails_and_is_removed(stack, project, web):
    stack.deploy(hot(disk=resource("Glance::WebImage", location=f"{web}/nothing", protected=True, **IMAGE))).failed(
        "could not import"
    )
    assert images(project) == []


@pytest.mark.sandbox_only
def test_import_whose_reply_is_lost_is_waited_for(stack, project, web):
    given = {"id": str(uuid.uuid4()), "location": f"{web}/disk", "active": False, **IMAGE}
    with project.faults({"call": "glance POST .*/import", "status": 504, "after": True}):
        stack.deploy(hot(disk=resource("Glance::WebImage", **given))).succeeded()
    assert [(each["id"], each["status"]) for each in images(project)] == [(given["id"], "deactivated")]
    other = hot(disk=resource("Glance::WebImage", **given | {"disk_format": "iso"}))
    assert stack.deploy(other).failed("change id").writes == []


@pytest.mark.lab_only
def test_image_whose_download_glance_refuses_serves_once_its_owner_uploads_it(stack, project, web):
    def template(**more):
        return hot(disk=resource("Glance::WebImage", location=f"{web}/disk", **IMAGE, **more))

    first = template(extra_properties={"a": 1}, os_distro="x", visibility="shared", members=[STRANGERS[0]])
    with project.faults({"call": "glance POST .*/images$", "status": 504, "after": True}):
        stack.deploy(first, rollback=False).failed("does not pass filtering")
    (image,) = images(project)
    binary = {"Content-Type": "application/octet-stream"}
    project.cloud.image.put(f"/images/{image['id']}/file", data=bytes(1024), headers=binary, raise_exc=True)
    stack.deploy(first).succeeded()
    stack.deploy(first).unchanged()
    second = template(extra_properties={"b": 2}, tags=["t"], active=False, min_ram=64)
    stack.deploy(second).succeeded()
    send(project.cloud.image, "POST", f"/images/{image['id']}/actions/reactivate")
    assert stack.deploy(second).succeeded().actions() == {"disk": "update"}
    stack.deploy(second).unchanged()
    shown = [images(project)[0].get(key) for key in ("status", "visibility", "a", "b", "os_distro", "tags")]
    assert shown == ["deactivated", "private", None, "2", None, ["t"]]
    stack.delete().succeeded()
    assert images(project) == []


@pytest.mark.parametrize(
    ("type", "first", "second", "action", "attribute", "values"),
    [
        ("Value", {"value": "1", "type": "number"}, {"value": 2}, "update", "value", ["1", 2]),
        ("TestResource", {}, {"value": "b"}, "update", "output", ["test_string", "b"]),
        ("TestResource", {"update_replace": True}, {"value": "b"}, "replace", "output", ["test_string", "b"]),
        (
            "Delay",
            {"max_jitter": 0.01, "actions": ["CREATE", "DELETE"]},
            {"min_wait": 0.01},
            "update",
            "show",
            [None] * 2,
        ),
        (
            "RandomString",
            {"length": 2, "character_classes": [], "character_sequences": [{"sequence": "x"}]},
            *({"length": 3}, "replace", "value", ["xx", "xxx"]),
        ),
    ],
)
def test_life_in_the_state_alone(stack, type, first, second, action, attribute, values):
    for given, expected, value in zip((first, first | second), ("create", action), values, strict=True):
        template = hot(it=resource(f"Heat::{type}", **given), outputs={"value": attr("it", attribute)})
        result = stack.deploy(template).succeeded()
        assert (result.actions(), result.outputs["value"]) == ({"it": expected}, value)
        stack.deploy(template).unchanged()


def test_test_resource_fails_until_told_otherwise(stack):
    for _ in range(2):
        stack.deploy(hot(it=resource("Heat::TestResource", fail=True)), rollback=False).failed("Test Resource failed")
    stack.deploy(hot(it=resource("Heat::TestResource"))).succeeded()


@pytest.mark.sandbox_only
def test_delay_holds_back_what_depends_on_it(stack, project):
    template = hot(pause=resource("Heat::Delay", min_wait=600), net=resource("Neutron::Net", ["pause"]))
    assert stack.deploy(template, timeout=1).failed("pause").writes == []


@pytest.mark.parametrize(
    ("type", "properties", "words"),
    [
        ("Neutron::ProviderNet", {"network_type": "flat", "segmentation_id": 4}, "has no segmentation_id"),
        ("Neutron::SubnetPool", {"prefixes": []}, "at least one prefix"),
        ("Neutron::SubnetPool", {"prefixes": ["10.0.0.0/8"], "name": "hearth-lock-app"}, "kept for the locks"),
        ("Neutron::SubnetPool", {"prefixes": ["10.0.0.0/8"], "min_prefixlen": 25, "max_prefixlen": 24}, "must rise"),
        ("Cinder::VolumeType", {"name": "t", "projects": [STRANGERS[0]]}, "needs is_public false"),
        ("Glance::WebImage", {"location": "x", "members": [STRANGERS[0]], **IMAGE}, "needs visibility shared"),
        ("Glance::Image", {"location": "x", **IMAGE, "container_format": "ami"}, "same disk_format"),
        ("Swift::Container", {"name": "a/b"}, "no slash"),
        ("Swift::Container", {"X-Container-Meta": {"a b": 1}}, "HTTP header"),
    ],
)
def test_mistake_is_named_with_no_cloud(stack, type, properties, words):
    inputs = stack.inputs(hot(it=resource(type, **properties)))
    stack.call("template_info", name=None, cloud=None, **inputs).failed("main.yaml", words)
