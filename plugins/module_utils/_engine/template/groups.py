"""Reads the properties of groups, chains and nested stacks, and makes the declarations of their members."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, conceal, leaves, reveal
from . import limits
from .coercion import to_boolean, to_string
from .containers import AUTOSCALING_GROUP, CHAIN, CONTAINER_TYPES, GROUP, STACK
from .declaration import Declaration, DeletionPolicy, Fields, deletion_policy, known_text
from .document import Document
from .evaluation import as_map, placed
from .loader import place_in
from .measure import Budget
from .nodes import Batches, Group
from .problems import Problem
from .scope import Reading, Written
from .sharing import shared_parameter

_MEMBER_KEYS = ("type", "properties", "metadata")
_AUTOSCALING_MEMBER_KEYS = (*_MEMBER_KEYS, "deletion_policy", "update_policy", "depends_on", "description")
_SIZE_KEYS = (
    *("count", "desired_capacity", "min_size", "max_size", "rolling_updates"),
    *("Size", "DesiredCapacity", "MinSize", "MaxSize"),
)


@dataclass(eq=False)
class Pattern:
    """What all the members are made from."""

    owner: Declaration
    type: str
    written: Written
    """The members' properties."""
    definition: Callable[[Reading], dict[str, Any]]
    index_var: str | None = None
    """A ResourceGroup's, which also leaves out the properties that are null."""
    deletion_policy: DeletionPolicy = "Delete"
    update_policy: Any = None
    has_metadata: bool = False

    def member(self, name: str, index: str | Unknown, depends_on: tuple[str, ...] = ()) -> Declaration:
        owner, address = self.owner, f"{self.owner.address}/{name}"

        def properties(reading: Reading) -> dict[str, Any]:
            with placed(owner.place, address):
                shared, indexed = reading.once(self, lambda: self._properties(reading))
                variable = self.index_var or ""
                return shared | {key: _indexed(shared[key], variable, index, reading.budget) for key in indexed}

        place = place_in(owner.place.file, self.written.data)
        return Declaration(
            name=name,
            address=address,
            type=self.type,
            place=place if place.line else owner.place,
            written=self.written,
            properties=properties,
            metadata=(lambda reading: self.definition(reading).get("metadata")) if self.has_metadata else None,
            update_policy=self.update_policy or {},
            depends_on=depends_on,
            deletion_policy=self.deletion_policy,
        )

    def _properties(self, reading: Reading) -> tuple[dict[str, Any], list[str]]:
        """With the keys that differ between members: the other values are shared, whatever their size."""
        given = as_map(self.definition(reading).get("properties"), "the members' properties")
        if self.index_var is None:
            return given, []
        given = {key: value for key, value in given.items() if value is not None and value != Secret(None)}
        return given, [
            key
            for key, value in given.items()
            if any(isinstance(leaf, str) and self.index_var in leaf for leaf in leaves(reveal(value)))
        ]


def _indexed(value: Any, variable: str, index: str | Unknown, budget: Budget) -> Any:
    if isinstance(value, str) and variable in value:
        budget.spend(characters=len(value))
        return value.replace(variable, index) if isinstance(index, str) else UNKNOWN
    if isinstance(value, list):
        budget.spend(len(value))
        return [_indexed(item, variable, index, budget) for item in value]
    if isinstance(value, dict):
        budget.spend(len(value))
        return {key: _indexed(item, variable, index, budget) for key, item in value.items()}
    return conceal(_indexed(value.value, variable, index, budget)) if isinstance(value, Secret) else value


def properties_of(resource: Declaration, reading: Reading) -> dict[str, Any]:
    return reading.once(resource, lambda: resource.properties(reading))


def read_pattern(resource: Declaration, type: str, now: Reading) -> Pattern:
    fields = Fields(resource, properties_of(resource, now), CONTAINER_TYPES[type][0])
    key = "resource_def" if type == GROUP else "resource"
    fields.require(key)
    member = fields.map(key, _MEMBER_KEYS if type == GROUP else _AUTOSCALING_MEMBER_KEYS)
    if "depends_on" in member.data:
        message = "as in Heat, depends_on inside `resource` has no effect: put it on the group"
        resource.written.scope.library.warn(str(Problem(message, fields.place(key))))
    pattern = Pattern(
        resource,
        member.text("type"),
        resource.written.part(key).part("properties"),
        lambda reading: as_map(properties_of(resource, reading).get(key), key),
        has_metadata=bool(member.data.get("metadata")),
    )
    with placed(fields.place(key), resource.address):
        pattern.deletion_policy = deletion_policy(member.data.get("deletion_policy"), small_letters=False)
        pattern.update_policy = as_map(member.data.get("update_policy"), "update_policy")
    if type == GROUP:
        pattern.index_var = fields.get("index_var", to_string, "%index%")
        if len(pattern.index_var) < 3:
            raise fields.error("index_var", "must have a length of at least 3")
    return pattern


def read_group(resource: Declaration, type: str, now: Reading) -> Group:
    fields = Fields(resource, properties_of(resource, now), CONTAINER_TYPES[type][0])
    return _autoscaling_group(fields) if type == AUTOSCALING_GROUP else _resource_group(fields)


