"""What the names in a template stood for when someone else built the object, which may be long ago."""

from __future__ import annotations

from functools import cache
from typing import Any

from ..cloud.identity import is_project_id
from ..cloud.kinds import ONLY_NETWORK, OUTLIVED
from ..cloud.lookup import Ambiguous, NoSuchObject
from ..model.context import Context
from ..model.importer import Origin
from ..model.resource_type import ResourceType
from ..model.schema import Checker, Properties, Table, references
from ..state.records import Record
from ..values import reveal


def pins_of(context: Context, type: ResourceType, origin: Origin, given: Properties) -> dict[str, Any]:
    """The `lookups` that a look-up today would get wrong, or fail at."""
    pins: dict[str, Any] = {}
    id = origin.id

    def look_up(kind: str, name: str) -> str:
        if not origin.is_heat:
            if pin := _in_use(context, type.importer.ids_in_use(context, id).get(kind, []), kind, name):
                pins[f"{kind}:{name}"] = pin
        elif context.index.find(kind, name) is None:
            is_root = kind == "image" and reveal(given.get("image")) == name
            # The image that runs is pinned whatever the name means now: anything else would rebuild the server.
            if pin := (
                is_root and next(iter(type.importer.ids_in_use(context, id).get("image", ())), None)
            ) or _forgotten(context, type, id, kind, name):
                pins[f"{kind}:{name}"] = pin
        return name

    Checker(look_up).table(type.properties, given)
    if type.machine and (networks := type.importer.ids_in_use(context, id)["network"]):
        pins[f"{ONLY_NETWORK}:"] = networks[0]
    return pins


@cache
def _project_properties(type: ResourceType) -> Table:
    return {name: prop for name, prop in type.properties.items() if (prop.item or prop).lookup == "project"}


def projects_as_sent(type: ResourceType, record: Record) -> dict[str, Any]:
    """Releases up to 1.1.0 sent any text as a project's id. To look it up now could replace the object."""
    if not (table := _project_properties(type)):
        return {}
    sent = (id for _, _, id in references(table, reveal({name: record.properties.get(name) for name in table})))
    return {f"project:{id}": id for id in sent if not is_project_id("project", id) and id not in ("", "*")}


def _forgotten(context: Context, type: ResourceType, id: str, kind: str, name: str) -> str | None:
    try:
        context.lookups.find(kind, name)
    except (NoSuchObject, Ambiguous):
        if kind in OUTLIVED:
            return name
        used = list(dict.fromkeys(type.importer.ids_in_use(context, id).get(kind, ())))
        named = [each for each in used if (context.lookups.get(kind, each) or {}).get("name") == name]
        return next(iter(named or (used if len(used) == 1 else ())), None)
    return None


def _in_use(context: Context, used: list[str], kind: str, name: str) -> str | None:
    """Nothing vouches for the template of an import, so a name is pinned only to an object that bears it."""
    if not used or context.index.find(kind, name):
        return None
    try:
        if context.lookups.id_of(kind, name) in used:
            return None
    except (NoSuchObject, Ambiguous):
        if name in used:
            return name
        # A deleted image has left no name to compare.
        if kind == "image" and context.lookups.get(kind, used[0]) is None:
            return used[0]
    return next((id for id in used if (context.lookups.get(kind, id) or {}).get("name") == name), None)
