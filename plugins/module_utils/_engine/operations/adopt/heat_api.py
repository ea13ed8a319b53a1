"""Heat's stacks, as its API shows them. Nothing here writes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from ...cloud.client import Cloud
from ...cloud.endpoint import Body
from ...errors import HearthError
from ...model.markers import short_hash
from ...template.containers import STACK
from ...values import bare_id

_ANY_DEPTH = 100
_NOT_LIVE = ("INIT", "DELETE", "SUSPEND")


@dataclass(frozen=True)
class HeatStack:
    name: str
    id: str

    @property
    def path(self) -> str:
        return f"/stacks/{quote(self.name, safe='')}/{self.id}"


@dataclass(frozen=True)
class HeatResource:
    stack: HeatStack
    name: str
    type: str
    id: str
    """The physical id, which may be empty."""
    status: str
    reason: str
    created_at: str
    nested: HeatStack | None


@dataclass
class Tree:
    """One stack with all that is nested in it."""

    cloud: Cloud
    root: HeatStack
    facts: Body
    resources: dict[str, HeatResource] = field(default_factory=dict)
    """By address, each before what is inside it."""

    def get(self, part: str, stack: HeatStack | None = None) -> Any:
        """`template`, `environment` or `files`."""
        return self.cloud.orchestration.get(f"{(stack or self.root).path}/{part}") or {}

    def attribute(self, address: str, name: str) -> Any:
        resource = self.resources[address]
        path = f"{resource.stack.path}/resources/{quote(resource.name, safe='')}"
        return self.cloud.orchestration.get(path, params={"with_attr": name})["resource"]["attributes"].get(name)

    def outputs(self) -> dict[str, Any]:
        outputs = self.cloud.orchestration.get(self.root.path)["stack"].get("outputs") or []
        return {each["output_key"]: each.get("output_value") for each in outputs}

    def inside(self, stack: HeatStack | None) -> dict[str, HeatResource]:
        return {address: each for address, each in self.resources.items() if each.stack == stack}

    def identity(self) -> str:
        """A digest of which objects the stack holds."""
        return short_hash(json.dumps({address: each.id for address, each in self.resources.items()}, sort_keys=True))

    def version(self) -> str:
        """Changes with each update, also one of a hidden parameter alone."""
        return short_hash(self.identity(), self.facts.get("updated_time"))

    def troubles(self) -> list[str]:
        """Why the stack is not at rest and whole."""
        status = self.facts["stack_status"]
        if not _is_sound(status) or (status == "ROLLBACK_COMPLETE" and not self.resources):
            return [f"it is {status}"]
        return [f"{address} is {each.status}" for address, each in self.resources.items() if not _is_sound(each.status)]


def _is_sound(status: str) -> bool:
    return status.endswith("_COMPLETE") and not status.startswith(_NOT_LIVE)


def find(cloud: Cloud, name_or_id: str) -> HeatStack | None:
    if not cloud.has("orchestration"):
        raise HearthError(f"The cloud has no Heat in its catalog, so there is no stack '{name_or_id}' to take over.")
    for key, column in (("id", "id"), ("name", "stack_name")):
        query = {key: name_or_id, "show_nested": "true", "show_hidden": "true"}
        for each in cloud.orchestration.get("/stacks", params=query)["stacks"]:
            # An admin's list holds every project's stacks.
            is_ours = each.get("project", cloud.project_id) == cloud.project_id
            if is_ours and each[column] == name_or_id and each["stack_status"] != "DELETE_COMPLETE":
                return HeatStack(each["stack_name"], each["id"])
    return None


def facts_of(cloud: Cloud, stack: HeatStack) -> Body | None:
    """None once the stack is deleted."""
    reply = cloud.orchestration.find(stack.path, params={"resolve_outputs": "false"})
    return reply["stack"] if reply and reply["stack"]["stack_status"] != "DELETE_COMPLETE" else None


def read(cloud: Cloud, stack: HeatStack) -> Tree | None:
    facts = facts_of(cloud, stack)
    return Tree(cloud, stack, facts, dict(_resources(cloud, stack, ""))) if facts else None


def _linked(body: Body, relation: str) -> HeatStack | None:
    href = next((link["href"] for link in body["links"] if link["rel"] == relation), None)
    return HeatStack(*map(unquote, href.split("/")[-2:])) if href else None


def _resources(cloud: Cloud, root: HeatStack, prefix: str) -> Iterator[tuple[str, HeatResource]]:
    held: dict[HeatStack | None, list[Body]] = {}
    for body in cloud.orchestration.get(f"{root.path}/resources", params={"nested_depth": _ANY_DEPTH})["resources"]:
        held.setdefault(_linked(body, "stack"), []).append(body)

    def descend(stack: HeatStack, prefix: str) -> Iterator[tuple[str, HeatResource]]:
        for body in held.get(stack, ()):
            name, id, nested = (
                body["resource_name"],
                bare_id(body["physical_resource_id"] or ""),
                _linked(body, "nested"),
            )
            # To Heat, the stack of an OS::Heat::Stack is not a nested one.
            remote = find(cloud, id) if body["resource_type"] == STACK and id and not nested else None
            state = body["resource_status"], body.get("resource_status_reason") or "", body.get("creation_time") or ""
            address = prefix + name
            yield address, HeatResource(stack, name, body["resource_type"], id, *state, nested or remote)
            if remote:
                yield from _resources(cloud, remote, f"{address}/")
            elif nested:
                yield from descend(nested, f"{address}/")

    return descend(root, prefix)
