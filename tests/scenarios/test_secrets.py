"""No part of a secret is shown, ordinary words are, and no name can steer the terminal."""

import base64
import html
import json
from urllib.parse import quote

import pytest

from tests.ansible.plays import role
from tests.sandbox.services.nova.instances import SERVERS
from tests.sandbox.web import Reply
from tests.support.hot import attr, hot, param, port, ref, resource, server

HIDDEN = {"type": "string", "hidden": True}
KEY = "".join(f'CANARY {line} of a <b>key</b> that\'s "too" long & é\n' for line in range(40))
QUOTINGS = {
    "plain": str,
    "repr": repr,
    "json": json.dumps,
    "repr of json": lambda text: repr(json.dumps(text)),
    "html": lambda text: f"<html><body>{html.escape(repr(text))}</body></html>",
    "url": quote,
    "base64": lambda text: base64.b64encode(f"#!{text}".encode()).decode(),
    "cut": lambda text: f"{'word ' * 49}{text}"[:255],
    "ellipsis": lambda text: f"{text[:7]}... is wrong",
    "folded": lambda text: " ".join(text.split()),
}


def everything(*runs) -> str:
    return "".join(run.printed + json.dumps(run.returned, ensure_ascii=False) for run in runs)


def info(stack, *include):
    return stack.call("stack_info", include=list(include)).succeeded()


def refusing(sandbox, call: str, words):
    """Answers the calls that hold `call` with 400 and `words()`."""
    return sandbox.hooks(before=lambda each: Reply(400, {"error": {"message": words()}}) if call in str(each) else None)


def test_long_secret_of_many_lines_is_masked_in_the_clouds_error(stack):
    template = hot(parameters={"key": HIDDEN}, web=server("web", metadata={"key": param("key")}))
    run = stack.deploy(template, parameters={"key": KEY}).failed("web", "400", "is too long")
    assert "CANARY" not in everything(run, info(stack, "events"))


@pytest.mark.parametrize("secret", [KEY, "CANARY'\"<é>\n%"], ids=["long", "short"])
def test_secret_is_masked_however_the_cloud_quotes_it(stack, sandbox, secret):
    template = hot(parameters={"key": HIDDEN}, net=resource("Neutron::Net"))
    for name, quoting in QUOTINGS.items():
        with refusing(sandbox, "POST /v2.0/networks", lambda quoting=quoting: quoting(secret)):
            run = stack.deploy(template, parameters={"key": secret}).failed("net", "400", "******")
        shown = everything(run, info(stack, "events"))
        assert "CANA" not in shown and "too" not in shown and "Q0FOQV" not in shown, name
        assert quoting(secret)[4:12] not in shown or name in ("cut", "html", "ellipsis"), name


@pytest.mark.parametrize(
    ("kind", "value", "quoted"),
    [
        ("string", "CANARY-nested", "CANARY-nested"),
        ("number", 73519, "73519"),
        ("json", {"CANARY-key": [1]}, "CANARY-key"),
        ("json", {"a": ["CANARY-leaf"]}, "CANARY-leaf"),
        ("comma_delimited_list", "one,CANARY-item", "CANARY-item"),
    ],
)
def test_nested_templates_secret_is_masked_in_anothers_error(stack, sandbox, kind, value, quoted):
    child = hot(
        parameters={"it": {"type": kind, "hidden": True, "default": value}},
        kept=resource("Heat::Value", value=param("it")),
    )
    template = hot(child=resource("child.yaml"), net=resource("Neutron::Net", ["child"]))
    with refusing(sandbox, "POST /v2.0/networks", lambda: f"It collides with {quoted}."):
        run = stack.deploy(template, files={"child.yaml": child}).failed("collides with ******")
    assert quoted not in everything(run, info(stack, "events"))


def test_generated_values_are_masked_in_a_plans_a_runs_and_a_deletes_error(stack, sandbox):
    resources = {
        "word": resource("Heat::RandomString"),
        "key": resource("Nova::KeyPair", name="login", save_private_key=True),
        "net": resource("Neutron::Net"),
        "outputs": {"word": attr("word", "value"), "key": attr("key", "private_key")},
    }
    made = stack.deploy(hot(**resources)).succeeded().outputs
    line = made["key"].splitlines()[2]

    def words():
        return f"Found {made['word']} and {line} there."

    for call, act in (
        ("GET /v2.0/networks", lambda: stack.deploy(hot(**resources), flags=("--check",))),
        ("POST /v2.0/routers", lambda: stack.deploy(hot(**resources, router=resource("Neutron::Router")))),
        ("DELETE /v2.0/networks", stack.delete),
    ):
        with refusing(sandbox, call, words):
            run = act().failed("Found ******", "there")
        [facts] = info(stack, "events").returned["stacks"]
        shown = run.message + run.printed + json.dumps([facts["events"], facts["status_reason"]])
        assert made["word"] not in shown and line[4:20] not in shown, call


