"""Manila cuts a list at a length of its operator's choice, with no sign, and pages by offset."""

from __future__ import annotations

import builtins
from typing import Any

from .service import Params, Service


class Manila(Service):
    def list(
        self, path: str, key: str, *, params: Params | None = None, version: str | None = None, retries: bool = True
    ) -> builtins.list[dict[str, Any]]:
        """Until a page brings nothing new: some lists ignore the offset."""
        found: dict[str, dict[str, Any]] = {}
        offset = 0
        while True:
            asked = {**(params or {}), "limit": 1000, "offset": offset}
            page = self.get(path, params=asked, version=version, retries=retries)[key]
            if all(item["id"] in found for item in page):
                return [*found.values()]
            found |= {item["id"]: item for item in page}
            offset += len(page)
