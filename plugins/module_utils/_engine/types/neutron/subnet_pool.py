"""Subnet pools. Those that serve as state locks carry no marker, so none is ever taken for a resource."""

from __future__ import annotations

import ipaddress
from typing import Any

from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import NAME, TAGS, Invalid, Prop, Properties
from ...values import is_known, reveal
from ..shared.rest import TENANT, RestType

LOCK_PREFIX = "hearth-lock-"
# Neutron answers with these as text or as numbers, depending on the call.
_LENGTH = Prop("integer", "update", minimum=0, canonical=str)


def _merged(prefixes: list[str]) -> list[str]:
    """As Neutron stores them."""
    networks: list[Any] = [ipaddress.ip_network(prefix, strict=False) for prefix in prefixes]
    families = ([each for each in networks if each.version == version] for version in (4, 6))
    return [str(each) for family in families for each in ipaddress.collapse_addresses(family)]


class SubnetPool(RestType):
    name = "OS::Neutron::SubnetPool"
    kind = "subnetpool"
    extension = "subnet_allocation"
    endpoint = KINDS["subnetpool"]
    probed = False
    properties = {
        "name": NAME,
        "prefixes": Prop("list", "update", required=True, item=Prop(format="cidr"), canonical=_merged),
        "address_scope": Prop(change="update", lookup="address_scope", api="address_scope_id", reset=None),
        "default_quota": _LENGTH,
        "default_prefixlen": _LENGTH,
        "min_prefixlen": _LENGTH,
        "max_prefixlen": _LENGTH,
        "is_default": Prop("boolean", "update", default=False),
        "tenant_id": TENANT,
        "shared": Prop("boolean", default=False),
        "tags": TAGS,
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["prefixes"] == []:
            raise Invalid("a subnet pool needs at least one prefix", "prefixes")
        if isinstance(given["name"], str) and given["name"].startswith(LOCK_PREFIX):
            raise Invalid(f"names that start with {LOCK_PREFIX} are kept for the locks of stacks", "name")
        lengths = [given[f"{bound}_prefixlen"] for bound in ("min", "default", "max")]
        known = [length for length in lengths if isinstance(length, int) and length]
        if known != sorted(known):
            raise Invalid("min_prefixlen, default_prefixlen and max_prefixlen must rise in that order", "min_prefixlen")
        return properties

    def effect(self, resource: Resource) -> Effect:
        effect, wanted = super().effect(resource), resource.properties["prefixes"]
        if "prefixes" in resource.changed and effect.action == "update":
            effect.reversible, effect.reason = False, "a pool's prefixes cannot shrink again"
            held = (resource.live or resource.applied)["prefixes"]
            if is_known([wanted, held]) and _merged([*held, *wanted]) != _merged(wanted):
                effect.impossible["prefixes"] = f"a pool's prefixes can only grow: they must cover {', '.join(held)}"
        return effect

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        if resource.body["name"].startswith(LOCK_PREFIX):
            raise Invalid("that subnet pool is the lock of a stack")
