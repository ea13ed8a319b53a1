"""A service that is down keeps no stack waiting that does not use it."""

import threading

import pytest

from tests.support.hot import hot, port, resource, server
from tests.support.trust import ids, volume


@pytest.mark.parametrize(
    ("service", "template"),
    [("Cinder", hot(web=server("web"))), ("Nova", hot(port=port())), ("Nova", hot(disk=volume()))],
    ids=["cinder", "nova-port", "nova-volume"],
)
@pytest.mark.parametrize("status", [503, 404])
def test_service_that_is_down_gets_a_warning(stack, project, service, template, status):
    with project.faults({"call": f"{service.lower()} ", "status": status, "times": 9999}):
        assert f"{service} could not be asked" in stack.deploy(template).succeeded().printed
        assert sum(call["fault"] for call in project.calls()) <= 6
        stack.deploy(template).unchanged()
        stack.delete().succeeded()
        stack.delete().unchanged()


def test_service_that_says_nothing_is_not_waited_for(stack, project, sandbox):
    def hang(call):
        if call.project == project.name and call.request.service == "cinder":
            held.append(call)
            over.wait()

    held, over = [], threading.Event()
    try:
        with sandbox.hooks(before=hang):
            printed = stack.deploy(hot(port=port()), api_timeout=30).succeeded().printed
    finally:
        over.set()
    assert "Cinder could not be asked" in printed and "no answer in" in printed and len(held) == 1


@pytest.mark.sandbox_only
def test_service_that_the_template_uses_must_answer(stack, project):
    nested = hot(disks=resource("Heat::ResourceGroup", count=1, resource_def=volume()))
    stack.deploy(nested).succeeded()
    elsewhere = {"state_store": str(stack.folder())}
    with project.faults({"call": "cinder GET .*/volumes", "status": 503, "times": 8}):
        stack.deploy(nested, **elsewhere).failed("carry its marker")
    with project.faults({"call": "cinder ", "status": 503, "times": 9999}):
        assert stack.deploy(nested, **elsewhere).failed("Cinder answered 503").writes == []
        stack.delete(lost_state="delete", **elsewhere).failed("Cinder answered 503")
    assert len(ids(project, "volumes")) == 1
