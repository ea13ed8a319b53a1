"""Services behind one front end, each under a path of its own."""

from tests.sandbox.web import Reply
from tests.support.hot import SITE_COUNTS, site


def test_no_call_needs_a_redirect(stack, project, sandbox):
    def front_end(call):
        request = call.request
        if request.service not in prefixed or call.project != project.name:
            return None
        if not request.path.startswith(f"/{request.service}/"):
            return Reply(404, b"<h1>Not Found</h1>")
        request.path = request.path.removeprefix(f"/{request.service}")
        # The routers of Nova and Cinder add the slash by a redirect, and know nothing of the prefix.
        if request.path in ("/v3", "/v2.1"):
            return Reply(302, headers={"Location": f"{sandbox.cloud.urls[request.service]}{request.path}/"})
        return None

    prefixed = {
        "nova": ("compute", "/v2.1"),
        "cinder": ("block_storage", f"/v3/{project.id}"),
        "neutron": ("network", ""),
        "glance": ("image", "/"),
    }
    cloud = project.connection | {
        f"{kind}_endpoint_override": f"{sandbox.cloud.urls[name]}/{name}{root}"
        for name, (kind, root) in prefixed.items()
    }
    with sandbox.hooks(before=front_end):
        stack.deploy(site(), cloud=cloud).succeeded()
        assert project.counts() == SITE_COUNTS
        stack.delete(cloud=cloud).succeeded()
    assert 302 not in {call["status"] for call in project.calls()}


def test_discovery_is_answered_at_once(stack, project):
    stack.deploy(site(), flags=("--check",)).succeeded()
    roots = [call for call in project.calls() if call["call"].rstrip("/").endswith(("/v3", "/v2.1"))]
    assert sorted((call["call"], call["status"]) for call in roots) == [
        ("cinder GET /v3/", 200),
        ("nova GET /v2.1/", 200),
    ]
