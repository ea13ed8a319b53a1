"""Barbican's types together, and with Octavia. Each one's own life is in tests/support/cases/barbican.py."""

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key

from tests.sandbox.tap import Drop
from tests.scenarios.test_adopt import HIDDEN, Heat, adopt
from tests.scenarios.test_import import failing
from tests.scenarios.test_load_balancers import octavia as octavia
from tests.support.by_hand import importing
from tests.support.hot import attr, hot, param, ref, resource
from tests.support.stacks import InProcess
from tests.support.trust import preview
from tests.support.vault import Barbican, Certificate, binary, secret

FIRST, SECOND = "correct horse", "battery staple"
LOST = {"status": 504, "after": True}


@pytest.fixture
def barbican(project):
    project.need("key-manager")
    yield (observer := Barbican(project))
    assert observer.counts() == {}, "left behind after the stack was deleted"


def boxed(payload=FIRST, **more):
    box = resource("Barbican::GenericContainer", secrets=[{"name": "word", "ref": ref("word")}])
    outputs = {"url": ref("word"), "listed": attr("box", "secret_refs"), "box": attr("box", "container_ref")}
    return hot(outputs, word=secret(payload, **more), box=box)


def test_payload_is_never_shown_and_counts_as_data(stack, barbican, tmp_path):
    def template(payload):
        made = boxed(payload, expiration="2999-01-01T02:00:00+02:00")
        made["resources"]["copy"] = secret(attr("word", "decrypted_payload"))
        made["outputs"] |= hot({"copy": ref("copy"), "show": attr("word", "show")})["outputs"]
        return made

    options = {"flags": ("--diff", "-v"), "state_store": str(tmp_path / "store"), "state_passphrase": "long enough"}
    first = stack.deploy(template(FIRST), **options).succeeded()
    assert barbican.payload(first.outputs["copy"]) == FIRST.encode()
    assert first.outputs["listed"] == {"word": first.outputs["url"]}
    stack.deploy(template(FIRST), **options).unchanged()

    undone = stack.deploy(failing(template(SECOND)), **options).failed("late")
    assert barbican.payload(first.outputs["url"]) == FIRST.encode() and barbican.counts() == {
        "secret": 2,
        "container": 1,
    }
    second = stack.deploy(template(SECOND), **options).succeeded()
    assert {each["address"] for each in second.returned["changes"] if each["data_loss"]} == {"word", "copy"}
    stored = [file.read_text(errors="replace") for file in (tmp_path / "store").rglob("*") if file.is_file()]
    for text in (first.printed, undone.printed, second.printed, *stored):
        assert FIRST not in text and SECOND not in text
    stack.delete(**options).succeeded()


def test_namesakes_survive_lost_replies(stack, project, barbican):
    name = "a+b 100%"
    theirs = [barbican.store(name, FIRST), barbican("POST", "/secrets", {"name": name}).json()["secret_ref"]]
    template = hot(one=secret(FIRST, name=name), two=secret(SECOND, name=name))
    calls = ("POST /v1/secrets$", "POST .*/metadata$", "PUT /v1/secrets/")
    with project.faults(*(LOST | {"call": f"barbican {call}", "times": 2} for call in calls)):
        stack.deploy(template).succeeded()
    assert sum(call["fault"] for call in project.calls()) == 6
    ours = [each["id"] for each in barbican.all("secret") if each["id"] not in theirs]
    assert sorted(map(barbican.payload, ours)) == [SECOND.encode(), FIRST.encode()]
    stack.delete().succeeded()
    for url in theirs:
        barbican("DELETE", url)


def test_secret_that_another_made_meanwhile_is_not_taken(stack, project, sandbox, barbican):
    def stop_the_run(call):
        if str(call) == "barbican POST /v1/secrets":
            run.cancel()
            raise Drop

    with sandbox.hooks(before=stop_the_run):
        (run := stack.start("stack", **stack.inputs(hot(it=secret(FIRST, name="tls"))))).finish().failed()
    theirs = [barbican.store("tls", FIRST) for _ in range(3)]
    with sandbox.tuned(page_size=2):
        stack.deploy(hot(it=secret(FIRST, name="tls"))).succeeded()
    assert barbican.counts() == {"secret": 4}
    stack.delete().succeeded()
    for url in theirs:
        barbican("DELETE", url)


