"""Groups of software deployments: one deployment for each key of `servers`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..values import UNKNOWN, Secret
from . import limits
from .calls import follow
from .containers import CONTAINER_TYPES, DEPLOYMENT_GROUPS, ChainNode
from .declaration import Declaration, Fields
from .evaluation import NotKnown, as_map, placed
from .groups import properties_of, read_policies
from .nodes import Group
from .scope import Reading

_PLURALS = {f"{name}s": name for name in ("deploy_stdout", "deploy_stderr", "deploy_status_code")}


@dataclass(eq=False)
class DeploymentGroupNode(ChainNode):
    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        return follow(self.by_member(reading, [_PLURALS.get(name, name)]), path)

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return list(_PLURALS)


def _servers(resource: Declaration, reading: Reading) -> dict[str, Any]:
    def by_text() -> dict[str, Any]:
        with placed(resource.place_of("servers"), resource.address):
            given = as_map(properties_of(resource, reading).get("servers"), "servers")
        return {str(key): server for key, server in given.items()}

    return reading.once((resource, "servers"), by_text)


def read_deployments(resource: Declaration, type: str, now: Reading, exact: bool) -> list[Declaration]:
    """Unless `exact`, servers that a parameter will tell count as one."""
    fields = Fields(resource, properties_of(resource, now), CONTAINER_TYPES[type][0])
    fields.require("servers")
    if isinstance(fields.data["servers"], Secret):
        raise fields.error("servers", "cannot come from a hidden value, since every plan shows it")
    try:
        names, are_known = list(_servers(resource, now)), True
    except NotKnown as what:
        if exact or what.is_late:
            raise
        names, are_known = ["0"], False
    if len(names) > limits.GROUP_MEMBERS:
        raise fields.error("servers", f"is above the limit of {limits.GROUP_MEMBERS} members in a group")
    if any(not name or "/" in name or name.startswith("@") for name in names):
        raise fields.error("servers", "has keys that name resources: none may be empty, hold a / or begin with @")

    def member(name: str) -> Declaration:
        def properties(reading: Reading) -> dict[str, Any]:
            shared = {key: value for key, value in properties_of(resource, reading).items() if key != "servers"}
            return shared | {"server": _servers(resource, reading).get(name) if are_known else UNKNOWN}

        address = f"{resource.address}/{name}"
        return Declaration(name, address, DEPLOYMENT_GROUPS[type], resource.place, resource.written, properties)

    return list(map(member, names))


def batches_of(resource: Declaration, size: int) -> Group | None:
    """Only for its `update_policy`: it has no size of its own, and cannot be scaled."""
    creation, update = read_policies(resource, keeps_in_service=False)
    if creation is None and update is None:
        return None
    return Group(resource.address, resource.place, False, size, batch_create=creation, rolling_update=update)