def test_words_beside_a_line_of_a_secret_stay_whole_although_their_letters_continue_it(stack, sandbox):
    line = "Q0FOQVJZ7IGxpbmUgb2YgYSBrZXk4"
    template = hot(parameters={"key": HIDDEN}, net=resource("Neutron::Net"))
    with refusing(sandbox, "POST /v2.0/networks", lambda: f"Found {line} there."):
        run = stack.deploy(template, parameters={"key": f"Zm9vYmFyYmF6cXV4MTIzND\n{line}\nTHc3Vh8bWFkZSB1cCBrZXk"})
    run.failed("Found ****** there.")


def test_hidden_name_is_masked_in_the_path_of_a_plans_call(stack, sandbox):
    template = hot(parameters={"key": HIDDEN}, web=server("web", key_name=param("key")))
    with refusing(sandbox, "/os-keypairs/", lambda: "No."):
        run = stack.deploy(template, parameters={"key": "CANARY key@home"}).failed("/os-keypairs/******")
    assert "CANARY" not in everything(run)


def test_secret_of_many_lines_stars_out_no_ordinary_word_id_or_address(stack, sandbox):
    id = "0b5c9a3e-7d1f-4e2a-9c6b-3f8e1d2a4b7c"
    words = f"Invalid input for network {id}: 192.168.100.200 is in use on port 8080."
    secret = f"Invalid\ninput\nnetwork {id}\n192.168.100.200\nport\n8080\nneutron\n" + KEY
    template = hot(parameters={"key": HIDDEN}, net=resource("Neutron::Net"))
    with refusing(sandbox, "POST /v2.0/networks", lambda: words):
        run = stack.deploy(template, parameters={"key": secret}).failed(words)
    assert "*" not in run.message


def test_fault_that_nova_cut_short_is_masked_in_drift_and_status(stack, sandbox, project):
    template = hot(parameters={"key": HIDDEN}, web=server("web", user_data=param("key")))
    stack.deploy(template, parameters={"key": KEY}).succeeded()
    row = sandbox.cloud[SERVERS][project.servers()["web"]["id"]]
    row |= {"vm_state": "error", "fault": {"code": 500, "message": f"Bad user data: {KEY}"[:255]}}
    runs = [
        stack.call("stack", tags=["new"], flags=("--diff",)).failed("Bad user data"),
        info(stack, "drift", "events"),
    ]
    assert "CANARY" not in everything(*runs)


def on_hidden_networks(stack, **options):
    """One is the stack's own; a nested template names the other."""
    child = hot(
        parameters={"outer": HIDDEN | {"default": "private"}, "own": {"type": "string"}},
        web=server("web", networks=[{"network": param("own")}, {"network": param("outer")}]),
        outputs={"networks": attr("web", "networks")},
    )
    template = hot(
        parameters={"name": HIDDEN},
        net=resource("Neutron::Net", name=param("name")),
        subnet=resource("Neutron::Subnet", network=ref("net"), cidr="192.168.24.0/24"),
        child=resource("child.yaml", ["subnet"], own=ref("net")),
        copy=resource("Heat::Value", value=attr("child", "networks")),
    )
    return stack.deploy(template, files={"child.yaml": child}, parameters={"name": "CANARY-net"}, **options)


def test_hidden_networks_keep_their_addresses_and_not_their_names(stack, project):
    runs = [on_hidden_networks(stack).succeeded(), on_hidden_networks(stack).unchanged(), info(stack)]
    held = [addresses[0] for _, _, addresses, *_ in project.interfaces("web")]
    for [web] in (runs[0].returned["servers"], runs[2].returned["stacks"][0]["servers"]):
        assert sorted(entry["addr"] for [entry] in web["addresses"].values()) == sorted(held)
    runs.append(on_hidden_networks(stack, replace=["copy", "child/web"], flags=("--check", "--diff")).succeeded())
    shown = everything(*runs, info(stack, "drift"))
    assert "CANARY" not in shown and "private" not in shown


def test_inventory_takes_the_address_from_a_hidden_network(playbook, stack, tmp_path):
    [web] = on_hidden_networks(stack).succeeded().returned["servers"]
    _, [second] = web["addresses"].values()
    source = tmp_path / "hearth.yml"
    source.write_text(json.dumps({"plugin": "hearth.openstack.stacks", "network": "private"}))
    printed = playbook.command("ansible-inventory", "-i", str(source), "--list").succeeded().printed
    listed = json.JSONDecoder().raw_decode(printed[printed.index("{\n") :])[0]
    assert second["addr"] in json.dumps(listed["_meta"]["hostvars"]["app.child.web"]["ansible_host"])
    assert "CANARY" not in printed and "private" not in json.dumps(listed)


def test_hidden_address_of_a_port_is_masked_in_servers(stack):
    template = hot(
        parameters={"ip": HIDDEN},
        net=resource("Neutron::Net"),
        subnet=resource("Neutron::Subnet", network=ref("net"), cidr="192.168.24.0/24"),
        port=port(ref("net"), fixed_ips=[{"subnet": ref("subnet"), "ip_address": param("ip")}]),
        web=server("web", networks=[{"port": ref("port")}]),
    )
    runs = [stack.deploy(template, parameters={"ip": "192.168.24.77"}).succeeded(), info(stack)]
    runs.append(stack.call("server_replace", server="web", flags=("--check", "--diff")).succeeded())
    assert "24.77" not in everything(*runs)


