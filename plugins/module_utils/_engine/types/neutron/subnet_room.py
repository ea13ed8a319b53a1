"""Refuses a plan whose ports are certain to find no address.

Every doubt counts as room: other projects' ports, those that Neutron will make for itself, an address that the
run may free, and what cannot be read.
"""

from __future__ import annotations

import ipaddress
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...cloud.call_errors import CloudError
from ...cloud.endpoint import Body, Related
from ...cloud.kinds import PORTS, SUBNETS
from ...errors import HearthError
from ...model.context import Context
from ...plan.steps import Plan, Step
from ...values import Unknown, is_known
from .gateways import as_ranges, default_pools
from .slaac import derives_addresses

_SUBNETS_OF_NETWORK = Related(SUBNETS, "network_id")
_AMPLE = 60_000
"""With so many addresses to spare, the ports that exist are not worth listing."""


@dataclass
class _Subnet:
    id: Any
    label: str
    network: Any
    version: Any
    size: float
    """How many addresses Neutron may hand out by itself; infinite if that cannot be told."""
    pools: list[range] = field(default_factory=list)
    is_routed: bool = False

    def hands_out(self, address: str) -> bool:
        ip = ipaddress.ip_address(address)
        return ip.version == self.version and any(int(ip) in pool for pool in self.pools)


def _subnet(id: Any, label: str, given: Body, pools: list[range] | None) -> _Subnet:
    endless = pools is None or derives_addresses(given)
    size = math.inf if endless else sum(pool.stop - pool.start for pool in pools or ())
    network, segment = given.get("network_id") or given["network"], given.get("segment_id") or given.get("segment")
    return _Subnet(id, label, network, given["ip_version"], size, pools or [], bool(segment))


def _new_subnet(step: Step) -> _Subnet:
    given, pools = step.resource.properties, None
    if not given["value_specs"] and is_known([given[name] for name in ("allocation_pools", "cidr", "gateway_ip")]):
        if given["allocation_pools"]:
            pools = as_ranges(given["allocation_pools"])
        elif given["cidr"]:
            pools = default_pools(given["cidr"], given["gateway_ip"])
    return _subnet(Unknown(step.address), step.address, given, pools)


def _is_told(id: Any) -> bool:
    return bool(id.source) if isinstance(id, Unknown) else isinstance(id, str)


