"""The lifecycle that a load balancer shares with its parts.

A change to any part makes the whole load balancer PENDING, and Octavia refuses other changes until that is over.
So each write takes the load balancer's turn, and waits for it to be idle.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from ..cloud.errors import Conflict
from ..errors import HearthError
from ..values import UNKNOWN
from .base import Claim
from .collections import Body
from .markers import marker_of
from .octavia_api import LOAD_BALANCERS, Objects, descendants, marker_tag
from .rest import RestType
from .schema import Prop
from .subject import Subject
from .world import ObjectId, World

T = TypeVar("T")
_BUSY = re.compile("is immutable|Invalid state")

DESCRIPTION = Prop(change="update", default="", maximum=255)
PROJECT = Prop(api="project_id")
PORT_NUMBER = Prop("integer", required=True, minimum=1, maximum=65535)


def claim(*parts: Any) -> list[Claim]:
    """None while a part is not given, or is so unknown that it cannot be told from another."""
    return [] if None in parts or UNKNOWN in parts else [parts]


def parent_of(subject: Subject, name: str) -> str:
    """An object that exists is below the parent in its record, whichever the template names now."""
    return str((subject.record.id and subject.before[name]) or subject.properties[name])


def balancer_above(world: World, source: Objects, id: str) -> str | None:
    """Of a listener or a pool; None if that is gone."""
    body = world.get(source, id)
    return str(body["loadbalancers"][0]["id"]) if body else None


def _turn_of(balancer: str) -> Hashable:
    return ("load balancer", balancer)


def _at_rest(body: Body | None) -> bool:
    return body is None or not body["provisioning_status"].startswith("PENDING")


def _failed(body: Body | None) -> bool:
    return body is not None and body["provisioning_status"] == "ERROR"


def _rested(world: World, source: Objects, id: str) -> Body | None:
    body = world.fetch(source, id)
    return (
        body if _at_rest(body) else world.until(source, id, _at_rest, f"Octavia to finish with {source.singular} {id}")
    )


def _is_ours(world: World, source: Objects, id: str) -> bool:
    if record := world.record_with_id(source.singular, id):
        return not record.external and record.deletion_policy == "Delete"
    # Where the state is lost, the marker tells.
    body = world.fetch(source, id)
    return body is None or ((marker := marker_of(body)) is not None and marker.label == world.label)


def not_ours(world: World, objects: Iterable[tuple[Objects, str]]) -> dict[ObjectId, str]:
    """Those that the stack may not delete."""
    return {
        (source.singular, id): f"{source.singular} {id}" for source, id in objects if not _is_ours(world, source, id)
    }


class OctaviaType(RestType):
    service = "load-balancer"
    collection: Objects
    telltale = False
    extensions = {}
    set_by_parts: tuple[str, ...] = ()
    """The attributes that change when other resources come and go."""

    def source(self, subject: Subject) -> Objects:
        return self.collection

    def balancer(self, subject: Subject) -> str | None:
        """The id of the load balancer that it belongs to; None if something above it is gone."""
        raise NotImplementedError

    # ---- Reading

    def find(self, subject: Subject) -> list[Body]:
        source = self.source(subject)
        if source.described:
            return super().find(subject)
        found = source.search(subject.cloud, tags=marker_tag(subject.marker))
        return [body for body in found if marker_of(body) == subject.marker]

    def marked(self, world: World) -> list[Body]:
        return []

    def ailment(self, subject: Subject) -> str | None:
        return "Octavia has it in ERROR" if _failed(subject.live) else None

    def is_leaving(self, subject: Subject) -> bool:
        return bool(subject.body["provisioning_status"] == "PENDING_DELETE")

    def attribute(self, subject: Subject, name: str) -> Any:
        if name in self.set_by_parts:
            subject.refresh()
        return super().attribute(subject, name)

    # ---- Writing

    def turn(self, subject: Subject) -> Hashable | None:
        balancer = self.balancer(subject)
        return _turn_of(balancer) if balancer else None

    def in_turn(self, subject: Subject, send: Callable[[], T], *, also_in_error: bool = False) -> T:
        world, balancer = subject.world, self.balancer(subject)
        if balancer is None:
            raise HearthError("what it belongs to was deleted by someone else")
        with world.turn(_turn_of(balancer)):
            for _ in world.rounds(f"load balancer {balancer} to take a change"):
                if _failed(_rested(world, LOAD_BALANCERS, balancer)) and not also_in_error:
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

    def _outcome(self, subject: Subject) -> Body | None:
        """The object, once Octavia has finished with it."""
        if balancer := self.balancer(subject):
            with subject.world.turn(_turn_of(balancer)):
                _rested(subject.world, LOAD_BALANCERS, balancer)
        subject.live = _rested(subject.world, self.source(subject), subject.id)
        return subject.live

    def _with_marker(self, subject: Subject, body: Body) -> Body:
        if self.source(subject).described or not {"description", "tags"} & body.keys():
            return body
        marker = marker_of(body) if "description" in body else subject.marker
        tags = body["tags"] if "tags" in body else (subject.live or {}).get("tags")
        rest = {key: value for key, value in body.items() if key != "description"}
        return rest | {"tags": sorted({*(tags or ()), *([marker_tag(marker)] if marker else ())})}

    def send_create(self, subject: Subject) -> Body:
        source = self.source(subject)
        body = self._with_marker(subject, self.request(subject))
        made = source.api(subject.cloud).post(source.path, {source.singular: body})
        return self._heard(subject, source.usual(made[source.singular]))

    def create(self, subject: Subject) -> Body:
        return self.in_turn(subject, lambda: self.send_create(subject))

    def settle(self, subject: Subject) -> None:
        if self._outcome(subject) is None:
            raise HearthError("it was deleted by someone else")
        if _failed(subject.live):
            raise HearthError(f"Octavia put {self.source(subject).singular} {subject.id} in ERROR, and gives no reason")
        self._note_filled_in(subject)

    def put(self, subject: Subject, body: Body) -> None:
        source = self.source(subject)
        wrapped = {source.singular: self._with_marker(subject, body)}
        self.in_turn(subject, lambda: source.api(subject.cloud).put(source.url(subject.id), wrapped))
        self.settle(subject)

    def update(self, subject: Subject) -> None:
        if body := self.amendment(subject):
            self.put(subject, body)
        elif not _at_rest(subject.live):
            self.settle(subject)

    def delete(self, subject: Subject) -> None:
        world, source, balancer = subject.world, self.source(subject), self.balancer(subject)
        if balancer is None or _rested(world, source, subject.id) is None:
            return
        # A load balancer in ERROR gives up no single part, but can be deleted whole.
        whole = source == LOAD_BALANCERS or (
            ("loadbalancer", balancer) in world.outlook.doomed and _failed(world.fetch(LOAD_BALANCERS, balancer))
        )
        target = (LOAD_BALANCERS, balancer) if whole else (source, subject.id)
        _account_for_parts(world, *target)
        path, params = target[0].url(target[1]), {"cascade": "true"} if whole else None
        self.in_turn(subject, lambda: source.api(subject.cloud).delete(path, params=params), also_in_error=whole)
        if self._outcome(subject) is not None:
            raise HearthError(f"Octavia failed to delete {source.singular} {subject.id}, and gives no reason")


def _account_for_parts(world: World, source: Objects, id: str) -> None:
    """Octavia deletes an object's parts along with it. All must be the stack's, and a rollback must know of them."""
    parts = list(descendants(world.cloud, source, id))
    if others := not_ours(world, parts):
        raise HearthError(
            f"Octavia would delete, along with {source.singular} {id}, what is not this stack's to delete: "
            f"{', '.join(others.values())}. Remove that first."
        )
    for below, part in parts:
        if (known := world.record_with_id(below.singular, part)) and known.saved is None and not known.retired:
            with world.turn(known.key):
                record = world.record_with_id(below.singular, part) or known
                world.save(replace(record, saved=record.saved or {"observed": {}}))
