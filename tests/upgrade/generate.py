"""Has the first release run against a sandbox, and freezes what it leaves. See README.md."""

import base64
import contextlib
import gzip
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import HTTPServer
from pathlib import Path

from tests.sandbox.server import Sandbox
from tests.support.hot import attr, group, hot, param, port, ref, resource, server, site
from tests.support.playbook import ROOT, Run
from tests.support.project import Project, until
from tests.support.site import Site
from tests.support.type_cases import CASES, make_admin
from tests.support.web import OneImage
from tests.upgrade.freezer import FROZEN, as_text, freeze

RELEASE = "80806d7"
LIST_TYPES = """
from ansible_collections.hearth.openstack.plugins.module_utils.resources.registry import BY_NAME
from ansible_collections.hearth.openstack.plugins.module_utils.template.containers import CONTAINER_TYPES
print(*BY_NAME, *CONTAINER_TYPES)
"""
STRING = {"type": "string"}


class Released:
    """The stack `app` in a sandbox of its own, driven by ansible-playbook with the release's collection."""

    def __init__(self, collections: Path, sandbox: Sandbox) -> None:
        self.collections, self.sandbox, self.project = collections, sandbox, Project(Site(sandbox))

    def start(self, module: str, files: dict | None = None, **options) -> Run:
        home = Path(tempfile.mkdtemp(dir=self.collections.parent))
        task = {f"hearth.openstack.{module}": {"name": "app", **options}}
        play = [{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]
        for name, document in ((files or {}) | {"play.yml": play}).items():
            (home / name).write_text(document if isinstance(document, str) else json.dumps(document))
        command = ["env", f"ANSIBLE_COLLECTIONS_PATH={self.collections}", "ansible-playbook", "play.yml"]
        return Run(self.project, home, command)

    def begin(self, template: dict, files: dict | None = None, **options) -> Run:
        return self.start("stack", (files or {}) | {"main.yaml": template}, template="main.yaml", **options)

    def deploy(self, **inputs) -> dict:
        return self.begin(**inputs).finish().succeeded().outputs

    def rest(self) -> None:
        """Lets the cloud finish what it was asked for."""
        cloud = self.sandbox.cloud

        def at_rest() -> bool:
            with cloud.lock:
                cloud.catch_up()
                return not cloud._due

        until(at_rest)

    def save(self, name: str, **facts) -> None:
        self.rest()
        tables = freeze(self.sandbox)
        for pool in tables.get("neutron.SUBNET_POOLS", ()):
            if pool["name"].startswith("hearth-lock-"):
                # A dead run's lock, which must have run out by any clock.
                pool["description"] = pool["description"].replace(f" on {socket.gethostname()} ", " on controller ")
                pool["created_at"] = pool["updated_at"] = "2000-01-01T00:00:00Z"
        for row in tables.get("nova.SERVERS", ()):
            row["busy_until"] = 0  # in the past, by any clock
        project = {"id": self.project.id, "name": self.project.name}
        text = as_text({"release": RELEASE, "project": project, **facts, "cloud": tables}) + "\n"
        for content in (text, *unpacked_states(tables)):
            for local in (str(self.collections.parent), str(ROOT), f" on {socket.gethostname()} "):
                assert local not in content, f"{name} holds {local}: {content[content.find(local) - 200 :][:400]}"
        (FROZEN / f"{name}.json").write_text(text)
        print(f"{name}: {len(text) // 1000} kB")


def unpacked_states(tables: dict) -> Iterator[str]:
    for container in tables["swift.CONTAINERS"]:
        for stored in container["objects"].values():
            body = base64.b64decode(stored["data"].get("$base64", "")).partition(b"\n")[2]
            with contextlib.suppress(gzip.BadGzipFile):  # encrypted
                yield gzip.decompress(body).decode()


def balancer(family: str) -> dict:
    def part(kind, **properties):
        return resource(f"{family}::{kind}", **properties)

    return hot(
        lb=part("LoadBalancer", vip_subnet="private"),
        listener=part("Listener", loadbalancer=ref("lb"), protocol="HTTP", protocol_port=80),
        pool=part("Pool", listener=ref("listener"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
        member=part("PoolMember", pool=ref("pool"), address="10.0.0.50", protocol_port=80, subnet="private"),
        monitor=part("HealthMonitor", pool=ref("pool"), type="HTTP", delay=5, timeout=3, max_retries=2),
        policy=part("L7Policy", listener=ref("listener"), action="REJECT"),
        rule=part("L7Rule", l7policy=ref("policy"), type="PATH", compare_type="STARTS_WITH", value="/a"),
    )


def guest(name: str, command: str, handle: dict) -> dict:
    script = f"#!/bin/sh\n# lab guest\nhostname() {{ echo guest; }}\n{command}\n"
    return server(name, user_data={"str_replace": {"template": script, "params": {"HANDLE": handle}}})


def without_objects() -> dict:
    """The types that live in the state alone, and those that hold others."""
    signal = json.dumps({"Status": "SUCCESS", "Reason": "up", "UniqueId": "a", "Data": "done"})
    parts = [{"config": ref("script")}, {"config": ref("cloud_config")}]
    return {
        "script": resource("Heat::SoftwareConfig", config="#!/bin/sh\ntrue\n"),
        "structured": resource("Heat::StructuredConfig", config={"a": [1, "é"]}),
        "cloud_config": resource("Heat::CloudConfig", cloud_config={"password": ref("random")}),
        "mime": resource("Heat::MultipartMime", parts=parts),
        "configured": server("configured", user_data=ref("mime")),
        "delay": resource("Heat::Delay"),
        "test": resource("Heat::TestResource", value="x"),
        "random": resource("Heat::RandomString"),
        "value": resource("Heat::Value", value={"id": param("OS::stack_id"), "name": param("OS::stack_name")}),
        "none": resource("Heat::None"),
        "handle": resource("Heat::WaitConditionHandle"),
        "sender": guest("sender", """HANDLE --data-binary '{"data": "up"}'""", attr("handle", "curl_cli")),
        "ready": resource("Heat::WaitCondition", handle=ref("handle"), timeout=60),
        "cfn_handle": {"type": "AWS::CloudFormation::WaitConditionHandle"},
        "cfn_sender": guest("cfn-sender", f"curl -X PUT --data-binary '{signal}' 'HANDLE'", ref("cfn_handle")),
        "cfn_ready": {
            "type": "AWS::CloudFormation::WaitCondition",
            "properties": {"Handle": ref("cfn_handle"), "Timeout": 60},
        },
        "workers": group(2, server("worker%index%")),
        "pool": resource("Heat::AutoScalingGroup", min_size=1, max_size=3, resource=port()),
        "grow": resource(
            "Heat::ScalingPolicy",
            auto_scaling_group_id=ref("pool"),
            adjustment_type="change_in_capacity",
            scaling_adjustment=1,
        ),
        "chain": resource("Heat::ResourceChain", resources=["leaf.yaml", "leaf.yaml"]),
        "inner": resource("Heat::Stack", template={"get_file": "leaf.yaml"}),
        "cfn_inner": {"type": "AWS::CloudFormation::Stack", "properties": {"TemplateURL": "leaf.yaml"}},
    }


def types_in(documents) -> set[str]:
    return {each["type"] for document in documents for each in document["resources"].values()}


def every_type(stack: Released, supported: set[str]) -> None:
    make_admin(stack.project)
    with HTTPServer(("127.0.0.1", 0), OneImage) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = {"parameters": {"url": STRING | {"default": f"http://127.0.0.1:{web.server_port}/disk"}}}
        cases = [case for case in CASES if f"OS::{case.type}" in supported]
        nested = {case.type.replace("::", "-"): case.template(0) | url for case in cases}
        nested |= {"octavia": balancer("Octavia"), "lbaas": balancer("Neutron::LBaaS")}
        files = {f"{name}.yaml": document for name, document in nested.items()} | {"leaf.yaml": hot(port=port())}
        outputs = {
            "random": ref("random"),
            "value": attr("value", "value"),
            "said": attr("ready", "data"),
            "cfn_said": attr("cfn_ready", "Data"),
            "workers": attr("workers", "refs"),
            "pool": attr("pool", "refs"),
        }
        template = hot(outputs, **without_objects(), **{name: resource(f"{name}.yaml") for name in nested})
        missing = supported - types_in([template, *files.values(), RENEWED])
        assert not missing, f"no frozen stack has {sorted(missing)}"
        inputs = {"template": template, "files": files}
        with stack.project.guests():
            stack.deploy(**inputs)
        web.shutdown()
    # The state then holds a size that the template does not.
    stack.start("stack_scale", policy="grow").finish().succeeded()
    stack.save("every_type", inputs=inputs, outputs=stack.begin(**inputs).finish().unchanged().outputs)


# Every run replaces this type, so it has a stack of its own.
RENEWED = hot(handle=resource("Heat::UpdateWaitConditionHandle"))


def update_handle(stack: Released) -> None:
    stack.deploy(template=RENEWED)
    stack.save("update_handle", inputs={"template": RENEWED})


def encrypted(stack: Released) -> None:
    user_data = {"list_join": [" ", [param("password"), ref("token")]]}
    template = hot(
        {"token": ref("token"), "key": {"digest": ["sha256", attr("key", "private_key")]}},
        {"password": STRING | {"hidden": True}},
        token=resource("Heat::RandomString"),
        key=resource("Nova::KeyPair", name="key", save_private_key=True),
        web=server("web", key_name=ref("key"), user_data=user_data),
    )
    inputs = {"template": template, "parameters": {"password": "hunter2"}, "state_passphrase": "correct horse"}
    stack.save("encrypted", inputs=inputs, outputs=stack.deploy(**inputs))


def typed_values(stack: Released) -> None:
    """The release converted these, and built a server from what came out."""
    given = {"share": ("number", param("share")), "code": ("string", 404), "on": ("boolean", "true")}
    words = {name.upper(): attr(name, "value") for name in given}
    template = hot(
        {name: attr(name, "value") for name in given},
        {"share": STRING | {"default": "0.1250"}},
        **{name: resource("Heat::Value", type=type, value=value) for name, (type, value) in given.items()},
        web=server("web", user_data={"str_replace": {"template": "SHARE CODE ON", "params": words}}),
    )
    stack.save("typed_values", inputs={"template": template}, outputs=stack.deploy(template=template))


def before_replacement(stack: Released) -> dict:
    """A server with a port of the template's, one of its own, a floating IP and a volume."""
    networks = [{"port": ref("port")}, {"network": "private"}]
    old, new = (site(networks=networks, user_data=version) for version in ("old", "new"))
    stack.deploy(template=old)
    floating = stack.project.network("floatingips")[0]
    return {"old": old, "new": new, "before": stack.project.picture(), "floating_port": floating["port_id"]}


def unfinalized(stack: Released) -> None:
    facts = before_replacement(stack)
    stack.deploy(template=facts["new"], finalize=False)
    assert len(stack.project.all_servers()) == 2
    stack.save("unfinalized", **facts)


def killed(stack: Released, name: str, call: str) -> None:
    """The cloud carries the call out; the run dies before it hears so."""
    facts, began = before_replacement(stack), time.time()
    with stack.project.faults({"call": call, "delay": 8}):
        run = stack.begin(facts["new"])
        until(lambda: stack.project.faulted(began) or not run.running())
        assert run.running(), run.printed()
        run.kill()
    stack.save(name, **facts)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        collections = Path(scratch, "collections")
        checkout = collections / "ansible_collections/hearth/openstack"
        checkout.mkdir(parents=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=checkout, check=True)
        supported = subprocess.check_output([sys.executable, "-E", "-c", LIST_TYPES], cwd=collections, text=True)
        stories = {
            "every_type": lambda stack: every_type(stack, set(supported.split())),
            "update_handle": update_handle,
            "encrypted": encrypted,
            "typed_values": typed_values,
            "unfinalized": unfinalized,
            "killed_at_detach": lambda stack: killed(stack, "killed_at_detach", "nova DELETE .*/os-interface/"),
            "killed_at_boot": lambda stack: killed(stack, "killed_at_boot", "nova POST .*/servers$"),
        }
        FROZEN.mkdir(exist_ok=True)
        for name in sys.argv[1:] or stories:
            with Sandbox() as sandbox:
                stories[name](Released(collections, sandbox))


if __name__ == "__main__":
    main()
