"""Neutron has names for protocols that Heat's templates lack."""

import pytest

from tests.sandbox.services.neutron.security_groups import PROTOCOLS
from tests.support.hot import hot, resource


def firewall(*protocols):
    return hot(
        firewall=resource("Neutron::SecurityGroup", name="web", rules=[{"protocol": each} for each in protocols])
    )


def ingress(project):
    (group,) = project.network("security_groups", name="web")
    return sorted(str(rule["protocol"]) for rule in group["security_group_rules"] if rule["direction"] == "ingress")


def add_rule(project, protocol):
    (group,) = project.network("security_groups", name="web")
    project.cloud.network.create_security_group_rule(
        security_group_id=group["id"], direction="ingress", protocol=protocol
    )


@pytest.mark.parametrize("protocol", ["ip", "hopopt", "0"])
def test_rule_that_someone_adds_is_kept_and_only_strict_drift_removes_it(stack, project, protocol):
    stack.deploy(firewall(None)).succeeded()
    add_rule(project, protocol)
    stack.deploy(firewall(None)).unchanged()
    stack.deploy(firewall(None, "tcp")).succeeded()
    assert ingress(project) == sorted(["None", "tcp", protocol])
    stack.deploy(firewall(None, "tcp"), drift="strict").succeeded()
    assert ingress(project) == ["None", "tcp"]


def test_template_may_use_the_names(stack, project):
    stack.deploy(firewall("ip", "hopopt")).succeeded()
    assert ingress(project) == ["hopopt", "ip"]
    stack.deploy(firewall("0", "hopopt")).unchanged()


@pytest.mark.sandbox_only
def test_name_that_a_later_neutron_learns_can_be_read(stack, project, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "l2tp", 115)
    stack.deploy(firewall("tcp")).succeeded()
    add_rule(project, "l2tp")
    stack.deploy(firewall("tcp", "udp")).succeeded()
    assert ingress(project) == ["l2tp", "tcp", "udp"]
