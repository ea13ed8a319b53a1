"""What the names in a template stood for when Heat built the object, which may be long ago."""

from __future__ import annotations

from typing import Any

from ...cloud.kinds import ONLY_NETWORK, OUTLIVED
from ...cloud.lookup import Ambiguous, NoSuchObject
from ...model.context import Context
from ...model.resource_type import ResourceType
from ...model.schema import Checker, Properties
from ...values import reveal


def pins_of(context: Context, type: ResourceType, id: str, given: Properties) -> dict[str, Any]:
    """The `lookups` that a look-up today would get wrong, or fail at."""
    pins: dict[str, Any] = {}

    def look_up(kind: str, name: str) -> str:
        if context.index.find(kind, name) is None:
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
