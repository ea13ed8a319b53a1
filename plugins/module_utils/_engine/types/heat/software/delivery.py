"""Has a deployment's config run on its server, once for each action, whatever interrupts the engine.

`data["run"]` is the last run: its `id`, its `action`, a `digest` of the properties, and `by`, which is `agent` or
`ssh`. It is saved before the server can learn of it, and a server runs no id twice. `answer` is what came back, and
`ended` says that the engine has acted on that.
"""

from __future__ import annotations

import uuid

from ....cloud.call_errors import TimedOut
from ....cloud.endpoint import Body
from ....errors import HearthError
from ....model.comparing import fingerprint
from ....model.facets import Postponed
from ....model.markers import short_hash
from ....model.resource import Resource
from ....model.schema import Prop
from ....state.schedule import Chore
from ....tasks import Waiting, wait_out
from ....values import secret_texts, taint
from .agent_document import AgentDocument
from .answers import read_answer, read_ssh_answer
from .entries import Software, entry_of_run, software_of, takes_action
from .hazards import check_reach, recorded_server
from .seeding import document_of

_ROUNDS_PER_LOOK = 6


def digest_of(resource: Resource) -> str:
    return short_hash(fingerprint(Prop("any"), resource.properties))


def disk_of(server: Resource | None) -> int:
    return server.data.get("rebuilt_at", 0) if server else 0


def has_failed(run: Body) -> bool:
    return "failure" in run.get("answer", {}) and bool(run.get("ended"))


def run_that_counts(resource: Resource, action: str) -> Body | None:
    """The last run, if it has done this work or may still do it."""
    run = resource.data.get("run")
    if not run or has_failed(run) or run["digest"] != digest_of(resource):
        return None
    is_within_reach = "answer" in run or run["by"] == resource.context.deployments
    is_alike = run["action"] == action or {run["action"], action} == {"CREATE", "UPDATE"}
    return run if is_within_reach and is_alike else None


def _has_successor(resource: Resource) -> bool:
    """The DELETE of a run that failed would take away what a later one has set up."""
    own = resource.record
    return any(
        each.address == own.address and each.key != own.key and not each.retired for each in resource.index.records()
    )


def why_out_of_reach(resource: Resource) -> str | None:
    """Why no DELETE can run. Empty where that goes without saying."""
    server = recorded_server(resource)
    if server is None or server.record.phase == "gone" or server.data.get("gave_way"):
        return ""
    if disk_of(server) != resource.data.get("disk", 0) or server.type.look(server) is None:
        return ""
    run = resource.data.get("run", {})
    if resource.record.phase == "creating" and (not run or _has_successor(resource)):
        return ""
    document = document_of(server)
    if run.get("silent") and run["action"] != "DELETE" and not (document and document.reply(run["id"]) is not None):
        return f"{server.record.address} has not answered the last run"
    if resource.context.deployments == "agent" and "agent" not in server.data:
        return f"no agent on {server.record.address} polls this stack"
    status = (server.type.look(server) or {}).get("status", "ACTIVE")
    return None if status == "ACTIVE" else f"{server.record.address} is {status}"


