"""Swift containers, which are known by their names and carry the marker in their metadata."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from ...cloud.call_errors import CloudError, NotFound
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location, location
from ...cloud.swift_listing import PAGE, list_entries, list_names
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasMarker
from ...model.importer import Importer, Origin
from ...model.markers import METADATA_KEY, Marker, marker_of
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import own_values, value_to_send
from ...threads import side_by_side
from ...values import UNKNOWN, reveal

_MARKER = f"x-container-meta-{METADATA_KEY}"
_ACLS = ("X-Container-Read", "X-Container-Write")
_ACCOUNT = ""
_FOREIGN: Body = {"owner": "another project"}
_PER_REPLY = ("date", "x-trans-id", "x-openstack-request-id", "connection")


def _url(*names: str) -> str:
    return "/".join(quote(name, safe="") for name in names)


def _send(cloud: Cloud, method: str, name: str, headers: Mapping[str, str]) -> None:
    # Swift reads header values as UTF-8, and HTTP libraries write them as Latin-1.
    raw = {key: value.encode().decode("latin-1") for key, value in headers.items()}
    cloud.object_store.request(method, _url(name), headers=raw, repeatable=True)


def _is_foreign(cloud: Cloud, name: str) -> bool:
    return cloud.object_store.probe("") == "present" and name not in list_names(cloud.object_store, "", name)


@dataclass(frozen=True)
class _Heads:
    """The headers of a container, or of the account."""

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        names = list(ids)
        heads = side_by_side(lambda name: self.read_one(cloud, name), names, cloud.concurrency)
        return {name: head for name, head in zip(names, heads, strict=True) if head is not None}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        try:
            reply = cloud.object_store.request("HEAD", _url(id), headers={"X-Newest": "true"})
        except NotFound:
            return None
        except CloudError as error:
            # On Ceph, all projects may share one namespace.
            if error.status == 403 and id != _ACCOUNT and _is_foreign(cloud, id):
                return _FOREIGN
            raise
        headers = {
            key.lower(): value.encode("latin-1").decode(errors="replace") for key, value in reply.headers.items()
        }
        return {key: value for key, value in headers.items() if key not in _PER_REPLY}


@dataclass(frozen=True)
class _Admission(_Heads):
    """Nothing, if the account is closed to the user."""

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        return None if cloud.object_store.probe(id) == "refused" else {}


_HEADS, _ADMISSION = _Heads(), _Admission()


def _key(key: Any) -> str:
    return str(key).lower().replace("_", "-")


def _metadata(values: Mapping[Any, Any]) -> dict[str, str]:
    """As Swift holds it: an empty value is no value."""
    texts = {_key(key): str(value).strip() for key, value in values.items() if value is not None}
    return {key: text for key, text in texts.items() if text}


def _acl(text: str) -> list[str]:
    entries = (
        re.sub(r"^\.(?:r|ref|referr?er)\s*:\s*(-?)\s*(?:\*(?=\.))?", r".r:\1", each.strip()) for each in text.split(",")
    )
    return [entry for entry in entries if entry]


class SwiftContainer(ResourceType, HasMarker, HasClaims, Importer):
    name = "OS::Swift::Container"
    kind = "container"
    service = "object-store"
    probed = False
    holds_data = True
    properties = {
        "name": Prop(maximum=256),
        **dict.fromkeys(_ACLS, Prop(change="update", default="", canonical=_acl)),
        "X-Container-Meta": Prop("map", "update", default={}, additive=True, canonical=_metadata),
        "X-Account-Meta": Prop("map", "update", default={}, canonical=_metadata),
        "PurgeOnDelete": Prop("boolean", "update", default=False),
    }
    attributes = ("BytesUsed", "DomainName", "HeadContainer", "ObjectCount", "RootURL", "WebsiteURL")

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if isinstance(given["name"], str) and ("/" in given["name"] or given["name"] in (".", "..")):
            raise Invalid("a container's name has no slash, and is not . or ..", "name")
        for name in ("X-Container-Meta", "X-Account-Meta"):
            for key, value in given[name].items() if isinstance(given[name], dict) else ():
                if not re.fullmatch(r"[\w.!#$%&'*+^`|~-]+", str(key), re.ASCII) or re.search(
                    r"[\r\n]", str(value).strip()
                ):
                    raise Invalid(f"{name} '{key}' cannot be sent as an HTTP header", name)
                if _key(key) == METADATA_KEY:
                    raise Invalid(f"the key '{key}' of {name} is kept for the stack's marker", name)
        return properties

    def predict(self, resource: Resource, name: str | None) -> Any:
        return resource.declared["name"] or UNKNOWN if name is None else UNKNOWN

    def altered_attributes(self, resource: Resource) -> set[str]:
        return {"HeadContainer", "show"} if resource.changed else set()

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("container name", resource.properties["name"])] if resource.properties["name"] else []

    def vet(self, resource: Resource) -> None:
        name = resource.properties["name"]
        if resource.record.id is None and resource.cache.get(_ADMISSION, _ACCOUNT) is None:
            raise Invalid("the object store refuses this user. Ask for a role that it accepts")
        if resource.record.id is None and name and isinstance(name, str):
            head = resource.cache.get(_HEADS, name)
            if resource.index.find(self.kind, name) is None:
                self._refuse_taken(resource, head)

    def _refuse_taken(self, resource: Resource, head: Body | None) -> None:
        if head is _FOREIGN:
            raise Invalid(
                f"another project has a container named '{resource.name}', and on this cloud all projects share the "
                "names. Choose another, or leave name out",
                "name",
            )
        if head is not None:
            raise Invalid(f"a container named '{resource.name}' exists, and is not this stack's", "name")

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [location("object-store", _url(resource.id))]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        account = [(_HEADS, _ACCOUNT)] if resource.applied["X-Account-Meta"] or resource.record.attempted else []
        return [(_HEADS, resource.id), *account] if resource.record.id else []

    def look(self, resource: Resource) -> Body | None:
        head = resource.cache.get(_HEADS, resource.id)
        # A container of that name without the marker is a successor's, or a stranger's.
        ours = (
            head is not None
            and head is not _FOREIGN
            and (not resource.data.get("marked") or head.get(_MARKER) == str(resource.marker))
        )
        return head if ours else None

    def find(self, resource: Resource) -> list[Body]:
        head = resource.cache.fetch(_HEADS, resource.name)
        return [{"id": resource.name}] if head and head.get(_MARKER) == str(resource.marker) else []

    def _spellings(self, resource: Resource, name: str) -> dict[str, Any]:
        declared = [value for value in reversed(own_values(resource, name)) if isinstance(value, dict)]
        return {_key(key): key for value in declared for key in value}

    def _held(self, resource: Resource, name: str) -> dict[str, str]:
        """The container's metadata; of the account's, only the keys that the stack sets."""
        prefix, spellings = f"{name.lower()}-", self._spellings(resource, name)
        whole = name == "X-Container-Meta"
        head = resource.body if whole else (resource.cache.get(_HEADS, _ACCOUNT) if spellings else None) or {}
        held = {
            _key(key.removeprefix(prefix)): text
            for key, text in head.items()
            if key.startswith(prefix) and key != _MARKER
        }
        return {spellings.get(key, key): text for key, text in held.items() if whole or key in spellings}

    def read(self, resource: Resource) -> Properties:
        acls = {name: resource.body.get(name.lower(), "") for name in _ACLS}
        return acls | {name: self._held(resource, name) for name in ("X-Container-Meta", "X-Account-Meta")}

    def attribute(self, resource: Resource, name: str) -> Any:
        root, head = resource.cloud.object_store.url, resource.body
        return {
            "DomainName": urlsplit(root).hostname,
            "RootURL": root,
            "WebsiteURL": f"{root}/{resource.id}",
            "ObjectCount": head.get("x-container-object-count"),
            "BytesUsed": head.get("x-container-bytes-used"),
        }.get(name, {key: value for key, value in head.items() if key != _MARKER})

    def reserve(self, resource: Resource) -> None:
        self._refuse_taken(resource, resource.cache.fetch(_HEADS, resource.name))
        resource.data["marked"] = True

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        headers = {name: given[name] for name in _ACLS if given[name]} | {_MARKER: str(resource.marker)}
        headers |= {f"X-Container-Meta-{key}": text for key, text in _metadata(given["X-Container-Meta"]).items()}
        _send(resource.cloud, "PUT", resource.name, headers)
        resource.cache.forget(_HEADS, resource.name)
        return {"id": resource.name}

    def finish_create(self, resource: Resource) -> None:
        self._set_metadata(resource, "X-Account-Meta", _ACCOUNT)

    def _set_metadata(self, resource: Resource, name: str, where: str) -> None:
        held, wanted = _metadata(self._held(resource, name)), _metadata(value_to_send(resource, name))
        changes = {key: wanted.get(key, "") for key in held.keys() | wanted.keys() if held.get(key) != wanted.get(key)}
        if changes:
            _send(resource.cloud, "POST", where, {f"{name}-{key}": text for key, text in changes.items()})
            resource.cache.forget(_HEADS, where)

    def update(self, resource: Resource) -> None:
        if acls := {name: resource.properties[name].strip() for name in _ACLS if name in resource.changed}:
            _send(resource.cloud, "POST", resource.id, acls)
        for name, where in (("X-Container-Meta", resource.id), ("X-Account-Meta", _ACCOUNT)):
            if name in resource.changed:
                self._set_metadata(resource, name, where)
        resource.refresh()

    def delete(self, resource: Resource) -> None:
        """The account's metadata stays, as in Heat: other containers may rely on it."""
        swift = resource.cloud.object_store
        held = (entry["name"] for entry in list_entries(swift, _url(resource.id)))
        with suppress(NotFound):
            while page := list(itertools.islice(held, PAGE)):
                if not resource.applied["PurgeOnDelete"]:
                    raise HearthError(f"container '{resource.id}' is not empty: empty it, or set PurgeOnDelete")
                side_by_side(lambda name: swift.delete(_url(resource.id, name)), page, resource.cloud.concurrency)
        swift.delete(_url(resource.id))
        resource.cache.forget(_HEADS, resource.id)

    def mark(self, resource: Resource) -> None:
        _send(resource.cloud, "POST", resource.id, {_MARKER: str(resource.marker)})
        resource.data["marked"] = True
        resource.refresh()

    def unmark(self, resource: Resource) -> None:
        _send(resource.cloud, "POST", resource.id, {_MARKER: ""})
        resource.cache.forget(_HEADS, resource.id)

    def adopt(self, resource: Resource, origin: Origin) -> None:
        if not resource.properties["name"]:
            resource.data["default_name"] = resource.id

    def as_found(self, resource: Resource) -> Properties:
        return {"name": resource.id, "PurgeOnDelete": resource.declared["PurgeOnDelete"]}

    def bearer_of(self, resource: Resource) -> Marker | None:
        return marker_of({"metadata": {METADATA_KEY: resource.body.get(_MARKER, "")}})