def test_url_and_id_name_the_same_secret(stack, project, barbican, tmp_path):
    url = barbican.store("theirs", FIRST)
    id, other = url.rpartition("/")[2], InProcess(project, tmp_path, "other")
    importing(stack, boxed(SECOND), {"word": url}).failed("payload", "without being replaced")
    assert importing(stack, boxed(), {"word": url}).succeeded().outputs["listed"] == {"word": url}
    importing(other, boxed(), {"word": id}).failed("belongs to the stack 'app'")

    external = boxed()
    external["resources"]["word"] = {"type": "OS::Barbican::Secret", "external_id": url}
    assert "box" not in stack.deploy(external).succeeded().actions()
    parameters = {"url": {"type": "string", "constraints": [{"custom_constraint": "barbican.secret"}]}}
    by_parameter = hot(None, parameters, box=resource("Barbican::CertificateContainer", certificate_ref=param("url")))
    stack.deploy(by_parameter, parameters={"url": url}).succeeded()
    stack.deploy(by_parameter, parameters={"url": "theirs"}).succeeded()
    stack.delete().succeeded()
    assert barbican("GET", f"{url}/metadata").json() == {"metadata": {}}
    barbican("DELETE", url)
    stack.deploy(by_parameter, parameters={"url": url}).failed("main.yaml", "not found")


def test_retained_secret_in_use_and_lost_state(stack, barbican, tmp_path):
    template = hot({name: ref(name) for name in ("kept", "used")}, used=secret(), kept=secret())
    template["resources"]["kept"]["deletion_policy"] = "Retain"
    made, lost = stack.deploy(template).succeeded().outputs, {"state_store": str(tmp_path / "none")}
    consumer = {"service": "image", "resource_type": "image", "resource_id": "disk-1"}
    barbican("POST", f"{made['used']}/consumers", consumer)
    stack.delete().failed("used by image disk-1")
    barbican("DELETE", f"{made['used']}/consumers", consumer)
    stack.delete(lost_state="delete", **lost).succeeded()
    assert [each["id"] for each in barbican.all("secret")] == [made["kept"]]
    barbican("DELETE", made["kept"])


def test_keys_go_with_their_order(stack, barbican):
    def order(type, algorithm, bits, **more):
        return resource("Barbican::Order", type=type, algorithm=algorithm, bit_length=bits, **more)

    outputs = {name: attr("pair", name) for name in ("public_key", "private_key", "show")}
    template = hot(outputs | {"key": attr("key", "secret_ref")}, key=order("key", "aes", 256))
    template["resources"]["pair"] = order("asymmetric", "rsa", 1024, pass_phrase=FIRST)
    run = stack.deploy(template, flags=("--diff",)).succeeded()
    assert FIRST not in run.printed and "PRIVATE KEY" not in run.printed
    private = load_pem_private_key(run.outputs["private_key"].encode(), FIRST.encode())
    assert private.public_key() == load_pem_public_key(run.outputs["public_key"].encode())
    assert len(barbican.payload(run.outputs["key"])) == 32
    assert barbican.counts() == {"secret": 4, "container": 1, "order": 2}

    barbican("DELETE", run.outputs["key"])
    stack.deploy(template).failed("its key has expired or was deleted")
    assert len(barbican.payload(stack.deploy(template, drift="strict").succeeded().outputs["key"])) == 32
    assert all(each["data_loss"] for each in preview(stack, hot()).values())
    stack.deploy(hot(key=order("key", "rot13", 256))).failed("could not fill the order")
    assert barbican.counts() == {"secret": 4, "container": 1, "order": 2}


def test_what_barbican_cannot_keep_or_an_attribute_cannot_hold(stack, barbican):
    stack.deploy(hot(it=secret(expiration="2017-12-28 19:14:44"))).failed("main.yaml", "in the past")
    assert "y" * 20 not in stack.deploy(hot(it=secret("y" * 21_000))).failed("413").message
    copy = secret(attr("it", "decrypted_payload"))
    stack.deploy(hot(it=binary(b"\xff\xfe"), copy=copy)).failed("binary")
    assert barbican.counts() == {}


