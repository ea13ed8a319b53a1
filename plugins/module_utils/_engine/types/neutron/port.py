"""Ports: the objects that hold a server's addresses, and outlive it."""

from __future__ import annotations

import ipaddress
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...cloud.call_errors import CloudError, NotFound
from ...cloud.endpoint import Body
from ...cloud.kinds import FLOATING_IPS, FLOATING_IPS_OF_PORT, NETWORKS, PORTS, SUBNETS
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import Claim, HasCascade, HasClaims, HasComparison, HasLinks, HasOrder, use_of
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.markers import unmarked
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, TAGS, Invalid, Prop, Properties
from ...model.updates import own_values
from ...state.notes import Saved
from ...values import Unknown, is_known, reveal
from ..shared.rest import QOS_POLICY, VALUE_SPECS, RestType, from_api, to_api
from .gateways import is_interface
from .net import network_of_subnet, subnets_of
from .port_binding import PAIRS, VNIC_TYPE, is_on_metal, stale_pairs
from .port_security import SECURED, amend_security, check_groups_filter, is_to_be_reset, names_groups
from .routing import INTERFACE, own_floating_ips
from .slaac import check_asked_addresses, derives_addresses

_VNIC_TYPES = ("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic")
_FIXED_IP = Prop(
    "map",
    fields={
        "subnet": Prop(lookup="subnet", old_names=("subnet_id",), api="subnet_id"),
        "ip_address": Prop(format="ip"),
    },
    needs_a_field=True,
)
_ADDRESS_PAIR = Prop(
    "map", fields={"mac_address": Prop(format="mac"), "ip_address": Prop(required=True, format="ip_or_cidr")}
)

EXTRA_PROPERTIES = {
    "value_specs": VALUE_SPECS,
    "admin_state_up": ADMIN_STATE_UP,
    "mac_address": Prop(format="mac"),
    PAIRS: Prop("list", "update", default=[], item=_ADDRESS_PAIR, unordered=True, additive=True),
    VNIC_TYPE: Prop(change="update", default="normal", choices=_VNIC_TYPES),
    "port_security_enabled": Prop("boolean", "update"),
    "qos_policy": QOS_POLICY,
    "propagate_uplink_status": Prop("boolean", "update"),
    "no_fixed_ips": Prop("boolean", "update", default=False, api="", detaches=True),
}
"""Those that a server's `port_extra_properties` takes too."""


def _pair_up(wanted: list[Body], held: list[Body]) -> list[Body]:
    """Each wanted entry, completed by the held address that already meets it."""
    free, paired = list(held), list(wanted)
    for index in sorted(range(len(wanted)), key=lambda index: "ip_address" not in wanted[index]):
        match = next((ip for ip in free if wanted[index].items() <= ip.items()), None)
        if match is not None:
            free.remove(match)
            paired[index] = match
    return paired


def _same_addresses(one: list[Body], other: list[Body]) -> bool:
    return len(one) == len(other) and all(ip in other for ip in one)


def _goes(resource: Resource, subnet: str) -> bool:
    return ("subnet", subnet) in resource.outlook.doomed


def _given_up(resource: Resource) -> list[Body]:
    """The addresses that it let go of with a subnet, and for which it has none of the same IP version yet."""
    held = resource.body["fixed_ips"]
    versions = {":" in ip["ip_address"] for ip in held}
    earlier = reveal(resource.saved.get("fixed_ips", []))
    return [ip for ip in earlier if _goes(resource, ip["subnet_id"]) and (":" in ip["ip_address"]) not in versions]


def _pinned_elsewhere(resource: Resource) -> set[str]:
    others = (
        each for (kind, id), each in resource.outlook.planned.items() if kind == "port" and id != resource.record.id
    )
    claims = (claim for each in others for claim in each.type.claims.wants(each))
    return {str(claim[2]) for claim in claims if claim[1] == resource.properties["network"]}


def _may_keep(resource: Resource, text: str, subnet: Body) -> bool:
    """Whether the port may take an old address along into another subnet."""
    address, block = ipaddress.ip_address(text), ipaddress.ip_network(subnet["cidr"])
    is_for_ports = address in block and address not in (block[0], block[-1]) and text != subnet["gateway_ip"]
    return is_for_ports and text not in _pinned_elsewhere(resource)


