"""Which objects go into an export, and why the others do not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from ...cloud.endpoint import Body
from ...errors import HearthError
from ...model.holdings import Holder, Holdings
from ...model.index import ObjectId
from ..neutron.gateways import is_interface
from ..neutron.qos_rules import BandwidthLimitRule, DscpMarkingRule, MinimumBandwidthRule, MinimumPacketRateRule
from ..neutron.rbac_policy import RBACPolicy
from ..neutron.subnet_pool import LOCK_PREFIX
from ..neutron.trunk import Trunk
from ..nova.server.calls_to_nova import volumes_of
from .listing import Listing, title_of

ORDER = (
    *("qos_policy", "qos_rule", "subnetpool", "network", "subnet", "router", "security_group", "grant", "keypair"),
    *("server_group", "port", "trunk", "volume", "server", "floatingip", "loadbalancer", "listener", "pool", "member"),
    *("healthmonitor", "l7policy", "rule", "container", "image", "snapshot"),
)
"""As a template reads best."""
QOS_RULES = {
    each.rule_type: each.name
    for each in (BandwidthLimitRule, DscpMarkingRule, MinimumBandwidthRule, MinimumPacketRateRule)
}
_UNMARKED = ("keypair", "server_group")
_RECORDED_AS = {"trunk": Trunk.name, "grant": RBACPolicy.name}
_UNSETTLED = ("ERROR", "BUILD", "DELETED", "SOFT_DELETED", "UNKNOWN")
_NO_TYPE = {
    "image": "a template cannot hold an image's data, so the servers name it",
    "snapshot": "no resource type makes a snapshot. Cinder deletes no volume that has one",
}


def root_volume(listing: Listing, server: Body) -> str | None:
    """A member is not told the root device, which is the one with the first name."""

    def place(id: str) -> tuple[bool, int, str]:
        volume = listing.get("volume", id)
        mounts = (each for each in volume.get("attachments", ()) if each["server_id"] == server["id"])
        device = next((each["device"] for each in mounts), None) or "~" * 99
        return volume.get("bootable") != "true", len(device), device

    return None if server["image"] else min(volumes_of(server), key=place, default=None)


def is_bound(port: Body) -> bool:
    return bool(port["device_id"] and port["device_owner"].startswith(("compute:", "baremetal:")))


class Selection:
    def __init__(self, listing: Listing, holdings: Holdings) -> None:
        self.listing, self.holdings = listing, holdings
        self.chosen: set[ObjectId] = set()
        self.left_out: dict[ObjectId, str] = {}
        self._wholes: dict[ObjectId, ObjectId] = {}
        """For an object that is a mere part of another, that one."""
        for server in listing.all("server"):
            root = root_volume(listing, server)
            disks = (id for id, goes_along in volumes_of(server).items() if goes_along or id == root)
            self._wholes |= {("volume", id): ("server", server["id"]) for id in disks}

    def holder(self, kind: str, id: str) -> Holder | None:
        """A part that someone added to a stack's object is that stack's drift."""
        body = self.listing.get(kind, id)
        recorded = QOS_RULES.get(body["type"]) if kind == "qos_rule" else _RECORDED_AS.get(kind)
        whole = self._whole(kind, body) if body else None
        return self.holdings.holder(recorded or kind, id, body) or (self.holder(*whole) if whole else None)

    def _whole(self, kind: str, body: Body) -> ObjectId | None:
        match kind:
            case "port" if is_bound(body):
                return "server", body["device_id"]
            case "port" if is_interface(body):
                return "router", body["device_id"]
            case "grant":
                return body["object_type"], body["object_id"]
            case "listener" | "pool" if body["loadbalancers"]:
                return "loadbalancer", body["loadbalancers"][0]["id"]
            case "healthmonitor" if body["pools"]:
                return "pool", body["pools"][0]["id"]
            case "l7policy":
                return "listener", body["listener_id"]
            case "qos_rule" | "member" | "rule":
                return {"qos_rule": "qos_policy", "member": "pool", "rule": "l7policy"}[kind], body["parent"]
        return self._wholes.get((kind, body["id"]))

    def _brought_by(self, kind: str, body: Body) -> Iterator[ObjectId]:
        """The objects that it belongs to."""
        yield from filter(None, [self._whole(kind, body)])
        match kind:
            case "subnet":
                yield "network", body["network_id"]
            case "volume":
                yield from (("server", each["server_id"]) for each in body["attachments"])
            case "floatingip":
                yield "port", body["port_id"]
                yield from (("loadbalancer", each["id"]) for each in self.balancers_at(body["port_id"]))
            case "trunk":
                yield "port", body["port_id"]
            case "port" if body["device_owner"] == "trunk:subport":
                yield "trunk", body["device_id"]

    def balancers_at(self, port: str | None) -> list[Body]:
        return self.listing.where("loadbalancer", "vip_port_id", port) if port else []

    def _is_the_clouds(self, kind: str, body: Body) -> bool:
        """It comes and goes by itself, and no template speaks of it."""
        match kind:
            case "port" if is_interface(body):
                subnets = (self.listing.get("subnet", ip["subnet_id"]) for ip in body["fixed_ips"])
                gateways = {subnet.get("gateway_ip") for subnet in subnets}
                is_labelled = body["name"] or body.get("description") or body.get("tags")
                return not is_labelled and all(ip["ip_address"] in gateways for ip in body["fixed_ips"])
            case "port":
                return body["device_owner"].startswith(("network:", "Octavia")) or bool(self.balancers_at(body["id"]))
            case "subnetpool":
                return bool(body["name"].startswith(LOCK_PREFIX))
            case "security_group":
                return bool(self.listing.get("loadbalancer", body["name"].removeprefix("lb-")))
            case "grant":
                return bool(body["target_tenant"] == "*")
        return False

    def _hindrance(self, kind: str, body: Body) -> str | None:
        if kind in _NO_TYPE:
            return _NO_TYPE[kind]
        if kind in _UNMARKED and self.holdings.unreadable:
            return f"it carries no marker, and may be of '{min(self.holdings.unreadable)}', whose state cannot be read"
        status = body.get("provisioning_status") or body.get("status")
        match kind:
            case "server" if status in _UNSETTLED:
                return f"its status is {status}"
            case "volume" if status not in ("available", "in-use"):
                return f"its status is {status}"
            case "loadbalancer" if status != "ACTIVE":
                return f"its status is {status}"
            case "qos_rule" if body["type"] not in QOS_RULES:
                return f"no resource type makes a rule of type {body['type']}"
            case "port" if is_bound(body) and not self.listing.get("server", body["device_id"]):
                return f"it is bound to {body['device_id']}, which is no server that Nova lists"
            case "port" if not (is_bound(body) or is_interface(body) or body["device_owner"] in ("", "trunk:subport")):
                return f"it belongs to {body['device_owner']}"
        whole = self._whole(kind, body)
        if whole and (parent := self.listing.get(*whole)) and self._hindrance(whole[0], parent):
            return f"it is part of {title_of(whole[0])} {whole[1]}, which is left out"
        return None

    def _own(self) -> Iterator[tuple[str, Body]]:
        return ((kind, body) for kind in ORDER for body in self.listing.all(kind) if self.listing.is_own(body))

    def _with_belongings(self, ids: Collection[str]) -> set[ObjectId]:
        named = [(kind, body["id"]) for kind, body in self._own() if body["id"] in ids]
        if missing := sorted(set(ids) - {id for _, id in named}):
            raise HearthError(
                f"ids names {', '.join(missing)}, but the project has no such object that can be exported. "
                f"Give an object's id; only a keypair or a container goes by its name."
            )
        for kind, id in named:
            if holder := self.holder(kind, id):
                raise HearthError(f"ids names the {title_of(kind)} {id}, which belongs to {holder}. {_advice(holder)}.")
            if self._is_the_clouds(kind, self.listing.get(kind, id)):
                self.left_out[kind, id] = "the cloud makes it for another object"
        below: defaultdict[ObjectId, list[ObjectId]] = defaultdict(list)
        for kind, body in self._own():
            for parent in self._brought_by(kind, body):
                below[parent].append((kind, body["id"]))
        found = set(named)
        for each in named:
            new = [part for part in below[each] if part not in found]
            found.update(new)
            named += new
        return found

    def choose(self, ids: Collection[str] | None) -> None:
        wanted = None if ids is None else self._with_belongings(ids)
        for kind, body in self._own():
            id = (kind, body["id"])
            if (wanted is not None and id not in wanted) or self._is_the_clouds(kind, body):
                continue
            if holder := self.holder(*id):
                if holder.is_heats:
                    self.left_out[id] = f"it belongs to {holder}. {_advice(holder)}"
            elif reason := self._hindrance(kind, body):
                self.left_out[id] = reason
            else:
                self.chosen.add(id)


def _advice(holder: Holder) -> str:
    return "Take that over with stack_adopt" if holder.is_heats else "The option import can take it by its address"
