"""The server's side of the facet `Suspendable`."""

from __future__ import annotations

from ....errors import HearthError
from ....model.facets import Suspendable
from ....model.resource import Resource
from ....model.schema import Invalid
from .calls_to_nova import NovaServer, fault_of, is_idle, task_of
from .hosts import runs_on_metal

_NOT_RUNNING = ("SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "ERROR", "SOFT_DELETED")


def _switch(resource: Resource, action: str, before: str, after: str) -> None:
    nova = NovaServer(resource.context, resource.id)
    server = nova.read()
    server = server if is_idle(server) else nova.idle()
    if server["status"] == "ERROR":
        raise HearthError(fault_of(server))
    # In any other status it is there already, or someone has switched it off since the plan.
    if server["status"] != before:
        return
    earlier = nova.log.requests()
    server = nova.act({action: None}, lambda now: now["status"] == after or not is_idle(now))
    if server["status"] != after:
        raise HearthError(nova.log.failure_since(earlier, action) or f"Nova did not {action} it: {fault_of(server)}")


class ServerPower(Suspendable):
    def can_suspend(self, resource: Resource) -> bool:
        status = resource.body["status"]
        if status in _NOT_RUNNING:
            return task_of(resource.body) == "resuming"
        if status in ("VERIFY_RESIZE", "RESCUE"):
            raise Invalid(f"Nova suspends no server in status {status}. End its resize or its rescue first")
        if runs_on_metal(resource):
            raise Invalid("Nova cannot suspend a bare-metal server. Stop it first, and it is left alone")
        return task_of(resource.body) != "powering-off"

    def can_resume(self, resource: Resource) -> bool:
        return resource.body["status"] == "SUSPENDED" or task_of(resource.body) == "suspending"

    def suspend(self, resource: Resource) -> None:
        _switch(resource, "suspend", "ACTIVE", "SUSPENDED")

    def resume(self, resource: Resource) -> None:
        _switch(resource, "resume", "SUSPENDED", "ACTIVE")
