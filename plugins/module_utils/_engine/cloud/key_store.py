"""Barbican's collections. Their objects have a URL and no id."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .catalog import KEY_MANAGER
from .client import Cloud
from .endpoint import Body, Endpoint


class KeyStore(Endpoint):
    @classmethod
    def of(cls, noun: str, title: str) -> KeyStore:
        return cls(KEY_MANAGER, f"/{noun}s", "", f"{noun}s", title, filters=(("limit", "100"),))

    def ref(self, body: Body) -> str:
        return str(body[f"{self.plural[:-1]}_ref"])

    def _with_id(self, body: Body) -> Body:
        return body | {"id": self.ref(body).rpartition("/")[2]}

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        if name := filters.get("name"):
            # Barbican decodes the name twice, and then uses it as an SQL pattern.
            filters["name"] = re.sub(r"[^A-Za-z0-9-]", "_", name)
        return [self._with_id(body) for body in super().search(cloud, **filters) if not name or body["name"] == name]

    def create(self, cloud: Cloud, fields: Body, version: str | None = None) -> Body:
        """The reply holds only the URL."""
        return self._with_id(self.service(cloud).post(self.path, fields))

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        """A project has a key for each encrypted volume, and a page holds few."""
        return {}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        body = super().read_one(cloud, id)
        return body and self._with_id(body)


SECRETS, CONTAINERS = KeyStore.of("secret", "secret"), KeyStore.of("container", "container of secrets")