def test_drift_does_not_turn_an_id_back_into_its_hidden_name(stack, project):
    network = project.cloud.network
    group = network.create_security_group(name="CANARY-group")
    template = hot(
        parameters={"name": HIDDEN},
        guarded=port(security_groups=[param("name")]),
        bare=port(name="bare", security_groups=[]),
    )
    stack.deploy(template, parameters={"name": "CANARY-group"}).succeeded()
    [bare] = project.network("ports", name="bare")
    network.update_port(bare["id"], security_group_ids=[group.id])
    runs = [info(stack, "drift"), stack.call("stack", drift="strict", flags=("--diff",)).succeeded()]
    stack.delete().succeeded()
    network.delete_security_group(group.id)
    assert runs[1].actions() == {"bare": "update"} and "CANARY" not in everything(*runs)


def test_bundle_masks_a_hidden_value_wherever_yaml_repeats_it(stack):
    template = """
        heat_template_version: 2021-04-16
        description: &early CANARY1
        parameters:
          base: {type: json, default: &base {user: CANARY2, pin: 41}}
          first: {type: string, hidden: true, default: *early}
          second: &schema {type: string, hidden: true, default: &late CANARY3}
          third: {<<: *schema, hidden: false}
          pin: {type: number, hidden: true, default: &pin 42}
          login: {type: json, hidden: true, default: &login {<<: *base, more: [CANARY4]}}
          choice: {type: string, hidden: true, constraints: [allowed_values: [CANARY5, CANARY6]]}
          plain: {type: string}
          size: {type: number, default: 7}
        resources:
          child: {type: child.yaml, properties: {key: {get_file: key.pem}}}
          none:
            type: OS::Heat::None
            properties: {a: *late, b: *pin, c: *login, d: {<<: *login, e: visible}, *late : f}
    """.replace("\n        ", "\n")
    environment = "parameters: {plain: &both CANARY5, choice: *both}"
    files = {"child.yaml": hot(parameters={"key": HIDDEN}), "key.pem": "CANARY7"}
    stack.deploy(template, environment, files).succeeded()
    shown = json.dumps(info(stack, "bundle").returned["stacks"][0]["bundle"]["files"])
    assert "CANARY" not in shown and "41" not in shown and "42" not in shown
    assert "e: visible" in shown and "default: 7" in shown and "type: string" in shown


UNSEEN = "\x1b[2J\r\x9b\u202e"


def is_harmless(run) -> bool:
    return not [each for each in ("\x1b[2J", "\x9b", "\u202e") if each in run.printed]


def test_line_break_in_a_name_forges_no_line_of_a_message(stack):
    for broken in (resource("Heat::TestResource", fail=True), resource("Neutron::Net", colour="red")):
        assert "\n" not in stack.deploy(hot(**{"a\nforged": broken})).failed("forged").message


@pytest.mark.slow
def test_names_do_not_steer_the_terminal_through_a_failed_verification(playbook):
    files = {
        "main.yaml": json.dumps(hot(**{f"web{UNSEEN}": server("web")})),
        "verify.yml": [{"ansible.builtin.fail": {"msg": "{{ hearth_new_hosts | first }} is unwell"}}],
    }
    assert is_harmless(
        role(playbook, "deploy", template="main.yaml", verify="verify.yml", files=files).failed("unwell")
    )


def test_names_do_not_steer_the_terminal_through_a_failed_run(playbook):
    template = hot(**{f"probe{UNSEEN}": resource("Heat::TestResource", fail=True)}) | {"description": UNSEEN}
    run = role(playbook, "deploy", template="main.yaml", files={"main.yaml": json.dumps(template)})
    assert is_harmless(run.failed("probe"))


def test_names_do_not_steer_the_terminal_through_the_drift_role(playbook, stack, project):
    name, firewall = f"app{UNSEEN}", resource("Neutron::SecurityGroup", name="fw", description="ours")
    stack.deploy(hot(**{f"fw{UNSEEN}": firewall}), name=name).succeeded()
    [made] = project.network("security_groups", name="fw")
    project.cloud.network.update_security_group(made["id"], description=UNSEEN)
    run = role(playbook, "drift", name="")
    stack.delete(name=name).succeeded()
    assert is_harmless(run.failed("drifted"))


def test_hidden_name_that_is_an_id_shows_in_no_permit_and_in_no_rollback(stack):
    options = {"parameters": {"name": "CANARY-box"}}
    box = resource("Swift::Container", name=param("name"))
    stack.deploy(hot(parameters={"name": HIDDEN}, box=box), **options).succeeded()
    deleted = stack.deploy(hot()).succeeded()
    kept = hot(parameters={"name": HIDDEN}, box=box | {"deletion_policy": "Retain"})
    stack.deploy(kept, finalize=False, **options).succeeded()
    undone = stack.call("stack_rollback").succeeded()
    assert deleted.returned["changes"][0]["permits"] and "Retained" in undone.returned["not_undone"][0]
    assert "CANARY" not in everything(deleted, undone, info(stack, "events"))
