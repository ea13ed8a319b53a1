"""Software deployments on real guests: by Heat's own agents, and over SSH by the roles."""

import json

import pytest

from tests.ansible.plays import role
from tests.support.agents import ALWAYS, deployment, node, script
from tests.support.hot import attr, hot, param, ref, resource
from tests.support.signals import containers

ODD = "a&b <c> \"d\" 'e' $f \\g é {{ 7 * 7 }}"
INSTALL = """#!/bin/sh
echo "$deploy_action $release $count" >>/journal
printf %s "$(hostname)-$release-$(id -u)" >"$heat_outputs_path.said"
[ "$release" != bad ] || { echo "no such release; my key is $key" >&2; exit 73; }
"""
USE = '#!/bin/sh\necho "$deploy_action $word" >>/journal\nprintf %s "$motto" >/motto\n'
PARAMETERS = {
    "release": {"type": "string", "default": "one"},
    "key": {"type": "string", "hidden": True, "default": "very-s3cret"},
}


def two_servers(guests, **resources):
    own = "#cloud-config\n" + json.dumps({"write_files": [{"path": "/own", "content": "kept"}]})
    key = resource("Nova::KeyPair", name="key", public_key=guests.public_key)
    servers = {name: node(name, key_name=ref("key"), user_data=own) for name in ("db", "web")}
    return hot(parameters=PARAMETERS, key=key, **servers, **resources)


def by_role(playbook, guests, job="deploy", *flags, template=None, extra=None, **values):
    files = {"main.yaml": json.dumps(template)} if template else {}
    values |= {"template": "main.yaml", "deployments": "ssh"} if template else {}
    variables = json.dumps(guests.ansible_variables | (extra or {}))
    return role(playbook, job, "-e", variables, *flags, files=files, host_keys="by_server", **values)


@pytest.mark.parametrize("way", ["agent", "ssh"])
def test_life_of_a_deployment(guests, stack, playbook, project, way):
    values = {"release": param("release"), "key": param("key"), "count": 3}
    template = two_servers(
        guests,
        config=script(INSTALL, inputs=[{"name": "count", "type": "Number"}]),
        install=deployment("db", values=values, actions=ALWAYS),
        user=script(USE),
        use=deployment("web", "user", values={"word": attr("install", "said"), "motto": ODD}),
    )
    if way == "agent":
        guests.add_agents()

    def deploy(release):
        if way == "agent":
            return stack.deploy(template, parameters={"release": release}, flags=("--diff", "-vvv"), timeout=400)
        return by_role(playbook, guests, "deploy", "--diff", "-vvv", template=template, parameter_release=release)

    runs = [deploy("one").succeeded()]
    assert [guests.read("web", path) for path in ("/journal", "/motto", "/own")] == ["CREATE db-one-0\n", ODD, "kept"]
    runs.append(deploy("bad").failed("install", "status 73", "no such release", "rolled back"))
    assert "s3cret" not in "".join(run.printed + run.message for run in runs)
    stack.deploy(template).unchanged()
    db = project.servers()["db"]["id"]
    (stack.delete(timeout=400) if way == "agent" else by_role(playbook, guests, "destroy")).succeeded()
    assert guests.read(db, "/journal") == "CREATE one 3\nUPDATE bad 3\nUPDATE one 3\nDELETE one 3\n"
    assert project.servers() == {} and containers(project) == []


def test_configs_run_side_by_side_over_ssh(guests, playbook):
    """Each ends only when it has heard from the other."""
    meet = """#!/bin/sh
socat TCP-LISTEN:7000,fork SYSTEM:true >/dev/null 2>&1 &
socat -u TCP:$other:7000,retry=120,interval=1 - && echo met >/journal
"""

    def towards(other):
        return {"other": attr(other, "first_address")}

    meetings = {"a": deployment("db", values=towards("web")), "b": deployment("web", values=towards("db"))}
    by_role(playbook, guests, template=two_servers(guests, config=script(meet), **meetings)).succeeded()
    assert [guests.read(name, "/journal") for name in ("db", "web")] == ["met\n"] * 2


def test_playbook_runs_on_a_server_that_has_no_ansible(guests, playbook, project):
    said = {"content": "{{ word }}-{{ lookup('file', '/own') }}", "dest": "{{ heat_outputs_path }}.said"}
    play = {"hosts": "localhost", "connection": "local", "tasks": [{"copy": said}, {"shell": "echo ran >>/journal"}]}
    config = script(json.dumps([play]))
    config["properties"]["group"] = "ansible"
    template = two_servers(guests, config=config, install=deployment("db", values={"word": "hi"}))
    template["resources"]["net"] = resource("Neutron::Net", name=attr("install", "said"))
    by_role(playbook, guests, template=template).succeeded()
    assert [each["name"] for each in project.network("networks")] == ["hi-kept"]
    assert guests.read("db", "/journal") == "ran\n"


def test_no_config_runs_on_the_controller(guests, playbook, project, tmp_path):
    template = hot(web=node("web"), config=script(f"#!/bin/sh\ntouch {tmp_path}/ran\n"), install=deployment())
    run = by_role(playbook, guests, template=template, extra={"ansible_connection": "local"})
    run.failed("install", "no config may run on the controller", "rolled back")
    assert not (tmp_path / "ran").exists() and project.servers() == {}


def test_server_that_ssh_does_not_reach_fails_the_run(guests, playbook, project):
    template = hot(web=node("web"), config=script(), install=deployment())
    run = by_role(playbook, guests, template=template, timeout=project.seconds(60, 10))
    run.failed("install", "CREATE failed on web", "SSH does not reach it", "rolled back")
    assert project.servers() == {}