class Port(RestType, HasComparison, HasOrder, HasClaims, HasLinks, HasCascade):
    name = "OS::Neutron::Port"
    kind = "port"
    endpoint = PORTS
    counts_as = "ports"
    exclusive = {"ip": "address"}
    properties = {
        "name": NAME,
        "network": Prop(required=True, lookup="network", old_names=("network_id",), api="network_id"),
        "device_id": Prop(change="update", default=""),
        "device_owner": Prop(change="update", default=""),
        "fixed_ips": Prop("list", "update", item=_FIXED_IP, unordered=True, detaches=True),
        "security_groups": Prop(
            "list", "update", item=Prop(lookup="security_group"), reset=None, unordered=True, additive=True
        ),
        "replacement_policy": Prop(change="nothing", default="AUTO", choices=("REPLACE_ALWAYS", "AUTO")),
        "dns_name": Prop(change="update", reset=""),
        "tags": TAGS,
        **EXTRA_PROPERTIES,
    }
    null_means = {"security_groups": []}
    attributes = (
        *("admin_state_up", "allowed_address_pairs", "device_id", "device_owner", "dns_assignment", "fixed_ips"),
        *("mac_address", "name", "network", "network_id", "port_security_enabled", "propagate_uplink_status"),
        *("qos_policy_id", "security_groups", "status", "subnets", "tenant_id"),
    )
    affects = {"fixed_ips": ("subnets", "dns_assignment"), "no_fixed_ips": ("fixed_ips", "subnets", "dns_assignment")}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["no_fixed_ips"] is True and given["fixed_ips"]:
            raise Invalid("fixed_ips cannot go with no_fixed_ips", "fixed_ips")
        if given["port_security_enabled"] is False and names_groups(given):
            raise Invalid("a port with port_security_enabled false can have no security_groups", "security_groups")
        network = properties["network"] or network_of_subnet(given["fixed_ips"][0]["subnet"], context, "fixed_ips")
        return properties | {"network": network, "fixed_ips": properties["fixed_ips"] or None}

    def vet(self, resource: Resource) -> None:
        super().vet(resource)
        if resource.record.id is None or "fixed_ips" in resource.changed:
            check_asked_addresses(resource)
        check_groups_filter(resource)

    def always_replaced(self, resource: Resource) -> str | None:
        always = resource.properties["replacement_policy"] == "REPLACE_ALWAYS"
        return "its replacement_policy is REPLACE_ALWAYS" if always else None

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        security = {SECURED: ""} if is_to_be_reset(resource) else {}
        return security | self._addresses_to_reapply(resource)

    def _addresses_to_reapply(self, resource: Resource) -> dict[str, str]:
        held = resource.live["fixed_ips"] if resource.live else []
        if any(_goes(resource, ip["subnet_id"]) for ip in held):
            return {"fixed_ips": "its subnet goes"}
        touched = resource.live and "fixed_ips" in resource.saved and is_known(resource.properties["fixed_ips"])
        lacks = touched and (resource.undoing or not held or _given_up(resource))
        if lacks and not _same_addresses(self._addresses(resource), held):
            return {"fixed_ips": "gets its address back"}
        return {}

    def predict(self, resource: Resource, name: str | None) -> Any:
        return resource.declared["network"] if name == "network_id" else super().predict(resource, name)

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        # Neutron could give a port that names no address the very one that another is about to ask for.
        pinned = [] if self.wants(resource) else [("pinned ports", resource.properties["network"])]
        return [*pinned, subnets_of(resource.properties["network"]), ("rules of", resource.properties["qos_policy"])]

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [("pinned ports", resource.properties["network"])] if self.wants(resource) else []

    def wants(self, resource: Resource) -> Iterable[Claim]:
        declared = resource.properties["fixed_ips"]
        entries = [ip for ip in declared if isinstance(ip, dict)] if isinstance(declared, list) else []
        if resource.undoing:
            entries += reveal(resource.saved.get("fixed_ips", []))
        return {("ip", resource.properties["network"], ip["ip_address"]) for ip in entries if ip.get("ip_address")}

    def holds(self, resource: Resource) -> Iterable[Claim]:
        for ip in resource.live["fixed_ips"] if resource.live else []:
            yield ("ip", resource.body["network_id"], ip["ip_address"])
            yield use_of("subnet", ip["subnet_id"])

    def _staying_addresses(self, resource: Resource) -> set[str]:
        held = resource.body["fixed_ips"]
        if resource.changed & {"fixed_ips", "no_fixed_ips"}:
            entries = resource.properties["fixed_ips"]
            is_told = not isinstance(entries, Unknown) and all(isinstance(each, dict) for each in entries or ())
            held = [ip for ip in self._addresses(resource) if ip in held] if is_told else []
        return {ip["ip_address"] for ip in held if not _goes(resource, ip["subnet_id"])}

    def keeps_claim(self, resource: Resource, claim: Claim) -> bool:
        """Also an address that it got by chance: it is in use all the same."""
        by_chance = claim[0] == "ip" and resource.live is not None and claim[2] in self._staying_addresses(resource)
        return by_chance or super().keeps_claim(resource, claim)

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        if resource.live is None or not resource.changed & {"fixed_ips", "no_fixed_ips"}:
            return {}
        staying = self._staying_addresses(resource)
        # Neutron changes no address of a router's port.
        found = self._interface(resource) if self._is_readdressed(resource, staying) else {}
        # `_set_addresses` takes the floating IPs of strangers off, and puts them back.
        floating = own_floating_ips(resource.context, resource.id)
        return found | {link: words for link, words in floating.items() if link[3] not in staying}

    def _is_readdressed(self, resource: Resource, staying: set[str]) -> bool:
        return not len(staying) == len(resource.body["fixed_ips"]) == len(self._addresses(resource) if staying else ())

    def _interface(self, resource: Resource) -> dict[Link, str]:
        router = resource.body["device_id"] if is_interface(resource.body) else None
        return resource.outlook.links.own({(INTERFACE, router, "port_id", resource.id): ""})

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        return self._interface(resource) | own_floating_ips(resource.context, resource.id)

    def attached_to(self, resource: Resource) -> ObjectId | None:
        return "server", (resource.live or {}).get("device_id")

    def read(self, resource: Resource) -> Properties:
        observed, port = super().read(resource), resource.body
        # Nova writes these when it binds the port.
        for name in ("device_id", "device_owner", "dns_name"):
            if not resource.properties[name] or port["device_owner"].startswith("compute:"):
                observed.pop(name, None)
        if resource.properties["security_groups"] is None and resource.applied["security_groups"]:
            default = resource.context.lookups.find("security_group", "default")["id"]
            observed["security_groups"] = None if port["security_groups"] == [default] else port["security_groups"]
        declared = resource.properties["fixed_ips"]
        if declared and is_known(declared):
            met = _same_addresses(self._declared_addresses(resource, port["fixed_ips"]), port["fixed_ips"])
            # On a routed network a port has no address until it is bound.
            if met or (port.get("ip_allocation") == "deferred" and not port["fixed_ips"]):
                observed["fixed_ips"] = declared
        # Ironic's own value holds while it has the port, and afterwards until the port is bound again.
        if is_on_metal(port) and (port["device_id"] or resource.properties[VNIC_TYPE] == resource.applied[VNIC_TYPE]):
            observed[VNIC_TYPE] = resource.properties[VNIC_TYPE]
        return observed | {PAIRS: self._pairs(resource)}

    def _pairs(self, resource: Resource) -> list[Body]:
        """With no MAC where the template gives none. One that lacks the MAC of a bound port counts as missing."""
        port, declared = resource.body, resource.properties[PAIRS]
        ours = [pair for value in own_values(resource, PAIRS) for pair in stale_pairs(port, value)]
        amiss = stale_pairs(port, declared) if port["device_id"] else []
        named = declared if isinstance(declared, list) else []
        return [
            pair | {"mac_address": None}
            if pair not in named and (pair in ours or pair["mac_address"] == port["mac_address"])
            else pair
            for pair in from_api(self.properties[PAIRS], port.get(PAIRS, []))
            if pair not in amiss
        ]

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "network":
            return unmarked(resource.cache.get(NETWORKS, resource.body["network_id"]) or {})
        if name == "subnets":
            return [unmarked(resource.cache.get(SUBNETS, ip["subnet_id"]) or {}) for ip in resource.body["fixed_ips"]]
        return super().attribute(resource, name)

    def request(self, resource: Resource) -> Body:
        body = super().request(resource)
        # These need an extension or a role, even when they are empty.
        for name, plain in (("device_id", ""), ("device_owner", ""), (PAIRS, []), (VNIC_TYPE, "normal")):
            if body.get(name) == plain:
                del body[name]
        return body | {"fixed_ips": []} if resource.properties["no_fixed_ips"] else body | self._inherited(resource)

    def _inherited(self, resource: Resource) -> Body:
        """The addresses of a port that Neutron deleted along with a router's interface. Guests route through them."""
        lost = [each for each in resource.siblings if each.type == self.name and each.phase == "gone" and each.saved]
        old = min(lost, key=lambda each: not each.committed, default=None)
        if old is None or reveal(old.properties["network"]) != resource.properties["network"]:
            return {}
        # Only its owner may ask a network for an address.
        network = resource.cache.fetch(NETWORKS, resource.properties["network"]) or {}
        if network.get("project_id") != resource.cloud.project_id:
            return {}
        taken = {
            ip["ip_address"]
            for port in PORTS.search(resource.cloud, network_id=network["id"])
            for ip in port["fixed_ips"]
        }
        # The subnet may have been made anew meanwhile.
        earlier = [
            {"subnet_id": subnet["id"], "ip_address": ip["ip_address"]}
            for subnet in SUBNETS.search(resource.cloud, network_id=network["id"])
            if not _goes(resource, subnet["id"]) and not derives_addresses(subnet)
            for ip in reveal((old.saved or {}).get("fixed_ips", []))
            if ip["ip_address"] not in taken
            if ip["subnet_id"] == subnet["id"] or _may_keep(resource, ip["ip_address"], subnet)
        ]
        declared = to_api(self.properties["fixed_ips"], resource.properties["fixed_ips"])
        return {"fixed_ips": _pair_up(declared, earlier) if declared else earlier} if earlier else {}

    def create(self, resource: Resource) -> Body:
        return self._heard(resource, resource.context.bulk.create(PORTS, self.request(resource)))

    def finish_create(self, resource: Resource) -> None:
        super().finish_create(resource)
        # Neutron does not know that a subnet is about to go, and may have chosen that one.
        held = resource.live["fixed_ips"] if resource.live else []
        if any(_goes(resource, ip["subnet_id"]) and not self._is_automatic(resource, ip) for ip in held):
            self._set_addresses(resource, self._final_addresses(resource))

    def remember(self, resource: Resource) -> Saved:
        return {"fixed_ips": resource.body["fixed_ips"], "floating": {}}

    def _addresses(self, resource: Resource) -> list[Body]:
        """What the port should hold, keeping each address that the template allows."""
        held = resource.body["fixed_ips"]
        # An automatic address follows the MAC, which changes with a bare-metal node.
        derived = {ip["subnet_id"]: ip for ip in held if self._is_automatic(resource, ip)}
        earlier = [derived.get(ip["subnet_id"], ip) for ip in reveal(resource.saved.get("fixed_ips", held))]
        preferred = earlier if resource.undoing else held + [ip for ip in earlier if ip not in held]
        if resource.properties["no_fixed_ips"]:
            return []
        if resource.properties["fixed_ips"]:
            return self._declared_addresses(resource, [ip for ip in preferred if not _goes(resource, ip["subnet_id"])])
        return list(earlier if resource.undoing or not held else held + _given_up(resource))

    def _declared_addresses(self, resource: Resource, usable: list[Body]) -> list[Body]:
        wanted = _pair_up(to_api(self.properties["fixed_ips"], resource.properties["fixed_ips"]), usable)
        return wanted + [ip for ip in usable if ip not in wanted and self._is_automatic(resource, ip)]

    def _is_automatic(self, resource: Resource, ip: Body) -> bool:
        """Neutron gives every port an address in each of its network's SLAAC subnets."""
        subnet = resource.cache.get(SUBNETS, ip["subnet_id"]) if ":" in ip["ip_address"] else None
        return subnet is not None and derives_addresses(subnet)

    def _final_addresses(self, resource: Resource) -> list[Body]:
        """`_addresses`, with those in a subnet that goes moved to one that stays."""
        wanted = self._addresses(resource)
        if resource.properties["no_fixed_ips"]:
            return wanted
        if resource.properties["fixed_ips"]:
            return [self._with_old_address(resource, ip, wanted) for ip in wanted]
        subnets = SUBNETS.search(resource.cloud, network_id=resource.body["network_id"])
        staying = {subnet["id"]: subnet for subnet in subnets if not _goes(resource, subnet["id"])}
        kept = [ip for ip in wanted if ip["subnet_id"] in staying]
        for ip in (ip for ip in wanted if ip not in kept):
            address = ipaddress.ip_address(ip["ip_address"])
            family = [subnet for subnet in staying.values() if subnet["ip_version"] == address.version]
            around = [subnet for subnet in family if address in ipaddress.ip_network(subnet["cidr"])]
            if family and derives_addresses((around or family)[0]):
                automatic = {"subnet_id": (around or family)[0]["id"]}
                kept += [automatic] if all(each["subnet_id"] != automatic["subnet_id"] for each in kept) else []
            elif around and _may_keep(resource, str(address), around[0]):
                kept.append({"subnet_id": around[0]["id"], "ip_address": ip["ip_address"]})
            elif family:
                kept.append({"subnet_id": family[0]["id"]})
        return kept or [{"subnet_id": id} for id in list(staying)[: int(not resource.undoing)]]

    def _with_old_address(self, resource: Resource, ip: Body, wanted: list[Body]) -> Body:
        """A subnet that was made anew around the port's old address gives that address again."""
        subnet = resource.cache.get(SUBNETS, ip["subnet_id"]) if ip.keys() == {"subnet_id"} else None
        if subnet is None or wanted.count(ip) > 1:
            return ip
        earlier = {old["ip_address"] for old in reveal(resource.saved.get("fixed_ips", []))}
        free = earlier - {other.get("ip_address") for other in wanted}
        inside = sorted(old for old in free if _may_keep(resource, old, subnet))
        return ip | {"ip_address": inside[0]} if inside else ip

    def amendment(self, resource: Resource) -> Body:
        body = super().amendment(resource)
        body.pop("fixed_ips", None)
        if resource.body["device_owner"].startswith("compute:"):
            for name in ("device_id", "device_owner"):
                body.pop(name, None)
        # Neutron refuses it on a bound port. The server that takes the port next sets it: see `before_binding`.
        if ("server", resource.body["device_id"]) in resource.outlook.doomed:
            body.pop(VNIC_TYPE, None)
        amend_security(resource, body)
        return body

    def update(self, resource: Resource) -> None:
        super().update(resource)
        if resource.changed & {"fixed_ips", "no_fixed_ips"}:
            try:
                self._set_addresses(resource, self._final_addresses(resource))
            finally:
                resource.cache.forget(FLOATING_IPS_OF_PORT, resource.id)
        self._restore_floating(resource)

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        network = resource.body["network_id"]
        self._set_addresses(
            resource,
            [
                ip
                for ip in resource.body["fixed_ips"]
                if not claims & {("ip", network, ip["ip_address"]), use_of("subnet", ip["subnet_id"])}
            ],
        )

    def _set_addresses(self, resource: Resource, addresses: list[Body]) -> None:
        if _same_addresses(addresses, resource.body["fixed_ips"]):
            return
        staying = {ip.get("ip_address") for ip in addresses}
        floating = resource.cache.fetch(FLOATING_IPS_OF_PORT, resource.id) or {"items": []}
        # Neutron refuses to take an address away from under a floating IP.
        for address in floating["items"]:
            if address["fixed_ip_address"] not in staying:
                resource.saved["floating"].setdefault(address["id"], address["fixed_ip_address"])
                resource.save()
                point_floating_ip(resource.context, address["id"], None)
        try:
            self.put(resource, {"fixed_ips": addresses})
        except CloudError as error:
            self._restore_floating(resource)
            if error.status == 403:
                raise HearthError(
                    f"the network belongs to another project, whose policy forbids changing a port's address. "
                    f"The port is as it was. ({error})"
                ) from error
            raise

    def _restore_floating(self, resource: Resource) -> None:
        held = [ip["ip_address"] for ip in resource.body["fixed_ips"] if ":" not in ip["ip_address"]]
        for id, fixed in reveal(resource.saved.get("floating", {})).items() if held else ():
            address = resource.cache.fetch(FLOATING_IPS, id)
            if address is None or address["port_id"] or ("floatingip", id) in resource.outlook.doomed:
                continue
            stood_back = any(link[1] == id for link in resource.outlook.links.standing_back)
            if stood_back or "port_id" in resource.outlook.changing.get(("floatingip", id), ()):
                continue  # Its own step points it.
            try:
                point_floating_ip(resource.context, id, resource.id, fixed if fixed in held else held[0])
            except NotFound:
                # No router reaches the new subnet yet. One of the stack's own follows in a step of its own.
                if resource.index.find("floatingip", id) is None:
                    raise

    def delete(self, resource: Resource) -> None:
        try:
            super().delete(resource)
        except CloudError as error:
            port = resource.refresh() if error.status == 403 else None
            if port is None or not port["device_owner"].startswith(("compute:", "baremetal:")):
                raise
            if port["device_id"] and resource.cache.fetch(resource.context.servers, port["device_id"]) is not None:
                raise HearthError(f"server {port['device_id']} holds it ({error})") from error
            # A member may not delete a port that still looks like Nova's.
            self.put(resource, {"device_owner": "", "device_id": ""})
            super().delete(resource)


def point_floating_ip(context: Context, id: str, port: str | None, fixed_ip: str | None = None) -> None:
    target = {"port_id": port} | ({"fixed_ip_address": fixed_ip} if fixed_ip and port else {})
    context.cache.note(FLOATING_IPS, id, FLOATING_IPS.update(context.cloud, id, target))
