"""The quirks of trunks, grants, pools, QoS rules, flavors, volume types, images and bare-metal ports."""

from tests.support.cases import core
from tests.support.project import Project
from tests.support.raw import Api
from tests.support.type_cases import STRANGERS, make_admin


def test_trunk_holds_its_ports(neutron, make):
    parent, child = make.port(), make.port()
    entries = {"sub_ports": [{"port_id": child["id"], "segmentation_type": "vlan", "segmentation_id": 5}]}
    path = f"/trunks/{make('trunk', port_id=parent['id'], **entries)['id']}"
    make("trunk", 409, "ParentPortInUse", port_id=parent["id"])
    neutron(f"PUT {path}/add_subports", entries, 409, "TrunkPortInUse")
    neutron(f"DELETE /ports/{parent['id']}", None, 409, "PortInUseAsTrunkParent")
    neutron(f"DELETE /ports/{child['id']}", None, 409, "PortInUseAsSubPort")
    neutron(f"PUT {path}", {"trunk": {"admin_state_up": False}})
    neutron(f"PUT {path}/remove_subports", entries, 409, "TrunkDisabled")
    neutron(f"DELETE {path}", None, 409, "TrunkDisabled")
    neutron(f"PUT {path}", {"trunk": {"admin_state_up": True}})
    neutron(f"PUT {path}/remove_subports", entries)
    neutron(f"PUT {path}/remove_subports", entries, 404, "SubPortNotFound")
    neutron(f"DELETE {path}", None, 204)


def test_bound_port_gains_and_loses_a_trunk(project, neutron, make):
    parent = make.port()
    Api(project.admin.network)(f"PUT /ports/{parent['id']}", {"port": {"binding:host_id": "lab"}})
    neutron(f"DELETE /trunks/{make('trunk', port_id=parent['id'])['id']}", None, 204)


def test_grant_is_unique_and_has_no_description(neutron, make):
    grant = {"object_type": "network", "object_id": make("network")["id"], "action": "access_as_shared"}
    grant["target_tenant"] = STRANGERS[0]
    neutron("POST /rbac-policies", {"rbac_policy": grant | {"description": "x"}}, 400, "description")
    neutron("POST /rbac-policies", {"rbac_policy": grant | {"target_tenant": "*"}}, 403)
    neutron("POST /rbac-policies", {"rbac_policy": grant | {"target_tenant": "admin"}}, 400, "expected a UUID")
    neutron("POST /rbac-policies", {"rbac_policy": grant}, 201)
    neutron("POST /rbac-policies", {"rbac_policy": grant}, 409, "DuplicateRbacPolicy")


def test_grant_to_one_project_makes_a_network_external_for_as_long_as_it_lasts(project, neutron, make):
    admin, network = Api(project.admin.network), make("network")["id"]
    grant = {"object_type": "network", "object_id": network, "action": "access_as_external"}
    id = admin("POST /rbac-policies", {"rbac_policy": grant | {"target_tenant": project.id}}, 201)["id"]
    assert neutron(f"GET /networks/{network}")["router:external"]
    Api(Project(project.site).cloud.network)(f"GET /networks/{network}", None, 404)
    admin(f"DELETE /rbac-policies/{id}", None, 204)
    assert not neutron(f"GET /networks/{network}")["router:external"]


def test_pool_merges_its_prefixes_and_gives_none_up(neutron, make):
    pool = make("subnetpool", name="pool", prefixes=["10.8.0.0/24", "10.8.1.0/24"])
    assert pool["prefixes"] == ["10.8.0.0/23"]
    path = f"/subnetpools/{pool['id']}"
    neutron(f"PUT {path}", {"subnetpool": {"prefixes": ["10.8.0.0/24"]}}, 400, "IllegalSubnetPoolPrefixUpdate")
    neutron(f"DELETE {path}", None, 204)


def test_policy_is_an_admins_and_has_one_rule_for_a_direction(project, neutron):
    admin, rule = Api(project.admin.network), {"bandwidth_limit_rule": {"max_kbps": 100}}
    neutron("POST /qos/policies", {"policy": {"name": "p"}}, 403)
    path = f"/qos/policies/{admin('POST /qos/policies', {'policy': {'name': project.name}}, 201)['id']}"
    admin(f"POST {path}/bandwidth_limit_rules", rule, 201)
    admin(f"POST {path}/bandwidth_limit_rules", rule, 409, "QoSRulesConflict")
    assert [(each["type"], each["direction"]) for each in admin(f"GET {path}")["rules"]] == [
        ("bandwidth_limit", "egress")
    ]
    admin(f"DELETE {path}", None, 204)


def test_private_flavor_is_granted_once(project, nova):
    admin, path = Api(project.admin.compute, "2.85"), f"/flavors/{project.name}"
    flavor = {"id": project.name, "name": project.name, "ram": 64, "vcpus": 1, "disk": 0}
    admin("POST /flavors", {"flavor": flavor | {"os-flavor-access:is_public": False}})
    admin("POST /flavors", {"flavor": flavor | {"name": project.id}}, 409, "already exists")
    nova(f"GET {path}", None, 404)
    for status in (200, 409):
        admin(f"POST {path}/action", {"addTenantAccess": {"tenant": project.id}}, status)
    nova(f"GET {path}")
    admin(f"DELETE {path}", None, 202)


def test_private_volume_type_is_granted_once(project, cinder):
    admin, kind = Api(project.admin.block_storage), {"name": project.name, "os-volume-type-access:is_public": False}
    path = f"/types/{admin('POST /types', {'volume_type': kind})['id']}"
    cinder(f"GET {path}", None, 404)
    for status in (202, 409):
        admin(f"POST {path}/action", {"addProjectAccess": {"project": project.id}}, status)
    cinder(f"GET {path}")
    admin(f"DELETE {path}", None, 202)


def test_image_id_is_never_free_again_and_only_a_shared_image_has_members(project):
    glance = Api(project.cloud.image)
    id = project.cloud.image.post("/images", json={"visibility": "private"}).json()["id"]
    glance(f"GET /images/{id}/members", None, 403)
    glance(f"DELETE /images/{id}", None, 204)
    glance("POST /images", {"id": id}, 409)


def test_bare_metal_port_keeps_its_node_and_joins_a_group_only_by_the_first_change(project):
    project.need("baremetal")
    make_admin(project)
    first, second = (core.enroll(project, f"{project.id}-{name}") for name in "ab")
    path = "/ports/" + core.ironic(project, "POST", "/ports", {"node_uuid": first, "address": core.new_mac()})["uuid"]
    move = [{"op": "add", "path": "/node_uuid", "value": second}]
    Api(project.cloud.baremetal, "1.53")(f"PATCH {path}", move, 500, "address")
    assert core.ironic(project, "GET", path)["node_uuid"] == first

    bond = core.ironic(project, "POST", "/portgroups", {"node_uuid": first})["uuid"]
    changes = [{"op": "add", "path": "/extra", "value": {}}, {"op": "add", "path": "/portgroup_uuid", "value": bond}]
    assert core.ironic(project, "PATCH", path, changes)["portgroup_uuid"] is None
    assert core.ironic(project, "PATCH", path, changes[::-1])["portgroup_uuid"] == bond
