"""The lifecycle that a load balancer shares with its parts.

A change to any part makes the whole load balancer PENDING, and Octavia refuses other changes until that is over.
So each write holds the load balancer's lock, and waits for it to be idle.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from ...cloud.call_errors import Conflict
from ...cloud.endpoint import Body
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import Claim, HasHealth, HasOrder
from ...model.index import ObjectId
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ...values import UNKNOWN
from ..shared.rest import RestType
from .octavia_api import LOAD_BALANCERS, Objects, descendants, marker_tag

T = TypeVar("T")
_BUSY = re.compile("is immutable|Invalid state")

DESCRIPTION = Prop(change="update", default="", maximum=255)
PROJECT = Prop(api="project_id", lookup="project", literals=("",))
PORT_NUMBER = Prop("integer", required=True, minimum=1, maximum=65535)


def claim(*parts: Any) -> list[Claim]:
    """None while a part is not given, or is so unknown that it cannot be told from another."""
    return [] if None in parts or UNKNOWN in parts else [parts]


def parent_id(resource: Resource, name: str) -> str:
    """An object that exists is below the parent in its record, whichever the template names now."""
    return str((resource.record.id and resource.applied[name]) or resource.properties[name])


def balancer_above(context: Context, source: Objects, id: str) -> str | None:
    """Of a listener or a pool; None if that is gone."""
    body = context.cache.get(source, id)
    return str(body["loadbalancers"][0]["id"]) if body else None


def _lock_of(balancer: str) -> Hashable:
    return ("load balancer", balancer)


def _at_rest(body: Body | None) -> bool:
    return body is None or not body["provisioning_status"].startswith("PENDING")


def _failed(body: Body | None) -> bool:
    return body is not None and body["provisioning_status"] == "ERROR"


def _rested(context: Context, source: Objects, id: str) -> Body | None:
    body = context.cache.fetch(source, id)
    return (
        body
        if _at_rest(body)
        else context.cache.until(source, id, _at_rest, f"Octavia to finish with {source.singular} {id}")
    )


def _is_ours(context: Context, source: Objects, id: str) -> bool:
    if record := context.index.find(source.singular, id):
        return not record.external and record.deletion_policy == "Delete"
    # Where the state is lost, the marker tells.
    body = context.cache.fetch(source, id)
    return body is None or ((marker := marker_of(body)) is not None and marker.label == context.label)


def not_ours(context: Context, objects: Iterable[tuple[Objects, str]]) -> dict[ObjectId, str]:
    """Those that the stack may not delete."""
    return {(each.singular, id): f"{each.singular} {id}" for each, id in objects if not _is_ours(context, each, id)}


class OctaviaType(RestType, HasOrder, HasHealth):
    service = "load-balancer"
    endpoint: Objects
    probed = False
    extensions = {}
    set_by_parts: tuple[str, ...] = ()
    """The attributes that change when other resources come and go."""

    def source(self, resource: Resource) -> Objects:
        return self.endpoint

    def balancer(self, resource: Resource) -> str | None:
        """The id of the load balancer that it belongs to; None if something above it is gone."""
        raise NotImplementedError

    # ---- Reading

    def find(self, resource: Resource) -> list[Body]:
        source = self.source(resource)
        if source.described:
            return super().find(resource)
        found = source.search(resource.cloud, tags=marker_tag(resource.marker))
        return [body for body in found if marker_of(body) == resource.marker]

    def marked(self, context: Context) -> list[Body]:
        return []

    def fault(self, resource: Resource) -> str | None:
        return "Octavia has it in ERROR" if _failed(resource.live) else None

    def is_leaving(self, resource: Resource) -> bool:
        return bool(resource.body["provisioning_status"] == "PENDING_DELETE")

    def attribute(self, resource: Resource, name: str) -> Any:
        if name in self.set_by_parts:
            resource.refresh()
        return super().attribute(resource, name)

    def as_found(self, resource: Resource) -> Properties:
        found = super().as_found(resource)
        for name, prop in self.properties.items():
            wanted = resource.properties[name]
            if prop.lookup and prop.api == "":
                found[name] = wanted  # It was found below that parent.
            elif prop.lookup == name and f"{name}s" in resource.body:
                parents = [each["id"] for each in resource.body[f"{name}s"]]
                found[name] = wanted if wanted in parents else next(iter(parents), None)
        return found

    # ---- Writing

    def create_lock(self, resource: Resource) -> Hashable | None:
        balancer = self.balancer(resource)
        return _lock_of(balancer) if balancer else None

    def when_idle(self, resource: Resource, send: Callable[[], T], *, also_in_error: bool = False) -> T:
        context, balancer = resource.context, self.balancer(resource)
        if balancer is None:
            raise HearthError("its load balancer, listener or pool was deleted by someone else")
        with context.lock(_lock_of(balancer)):
            for _ in context.waiter.rounds(f"load balancer {balancer} to take a change"):
                if _failed(_rested(context, LOAD_BALANCERS, balancer)) and not also_in_error:
                    raise HearthError(
                        f"Octavia has load balancer {balancer} in ERROR, and takes no change to it. "
                        "Ask the cloud's operator for a failover, or name it in the option replace."
                    )
                try:
                    return send()
                except Conflict as conflict:
                    # Someone else got in first, or this very call did and its reply was lost. No other conflict passes.
                    if not _BUSY.search(conflict.words):
                        raise
        raise HearthError(f"load balancer {balancer} never took the change")

    def _outcome(self, resource: Resource) -> Body | None:
        """The object, once Octavia has finished with it."""
        if balancer := self.balancer(resource):
            with resource.context.lock(_lock_of(balancer)):
                _rested(resource.context, LOAD_BALANCERS, balancer)
        resource.live = _rested(resource.context, self.source(resource), resource.id)
        return resource.live

    def _with_marker(self, resource: Resource, body: Body) -> Body:
        if self.source(resource).described or not {"description", "tags"} & body.keys():
            return body
        marker = marker_of(body) if "description" in body else resource.marker
        tags = body["tags"] if "tags" in body else (resource.live or {}).get("tags")
        rest = {key: value for key, value in body.items() if key != "description"}
        return rest | {"tags": sorted({*(tags or ()), *([marker_tag(marker)] if marker else ())})}

    def send_create(self, resource: Resource) -> Body:
        source, body = self.source(resource), self._with_marker(resource, self.request(resource))
        return self._heard(resource, source.usual(source.create(resource.cloud, body)))

    def create(self, resource: Resource) -> Body:
        return self.when_idle(resource, lambda: self.send_create(resource))

    def finish_create(self, resource: Resource) -> None:
        self.await_outcome(resource)

    def await_outcome(self, resource: Resource) -> None:
        if self._outcome(resource) is None:
            raise HearthError("it was deleted by someone else")
        if _failed(resource.live):
            raise HearthError(f"Octavia put {self.source(resource).singular} {resource.id} in ERROR, with no reason")
        self._note_filled_in(resource)

    def put(self, resource: Resource, body: Body) -> None:
        source, fields = self.source(resource), self._with_marker(resource, body)
        self.when_idle(resource, lambda: source.update(resource.cloud, resource.id, fields))
        self.await_outcome(resource)

    def update(self, resource: Resource) -> None:
        if body := self.amendment(resource):
            self.put(resource, body)
        elif not _at_rest(resource.live):
            self.await_outcome(resource)

    def delete(self, resource: Resource) -> None:
        context, source, balancer = resource.context, self.source(resource), self.balancer(resource)
        if balancer is None or _rested(context, source, resource.id) is None:
            return
        # A load balancer in ERROR gives up no single part, but can be deleted whole.
        whole = source == LOAD_BALANCERS or (
            ("loadbalancer", balancer) in context.outlook.doomed
            and _failed(context.cache.fetch(LOAD_BALANCERS, balancer))
        )
        target = (LOAD_BALANCERS, balancer) if whole else (source, resource.id)
        _account_for_parts(context, *target)
        path, params = target[0].url(target[1]), {"cascade": "true"} if whole else None
        self.when_idle(
            resource, lambda: source.service(resource.cloud).delete(path, params=params), also_in_error=whole
        )
        if self._outcome(resource) is not None:
            raise HearthError(f"Octavia failed to delete {source.singular} {resource.id}, and gives no reason")


def _account_for_parts(context: Context, source: Objects, id: str) -> None:
    """Octavia deletes an object's parts along with it. All must be the stack's, and a rollback must know of them."""
    parts = list(descendants(context.cloud, source, id))
    if others := not_ours(context, parts):
        raise HearthError(
            f"Octavia would delete, along with {source.singular} {id}, what is not this stack's to delete: "
            f"{', '.join(others.values())}. Remove that first."
        )
    for below, part in parts:
        if (known := context.index.find(below.singular, part)) and known.saved is None and not known.retired:
            with context.lock(known.key):
                record = context.index.find(below.singular, part) or known
                context.save(replace(record, saved=record.saved or {"observed": {}}))
