"""Templates with wait conditions, and guests that run their shell commands."""

import json
import os
import subprocess

from tests.support.hot import attr, hot, ref, resource, server

HEADER = "#!/bin/sh\n# lab guest\n"
PATIENT = 120


def says(**signal):
    return f"NOTIFY --data-binary '{json.dumps(signal)}'\n"


def guest(name, script, notify=None, **properties):
    parts = {"NOTIFY": notify or attr("handle", "curl_cli"), "NAME": name}
    return server(name, user_data={"str_replace": {"template": HEADER + script, "params": parts}}, **properties)


def waiting(count=1, timeout=PATIENT, **resources):
    """The condition names no server: knowing the handle is what makes one a sender."""
    ready = resource("Heat::WaitCondition", handle=ref("handle"), timeout=timeout, count=count)
    defaults = {"handle": resource("Heat::WaitConditionHandle"), "ready": ready}
    return hot(**defaults | resources, outputs={"said": attr("ready", "data")})


def web(script, count=1, timeout=PATIENT, **properties):
    return waiting(count, timeout, web=guest("web", script, **properties))


def said(result):
    return json.loads(result.succeeded().outputs["said"])


def containers(project):
    """All but the state store."""
    if project.sandbox and not project.sandbox.settings.swift:
        return []
    names = (found.name for found in project.cloud.object_store.containers())
    return [name for name in names if name not in ("hearth", f"hearth-{project.id}")]


def guests(project):
    """Runs the user data of each server whenever it has booted from a new disk, with its console in the log."""
    booted = set()

    def play():
        for found in project.all_servers():
            if found["status"] == "ACTIVE" and (disk := (found["id"], found["image"]["id"])) not in booted:
                booted.add(disk)
                console = project.site.home / "data/consoles" / found["id"]
                script = project.user_data(found["id"]).replace(">/dev/console", f">>{console}")
                environment = {"PATH": os.environ["PATH"], "no_proxy": "127.0.0.1"}
                printed = subprocess.run(["sh", "-c", script], capture_output=True, timeout=60, env=environment).stdout
                project.write_console(found["id"], printed.decode(errors="replace"))

    return project.watching(play)


def cloudformation(handle_type):
    signal = json.dumps({"Status": "SUCCESS", "UniqueId": "ID", "Data": "done", "Reason": "ok"})
    script = "".join(f"curl -X PUT -H Content-Type: -d '{signal.replace('ID', id)}' 'NOTIFY'\n" for id in "ab")
    condition = {"Handle": ref("handle"), "Timeout": str(PATIENT), "Count": 2}
    return hot(
        handle={"type": handle_type},
        web=guest("web", script, ref("handle")),
        ready={"type": "AWS::CloudFormation::WaitCondition", "properties": condition},
        outputs={"said": attr("ready", "Data")},
    )
