"""Neutron's grants of an object to another project. They have no description, and are known by what they grant."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import neutron
from ...cloud.lookup import Ambiguous, NoSuchObject
from ...model.context import Context
from ...model.facets import Claim
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import reveal
from ..shared.rest import TENANT
from .markerless import Markerless

_KEY = ("object_type", "object_id", "action", "target_tenant")


class RBACPolicy(Markerless):
    name = "OS::Neutron::RBACPolicy"
    extension = "rbac-policies"
    endpoint = neutron("RBAC policy", "rbac_policy", plural="rbac_policies")
    properties = {
        "object_type": Prop(
            required=True, choices=("network", "qos_policy", "security_group", "address_scope", "subnetpool")
        ),
        "object_id": Prop(required=True),
        "action": Prop(required=True, choices=("access_as_shared", "access_as_external")),
        "target_tenant": Prop(change="update", required=True, lookup="project", literals=("*",)),
        "tenant_id": TENANT,
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        kind, name = given["object_type"], given["object_id"]
        if given["action"] == "access_as_external" and isinstance(kind, str) and kind != "network":
            raise Invalid("only a network can be granted with access_as_external", "action")
        if context.offline or not isinstance(kind, str) or not isinstance(name, str):
            return properties
        if re.fullmatch(r"[0-9a-f-]{36}", name):
            return properties
        try:
            return properties | {"object_id": context.lookups.find(kind, name)["id"]}
        except (NoSuchObject, Ambiguous) as error:
            raise Invalid(f"property object_id is wrong: {error}", "object_id") from None

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("grant", *(resource.properties[name] for name in _KEY))]

    def alike(self, resource: Resource) -> list[Body]:
        key: dict[str, Any] = {name: resource.properties[name] for name in _KEY}
        found = self.endpoint.search(resource.cloud, object_id=key["object_id"])
        return [body for body in found if key.items() <= body.items()]
