"""Software deployments: a config that runs on a server."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from ....cloud.call_errors import Interrupted
from ....cloud.endpoint import Body
from ....errors import HearthError, did_you_mean
from ....model.comparing import same
from ....model.facets import HasComparison, HasHealth, HasOrder, RunsOverSsh, Suspendable
from ....model.importer import Importer, Origin
from ....model.resource import Resource
from ....model.resource_type import Effect
from ....model.schema import Invalid, Prop, Properties
from ....state.notes import Saved
from ....state.records import Record
from ....state.schedule import Chore
from ....tasks import Waiting, wait_out
from ....template.nodes import NoSuchAttribute
from ....values import UNKNOWN, Unknown, is_known, reveal, secret_texts, taint
from ..state_only import StateOnly
from .answers import STANDARD_OUTPUTS, read_ssh_answer
from .delivery import Delivery, digest_of, disk_of, has_failed, run_that_counts, why_out_of_reach
from .entries import (
    COMPONENT,
    Software,
    check_inputs_are_given,
    own_inputs,
    replacing_inputs,
    software_of,
    takes_action,
)
from .hazards import check_reach, doubts, recorded_server
from .seeding import document_of

_ACTIONS = ("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME")
_TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL")


def _software(resource: Resource) -> Software | None:
    return software_of(resource, resource.properties["config"])


def _next_action(resource: Resource) -> str:
    """A run that is undone may have got as far as the DELETE of a deployment that now stays."""
    was_deleted = resource.data.get("run", {}).get("action") == "DELETE"
    return "CREATE" if resource.record.phase == "creating" or was_deleted else "UPDATE"


def _has_lost_its_disk(resource: Resource) -> bool:
    outlook, server = resource.outlook, recorded_server(resource)
    changing = set() if outlook.has_begun else outlook.changing.get(("server", resource.applied["server"]), set())
    is_same_server = server is not None and server.record.id == resource.applied["server"]
    is_rebuilt = bool(changing & {"image", "user_data"}) or disk_of(server) != resource.data.get("disk", 0)
    restore = server.restore if server else None
    if restore and restore.object_id == resource.applied["server"]:
        # A disk that comes back from a snapshot holds what was deployed on it.
        is_rebuilt = restore.copies[0].data.get("rebuilt_at", 0) != resource.data.get("disk", 0)
    return is_same_server and is_rebuilt


def _gets_another_server(resource: Resource) -> bool:
    server = recorded_server(resource)
    return server is not None and ("server", Unknown(server.record.address)) in resource.outlook.planned


class SoftwareDeployment(StateOnly, HasComparison, HasHealth, HasOrder, RunsOverSsh, Suspendable, Importer):
    name = "OS::Heat::SoftwareDeployment"
    properties = {
        "config": Prop(change="update"),
        "server": Prop(required=True),
        "input_values": Prop("map", "update", default={}),
        "actions": Prop("list", "update", default=["CREATE", "UPDATE"], item=Prop(choices=_ACTIONS), unordered=True),
        "name": Prop(change="update"),
        "signal_transport": Prop(default="CFN_SIGNAL", choices=_TRANSPORTS),
    }
    attributes = STANDARD_OUTPUTS
    has_own_attributes = True
    kept_when_remade = ("outputs",)
    # It has no object of its own, but a rollback that brings it back must run it as a create does.
    service = "compute"
    is_in_cloud = False
    # Its DELETE action needs the way between the server and Swift, or the controller.
    deleted_before = (
        *("floatingip", "router", "security_group_rule", "OS::Neutron::FloatingIPAssociation"),
        *("OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway", "OS::Cinder::VolumeAttachment"),
    )

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        return {"server": "its server gets a new disk"} if _has_lost_its_disk(resource) else {}

    def effect(self, resource: Resource) -> Effect:
        forcing = super().effect(resource).forcing
        if resource.record.phase == "creating":
            # Else the run that never ended would have to end first.
            forcing = set(resource.changed)
        elif self._replaces_on_change(resource):
            forcing |= resource.changed & {"config", "input_values"}
        return Effect("replace", forcing) if forcing else Effect()

    def _replaces_on_change(self, resource: Resource) -> bool:
        if not resource.changed & {"config", "input_values"}:
            return False
        new, old = _software(resource), software_of(resource, resource.applied["config"])
        if new is None or old is None or not is_known([new.inputs]):
            return new is None or (old is not None and isinstance(new.inputs, Unknown))
        names, values = replacing_inputs(new), resource.properties["input_values"]
        if isinstance(values, Unknown):
            return bool(names)
        before = {each["name"]: each["value"] for each in own_inputs(old, resource.applied["input_values"])}
        after = {each["name"]: each["value"] for each in own_inputs(new, values)}
        return any(name in before and not same(Prop("any"), before[name], after[name]) for name in names)

    def vet(self, resource: Resource) -> None:
        software, action = _software(resource), _next_action(resource)
        if software is None and isinstance(resource.properties["config"], str):
            raise Invalid("property config is not a software config of this stack", "config")
        if resource.undoing:
            return
        if software:
            check_inputs_are_given(resource, software)
        # A DELETE that can never run is refused now, while the template can still be put right.
        for each in (action, "DELETE") if action == "CREATE" else (action,):
            if takes_action(resource, software, each):
                check_reach(resource, software, each)
                for doubt in doubts(resource, software, each):
                    resource.context.warn(f"{resource.record.address}: {doubt}.")

    def _check_output(self, resource: Resource, name: str) -> None:
        software = _software(resource)
        names = software.output_names() if software else None
        if names is not None and name != "show" and name not in {*names, *resource.data.get("outputs", ())}:
            raise NoSuchAttribute(
                f"the config of {resource.record.address} has no output '{name}'.{did_you_mean(name, names)}"
            )

    def predict(self, resource: Resource, name: str | None) -> Any:
        if name is not None:
            self._check_output(resource, name)
        return UNKNOWN

    def altered_attributes(self, resource: Resource) -> set[str]:
        software = _software(resource)
        is_due = bool(resource.changed) or resource.record.phase == "changing"
        if not (is_due and takes_action(resource, software, _next_action(resource))):
            return set()
        names = software.output_names() if software else None
        return {"show", *(names or STANDARD_OUTPUTS), *resource.data.get("outputs", ())}

    def attribute(self, resource: Resource, name: str) -> Any:
        self._check_output(resource, name)
        outputs = resource.data.get("outputs", {})
        if name == "show":
            given = resource.declared
            return {"id": resource.id, "server_id": given["server"], "output_values": outputs}
        return outputs.get(name)

    def fault(self, resource: Resource) -> str | None:
        """Only for what a failed run left, which the next one then replaces."""
        is_unfinished = resource.record.phase == "creating"
        return "its config failed" if is_unfinished and has_failed(resource.data.get("run", {})) else None

    def reserve(self, resource: Resource) -> None:
        resource.data["disk"] = disk_of(recorded_server(resource))
        # An undo that cannot wait for new ones passes the old ones on.
        if not resource.undoing:
            resource.data.pop("outputs", None)

    def find(self, resource: Resource) -> list[Body]:
        return [self.create(resource)]

    def finish_create(self, resource: Resource) -> Waiting[None]:
        return Delivery(resource).carry_out("CREATE")

    def remember(self, resource: Resource) -> Saved:
        return {"outputs": copy.deepcopy(resource.data.get("outputs", {}))}

    def update(self, resource: Resource) -> Waiting[None]:
        # Others read the outputs anew, also in a later call of this run.
        resource.record.attributes = {}
        if resource.undoing and "outputs" in resource.saved:
            resource.data["outputs"] = resource.saved["outputs"]
        yield from Delivery(resource).carry_out(_next_action(resource))
        if resource.data.get("run", {}).get("action") == "DELETE":
            del resource.data["run"]

    def delete(self, resource: Resource) -> None:
        try:
            if self._runs_delete(resource, warns=True) and not self._was_left_out(resource):
                wait_out(Delivery(resource).carry_out("DELETE"))
        except HearthError as error:
            if not resource.undoing or isinstance(error, Interrupted):
                raise
            resource.context.warn(f"{resource.record.address} is removed by the rollback, although {error}.")
        server = recorded_server(resource)
        document = document_of(server) if server and server.object_id not in resource.outlook.doomed else None
        if document:
            document.publish(resource.id, None)

    def _runs_delete(self, resource: Resource, warns: bool = False) -> bool:
        software, run = _software(resource), resource.data.get("run", {})
        if software is None or not takes_action(resource, software, "DELETE"):
            return False
        reason = why_out_of_reach(resource)
        if reason and warns and "answer" not in (run_that_counts(resource, "DELETE") or {}):
            resource.context.warn(f"{resource.record.address}: its DELETE action was not run, as {reason}.")
        # A server that is deleted before it has said a word may have no agent at all.
        is_doomed = ("server", resource.properties["server"]) in resource.outlook.doomed
        is_unheard = resource.record.phase == "creating" and "answer" not in run
        return reason is None and not (is_doomed and (is_unheard or self._is_owed(resource)))

    def _is_owed(self, resource: Resource) -> bool:
        """An undo cannot pause, so its caller gets the work afterwards."""
        return resource.undoing and resource.context.deployments == "ssh"

    def _was_left_out(self, resource: Resource) -> bool:
        """Over SSH the action runs before the commit. The server may have been out of reach then."""
        over_ssh = resource.context.deployments == "ssh" and not resource.undoing
        if is_left_out := over_ssh and "answer" not in (run_that_counts(resource, "DELETE") or {}):
            resource.context.warn(f"{resource.record.address}: its DELETE action was not run, as no pause was left.")
        return is_left_out

    def needs_pause(self, resource: Resource, leaves: bool) -> bool:
        action = "DELETE" if leaves else _next_action(resource)
        if resource.context.deployments != "ssh" or resource.record.external:
            return False
        if leaves and (_has_lost_its_disk(resource) or _gets_another_server(resource)):
            return False
        runs = self._runs_delete(resource) if leaves else takes_action(resource, _software(resource), action)
        return runs and "answer" not in (run_that_counts(resource, action) or {})

    def take_leave(self, resource: Resource) -> None:
        if run_that_counts(resource, "DELETE") or self._runs_delete(resource):
            wait_out(Delivery(resource).carry_out("DELETE"))

    def chore(self, resource: Resource) -> Chore | None:
        run = resource.data.get("run", {})
        return Delivery(resource).chore() if run.get("by") == "ssh" and "answer" not in run else None

    def receive(self, resource: Resource, reply: Body) -> None:
        Delivery(resource).receive(reply)

    def failure_in(self, chore: Chore, reply: Body) -> str | None:
        return read_ssh_answer(reply, reveal(chore.entry)["outputs"], set()).get("failure")

    def can_suspend(self, resource: Resource) -> bool:
        software = _software(resource)
        actions = [action for action in ("SUSPEND", "RESUME") if takes_action(resource, software, action)]
        if not actions or why_out_of_reach(resource) is not None:
            return False
        if resource.context.deployments == "ssh":
            raise Invalid(f"its action {actions[0]} needs deployments: agent, as a suspend has no pauses")
        return True

    def can_resume(self, resource: Resource) -> bool:
        return True

    def suspend(self, resource: Resource) -> None:
        Delivery(resource).switch("SUSPEND")

    def resume(self, resource: Resource) -> None:
        Delivery(resource).switch("RESUME")

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        """Heat has none for a deployment that never ran."""
        return origin.id or resource.record.key

    def adopt(self, resource: Resource, origin: Origin) -> None:
        software = _software(resource)
        if software is None:
            raise Invalid("property config is not a software config of this stack", "config")
        shown = (origin.attribute("show") if origin.id else None) or {}
        secrets = secret_texts(resource.declared) | software.secrets
        resource.data["outputs"] = taint(shown.get("output_values") or {}, secrets)
        run = {"id": resource.id, "action": "CREATE", "digest": digest_of(resource), "by": "heat", "answer": {}}
        resource.data["run"] = run | {"of_component": software.group == COMPONENT}

    def quieting(self, record: Record) -> Properties:
        """Any update runs UPDATE. A component's own actions count for as long as it is named."""
        return {"actions": [], **({"config": None} if record.data["run"].get("of_component") else {})}

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        given = ((origin.attribute("show") if origin.id else None) or {}).get("input_values")
        # After an update that ran nothing, Heat still shows the values of the last run.
        if given is None or not takes_action(resource, _software(resource), "UPDATE"):
            return []
        return [(f"input_values of {resource.record.address}", resource.declared["input_values"], given)]

    def advice(self, resource: Resource) -> str | None:
        return (
            "The servers' agents still poll Heat, and a running agent cannot be led elsewhere. What is deployed stays "
            "as it is. To run a deployment on such a server again, or its DELETE action, use deployments: ssh; or "
            "replace the server, which gives it a new seed and runs all its deployments anew."
        )


class StructuredDeployment(SoftwareDeployment):
    name = "OS::Heat::StructuredDeployment"
    properties = SoftwareDeployment.properties | {
        "input_key": Prop(default="get_input"),
        "input_values_validate": Prop(default="LAX", choices=("LAX", "STRICT")),
    }
