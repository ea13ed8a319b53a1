"""Swift containers, which are known by their names and carry the marker in their metadata."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from ..cloud.containers import own_containers
from ..cloud.errors import CloudError, NotFound
from ..cloud.gate import Location, location
from ..errors import HearthError
from ..state.model import Record
from ..threads import side_by_side
from ..values import UNKNOWN, reveal
from .base import Claim, ResourceType
from .collections import Body, Source
from .markers import METADATA_KEY
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import World

if TYPE_CHECKING:
    from ..cloud.client import Cloud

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
    return cloud.object_store.probe("") == "present" and name not in own_containers(cloud.object_store, name)


@dataclass(frozen=True)
class _Heads:
    """The headers of a container, or of the account."""

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        names = list(ids)
        heads = side_by_side(lambda name: self.read_one(cloud, name), names)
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


class SwiftContainer(ResourceType):
    name = "OS::Swift::Container"
    kind = "container"
    service = "object-store"
    telltale = False
    holds_data = True
    properties = {
        "name": Prop(maximum=256),
        **dict.fromkeys(_ACLS, Prop(change="update", default="", canonical=_acl)),
        "X-Container-Meta": Prop("map", "update", default={}, additive=True, canonical=_metadata),
        "X-Account-Meta": Prop("map", "update", default={}, canonical=_metadata),
        "PurgeOnDelete": Prop("boolean", "update", default=False),
    }
    attributes = ("BytesUsed", "DomainName", "HeadContainer", "ObjectCount", "RootURL", "WebsiteURL")

    def prepare(self, properties: Properties, world: World) -> Properties:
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

    def predict(self, subject: Subject, name: str | None) -> Any:
        return subject.declared["name"] or UNKNOWN if name is None else UNKNOWN

    def unsettled(self, subject: Subject) -> set[str]:
        return {"HeadContainer", "show"} if subject.changed else set()

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [("container name", subject.properties["name"])] if subject.properties["name"] else []

    def vet(self, subject: Subject) -> None:
        name = subject.properties["name"]
        if subject.record.id is None and subject.world.get(_ADMISSION, _ACCOUNT) is None:
            raise Invalid("the object store refuses this user. Ask for a role that it accepts")
        if subject.record.id is None and name and isinstance(name, str):
            head = subject.world.get(_HEADS, name)
            if subject.world.record_with_id(self.kind, name) is None:
                self._refuse_taken(subject, head)

    def _refuse_taken(self, subject: Subject, head: Body | None) -> None:
        if head is _FOREIGN:
            raise Invalid(
                f"another project has a container named '{subject.name}', and on this cloud all projects share the "
                "names. Choose another, or leave name out",
                "name",
            )
        if head is not None:
            raise Invalid(f"a container named '{subject.name}' exists, and is not this stack's", "name")

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [location("object-store", _url(subject.id))]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        account = [(_HEADS, _ACCOUNT)] if record.properties.get("X-Account-Meta") or record.attempted else []
        return [(_HEADS, record.id), *account] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        head = subject.world.get(_HEADS, subject.id)
        # A container of that name without the marker is a successor's, or a stranger's.
        ours = (
            head is not None
            and head is not _FOREIGN
            and (not subject.data.get("marked") or head.get(_MARKER) == str(subject.marker))
        )
        return head if ours else None

    def find(self, subject: Subject) -> list[Body]:
        head = subject.world.fetch(_HEADS, subject.name)
        return [{"id": subject.name}] if head and head.get(_MARKER) == str(subject.marker) else []

    def _spellings(self, subject: Subject, name: str) -> dict[str, Any]:
        declared = [value for value in reversed(subject.declared_values(name)) if isinstance(value, dict)]
        return {_key(key): key for value in declared for key in value}

    def _held(self, subject: Subject, name: str) -> dict[str, str]:
        """The container's metadata; of the account's, only the keys that the stack sets."""
        prefix, spellings = f"{name.lower()}-", self._spellings(subject, name)
        whole = name == "X-Container-Meta"
        head = subject.body if whole else (subject.world.get(_HEADS, _ACCOUNT) if spellings else None) or {}
        held = {
            _key(key.removeprefix(prefix)): text
            for key, text in head.items()
            if key.startswith(prefix) and key != _MARKER
        }
        return {spellings.get(key, key): text for key, text in held.items() if whole or key in spellings}

    def read(self, subject: Subject) -> Properties:
        acls = {name: subject.body.get(name.lower(), "") for name in _ACLS}
        return acls | {name: self._held(subject, name) for name in ("X-Container-Meta", "X-Account-Meta")}

    def attribute(self, subject: Subject, name: str) -> Any:
        root, head = subject.cloud.object_store.url, subject.body
        return {
            "DomainName": urlsplit(root).hostname,
            "RootURL": root,
            "WebsiteURL": f"{root}/{subject.id}",
            "ObjectCount": head.get("x-container-object-count"),
            "BytesUsed": head.get("x-container-bytes-used"),
        }.get(name, {key: value for key, value in head.items() if key != _MARKER})

    def reserve(self, subject: Subject) -> None:
        self._refuse_taken(subject, subject.world.fetch(_HEADS, subject.name))
        subject.data["marked"] = True

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        headers = {name: given[name] for name in _ACLS if given[name]} | {_MARKER: str(subject.marker)}
        headers |= {f"X-Container-Meta-{key}": text for key, text in _metadata(given["X-Container-Meta"]).items()}
        _send(subject.cloud, "PUT", subject.name, headers)
        subject.world.forget(_HEADS, subject.name)
        return {"id": subject.name}

    def settle(self, subject: Subject) -> None:
        self._set_metadata(subject, "X-Account-Meta", _ACCOUNT)

    def _set_metadata(self, subject: Subject, name: str, where: str) -> None:
        held, wanted = _metadata(self._held(subject, name)), _metadata(subject.target(name))
        changes = {key: wanted.get(key, "") for key in held.keys() | wanted.keys() if held.get(key) != wanted.get(key)}
        if changes:
            _send(subject.cloud, "POST", where, {f"{name}-{key}": text for key, text in changes.items()})
            subject.world.forget(_HEADS, where)

    def update(self, subject: Subject) -> None:
        if acls := {name: subject.properties[name].strip() for name in _ACLS if name in subject.changed}:
            _send(subject.cloud, "POST", subject.id, acls)
        for name, where in (("X-Container-Meta", subject.id), ("X-Account-Meta", _ACCOUNT)):
            if name in subject.changed:
                self._set_metadata(subject, name, where)
        subject.refresh()

    def delete(self, subject: Subject) -> None:
        """The account's metadata stays, as in Heat: other containers may rely on it."""
        swift, marker = subject.cloud.object_store, ""
        while page := self._objects(subject, marker):
            if not subject.before["PurgeOnDelete"]:
                raise HearthError(f"container '{subject.id}' is not empty: empty it, or deploy it with PurgeOnDelete")
            side_by_side(lambda name: swift.delete(_url(subject.id, name)), page)
            marker = page[-1]
        swift.delete(_url(subject.id))
        subject.world.forget(_HEADS, subject.id)

    def _objects(self, subject: Subject, marker: str) -> list[str]:
        page = subject.cloud.object_store.find(_url(subject.id), params={"format": "json", "marker": marker})
        return [each["name"] for each in page or []]

    def mark(self, subject: Subject) -> None:
        _send(subject.cloud, "POST", subject.id, {_MARKER: str(subject.marker)})
        subject.data["marked"] = True
        subject.refresh()

    def unmark(self, subject: Subject) -> None:
        _send(subject.cloud, "POST", subject.id, {_MARKER: ""})
        subject.world.forget(_HEADS, subject.id)


TYPES = (SwiftContainer(),)
