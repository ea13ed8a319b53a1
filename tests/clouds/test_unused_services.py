"""A service that is down keeps no stack waiting that does not use it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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


def test_delete_with_no_state_waits_for_neutron(stack, project):
    """It has no template to go by, and must not report a stack as gone without having looked."""
    stack.deploy(hot(port=port())).succeeded()
    with project.faults({"call": "neutron GET .*/ports", "status": 503, "times": 8}):
        stack.delete(state_store=str(stack.folder())).failed("carry its marker")


class SlowHeat(BaseHTTPRequestHandler):
    def log_message(self, format, *args):
        """Nothing is printed."""

    def do_GET(self):
        time.sleep(0.7)
        body = json.dumps({"stacks": [{"stack_name": "app", "stack_status": "CREATE_COMPLETE"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.sandbox_only
def test_slow_heat_is_waited_for(stack, project, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowHeat) as heat, monkeypatch.context() as patch:
        patch.setattr(
            "ansible_collections.hearth.openstack.plugins.module_utils._engine.operations.asking.PATIENCE", 0.1
        )
        threading.Thread(target=heat.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{heat.server_port}/v1/{project.id}"
        result = stack.deploy(hot(port=port()), cloud=project.connection | {"orchestration_endpoint_override": url})
        heat.shutdown()
    assert result.failed("Heat holds a stack").writes == []
