"""The ways into a cloud: TLS under a private authority, an HTTP proxy, and an application credential."""

import json

import pytest

from tests.sandbox.server import Sandbox
from tests.support.hot import SITE_COUNTS, site
from tests.support.playbook import Playbook
from tests.support.project import Project
from tests.support.proxy import Proxy
from tests.support.site import Site
from tests.support.stacks import InProcess
from tests.support.trust import fail_at_the_end

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


@pytest.fixture
def secure(monkeypatch):
    """A project on a sandbox that speaks only HTTPS."""
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    with Sandbox(tls=True) as sandbox:
        yield Project(Site(sandbox))
        assert not sandbox.crashes


def with_application_credential(project) -> dict:
    """The project's entry of clouds.yaml, with a restricted credential in place of the password."""
    path = f"/users/{project.cloud.current_user_id}/application_credentials"
    reply = project.cloud.identity.post(path, json={"application_credential": {"name": "jobs"}}, raise_exc=True)
    made = reply.json()["application_credential"]
    auth = {f"application_credential_{name}": made[name] for name in ("id", "secret")}
    auth["auth_url"] = project.connection["auth"]["auth_url"]
    return project.connection | {"auth_type": "v3applicationcredential", "auth": auth}


def use_proxy(monkeypatch, proxy) -> None:
    for name in PROXY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("https_proxy", proxy.url)


def endpoints(project) -> list[str]:
    catalog = project.cloud.session.auth.get_access(project.cloud.session).service_catalog.catalog
    return [endpoint["url"] for service in catalog for endpoint in service["endpoints"]]


def live(stack) -> None:
    project = stack.project
    stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS
    stack.deploy(site()).unchanged()
    before = project.picture()
    fail_at_the_end(stack, site(user_data="two")["resources"])
    assert project.picture() == before
    stack.call("server_replace", server="web").succeeded()
    assert project.interfaces("web") == before["servers"]["web"][2]
    stack.leave_nothing()


@pytest.mark.sandbox_only
def test_life_over_tls(secure, tmp_path):
    live(InProcess(secure, tmp_path))


@pytest.mark.sandbox_only
def test_authority_that_is_not_trusted_is_named_and_not_retried(secure, tmp_path):
    stack, authority = InProcess(secure, tmp_path), secure.connection.pop("cacert")
    options = {"auth": secure.connection["auth"], "cloud": None}
    assert stack.deploy(site(), **options).failed("certificate", "ca_cert").writes == []
    stack.deploy(site(), flags=("--check",), ca_cert=authority, **options).succeeded()


def test_life_through_a_proxy(project, tmp_path, monkeypatch):
    with Proxy(endpoints(project)) as proxy:
        use_proxy(monkeypatch, proxy)
        live(InProcess(project, tmp_path))
    passed_on = [f"{method} {url}" for method, url in proxy.log]
    assert sum(call.startswith("POST") and call.endswith("/servers") for call in passed_on) == 3
    assert len(passed_on) > len(project.calls()) and any("/AUTH_" in call for call in passed_on)


def test_life_with_an_application_credential(project, tmp_path):
    project.connection = {"cloud": with_application_credential(project)}
    live(InProcess(project, tmp_path))


def test_application_credential_outlives_its_token_and_is_never_shown(stack, project, sandbox):
    def revoke(call):
        calls.append(str(call))
        if call.project == project.name and calls[-1].endswith("POST /v2.0/floatingips"):
            sandbox.revoke_tokens(project.id)

    cloud, calls = with_application_credential(project), []
    with sandbox.hooks(before=revoke):
        run = stack.deploy(site(), cloud=cloud, flags=("-vvv",)).succeeded()
    assert calls.count("keystone POST /v3/auth/tokens") == 2
    assert cloud["auth"]["application_credential_secret"] not in run.printed + json.dumps(run.returned)


@pytest.mark.sandbox_only
@pytest.mark.starts_ansible
def test_playbook_with_all_three(secure, tmp_path, monkeypatch):
    secure.connection = with_application_credential(secure)
    with Proxy(endpoints(secure)) as proxy:
        use_proxy(monkeypatch, proxy)
        stack = Playbook(secure, tmp_path)
        stack.deploy(site()).succeeded()
        assert secure.counts() == SITE_COUNTS
        stack.delete().succeeded()
    assert secure.inventory() == {} and {method for method, _ in proxy.log} == {"CONNECT"}
    assert len({place for _, place in proxy.log}) >= 6
