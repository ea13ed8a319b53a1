import json
import sys

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import (
    NotAuthenticated,
    Unavailable,
    Unsupported,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError

from tests.unit.cloud.stub import PASSWORD, Reply


def test_it_logs_in_once_and_learns_who_and_where_it_is(stub, client):
    assert (client.project_id, client.user_id, client.region, client.is_admin) == ("p1", "u1", "North", False)
    assert [seen.call for seen in stub.seen] == ["POST /v3/auth/tokens"]
    assert client.network.url == f"{stub.url}/neutron/v2.0"
    assert client.image.url == f"{stub.url}/glance/v2"
    assert all(client.has(name) for name in ("block-storage", "volume", "object_store", "object-store"))


def test_a_missing_service_is_named(client):
    assert not client.has("load-balancer")
    with pytest.raises(Unsupported, match=r"no load-balancer service \(Octavia\) in region North"):
        client.load_balancer.get("/lbaas/pools")


def test_an_endpoint_override_is_used(stub, log_in):
    options = stub.options()
    options["cloud"]["network_endpoint_override"] = f"{stub.url}/elsewhere/v2.0/"
    assert log_in(options).network.url == f"{stub.url}/elsewhere/v2.0"


def test_a_proxy_is_chosen_for_each_host(stub, log_in, closed_url, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, closed_url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    options = stub.options()
    options["cloud"]["network_endpoint_override"] = stub.url.replace("127.0.0.1", "localhost")
    with pytest.raises(Unavailable):
        log_in(options).network.request("GET", "/ports", retries=False)
    assert [seen.call for seen in stub.seen] == ["POST /v3/auth/tokens"]


def test_the_only_cloud_serves(stub, log_in, clouds_yaml):
    clouds_yaml.write_text(json.dumps({"clouds": {"only": stub.options()["cloud"]}}))
    assert log_in({"cloud": None, "auth": None}).project_id == "p1"


def test_variables_serve(stub, log_in, monkeypatch):
    for name, value in {"auth_type": "v3password", **stub.options()["cloud"]["auth"]}.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)
    assert log_in({}).project_id == "p1"


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "several clouds: production, staging. Choose one"),
        ({"cloud": "stagin"}, "'stagin' was not found in .* Did you mean 'staging'"),
        ({"cloud": "staging", "region_name": "Nort"}, "no region 'Nort'. Did you mean 'North'"),
        ({"cloud": "staging", "auth_type": "magic"}, "magic could not be found"),
        ({"cloud": "staging", "ca_cert": "/no/such.pem"}, "/no/such.pem, given as ca_cert"),
        ({"auth": {"username": "me", "password": PASSWORD}}, "lack auth_url"),
    ],
)
def test_a_wrong_choice_is_explained(stub, log_in, clouds_yaml, options, says):
    clouds_yaml.write_text(
        json.dumps({"clouds": {name: stub.options()["cloud"] for name in ("staging", "production")}})
    )
    with pytest.raises(HearthError, match=says):
        log_in(options)


def test_no_configuration_is_explained(log_in):
    with pytest.raises(HearthError, match="No cloud is configured"):
        log_in({})


def test_a_broken_clouds_yaml_is_not_quoted(log_in, clouds_yaml):
    clouds_yaml.write_text(f"clouds:\n  a:\n    password: {PASSWORD}: [\n")
    with pytest.raises(HearthError, match=r"clouds\.yaml, line 3") as caught:
        log_in({})
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("status", [400, 401])
def test_wrong_credentials_are_tried_once_and_not_quoted(stub, log_in, status):
    stub.on("POST /v3/auth/tokens", Reply(status, {"error": {"message": f"Bad value {PASSWORD}"}}))
    with pytest.raises(NotAuthenticated, match="Authentication failed") as caught:
        log_in()
    assert PASSWORD not in str(caught.value)
    assert len(stub.seen) == 1


def test_an_unreachable_cloud_is_explained(stub, log_in, closed_url):
    options = stub.options()
    options["cloud"]["auth"]["auth_url"] = closed_url
    with pytest.raises(Unavailable, match=rf"Cannot reach Keystone at {closed_url} \(Connection refused\)"):
        log_in(options)


def test_the_login_rides_out_a_hiccup(stub, log_in):
    stub.on("POST /v3/auth/tokens", Reply(503), Reply(429), stub.login)
    assert log_in().project_id == "p1"


def test_a_missing_sdk_is_explained(log_in, monkeypatch):
    monkeypatch.setitem(sys.modules, "openstack.config", None)
    with pytest.raises(HearthError, match="pip install openstacksdk"):
        log_in()


def test_the_log_has_the_calls_and_no_secret(stub, log_in, tmp_path):
    stub.on("POST /neutron/v2.0/ports", {"port": {"name": "hidden-name"}})
    client = log_in({**stub.options(), "sdk_log_path": str(tmp_path / "log"), "sdk_log_level": "DEBUG"})
    client.network.post("/ports", {"port": {"name": "hidden-name"}})
    log = (tmp_path / "log").read_text()
    assert "Neutron POST /ports: 200" in log
    assert not any(secret in log for secret in (PASSWORD, "hidden-name", "token-1"))
