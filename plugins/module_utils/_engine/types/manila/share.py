"""Shared file systems."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ...cloud.call_errors import CloudError
from ...cloud.endpoint import Body, Source
from ...cloud.kinds import KINDS
from ...cloud.lost_replies import ensure
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasHealth
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import METADATA, NAME, Prop, Properties, text_map
from ...model.updates import value_to_send, values_given
from ...values import reveal
from .access_rules import ACCESS_RULES, RULES, check_rules, client_of, read_rules, set_rules
from .manila_type import DESCRIPTION, SHARES, Below, ManilaType

_LOCATIONS = Below("/shares/{}/export_locations", "export_locations", ("path",))
_BUSY = ("creating", "creating_from_snapshot", "extending", "shrinking", "deleting")
_ON_UPDATE = {"name": "display_name", "description": "display_description", "is_public": "is_public"}


def _rested(resource: Resource) -> Body | None:
    def at_rest(body: Body | None) -> bool:
        return body is None or body["status"] not in _BUSY

    if not at_rest(resource.refresh()):
        resource.live = resource.cache.until(SHARES, resource.id, at_rest, f"Manila to finish with share {resource.id}")
    return resource.live


def _failure(resource: Resource, verb: str) -> HearthError:
    words = f"Manila failed to {verb} it, and its status is {resource.body['status']}"
    with suppress(CloudError, IndexError):
        messages = SHARES.service(resource.cloud).get("/messages", params={"resource_id": resource.id})["messages"]
        words += f": {messages[0]['user_message']}"
    return HearthError(words)


class Share(ManilaType, HasHealth):
    name = "OS::Manila::Share"
    kind = "share"
    endpoint = SHARES
    holds_data = True
    deleted_before = ("share_network", "share_type")
    properties = {
        "share_protocol": Prop(
            required=True,
            choices=("NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS"),
            api="share_proto",
            canonical=str.upper,
        ),
        "size": Prop("integer", "update", required=True, minimum=1),
        "snapshot": Prop(lookup="share_snapshot", api="snapshot_id", origin=True),
        "name": NAME,
        "metadata": METADATA,
        "share_network": Prop(lookup="share_network", api="share_network_id"),
        "description": DESCRIPTION,
        "share_type": Prop(lookup="share_type"),
        "is_public": Prop("boolean", "update", default=False),
        "access_rules": ACCESS_RULES,
    }
    attributes = (
        *("availability_zone", "host", "export_locations", "share_server_id", "created_at", "status", "project_id"),
    )

    def prepare(self, properties: Properties, context: Context) -> Properties:
        check_rules(reveal(properties["access_rules"]))
        return properties

    def effect(self, resource: Resource) -> Effect:
        given, live = resource.properties, resource.live or {}
        # A template that begins to name the type which the share got by default changes nothing.
        forcing = super().effect(resource).forcing
        if forcing := {name for name in forcing if not live or given[name] != live[self.properties[name].api or name]}:
            return Effect("replace", forcing)
        size, now = given["size"], live.get("size", resource.applied["size"])
        if "size" not in resource.changed or size == now:
            return Effect()
        if isinstance(size, int) and isinstance(now, int) and size < now:
            return Effect(impossible={"size": f"a share cannot shrink from {now} GB to {size} GB"})
        return Effect(reversible=False, reason="a share cannot shrink again")

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        sources: list[Source] = [SHARES] if resource.record.external else [SHARES, RULES]
        return [(source, resource.id) for source in sources] if resource.record.id else []

    def read(self, resource: Resource) -> Properties:
        # Manila keeps scheduler hints under keys that begin so, and lets no member write them.
        metadata = {key: text for key, text in resource.body["metadata"].items() if not key.startswith("__")}
        return super().read(resource) | {"metadata": metadata, "access_rules": read_rules(resource)}

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "export_locations":
            return [each["path"] for each in _LOCATIONS.of(resource)]
        value = super().attribute(resource, name)
        return value if name == "show" or value is None else str(value)

    def fault(self, resource: Resource) -> str | None:
        """Not after a failed resize: the data is whole then, and a new share would lose it."""
        status = resource.body["status"]
        return f"the share's status is {status}" if status in ("error", "error_deleting") else None

    def is_leaving(self, resource: Resource) -> bool:
        return bool(resource.body["status"] == "deleting")

    def is_in_the_way(self, resource: Resource, name: str, item: Any) -> bool:
        rules = resource.properties[name]
        return isinstance(rules, list) and client_of(item) in (
            client_of(rule) for rule in rules if isinstance(rule, dict)
        )

    def create(self, resource: Resource) -> Body:
        request = self.request(resource) | {"metadata": text_map(resource.properties["metadata"])}
        # From 2.24 on the snapshot's share needs an extra spec, which Heat's types lack and its requests do without.
        return self._heard(
            resource, SHARES.create(resource.cloud, request, "2.23" if "snapshot_id" in request else None)
        )

    def finish_create(self, resource: Resource) -> None:
        if _rested(resource) is None or self.fault(resource):
            raise _failure(resource, "make")
        if resource.properties["access_rules"]:
            set_rules(self, resource)

    def put(self, resource: Resource, body: Body) -> None:
        if fields := {api: body[name] for name, api in _ON_UPDATE.items() if name in body}:
            super().put(resource, fields)

    def update(self, resource: Resource) -> None:
        _rested(resource)
        super().update(resource)
        if "metadata" in resource.changed:
            metadata = text_map(value_to_send(resource, "metadata"))
            SHARES.service(resource.cloud).put(f"{SHARES.url(resource.id)}/metadata", {"metadata": metadata})
        # A rule that an unfinished update left in error is no difference, as `read` leaves it out.
        tried = any(rules != resource.properties["access_rules"] for rules in values_given(resource, "access_rules"))
        if tried or "access_rules" in resource.changed:
            set_rules(self, resource)
        if "size" in resource.changed:
            self._extend(resource, resource.properties["size"])
        resource.refresh()

    def _extend(self, resource: Resource, size: int) -> None:
        def has_begun() -> bool:
            resource.refresh()
            return bool(resource.body["status"] == "extending" or resource.body["size"] >= size)

        if resource.body["size"] < size:
            self.act(resource, {"extend": {"new_size": size}}, has_begun)
            if _rested(resource) is None or resource.body["size"] < size:
                raise _failure(resource, "extend")

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        snapshots = KINDS["share_snapshot"].search(resource.cloud, share_id=resource.id)
        return {("share_snapshot", each["id"]): f"share snapshot {each['id']}" for each in snapshots}

    def delete(self, resource: Resource) -> None:
        def has_begun() -> bool:
            return resource.refresh() is None or self.is_leaving(resource)

        if _rested(resource) is not None:
            ensure(resource.waiter, partial(super().delete, resource), has_begun)
            if _rested(resource) is not None:
                raise _failure(resource, "delete")
