"""Stands in for os-collect-config and its hooks, and writes templates with software deployments.

No config is run. What a run does follows from its inputs: `exit` is its status, `stderr` and `stdout` are what it
prints, `reply` is sent as it is, and with `mute` nothing is sent. Each output gets `NAME of SERVER WORD`.
"""

import base64
import contextlib
import email
import json
from collections import defaultdict
from urllib.parse import unquote

import requests

from tests.sandbox.web import Reply
from tests.support.hot import attr, hot, ref, resource, server

SEED = "/var/lib/heat-cfntools/cfn-init-data"
ALWAYS = ["CREATE", "UPDATE", "DELETE"]


def node(name, **properties):
    return server(name, **{"user_data_format": "SOFTWARE_CONFIG"} | properties)


def script(text="#!/bin/sh\n", outputs=("said",), **properties):
    listed = [{"name": each} if isinstance(each, str) else each for each in outputs]
    return resource("Heat::SoftwareConfig", **{"group": "script", "config": text, "outputs": listed} | properties)


def deployment(on="web", config="config", after=None, kind="SoftwareDeployment", values=None, **properties):
    given = {"config": ref(config), "server": ref(on), "input_values": values or {}}
    return resource(f"Heat::{kind}", after, **given | properties)


def seed_of(user_data):
    with contextlib.suppress(ValueError, KeyError, TypeError, StopIteration):
        file = next(each for each in json.loads(user_data)["storage"]["files"] if each["path"] == SEED)
        return json.loads(unquote(file["contents"]["source"].removeprefix("data:,")))
    for part in email.message_from_string(user_data).walk():
        if part.get_filename() == "cfn-init-data":  # as Heat sends it
            return json.loads(part.get_payload(decode=True))
        if part.get_content_subtype() == "cloud-boothook" and "<<'SEED'" in part.get_payload():
            return json.loads(part.get_payload().split("<<'SEED'\n")[1].splitlines()[0])
    return None


def inputs_of(entry):
    return {each["name"]: each["value"] for each in entry["inputs"]}


def words_for(entry):
    inputs = inputs_of(entry)
    return " ".join(filter(None, [inputs["deploy_action"], inputs["deploy_resource_name"], inputs.get("word")]))


def reply_to(entry, name):
    inputs = inputs_of(entry)
    said = " ".join(filter(None, [name, inputs.get("word")]))
    outputs = {each["name"]: f"{each['name']} of {said}" for each in entry["outputs"] if not each["error_output"]}
    status = int(inputs.get(f"exit_on_{inputs['deploy_action']}", inputs.get("exit", 0)))
    streams = {"deploy_stdout": inputs.get("stdout", ""), "deploy_stderr": inputs.get("stderr", "")}
    return outputs | streams | {"deploy_status_code": status, "undeclared": "dropped"}


class Agents:
    """One for each disk of each ACTIVE server that has a seed, inside the block."""

    def __init__(self, project):
        self.project, self.outside = project, {}
        """`outside` has the URLs that machines outside the cloud poll, by name."""
        self.runs = defaultdict(list)
        """The entries that were run, by the server's id."""
        self._urls, self._ran, self._http = {}, set(), requests.Session()
        self._http.trust_env = False

    def __enter__(self):
        self._watching = self.project.watching(self.poll)
        self._watching.__enter__()
        return self

    def __exit__(self, *error):
        return self._watching.__exit__(*error)

    def journal(self, server):
        """By its id, or by the name of one that exists."""
        id = server if server in self.runs or "-" in server else self.project.servers()[server]["id"]
        return list(map(words_for, self.runs[id]))

    def url(self, id):
        if id not in self._urls:
            reply = self.project.admin.compute.get(f"/servers/{id}", microversion="2.3").json().get("server", {})
            seed = seed_of(base64.b64decode(reply.get("OS-EXT-SRV-ATTR:user_data") or "").decode())
            self._urls[id] = seed and seed["os-collect-config"]["request"]["metadata_url"]
        return self._urls[id]

    def document(self, url):
        reply = self._http.get(url, timeout=30)
        return reply.json() if reply.ok else {"deployments": []}

    def poll(self):
        for found in self.project.all_servers():
            if found["status"] == "ACTIVE" and (url := self.url(found["id"])):
                self._run(found["id"], found["name"], str(found["image"]), url)
        for name, url in list(self.outside.items()):
            self._run(name, name, "", url)

    def _run(self, id, name, disk, url):
        for entry in self.document(url)["deployments"]:
            if (id, disk, entry["id"]) in self._ran:
                continue
            self._ran.add((id, disk, entry["id"]))
            self.runs[id].append(entry)
            inputs = inputs_of(entry)
            if "deploy_signal_id" in inputs and not inputs.get("mute"):
                body = inputs.get("reply") or json.dumps(reply_to(entry, name))
                self._http.request(inputs["deploy_signal_verb"], inputs["deploy_signal_id"], data=body, timeout=30)