def https(certificate, other, key=None):
    refs = {"default_tls_container_ref": ref("box"), "sni_container_refs": [ref("bundle")]}
    return hot(
        {"box": ref("box"), "bundle": ref("bundle")},
        pem=secret(certificate.pem),
        key=secret(key or certificate.key),
        box=resource("Barbican::CertificateContainer", certificate_ref=ref("pem"), private_key_ref=ref("key")),
        bundle=binary(other.bundle),
        lb=resource("Octavia::LoadBalancer", vip_subnet="private"),
        listener=resource(
            "Octavia::Listener", loadbalancer=ref("lb"), protocol="TERMINATED_HTTPS", protocol_port=443, **refs
        ),
    )


@pytest.mark.timeout(900)
def test_tls_listener_gets_a_new_certificate_in_place(stack, barbican, octavia):
    def served():
        listener = octavia.one("listeners")
        return listener["id"], {
            "box": listener["default_tls_container_ref"],
            "bundle": listener["sni_container_refs"][0],
        }

    old, new, other = (Certificate(host) for host in ("a.example", "a.example", "b.example"))
    first = stack.deploy(https(old, other)).succeeded().outputs
    id = served()[0]
    assert served() == (id, first)
    stack.deploy(https(old, other)).unchanged()

    run = stack.deploy(https(new, other, key=old.key)).failed("Could not retrieve certificate")
    assert run.returned["stack"]["status"] == "ROLLBACK_COMPLETE" and served() == (id, first)
    second = stack.deploy(https(new, other)).succeeded()
    assert second.actions() == dict.fromkeys(("pem", "key", "box"), "replace") | {"listener": "update"}
    assert served() == (id, second.outputs) and barbican.counts() == {"secret": 3, "container": 1}

    # What the listener names by its URL stays, and so does what that lists.
    by_url = hot(**{name: https(new, other)["resources"][name] for name in ("lb", "listener")})
    by_url["resources"]["listener"]["properties"] |= {
        "default_tls_container_ref": second.outputs["box"],
        "sni_container_refs": [],
    }
    stack.deploy(by_url).succeeded()
    stack.delete().succeeded()
    assert barbican.counts() == {"secret": 2, "container": 1}
    for each in (*barbican.all("container"), *barbican.all("secret")):
        barbican("DELETE", each["id"])


@pytest.mark.lab_only
def test_taken_over_from_heat(stack, project, barbican):
    template, heat = boxed(param("text")) | {"parameters": {"text": HIDDEN}}, Heat(project)
    template["resources"]["key"] = resource("Barbican::Order", type="key", algorithm="aes", bit_length=128)
    template["resources"]["raw"] = binary(b"plain", algorithm="aes", expiration="2999-01-01")
    template["outputs"] |= hot({"key": attr("key", "secret_ref"), "order": ref("key")})["outputs"]
    made = heat.deploy(template, parameters={"text": FIRST})
    adopt(stack, secret_parameters={"text": SECOND}).failed("not the one")
    assert "deletes its keys too" in adopt(stack, release=True, secret_parameters={"text": FIRST}).succeeded().printed
    run = stack.deploy(template, parameters={"text": FIRST}).succeeded()
    assert heat.stacks() == [] and (run.actions(), run.outputs) == ({}, made)


@pytest.mark.parametrize(
    ("type", "properties", "words"),
    [
        ("Secret", {"payload_content_type": "text/plain"}, "needs payload"),
        ("Secret", {"payload": "abcd", "payload_content_type": "application/octet-stream"}, "need each other"),
        ("Secret", binary(b"x")["properties"] | {"payload": "abcde"}, "not base64"),
        ("Secret", {"payload": " "}, "is empty"),
        ("Secret", {"expiration": "soon"}, "ISO 8601"),
        ("RSAContainer", {"public_key_ref": "a"}, "needs private_key_ref"),
        ("GenericContainer", {"secrets": [{"name": name, "ref": "a"} for name in "xy"]}, "same secret twice"),
        ("Order", {"type": "key", "algorithm": "aes"}, "needs bit_length"),
        ("Order", {"type": "certificate", "subject_dn": "CN=a"}, "no longer takes orders for certificates"),
    ],
)
def test_mistake_is_named_with_no_cloud(stack, type, properties, words):
    inputs = stack.inputs(hot(it=resource(f"Barbican::{type}", **properties)))
    stack.call("template_info", name=None, cloud=None, **inputs).failed("main.yaml", words)
