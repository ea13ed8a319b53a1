"""Regions, services and their endpoints."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from ...cloud.endpoint import Body
from ...cloud.kinds import keystone
from ...model.context import Context
from ...model.facets import Claim, HasClaims, use_of
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, reveal
from .keystone_type import DESCRIPTION, ENABLED, HOME, Directory, KeystoneType, directory, name_up_to

_ENDPOINTS = Directory.like(keystone("endpoint"))


class KeystoneRegion(KeystoneType, HasClaims):
    name = "OS::Keystone::Region"
    kind = "region"
    endpoint = directory("region")
    named = can_double = False
    exclusive = {"region id": "id"}
    properties = {
        "id": Prop(api="", maximum=255),
        "parent_region": Prop(change="update", lookup="region", api="parent_region_id", reset=None),
        "description": DESCRIPTION,
        "enabled": ENABLED,
    }
    contents = ((endpoint, "parent_region_id"), (_ENDPOINTS, "region_id"))

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if isinstance(id := reveal(properties["id"]), str) and ("/" in id or id in (".", "..")):
            raise Invalid("property id must be usable as one step of a path, so it takes no slash", "id")
        return properties

    def _id(self, resource: Resource) -> str | None:
        """Heat encodes it."""
        given = resource.properties["id"]
        return quote(given) if given and isinstance(given, str) else None

    def predict(self, resource: Resource, name: str | None) -> Any:
        is_plain = name is None and isinstance(resource.declared["id"], str)
        return (is_plain and self._id(resource)) or UNKNOWN

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("region id", id)] if (id := self._id(resource)) else []

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [("region id", resource.record.id), use_of("region", resource.applied["parent_region"])]

    def look(self, resource: Resource) -> Body | None:
        """Someone may have deleted it, and made another with its id."""
        region = super().look(resource)
        return None if region and "id" in resource.data and HOME not in region else region

    def vet(self, resource: Resource) -> None:
        id = self._id(resource) if resource.record.id is None else None
        holder = resource.index.find(self.kind, id)
        if id and (holder is None or holder.external) and resource.cache.get(self.endpoint, id):
            raise Invalid(f"a region '{id}' exists, and is not this stack's. Import it, or use external_id", "id")

    def reserve(self, resource: Resource) -> None:
        resource.data["id"] = self._id(resource) or uuid.uuid4().hex

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | {"id": resource.data["id"]}

    def find(self, resource: Resource) -> list[Body]:
        region = resource.cache.fetch(self.endpoint, resource.data["id"])
        return [region] if region and marker_of(region) == resource.marker else []

    def as_found(self, resource: Resource) -> Properties:
        return {"id": resource.properties["id"] if self._id(resource) == resource.id else resource.id}


class KeystoneService(KeystoneType):
    name = "OS::Keystone::Service"
    kind = "service"
    endpoint = directory("service")
    properties = {
        "name": name_up_to(255),
        "description": DESCRIPTION,
        "type": Prop(change="update", required=True, minimum=1, maximum=255),
        "enabled": ENABLED,
    }
    contents = ((_ENDPOINTS, "service_id"),)

    def near(self, resource: Resource) -> Body:
        return {"type": resource.properties["type"]}


class KeystoneEndpoint(KeystoneType, HasClaims):
    name = "OS::Keystone::Endpoint"
    kind = "endpoint"
    endpoint = _ENDPOINTS
    properties = {
        "name": name_up_to(255),
        "region": Prop(change="update", lookup="region", api="region_id", reset=None),
        "service": Prop(change="update", required=True, lookup="service", api="service_id"),
        "interface": Prop(change="update", required=True, choices=("public", "internal", "admin")),
        "url": Prop(change="update", required=True, maximum=225),
        "enabled": ENABLED,
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if isinstance(url := reveal(properties["url"]), str) and not re.match(r"[a-zA-Z0-9+.-]+:.", url):
            raise Invalid("property url must begin with a scheme, such as https:", "url")
        return properties

    def near(self, resource: Resource) -> Body:
        return {"service_id": resource.properties["service"]}

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [use_of("region", resource.applied["region"])]
