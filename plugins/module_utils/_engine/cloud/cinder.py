"""Cinder takes only the list filters that its operator allows, which may be none."""

from __future__ import annotations

import builtins
import json
from typing import Any

from .call_errors import CloudError
from .service import Params, Service

_CAN_MATCH = frozenset({"name", "status", "volume_id", "metadata", "is_public"})


class Cinder(Service):
    """Applies a filter by itself where the cloud refuses to."""

    _refused: frozenset[str] = frozenset()

    def list(
        self, path: str, key: str, *, params: Params | None = None, version: str | None = None, retries: bool = True
    ) -> builtins.list[dict[str, Any]]:
        given = params or {}
        filters = {name: value for name, value in given.items() if name in _CAN_MATCH}
        if not filters.keys() & self._refused:
            try:
                return super().list(path, key, params=given, version=version, retries=retries)
            except CloudError as error:
                if not filters or error.status != 400 or "filters" not in error.words:
                    raise
                self._refused |= frozenset(filters)
        rest = {name: value for name, value in given.items() if name not in filters}
        items = super().list(path, key, params=rest, version=version, retries=retries)
        return [item for item in items if all(_matches(item, name, value) for name, value in filters.items())]


def _matches(item: dict[str, Any], name: str, wanted: str) -> bool:
    if name == "metadata":
        return bool(json.loads(wanted).items() <= (item.get("metadata") or {}).items())
    if name == "is_public":
        return wanted in ("None", str(item.get(name)))
    return item.get(name) == wanted
