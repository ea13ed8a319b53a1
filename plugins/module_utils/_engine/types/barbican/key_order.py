"""Orders, for which Barbican makes a key, or a container with a pair of keys. Those go with the order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.gate import Location
from ...cloud.key_store import CONTAINERS, SECRETS, KeyStore
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasHealth
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import Secret, bare_id, reveal
from .barbican_type import KEY_FACTS, BarbicanType, as_text, check_expiration, metadata_of, payload_of
from .secret_containers import listed

_NO_CERTIFICATES = "Barbican no longer takes orders for certificates"
_CERTIFICATE = ("ca_id", "profile", "request_data", "request_type", "source_container_ref", "subject_dn")
_SENT = (*KEY_FACTS, "payload_content_type")
_KEY = "hearth_record"
"""In the order's `meta`, which can never change, and so cannot hold a marker."""


class KeyOrder(BarbicanType, HasHealth):
    name = "OS::Barbican::Order"
    kind = "order"
    endpoint = KeyStore.of("order", "order")
    holds_data = True
    properties = {
        "type": Prop(required=True, choices=("key", "asymmetric")),
        **KEY_FACTS,
        "payload_content_type": Prop(),
        "pass_phrase": Prop(secret=True),
        **dict.fromkeys(_CERTIFICATE, Prop(refused=_NO_CERTIFICATES)),
    }
    attributes = ("container_ref", "order_ref", "private_key", "public_key", "secret_ref", "status")
    refused_attributes = dict.fromkeys(("certificate", "intermediates"), _NO_CERTIFICATES)

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if lacking := [name for name in ("algorithm", "bit_length") if not given[name]]:
            raise Invalid(f"an order needs {' and '.join(lacking)}")
        if given["type"] == "key" and given["pass_phrase"]:
            raise Invalid("pass_phrase needs type asymmetric", "pass_phrase")
        return check_expiration(properties)

    def look(self, resource: Resource) -> Body | None:
        order = super().look(resource)
        return order and order | {"name": order["meta"].get("name")}

    def _secrets(self, resource: Resource) -> dict[str, str]:
        """The ids of those that were made for it."""
        order = resource.live or {}
        if order.get("secret_ref"):
            return {"key": bare_id(order["secret_ref"])}
        container = order.get("container_ref") and resource.cache.get(CONTAINERS, bare_id(order["container_ref"]))
        return listed(container) if container else {}

    def _secret(self, resource: Resource, name: str) -> Body | None:
        id = self._secrets(resource).get(name)
        return resource.cache.get(SECRETS, id) if id else None

    def _products(self, resource: Resource) -> list[tuple[KeyStore, str]]:
        container = (resource.live or {}).get("container_ref")
        secrets = [(SECRETS, id) for id in self._secrets(resource).values()]
        return [*secrets, (CONTAINERS, bare_id(container))] if container else secrets

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [*super().locations(resource), *(store.location(id) for store, id in self._products(resource))]

    def fault(self, resource: Resource) -> str | None:
        order = resource.body
        if order["status"] == "ERROR":
            return f"Barbican could not fill the order: {order.get('error_reason')}"
        has_key = order["status"] != "ACTIVE" or self._secret(resource, "key") or self._secret(resource, "private_key")
        return None if has_key else "its key has expired or was deleted"

    def attribute(self, resource: Resource, name: str) -> Any:
        if name in ("private_key", "public_key"):
            payload = payload_of(resource, self._secret(resource, name))
            return payload and (Secret(as_text(payload)) if name == "private_key" else as_text(payload))
        if name == "show":
            meta = resource.body["meta"].items()
            return resource.body | {"meta": {key: Secret(each) if "phrase" in key else each for key, each in meta}}
        return super().attribute(resource, name)

    def as_found(self, resource: Resource) -> Properties:
        meta = resource.body["meta"]
        phrase = meta.get("passphrase") or meta.get("pass_phrase")
        found = {"type": resource.body["type"], "pass_phrase": phrase and Secret(phrase)}
        return {name: meta.get(name) for name in _SENT} | found

    def advice(self, resource: Resource) -> str | None:
        return "From now on, deleting an OS::Barbican::Order deletes its keys too. deletion_policy: Retain keeps them."

    def reserve(self, resource: Resource) -> None:
        pass

    def request(self, resource: Resource) -> Body:
        given = resource.properties
        # Barbican ignores Heat's spelling, and then leaves the private key unencrypted.
        meta = {name: given[name] for name in _SENT} | {"name": resource.name, "passphrase": given["pass_phrase"]}
        meta = {name: value for name, value in meta.items() if value} | {_KEY: resource.record.key}
        return {"type": given["type"], "meta": meta}

    def find(self, resource: Resource) -> list[Body]:
        key = resource.record.key
        return [body for body in self.endpoint.search(resource.cloud, meta=key) if body["meta"].get(_KEY) == key]

    def finish_create(self, resource: Resource) -> None:
        def is_over(order: Body | None) -> bool:
            return order is None or order["status"] != "PENDING"

        resource.cache.until(self.endpoint, resource.id, is_over, "Barbican to fill the order")
        super().finish_create(resource)
        if trouble := self.fault(resource):
            raise HearthError(trouble)

    def delete(self, resource: Resource) -> None:
        """The order goes last, as only it tells what is left. What a stack has taken for its own stays."""
        for store, id in self._products(resource):
            is_taken = resource.index.find("secret" if store is SECRETS else "secret_container", id)
            if not (is_taken or (store is SECRETS and marker_of(metadata_of(resource.cloud, id)))):
                store.service(resource.cloud).delete(store.url(id))
        super().delete(resource)
