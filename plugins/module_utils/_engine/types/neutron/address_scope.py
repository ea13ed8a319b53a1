"""Address scopes."""

from __future__ import annotations

from ...cloud.kinds import KINDS
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import NAME, Prop
from ..shared.known_by_name import NamedLater
from ..shared.rest import TENANT


class AddressScope(NamedLater):
    name = "OS::Neutron::AddressScope"
    kind = "address_scope"
    extension = "address-scope"
    endpoint = KINDS["address_scope"]
    properties = {
        "name": NAME,
        "shared": Prop("boolean", "update", default=False),
        "tenant_id": TENANT,
        "ip_version": Prop("integer", default=4, choices=(4, 6)),
    }

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        if "shared" in resource.changed and effect.action == "update":
            effect.reversible, effect.reason = False, "a shared address scope stays shared"
            if resource.properties["shared"] is False:
                effect.impossible["shared"] = f"{effect.reason}. To get a new one, name it in the option replace"
        return effect

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        pools = KINDS["subnetpool"].search(resource.cloud, address_scope_id=resource.id)
        return {("subnetpool", pool["id"]): f"subnet pool {pool['id']}" for pool in pools}
