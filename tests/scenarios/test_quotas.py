"""The quota types. Each test changes only the limits of its own project."""

import pytest

from tests.support.cases.core import limits
from tests.support.hot import hot, resource
from tests.support.project import Project
from tests.support.trust import external, fail_at_the_end, refused, remove, stranger, volume
from tests.support.type_cases import OURS, make_admin


@pytest.fixture(autouse=True)
def admin(request, project):
    if "member" not in request.node.name:
        make_admin(project)


def quota(service="Nova", project=OURS, **given):
    return resource(f"{service}::Quota", project=project, **given)


def held(project, *names, service="Nova"):
    return [limits(project, service)[name] for name in names]


def test_what_it_found_is_put_back_and_what_others_set_is_left(stack, project):
    project.compute_quota(key_pairs=50, server_groups=4)
    stack.deploy(hot(limits=quota(project=project.name, key_pairs=7, metadata_items=8))).succeeded()
    project.compute_quota(server_groups=5)
    stack.deploy(hot(limits=quota(project=project.name, key_pairs=7, metadata_items=8))).unchanged()
    stack.deploy(hot(limits=quota(metadata_items=8, injected_files=9))).succeeded()
    assert held(project, "key_pairs", "metadata_items", "injected_files") == [50, 8, 9]

    fail_at_the_end(stack, {"other": quota(key_pairs=6, metadata_items=5)})
    assert held(project, "key_pairs", "metadata_items", "injected_files") == [50, 8, 9]
    stack.deploy(hot(other=quota(key_pairs=6, metadata_items=5))).succeeded()
    assert held(project, "key_pairs", "metadata_items", "injected_files") == [6, 5, 5]
    stack.delete().succeeded()
    assert held(project, "key_pairs", "metadata_items", "server_groups", "instances") == [50, 128, 5, -1]


def test_project_with_no_other_limits_follows_the_defaults_again(stack, project):
    other = Project(project.site)
    other.admin.network.delete(f"/quotas/{other.id}", raise_exc=True)
    stack.deploy(hot(limits=quota("Neutron", other.name, network=3))).succeeded()
    assert held(other, "network", service="Neutron") == [3] and held(project, "network", service="Neutron") == [100]
    assert stack.delete().succeeded().writes == [f"neutron DELETE /v2.0/quotas/{other.id}"]
    assert held(other, "network", service="Neutron") == [100]


@pytest.mark.parametrize(
    ("service", "name", "thing"), [("Neutron", "network", resource("Neutron::Net")), ("Cinder", "volumes", volume())]
)
def test_stack_that_raises_its_own_quota_uses_the_room(stack, project, service, name, thing):
    def resources(limit, count):
        return dict.fromkeys("abc"[:count], thing) | {"limits": quota(service, **{name: limit})}

    limits(project, service, **{name: 0})
    refused(stack.deploy(hot(**resources(1, 2))), "2 more needed, 1 free, limit 1")
    fail_at_the_end(stack, resources(1, 1)).failed("Rolled back")
    assert held(project, name, service=service) == [0] and project.inventory() == {}
    stack.deploy(hot(**resources(1, 1))).succeeded()
    undone = fail_at_the_end(stack, resources(3, 3)).failed("Rolled back")
    if service == "Cinder":
        # The limit is put back before the new volumes go, and Cinder takes none below their number.
        assert "limits keeps its volumes" in str(undone.returned["not_undone"])
        stack.deploy(hot(**resources(1, 1))).succeeded()
        refused(stack.deploy(hot(**resources(0, 1))), "no limit on volumes below the 1 that the project uses")
    assert held(project, name, service=service) == [1] and list(project.counts().values()) == [1]
    stack.delete().succeeded()
    assert held(project, name, service=service) == [0]


def test_limit_goes_back_below_what_others_have_come_to_use(stack, project):
    project.network_quota(network=0)
    stack.deploy(hot(limits=quota("Neutron", network=1))).succeeded()
    theirs = stranger(project)("network")["id"]
    stack.deploy(hot(limits=quota("Neutron", network=0))).failed("already used 1", "Rolled back")
    stack.delete().succeeded()
    assert held(project, "network", service="Neutron") == [0]
    remove(project, "networks", theirs)


def test_retained_and_external_quotas_stay(stack, project):
    stack.deploy(hot(limits=quota(key_pairs=7) | {"deletion_policy": "Retain"})).succeeded()
    assert stack.delete().succeeded().writes == []
    template = hot({"keys": {"get_attr": ["limits", "show", "key_pairs"]}}, limits=external("Nova::Quota", project.id))
    assert stack.deploy(template).succeeded().outputs == {"keys": 7}
    assert stack.delete().succeeded().writes == [] and held(project, "key_pairs") == [7]


def test_mistakes_are_refused(stack):
    for template, words in (
        (hot(limits=quota()), "limits: give at least one of cores"),
        (hot(limits=quota(cores=-2)), "cores must be at least -1"),
        (hot(limits=quota(fixed_ips=3)), "fixed_ips is not supported"),
        (hot(limits=quota(project="nobody", cores=1)), "project 'nobody' was not found"),
        (hot(one=quota(cores=1), two=quota(ram=1)), "two: it wants the same project's quota as one"),
    ):
        refused(stack.deploy(template), words)


def test_member_is_told_of_the_policy_and_nothing_is_left(stack, project):
    stack.deploy(hot(limits=quota(key_pairs=7))).failed("403", "Policy", "Rolled back")
    assert held(project, "key_pairs") == [100]
