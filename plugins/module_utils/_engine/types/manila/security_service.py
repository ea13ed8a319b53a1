"""The directories and Kerberos realms that share servers join."""

from __future__ import annotations

from typing import Any

from ...cloud.kinds import KINDS
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import NAME, Prop, Properties
from ...values import MASK, Secret
from .manila_type import DESCRIPTION, TEXT, ManilaType, why_fixed


class SecurityService(ManilaType):
    name = "OS::Manila::SecurityService"
    kind = "security_service"
    endpoint = KINDS[kind]
    properties = {
        "name": NAME,
        "type": Prop(required=True, choices=("ldap", "kerberos", "active_directory")),
        **dict.fromkeys(("dns_ip", "server", "domain", "user"), TEXT),
        "password": Prop(change="update", maximum=255, reset=None, secret=True),
        "description": DESCRIPTION,
    }

    def effect(self, resource: Resource) -> Effect:
        effect, names = super().effect(resource), resource.changed - {"name", "description"}
        if names and effect.action == "update" and resource.live:
            networks = KINDS["share_network"].search(resource.cloud, security_service_id=resource.id)
            if reason := why_fixed(resource.context, (each["id"] for each in networks), "a security service"):
                effect.impossible = dict.fromkeys(sorted(names), reason)
        return effect

    def read(self, resource: Resource) -> Properties:
        """Manila shows the password to all who can see the service."""
        observed = super().read(resource)
        return observed | ({"password": Secret(observed["password"])} if observed.get("password") else {})

    def attribute(self, resource: Resource, name: str) -> Any:
        """An output would reveal a Secret."""
        return super().attribute(resource, name) | {"password": MASK}