class OverSsh:
    """Does for `deployments: ssh` what the roles do, with the same made-up replies as `Agents`."""

    def __init__(self, stack):
        self.stack, self.rounds = stack, []
        """For each time that configs were run, their words, sorted."""
        self.runs, self._replies = defaultdict(list), {}

    def journal(self, server):
        return list(map(words_for, self.runs[server if "-" in server else self.stack.project.servers()[server]["id"]]))

    def run_due(self, store=True):
        due = self.stack.call("stack_deployments").succeeded().returned
        names, replies, words = {each["id"]: each["name"] for each in due["servers"]}, [], []
        for work in due["work"]:
            entries = json.loads(base64.b64decode(work["configs"]))
            for entry in (each for each in entries if each["id"] not in self._replies):
                self._replies[entry["id"]] = reply_to(entry, work["host"] or names[work["server"]])
                self.runs[work["server"]].append(entry)
                words.append(words_for(entry))
            answers = {each["id"]: self._replies[each["id"]] for each in entries if not inputs_of(each).get("mute")}
            answers = base64.b64encode(json.dumps(answers).encode()).decode()
            replies.append({"ids": work["ids"], "answers": answers, "msg": "SSH does not reach it"})
        self.rounds += [sorted(words)] if words else []
        return self.stack.call("stack_deployments", replies=replies) if store else None

    def call(self, module="stack", **options):
        """The last result. It takes no more pauses than the first has announced."""
        result = self.stack.call(module, **options)
        for _ in range(result.returned.get("pauses", 0) if result.ok else 0):
            if result.ok:
                assert result.returned["paused"], "it has paused less often than it announced"
                self._catch_up(result)
                self.run_due().succeeded()
                result = self.stack.call(module, **options, resume=result.returned["paused"]["token"])
        assert not (result.ok and result.returned["paused"])
        self._catch_up(result)
        return result

    def deploy(self, template, **options):
        return self.call(**self.stack.inputs(template), **{"deployments": "ssh"} | options)

    def _catch_up(self, result):
        for _ in range(result.returned.get("owed_deployments", 0)):
            self.run_due().succeeded()


def site(web=None, config=None, outputs=None, values=None, more=None, **properties):
    """The deployment `install` on the server `web`."""
    return hot(
        web=node("web", **web or {}),
        config=config or script(),
        install=deployment(values=values, **properties),
        **more or {},
        outputs=outputs or {"said": attr("install", "said")},
    )


def failing_after(address):
    return {"broken": resource("Heat::TestResource", [address], fail=True)}


class InstantAgents:
    """A hook of the sandbox, with no thread: each run has succeeded as soon as it is published."""

    def __init__(self):
        self.runs = defaultdict(dict)
        """By project and by id, the server, the action and the resource's name of each run."""

    def __call__(self, call):
        request = call.request
        if request.service != "swift" or "/hearth-deployments-" not in request.path:
            return None
        if request.method == "PUT" and request.path.endswith("/document") and call.status < 400:
            for entry in json.loads(request.data)["deployments"]:
                self.note(call.project, entry)
        is_reply = request.method == "GET" and "/reply-" in request.path and call.status == 404
        return Reply(200, b'{"said": "done"}') if is_reply else None

    def note(self, project, entry):
        inputs = inputs_of(entry)
        self.runs[project][entry["id"]] = tuple(
            inputs[f"deploy_{key}"] for key in ("server_id", "action", "resource_name")
        )

    def answer_over_ssh(self, stack, call=None):
        """Runs what is due as a role would, through `call` if that is given. False if a call fails."""
        call = call or stack.call
        due = call("stack_deployments")
        replies = []
        for work in due.returned.get("work", ()):
            for entry in json.loads(base64.b64decode(work["configs"])):
                self.note(stack.project.name, entry)
            answers = json.dumps({id: {"said": "done"} for id in work["ids"]})
            replies.append({"ids": work["ids"], "answers": base64.b64encode(answers.encode()).decode()})
        return due.ok and call("stack_deployments", replies=replies).ok


def documents(project):
    """The names of the containers of agents."""
    return [
        each.name for each in project.cloud.object_store.containers() if each.name.startswith("hearth-deployments-")
    ]