class _Room:
    def __init__(self, plan: Plan, context: Context) -> None:
        self._plan, self._context = plan, context
        self._new = [_new_subnet(step) for step in plan.acting() if step.type.kind == "subnet" and self._is_made(step)]
        self._gone = {plan.observed[key].object_id for key in plan.early}
        self._may_free = {plan.observed[key].object_id for key in (*plan.early, *plan.yielding)}
        self._may_free |= {id for id, keys in context.outlook.changing.items() if keys & {"fixed_ips", "no_fixed_ips"}}
        self._asked: defaultdict[Any, list[Body | None]] = defaultdict(list)
        """By network, an entry of `fixed_ips` for each address; None for a port that leaves them all to Neutron."""
        for step in plan.acting():
            for network, entry in self._requests(step):
                if _is_told(network):
                    self._asked[network].append(entry)

    def _is_made(self, step: Step) -> bool:
        return step.is_new and not step.resource.record.external

    def _is_certain(self, step: Step) -> bool:
        """A replacement falls away if the values that force it turn out as they were."""
        values = [step.resource.properties[name] for name in step.difference.effect.forcing]
        sources = (self._plan.steps.get(each.source or "") for each in values if isinstance(each, Unknown))
        return step.forced or any(map(is_known, values)) or any(self._is_certain(each) for each in sources if each)

    def _requests(self, step: Step) -> Iterator[tuple[Any, Body | None]]:
        given, made = step.resource.properties, self._is_made(step) and self._is_certain(step)
        if step.type.kind == "loadbalancer" and made:
            yield (
                self._network_of(given["vip_subnet"]),
                {"subnet": given["vip_subnet"], "ip_address": given["vip_address"]},
            )
        if step.type.kind != "port" or given["no_fixed_ips"] or given["value_specs"]:
            return
        entries = (
            [each for each in given["fixed_ips"] if isinstance(each, dict)]
            if isinstance(given["fixed_ips"], list)
            else []
        )
        if made:
            yield from ((given["network"], each) for each in (entries if given["fixed_ips"] else [None]))
        elif step.resource.live and "fixed_ips" in step.resource.changed:
            yield from ((given["network"], each) for each in entries if self._is_fresh(step.resource.body, each))

    def _is_fresh(self, port: Body, entry: Body) -> bool:
        """A port keeps an address that it has, even outside the pools, and even if its subnet is made anew."""
        subnet = entry["subnet"]
        if entry["ip_address"] is not None or any(ip["subnet_id"] == subnet for ip in port["fixed_ips"]):
            return entry["ip_address"] is not None
        planned = self._context.outlook.planned.get(("subnet", subnet))
        cidr = planned.properties["cidr"] if planned and isinstance(subnet, Unknown) else None
        held = (ipaddress.ip_address(ip["ip_address"]) for ip in port["fixed_ips"])
        return not (isinstance(cidr, str) and any(ip in ipaddress.ip_network(cidr, strict=False) for ip in held))

    def _network_of(self, subnet: Any) -> Any:
        if isinstance(subnet, str):
            return (self._context.cache.get(SUBNETS, subnet) or {}).get("network_id")
        return next((each.network for each in self._new if each.id == subnet), None)

    def _subnets_of(self, network: Any) -> list[_Subnet]:
        found = [each for each in self._new if each.network == network]
        listed = self._context.cache.get(_SUBNETS_OF_NETWORK, network) if isinstance(network, str) else None
        for body in (each for each in (listed or {}).get("items", ()) if ("subnet", each["id"]) not in self._gone):
            planned, pools = self._context.outlook.planned.get(("subnet", body["id"])), body["allocation_pools"]
            if planned and planned.changed & {"allocation_pools", "gateway_ip"}:
                pools = planned.properties["allocation_pools"]
            label = planned.record.address if planned else body["id"]
            found.append(
                _subnet(body["id"], label, body, as_ranges(pools) if pools is not None and is_known(pools) else None)
            )
        return found

    def _held(self, network: Any) -> set[tuple[Any, str]]:
        fields = ["id", "device_owner", "fixed_ips"]
        ports = PORTS.search(self._context.cloud, network_id=network, fields=fields) if isinstance(network, str) else []
        balancers = {id for kind, id in self._gone if kind == "loadbalancer"}
        staying = (
            port
            for port in ports
            if ("port", port["id"]) not in self._may_free and not (balancers and port["device_owner"] == "Octavia")
        )
        return {(ip["subnet_id"], ip["ip_address"]) for port in staying for ip in port["fixed_ips"]}

    def shortages(self) -> Iterator[str]:
        self._context.cache.prefetch((_SUBNETS_OF_NETWORK, id) for id in self._asked if isinstance(id, str))
        for network, entries in self._asked.items():
            subnets = self._subnets_of(network)
            if all(each.size > len(entries) + _AMPLE for each in subnets):
                continue
            yield from self._of_network(subnets, entries, self._held(network))

    def _of_network(
        self, subnets: list[_Subnet], entries: list[Body | None], held: set[tuple[Any, str]]
    ) -> Iterator[str]:
        needed: Counter[Any] = Counter(each["subnet"] for each in entries if each and each["ip_address"] is None)
        pinned = {each["ip_address"] for each in entries if each and isinstance(each["ip_address"], str)}
        free = {}
        for subnet in subnets:
            taken = {address for id, address in held if id == subnet.id and subnet.hands_out(address)}
            needed[subnet.id] += sum(map(subnet.hands_out, pinned - taken))
            free[subnet.id] = subnet.size - len(taken)
        demands = [([each], needed[each.id]) for each in subnets]
        # On a routed network a port gets no address until it is bound, and a new subnet may be of any network.
        if not any(each.is_routed for each in subnets) and all(_is_told(each.network) for each in self._new):
            for version in (4, 6) if None in entries and is_known([each.version for each in subnets]) else ():
                family = [each for each in subnets if each.version == version]
                demands.insert(0, (family, entries.count(None) + sum(needed[each.id] for each in family)))
        for family, count in demands:
            room, size = sum(free[each.id] for each in family), sum(each.size for each in family)
            if family and count > room:
                names = " and ".join(each.label for each in family)
                yield f"subnet {names}: {count} more addresses needed, at most {room} free of {size} in its pools"
                return


def check_subnet_room(plan: Plan, context: Context) -> None:
    try:
        short = list(_Room(plan, context).shortages())
    except CloudError:
        return
    if short:
        raise HearthError(
            f"A subnet is too small for this run, and nothing was changed. {'; '.join(short)}. Widen its cidr or "
            f"allocation_pools, or free some addresses. A port that the run deletes holds its address until the commit."
        )