def size_of(fields: Fields, key: str, default: int) -> int:
    size = fields.whole(key, default)
    if size > limits.GROUP_MEMBERS:
        raise fields.error(key, f"is above the limit of {limits.GROUP_MEMBERS} members in a group")
    return size


def shared_size(resource: Declaration, key: str) -> str | None:
    own = {id(data): data for each in _SIZE_KEYS if (data := resource.written.part(each).data)}
    return shared_parameter(resource.written.part(key), list(own.values()))


def _batches(fields: Fields, key: str, *, rolling: bool) -> Batches | None:
    if key not in fields.data:
        return None
    policy = fields.map(key, ("max_batch_size", "pause_time", *(["min_in_service"] if rolling else [])))
    return Batches(
        policy.whole("max_batch_size", 1, 1), policy.number("pause_time", 0), policy.whole("min_in_service", 0)
    )


def read_policies(resource: Declaration, keeps_in_service: bool = True) -> tuple[Batches | None, Batches | None]:
    """For a create, and for an update."""
    policies = Fields(resource, dict(resource.update_policy), ("rolling_update", "batch_create"), ("update_policy",))
    creation = _batches(policies, "batch_create", rolling=False)
    return creation, _batches(policies, "rolling_update", rolling=keeps_in_service)


def _resource_group(fields: Fields) -> Group:
    resource = fields.resource
    removals: list[str] = []
    for entry in fields.items("removal_policies"):
        policy = Fields(resource, entry, ("resource_list",), ("removal_policies",))
        for item in policy.items("resource_list"):
            with placed(policy.place(""), resource.address):
                removals.append(known_text(str(item) if isinstance(item, int) else item, "resource_list") or "")
    mode = fields.get("removal_policies_mode", to_string, "append")
    if mode not in ("append", "update"):
        raise fields.error("removal_policies_mode", "must be append or update")
    creation, update = read_policies(resource)
    return Group(
        address=resource.address,
        place=resource.place,
        autoscaling=False,
        size=size_of(fields, "count", 1),
        removals=tuple(filter(None, removals)),
        removals_replace=mode == "update",
        batch_create=creation,
        rolling_update=update,
        shared_parameter=shared_size(resource, "count"),
    )


def _autoscaling_group(fields: Fields) -> Group:
    resource = fields.resource
    fields.require("min_size", "max_size")
    least, most = size_of(fields, "min_size", 0), fields.whole("max_size", 0)
    given = reveal(fields.data.get("desired_capacity")) is not None
    size = size_of(fields, "desired_capacity", least)
    if least > most:
        raise fields.error("min_size", "must not be greater than max_size")
    if not least <= size <= most:
        raise fields.error("desired_capacity", "must be between min_size and max_size")
    return Group(
        address=resource.address,
        place=resource.place,
        autoscaling=True,
        size=size,
        size_is_given=given,
        min_size=least,
        max_size=most,
        cooldown=max(0, fields.number("cooldown", 0, -(2**53))),
        rolling_update=_batches(fields, "rolling_updates", rolling=True),
        shared_parameter=shared_size(resource, "desired_capacity" if given else "min_size"),
    )


def read_chain(resource: Declaration, now: Reading) -> list[Declaration]:
    fields = Fields(resource, properties_of(resource, now), CONTAINER_TYPES[CHAIN][0])
    fields.require("resources")
    concurrent = fields.get("concurrent", to_boolean, False)
    written = resource.written.part("resource_properties")

    def definition(reading: Reading) -> dict[str, Any]:
        return {"properties": properties_of(resource, reading).get("resource_properties")}

    steps: list[Declaration] = []
    for number, item in enumerate(fields.items("resources")):
        with placed(fields.place("resources"), resource.address):
            pattern = Pattern(resource, known_text(item, "each type in resources") or "", written, definition)
        steps.append(pattern.member(str(number), "", () if concurrent or not steps else (steps[-1].address,)))
    return steps


def document_of_stack(resource: Declaration, type: str, now: Reading, region: str) -> Document:
    scope = resource.written.scope
    fields = Fields(resource, properties_of(resource, now), CONTAINER_TYPES[type][0])
    for key in ("timeout", "TimeoutInMinutes"):
        if fields.data.get(key):
            scope.library.warn(str(Problem(f"{key} has no effect: the run's own timeout applies", fields.place(key))))
    if type == STACK:
        _check_context(fields.map("context", ("region_name", "credential_secret_id", "ca_cert", "insecure")), region)
        return scope.library.inline_document(fields.text("template"), scope.document)
    url = fields.text("TemplateURL")
    if url not in scope.document.links:
        raise fields.error(
            "TemplateURL", "is wrong: " + scope.library.lacks(scope.document, url, fields.place("TemplateURL"))
        )
    return scope.library.document(scope.document.links[url])


def _check_context(context: Fields, region: str) -> None:
    if region and context.get("region_name", to_string, "") not in ("", region):
        raise context.error("region_name", f"must be this run's region, {region}: deploy a stack of its own there")
    for key, conversion in (("credential_secret_id", to_string), ("ca_cert", to_string), ("insecure", to_boolean)):
        if context.get(key, conversion, None):
            raise context.error(key, "is not supported: a nested stack uses the run's own connection")
