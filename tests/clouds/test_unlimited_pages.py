"""An Octavia with `pagination_max_limit = infinite`, after `octavia/api/common/pagination.py`."""

import json

from tests.sandbox.web import Reply
from tests.support.hot import hot, port, resource
from tests.support.stacks import InProcess


def test_stacks_work_beside_a_balancer(stack, project, sandbox, tmp_path):
    def add_link(call):
        request = call.request
        if (
            str(call).startswith("octavia GET")
            and request.path.endswith("/loadbalancers")
            and not request.param("marker")
        ):
            balancers = project.listed(project.cloud.load_balancer, "/lbaas/loadbalancers", "loadbalancers")
            href = f"{sandbox.cloud.urls['octavia']}{request.path}?limit=None&marker={balancers[-1]['id']}"
            page = {"loadbalancers": balancers, "loadbalancers_links": [{"rel": "next", "href": href}]}
            linked.append(href)
            return Reply(200, json.dumps(page).encode(), {"Content-Type": "application/json"})
        return None

    stack.deploy(hot(lb=resource("Octavia::LoadBalancer", vip_subnet="private"))).succeeded()
    other, linked = InProcess(project, tmp_path, "other"), []
    with sandbox.hooks(after=add_link):
        assert "WARNING" not in other.deploy(hot(port=port())).succeeded().printed
        stack.deploy(hot(), state_store=str(stack.folder())).failed("carry its marker")
    assert linked
    other.delete().succeeded()
