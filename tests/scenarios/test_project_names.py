"""A property that takes a project takes its name too, and an id needs no right in Keystone."""

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan import resolving

from tests.support.hot import hot, param, ref, resource
from tests.support.project import Project
from tests.support.type_cases import STRANGERS, make_admin, send


def shared_with(target, **more):
    grant = {"object_type": "network", "object_id": ref("net"), "action": "access_as_shared", "target_tenant": target}
    return hot(net=resource("Neutron::Net", **more), grant=resource("Neutron::RBACPolicy", **grant))


def targets(project):
    found = send(project.cloud.network, "GET", f"/rbac-policies?project_id={project.id}")["rbac_policies"]
    return [each["target_tenant"] for each in found]


def test_names_of_projects(stack, project):
    make_admin(project)
    other = Project(project.site)
    template = shared_with(other.name, tenant_id=project.name)
    template["resources"] |= {
        "size": resource("Nova::Flavor", ram=1, vcpus=1, is_public=False, tenants=[f"{other.name}{{Default}}"]),
        "tier": resource("Cinder::VolumeType", name=project.name, is_public=False, projects=[other.name]),
    }
    template["outputs"] = {name: {"value": ref(name)} for name in ("size", "tier")}
    made = stack.deploy(template).succeeded().outputs
    assert targets(project) == [other.id]
    access = send(project.admin.compute, "GET", f"/flavors/{made['size']}/os-flavor-access")["flavor_access"]
    assert [each["tenant_id"] for each in access] == [other.id]
    access = send(project.admin.block_storage, "GET", f"/types/{made['tier']}/os-volume-type-access")
    assert [each["project_id"] for each in access["volume_type_access"]] == [other.id]
    stack.deploy(template).unchanged()

    template["resources"]["grant"]["properties"]["target_tenant"] = other.id
    assert stack.deploy(template).succeeded().writes == []
    template["resources"]["grant"]["properties"]["target_tenant"] = f"{other.name}x"
    assert stack.deploy(template).failed("main.yaml", "target_tenant", "was not found").writes == []


def test_member_is_told_to_give_the_id(stack):
    assert stack.deploy(shared_with("admin")).failed("main.yaml", "project 'admin'", "Give its id").writes == []


@pytest.mark.parametrize("own", ["OS::project_id", "name"])
def test_ids_and_the_own_name_need_no_call(stack, project, sandbox, own):
    def template(target):
        parameters = {
            "to": {"type": "string", "default": target, "constraints": [{"custom_constraint": "keystone.project"}]},
            "name": {"type": "string", "default": project.name},
        }
        return shared_with(param("to"), tenant_id=param(own)) | {"parameters": parameters}

    calls = []
    with sandbox.hooks(before=lambda call: calls.append(str(call))):
        for target in STRANGERS:
            stack.deploy(template(target)).succeeded()
            assert targets(project) == [target]
        stack.delete().succeeded()
    assert {call for call in calls if call.startswith("keystone")} <= {
        "keystone POST /v3/auth/tokens",
        "keystone GET /v3",
    }


def test_text_that_an_earlier_release_sent_as_an_id_keeps_its_meaning(stack, project, monkeypatch):
    make_admin(project)
    template = hot({"id": ref("net")}, net=resource("Neutron::Net", tenant_id="no-such-project"))
    with monkeypatch.context() as earlier:
        earlier.setattr(resolving, "is_project_id", lambda kind, text: kind == "project")
        stack.deploy(template).succeeded()
    id = stack.deploy(template).unchanged().outputs["id"]
    assert send(project.admin.network, "GET", f"/networks/{id}")["network"]["project_id"] == "no-such-project"
    stack.delete().succeeded()
