"""A server's `personality` and `console_urls`."""

import base64

import pytest

from tests.sandbox.services.nova.instances import SERVERS
from tests.support.hot import attr, hot, resource, server


def test_files_go_with_a_boot_and_with_a_rebuild(stack, project):
    def deploy(text, **properties):
        return stack.deploy(hot(web=server("web", personality={"/etc/motd": text}, **properties)))

    def has(text):
        """No API shows them. The lab proves that Nova takes the requests."""
        if project.sandbox:
            [file] = project.sandbox.cloud[SERVERS][project.servers()["web"]["id"]]["personality"]
            assert (file["path"], base64.b64decode(file["contents"]).decode()) == ("/etc/motd", text)

    deploy("grüß").succeeded()
    has("grüß")
    assert deploy("grüß", image="cirros-next").succeeded().actions() == {"web": "rebuild"}
    has("grüß")
    rebuilt = deploy("grüß", image="cirros-next", user_data="new", user_data_update_policy="REBUILD")
    assert rebuilt.failed("or a personality, and not both").writes == []
    assert deploy("x" * 7681).failed("/etc/motd", "limit of 10240 bytes").writes == []
    assert deploy(["x"]).failed("each path a text").writes == []
    assert deploy("x" * 7680).succeeded().actions() == {"web": "replace"}
    has("x" * 7680)
    many = hot(web=server("web", personality=dict.fromkeys("abcdef", "")))
    assert stack.deploy(many).failed("6 files, and the cloud allows 5").writes == []


def test_no_files_are_the_same_however_they_are_spelt(stack):
    stack.deploy(hot(web=server("web"))).succeeded()
    assert stack.deploy(hot(web=server("web", personality={}))).succeeded().writes == []


def test_a_console_that_the_cloud_lacks_is_null(stack):
    template = hot({"all": attr("web", "console_urls")}, web=server("web"))
    assert stack.deploy(template).succeeded().outputs["all"] == dict.fromkeys(
        ("novnc", "spice-html5", "serial", "webmks")
    )
    stack.deploy(template).unchanged()


@pytest.mark.sandbox_only
def test_a_console_url_is_asked_for_once_for_each_server_and_never_by_a_plan(stack, project, monkeypatch):
    monkeypatch.setattr(project.sandbox.settings, "remote_consoles", ("novnc",))
    template = hot({"url": attr("web", "console_urls", "novnc")}, web=server("web"))
    stack.deploy(hot(web=server("web"))).succeeded()
    assert stack.start("stack", ("--check",), **stack.inputs(template)).finish().succeeded().writes == []
    url = stack.deploy(template).succeeded().outputs["url"]
    assert "token=" in url and stack.deploy(template).unchanged().outputs["url"] == url
    template["resources"]["copy"] = resource("Heat::Value", value=attr("web", "console_urls", "novnc"))
    shown = stack.start("stack", ("--diff",), **stack.inputs(template)).finish().succeeded()
    assert shown.outputs["url"] == url and "token=" not in shown.printed
    assert stack.call("server_replace", server="web").succeeded().outputs["url"] not in (url, None)
