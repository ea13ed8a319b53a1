"""The call log and fault rules, and what only the sandbox has."""

import openstack
import pytest
from keystoneauth1.exceptions import ConnectFailure

from tests.sandbox.server import Sandbox
from tests.sandbox.tap import Drop
from tests.support.project import Project
from tests.support.site import Site

NETWORKS = "neutron POST .*/networks"


@pytest.fixture
def client(project):
    return openstack.connect(load_yaml_config=False, load_envvars=False, **project.connection)


def create(client):
    return client.network.post("/networks", json={"network": {}}, connect_retries=0)


def test_rules_count_their_matches_and_may_lose_only_the_reply(project, client):
    with project.faults({"call": NETWORKS, "skip": 1, "status": 504, "after": True}, {"call": NETWORKS, "status": 403}):
        assert [create(client).status_code for _ in range(3)] == [403, 504, 201]
    assert len(project.network("networks")) == 2
    assert project.writes() == ["neutron POST /v2.0/networks"] * 3


@pytest.mark.sandbox_only
def test_rules_add_headers_and_drop_connections(project, client):
    with project.faults({"call": NETWORKS, "status": 429, "headers": {"Retry-After": 2}}):
        assert create(client).headers["Retry-After"] == "2"
    with project.faults({"call": NETWORKS, "drop": True, "after": True}), pytest.raises(ConnectFailure):
        create(client)
    assert len(project.network("networks")) == 1


def test_hooks_see_swift_and_can_cut_a_call_off(sandbox, project, client):
    def cut(call):
        if call.request.method == "POST" and call.request.service == "neutron":
            raise Drop

    seen = []
    with sandbox.hooks(before=cut, after=lambda call: seen.append((call.project, str(call), call.status))):
        client.object_store.put("box")
        with pytest.raises(ConnectFailure):
            create(client)
    assert (project.name, f"swift PUT /v1/AUTH_{project.id}/box", 201) in seen
    assert project.network("networks") == []


def test_revoked_token_is_refused_and_renewed(sandbox, project, client):
    create(client)
    sandbox.revoke_tokens(project.id)
    create(client)
    assert [call["status"] for call in project.calls() if "POST" in call["call"]] == [201, 201]
    assert client.network.get("/networks", allow_reauth=False).ok
    sandbox.revoke_tokens(project.id)
    assert client.network.get("/networks", allow_reauth=False).status_code == 401


@pytest.mark.sandbox_only
def test_small_pages_and_no_object_store():
    with Sandbox(swift=False, page_size=2) as sandbox:
        project = Project(Site(sandbox))
        assert "object-store" not in [entry["type"] for entry in project.cloud.service_catalog]
        assert len(project.cloud.compute.get("/flavors").json()["flavors"]) == 2
        assert (len(list(project.cloud.compute.flavors())), len(list(project.cloud.image.images()))) == (3, 4)


def test_snapshot_sees_a_change_and_its_undoing(project, neutron, make):
    path = f"/ports/{make.port()['id']}"
    before = project.snapshot()
    neutron(f"PUT {path}", {"port": {"admin_state_up": False}})
    assert project.snapshot() != before
    neutron(f"PUT {path}", {"port": {"admin_state_up": True}})
    assert project.snapshot() == before
