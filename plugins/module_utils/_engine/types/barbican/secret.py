"""Secrets. Each is made empty, marked and then filled, so a payload is never taken for the stack's by its name."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from functools import partial
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.key_store import SECRETS
from ...cloud.lost_replies import ensure
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasMarker
from ...model.importer import Origin
from ...model.markers import METADATA_KEY, Marker, marker_of
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...threads import side_by_side
from ...values import Secret, is_known, reveal
from .barbican_type import KEY_FACTS, BarbicanType, as_text, check_expiration, metadata_of, payload_of

_TEXT, _BINARY = "text/plain", "application/octet-stream"
_SENT = (*KEY_FACTS, "secret_type")


def _bytes(given: Properties) -> bytes:
    """Without the white space at its ends, as Barbican stores what Heat sends."""
    text: str = given["payload"].strip()
    return base64.b64decode(text) if given["payload_content_encoding"] else text.encode()


class BarbicanSecret(BarbicanType, HasMarker):
    name = "OS::Barbican::Secret"
    kind = "secret"
    endpoint = SECRETS
    holds_data = True
    # Each secret's marker costs a call.
    probed = False
    properties = {
        **KEY_FACTS,
        "payload": Prop(secret=True, canonical=str.strip),
        "payload_content_type": Prop(choices=(_TEXT, _BINARY)),
        "payload_content_encoding": Prop(choices=("base64",)),
        "secret_type": Prop(
            default="opaque", choices=("symmetric", "public", "private", "certificate", "passphrase", "opaque")
        ),
    }
    attributes = ("decrypted_payload", "status")

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        payload, type, encoding = (given[f"payload{end}"] for end in ("", "_content_type", "_content_encoding"))
        if type and payload is None:
            raise Invalid("payload_content_type needs payload", "payload_content_type")
        if is_known([type, encoding]) and (type == _BINARY) != bool(encoding):
            raise Invalid(f"payload_content_type {_BINARY} and payload_content_encoding base64 need each other")
        try:
            if isinstance(payload, str) and is_known(encoding) and not _bytes(given):
                raise Invalid("property payload is empty", "payload")
        except ValueError:
            raise Invalid("property payload is not base64", "payload") from None
        usual = {"payload_content_type": _TEXT} if payload is not None and type is None else {}
        return check_expiration(properties | usual)

    def request(self, resource: Resource) -> Body:
        given = resource.properties
        return {name: given[name] for name in _SENT if given[name] is not None} | {"name": resource.name}

    def may_be_ours(self, resource: Resource, body: Body) -> bool:
        marker = marker_of(metadata_of(resource.cloud, body["id"]))
        return marker == resource.marker if marker or body.get("content_types") else True

    def finish_create(self, resource: Resource) -> None:
        super().finish_create(resource)
        self.mark(resource)
        given, api = resource.properties, SECRETS.service(resource.cloud)
        if given["payload"] is not None and not resource.body.get("content_types"):
            headers = {"Content-Type": given["payload_content_type"]}
            send = partial(api.request, "PUT", SECRETS.url(resource.id), data=_bytes(given), headers=headers)
            ensure(resource.waiter, send, lambda: bool((resource.refresh() or {}).get("content_types")))
            resource.refresh()

    def attribute(self, resource: Resource, name: str) -> Any:
        if name != "decrypted_payload":
            return super().attribute(resource, name)
        payload = payload_of(resource, resource.body)
        return None if payload is None else Secret(as_text(payload))

    def delete(self, resource: Resource) -> None:
        """Barbican refuses this itself only from microversion 1.2 on."""
        reply = SECRETS.service(resource.cloud).find(f"{SECRETS.url(resource.id)}/consumers") or {}
        if users := [f"{each['resource_type']} {each['resource_id']}" for each in reply.get("consumers", ())]:
            raise HearthError(f"Barbican says that it is used by {', '.join(users)}. Delete that first")
        super().delete(resource)

    def mark(self, resource: Resource) -> None:
        api, path = SECRETS.service(resource.cloud), f"{SECRETS.url(resource.id)}/metadata"
        entry = {"key": METADATA_KEY, "value": str(resource.marker)}
        if (marker := self.bearer_of(resource)) is None:
            send = partial(api.post, path, entry, repeatable=True)
            ensure(resource.waiter, send, lambda: self.bearer_of(resource) == resource.marker)
        elif marker != resource.marker:
            api.put(f"{path}/{METADATA_KEY}", entry)

    def unmark(self, resource: Resource) -> None:
        SECRETS.service(resource.cloud).delete(f"{SECRETS.url(resource.id)}/metadata/{METADATA_KEY}")

    def bearer_of(self, resource: Resource) -> Marker | None:
        return marker_of(metadata_of(resource.cloud, resource.id))

    def marked(self, context: Context) -> list[Body]:
        def with_metadata(secret: Body) -> Body:
            return secret | metadata_of(context.cloud, secret["id"])

        return side_by_side(with_metadata, SECRETS.search(context.cloud))

    def may_have(self, resource: Resource, name: str) -> bool:
        given = resource.properties
        if (
            name != "payload"
            or given["payload"] is None
            or not is_known([given[name], given[f"{name}_content_encoding"]])
        ):
            return True
        held = payload_of(resource, resource.body) or b""
        return _bytes(given) in (held, held.strip())

    def as_found(self, resource: Resource) -> Properties:
        found = {name: resource.body[name] for name in _SENT}
        return found if self.may_have(resource, "payload") else found | {"payload": Secret("another payload")}

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        payload = resource.declared["payload"]
        return [(resource.record.address, payload, reveal(payload) if self.may_have(resource, "payload") else "?")]