class Delivery:
    def __init__(self, resource: Resource) -> None:
        self._resource, self._context, self._data = resource, resource.context, resource.data
        self._server = recorded_server(resource)
        self._document = document_of(self._server) if self._server else None
        software = software_of(resource, resource.properties["config"])
        if software is None:
            raise HearthError("property config is not a software config of this stack")
        self._software: Software = software
        self._secrets = secret_texts(resource.declared) | software.secrets

    def carry_out(self, action: str) -> Waiting[None]:
        resource = self._resource
        if not takes_action(resource, self._software, action):
            return
        run = run_that_counts(resource, action) or self._begin(action)
        if "answer" not in run:
            run["answer"] = self._by_ssh(run) if run["by"] == "ssh" else (yield from self._by_agent(run))
        self._end(run)

    def switch(self, action: str) -> None:
        """For SUSPEND and RESUME. One that is left out still ends the other's run, which is due again next time."""
        run = self._data.get("run", {})
        if takes_action(self._resource, self._software, action) and self._context.deployments == "agent":
            wait_out(self.carry_out(action))
        elif run.get("action") in {"SUSPEND", "RESUME"} - {action}:
            run["digest"] = ""
            self._resource.save()

    def receive(self, reply: Body) -> None:
        """From the caller, who has run it over SSH."""
        run = self._data["run"]
        run["answer"] = read_ssh_answer(reply, self._software.outputs, self._secrets)
        run["silent"] = "deploy_trouble" in reply

    def chore(self) -> Chore:
        run, server = self._data["run"], self._target()
        entry = entry_of_run(self._resource, self._software, run["id"], run["action"], None)
        [(entry["group"], config), *_] = self._software.tools(run["action"])
        entry["config"] = entry["config"] if entry["group"] == self._software.group else config or ""
        host = None if server.type.machine else server.name
        record = self._resource.record
        return Chore(
            run["id"], record.address, record.type, run["action"], server.id, host, taint(entry, self._secrets)
        )

    def _target(self) -> Resource:
        if self._server is None:
            raise HearthError("property server is not a server of this stack")
        return self._server

    def _begin(self, action: str) -> Body:
        check_reach(self._resource, self._software, action)
        last = self._data.get("run", {})
        run = {"id": str(uuid.uuid4()), "action": action, "digest": digest_of(self._resource)}
        # An undo must not sit out a second timeout for a server that has just let one pass.
        doubted = {"silent": True} if last.get("silent") and self._resource.undoing else {}
        self._data["run"] = begun = run | {"by": self._context.deployments} | doubted
        self._resource.save()
        return begun

    def _by_ssh(self, run: Body) -> Body:
        if not self._resource.undoing:
            raise Postponed("it must run over SSH, and the run has no pause for that. Run the task again")
        run.pop("silent", None)
        self._context.owe(self.chore())
        self._context.warn(
            f"{self._resource.record.address}: the rollback leaves its {run['action']} action to the role, which "
            f"runs it over SSH. If no role is at work, run the role rollback."
        )
        return {}

    def _by_agent(self, run: Body) -> Waiting[Body]:
        resource, document, address = self._resource, self._document, self._target().record.address
        if document is None:
            raise HearthError(f"no agent on {address} polls this stack")
        waits = resource.properties["signal_transport"] != "NO_SIGNAL"
        url = document.reply_url(run["id"]) if waits else None
        document.publish(resource.id, entry_of_run(resource, self._software, run["id"], run["action"], url))
        if waits and resource.undoing and run.get("silent"):
            self._context.warn(
                f"{resource.record.address}: the rollback did not wait for {address}, which has not answered. "
                f"If its agent comes back, it runs the config with the old inputs."
            )
            return {}
        return (yield from self._await(document, run)) if waits else {}

    def _await(self, document: AgentDocument, run: Body) -> Waiting[Body]:
        server, waiter = self._target(), self._context.waiter
        if not self._resource.undoing:
            waiter.be_impatient()
        document.check_readable()
        try:
            for number, nap in enumerate(waiter.naps(f"the agent of {server.record.address}"), 1):
                yield from nap
                if (body := document.reply(run["id"])) is not None:
                    run.pop("silent", None)
                    return read_answer(body, self._software.outputs, self._secrets)
                if number % _ROUNDS_PER_LOOK == 0 and server.refresh() is None:
                    return {} if run["action"] == "DELETE" else {"failure": "the server was deleted meanwhile"}
        except TimedOut:
            run["silent"] = True
            raise TimedOut(self._why_silent(server, run)) from None
        return {}

    def _why_silent(self, server: Resource, run: Body) -> str:
        address, status = server.record.address, (server.live or {}).get("status", "ACTIVE")
        group = next((tool for tool, _ in self._software.tools(run["action"])), self._software.group)
        has_answered = any(
            each.properties.get("server") == server.id and each.data.get("run", {}).get("by") == "agent"
            for each in self._context.index.records()
            if each.data.get("outputs")
        )
        causes = (
            f"it has no hook for the group {group}; the config is still running; the server rebooted in the middle "
            f"of it; it printed more than 900 kB, which Heat's agent cannot send; or Swift was away when it ended"
        )
        if status != "ACTIVE":
            causes = f"The server is {status}"
        elif has_answered:
            causes = f"The agent has answered before, so probably {causes}"
        else:
            causes = (
                f"The agent has never answered, so probably the image has no os-collect-config (deployments: ssh "
                f"needs none), or the server cannot reach the object store. Otherwise {causes}"
            )
        return (
            f"timed out waiting for the agent of {address} ({server.id}) to answer {run['action']}. {causes}. "
            f"See the log of os-collect-config on the server{self._way_out(run)}"
        )

    def _way_out(self, run: Body) -> str:
        is_stuck = run["action"] == "DELETE" and self._target().type.machine and not self._resource.undoing
        return ". To delete it without its DELETE action, stop the server first" if is_stuck else ""

    def _end(self, run: Body) -> None:
        resource, answer, address = self._resource, run["answer"], self._target().record.address
        heeded = resource.properties["signal_transport"] != "NO_SIGNAL" or run.get("silent")
        failure = answer.get("failure")
        if failure and not heeded:
            self._context.warn(f"{resource.record.address} has NO_SIGNAL, so the run goes on, but {failure}.")
        if failure and heeded:
            run["ended"] = True
        else:
            run["answer"] = {}
            if heeded and "outputs" in answer:
                self._data["outputs"] = self._data.get("outputs", {}) | answer["outputs"]
        resource.save()
        if self._document and run["by"] == "agent" and heeded:
            self._document.discard_reply(run["id"])
        if failure and heeded:
            raise HearthError(f"{run['action']} failed on {address}: {failure}{self._way_out(run)}")
