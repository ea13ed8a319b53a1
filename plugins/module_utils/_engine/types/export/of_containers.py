"""Drafts of Swift containers. A list tells only their names, so each that may be exported takes one more call."""

from __future__ import annotations

from collections.abc import Collection

from ...cloud.endpoint import Body
from ...cloud.swift_listing import list_names
from ...model.context import Context
from ...model.holdings import Holdings
from ...model.markers import METADATA_KEY
from ...plan.observing import observe
from ...state.default import COMMON
from ...state.records import Record
from ..swift.container import SwiftContainer
from .drafts import Drafts, given

_META = "X-Container-Meta"


def read_containers(context: Context, holdings: Holdings, store: str, ids: Collection[str] | None) -> list[Body]:
    """Without those that hold state or signals. `store` is the location of the state."""
    cloud = context.cloud
    if not cloud.has("object-store") or cloud.object_store.probe("") != "present":
        return []
    names = [
        name
        for name in list_names(cloud.object_store, "")
        if name.partition("-")[0] != COMMON and store != f"swift://{name}" and (ids is None or name in ids)
    ]
    held = [{"id": name} for name in names if holdings.holder("container", name)]
    free = (Record(name, name, SwiftContainer.name, name, "ready") for name in names if {"id": name} not in held)
    return held + [
        {
            "id": each.id,
            "name": each.id,
            "metadata": {METADATA_KEY: each.body.get(f"{_META.lower()}-{METADATA_KEY}", "")},
        }
        | each.type.read(each)
        for each in observe(context, free)
        if each.live is not None
    ]


def container(drafts: Drafts, body: Body) -> None:
    own = given(**{_META: drafts.metadata(("container", body["id"]), body[_META], _META)})
    drafts.add_object("container", SwiftContainer.name, body, own, without=(_META,))
