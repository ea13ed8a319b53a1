"""What a plan can tell of a deployment that will not work."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....model.resource import Resource, resource_of
from ....model.schema import Invalid
from ....values import Unknown, is_secret
from .entries import UNGROUPED, Software
from .seeding import why_no_seed

OVER_SSH = ("script", "ansible")
_KINDS = ("server", "deployed_server")
_HOOKS = (
    *OVER_SSH,
    *("apply-config", "cfn-init", "chef", "docker-cmd", "docker-compose", "hiera", "json-file", "kubelet"),
    *("os-apply-config", "puppet", "salt"),
)
_FROM_HEAT = ("deploy_auth_url", "deploy_username", "deploy_password", "deploy_user_id", "deploy_queue_id")


def planned_server(deployment: Resource) -> Resource | None:
    found = (deployment.outlook.planned.get((kind, deployment.properties["server"])) for kind in _KINDS)
    return next(filter(None, found), None)


def recorded_server(deployment: Resource) -> Resource | None:
    record = next(filter(None, (deployment.index.find(kind, deployment.properties["server"]) for kind in _KINDS)), None)
    return resource_of(deployment.context, record) if record else None


def why_no_agent(server: Resource) -> str | None:
    """With the way out."""
    address = server.record.address
    if "agent" in server.data:
        return None
    if server.record.external:
        return f"{address} is external, so no agent on it polls this stack. Use deployments: ssh"
    if server.type.machine and (reason := why_no_seed(server)):
        return f"no agent on {address} can get it: {reason}. Change that, or use deployments: ssh"
    if server.record.id is None:
        return None
    return (
        f"{address} was booted without the seed that leads its agent to this stack: by Heat, by release 1.0.0, with "
        f"deployments: ssh or with another user_data_format. Name {address} in the option replace, or use "
        f"deployments: ssh, which needs no new server"
    )


def check_reach(deployment: Resource, software: Software | None, action: str) -> None:
    """Raises Invalid."""
    reference, server = deployment.properties["server"], planned_server(deployment) or recorded_server(deployment)
    if server is None and not isinstance(reference, Unknown):
        raise Invalid(
            "property server is not a server of this stack. For another machine, add an OS::Heat::DeployedServer",
            "server",
        )
    if deployment.context.deployments == "ssh":
        host = server.properties["name"] if server and not server.type.machine else None
        # It goes on the command line of ssh, where it must not pass for an option.
        if isinstance(host, str) and not re.fullmatch(r"\w[\w.:-]*", host, re.ASCII):
            raise Invalid("over SSH, the name of its DeployedServer must be the name of a host", "server")
        for tool, _ in software.tools(action) if software else ():
            if isinstance(tool, str) and tool not in OVER_SSH:
                raise Invalid(f"deployments: ssh runs the groups script and ansible, and not {tool}", "config")
    elif server and (reason := why_no_agent(server)):
        raise Invalid(reason, "server")


def doubts(deployment: Resource, software: Software | None, action: str) -> Iterator[str]:
    """What an image of the user's own may put right."""
    waits = deployment.properties["signal_transport"] != "NO_SIGNAL"
    by_agent, server = deployment.context.deployments == "agent", planned_server(deployment)
    hangs = "the run would wait until its timeout"
    for tool, config in software.tools(action) if software else ():
        if by_agent and waits and tool == UNGROUPED:
            yield f"its config has no group, so no hook of the agent takes it, and {hangs}. Give one, such as script"
        elif by_agent and waits and isinstance(tool, str) and tool not in _HOOKS and not is_secret(tool):
            yield f"Heat's agents have no hook for the group '{tool}'. Unless the image adds one, {hangs}"
        if tool == "script" and not isinstance(config, Unknown) and not str(config).startswith("#!"):
            yield "its script does not begin with #!, so the server cannot run it"
        if isinstance(config, str) and (used := [name for name in _FROM_HEAT if name in config]):
            yield f"its config uses {used[0]}, which only Heat gives"
    if server and server.type.machine and waits:
        if server.properties["ports"] == []:
            yield f"{server.record.address} has no network, so {hangs}"
        elif (status := (server.live or {}).get("status", "ACTIVE")) != "ACTIVE" and not server.data.get("gave_way"):
            yield f"{server.record.address} is {status}. Unless it is started, {hangs}"
