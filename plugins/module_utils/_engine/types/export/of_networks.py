"""Drafts of networks, subnets, routers and what is set on them."""

from __future__ import annotations

import ipaddress

from ...cloud.endpoint import Body
from ...model.schema import Properties
from ..neutron.extra_routes import ExtraRouteSet
from ..neutron.gateways import as_ranges, default_pools, is_interface
from ..neutron.net import Net
from ..neutron.qos_policy import QoSPolicy
from ..neutron.rbac_policy import RBACPolicy
from ..neutron.router import Router
from ..neutron.router_gateway import RouterGateway
from ..neutron.router_interface import RouterInterface
from ..neutron.subnet import Subnet
from ..neutron.subnet_pool import SubnetPool
from .drafts import Drafts, Ref
from .selection import QOS_RULES

_USUAL_MTU = range(1400, 1501)
"""Ethernet's, less the header of a tunnel. Neutron does not tell whether it was asked for."""


def network(drafts: Drafts, body: Body) -> None:
    key, mtu = ("network", body["id"]), body.get("mtu") or _USUAL_MTU[0]
    specs = ({} if mtu in _USUAL_MTU else {"mtu": mtu}) | (
        {"router:external": True} if body.get("router:external") else {}
    )
    if body.get("provider:physical_network"):
        drafts.omit(key, "provider:physical_network", "only an admin can make it again, as an OS::Neutron::ProviderNet")
    drafts.add_object("network", Net.name, body, {"value_specs": specs} if specs else {})


def subnet(drafts: Drafts, body: Body) -> None:
    block, gateway = ipaddress.ip_network(body["cidr"]), body["gateway_ip"]
    own: Properties = {}
    without = ["gateway_ip"]
    # Neutron's choice is the first address; for IPv6 it has been the first or the second.
    if gateway not in {str(block.network_address + 1), str(block[0]) if block.version == 6 else ""}:
        own["gateway_ip"] = gateway
    if set(as_ranges(body["allocation_pools"])) == set(default_pools(body["cidr"], gateway or "")):
        without.append("allocation_pools")
    if body.get("subnetpool_id"):
        own["prefixlen"] = block.prefixlen
        without.append("cidr")
    after = Ref("network", body["network_id"])
    draft = drafts.add_object("subnet", Subnet.name, body, own, without=without, after=after)
    draft.remark = body["cidr"] if "cidr" in without else ""


def subnetpool(drafts: Drafts, body: Body) -> None:
    least, most = (8, 32) if body.get("ip_version") == 4 else (64, 128)
    usual = {"min_prefixlen": least, "max_prefixlen": most, "default_prefixlen": int(body["min_prefixlen"])}
    without = [name for name, value in usual.items() if int(body[name]) == value]
    drafts.add_object("subnetpool", SubnetPool.name, body, without=without)


def qos_policy(drafts: Drafts, body: Body) -> None:
    drafts.add_object("qos_policy", QoSPolicy.name, body)


def qos_rule(drafts: Drafts, body: Body) -> None:
    policy = Ref("qos_policy", body["parent"])
    drafts.add_object("qos_rule", QOS_RULES[body["type"]], body, {"policy": policy}, noun=body["type"], after=policy)


def grant(drafts: Drafts, body: Body) -> None:
    shared = Ref(body["object_type"], body["object_id"], by_name=False)
    drafts.add_object("grant", RBACPolicy.name, body, {"object_id": shared}, noun="grant", after=shared)


def router(drafts: Drafts, body: Body) -> None:
    own: Properties = {}
    id, gateway, holdings = body["id"], body.get("external_gateway_info"), drafts.holdings
    if gateway and not holdings.declares(RouterGateway.name, router_id=id):
        snat = {"enable_snat": False} if gateway.get("enable_snat") is False else {}
        own["external_gateway_info"] = {"network": Ref("network", gateway["network_id"])} | snat
    drafts.add_object("router", Router.name, body, own, without=("external_gateway_info", "distributed", "ha"))
    itself, interfaces = Ref("router", id), []
    for port in filter(is_interface, drafts.listing.where("port", "device_id", id)):
        subnets = [Ref("subnet", ip["subnet_id"]) for ip in port["fixed_ips"]]
        if drafts.has("port", port["id"]):
            ends = [Ref("port", port["id"])]
        else:
            ends = [] if drafts.selection.holder("port", port["id"]) else subnets
        for end in ends:
            if not holdings.declares(RouterInterface.name, router=id, **{end.kind: end.id}):
                after = subnets[0] if end.kind == "port" and subnets else end
                link = drafts.add_link(RouterInterface.name, after, "interface", router=itself, **{end.kind: end})
                interfaces.append(Ref(*link.key))
    routes = [each for each in body.get("routes", ()) if not holdings.has_route(id, each)]
    if routes:
        routes.sort(key=lambda route: (route["destination"], route["nexthop"]))
        drafts.add_link(ExtraRouteSet.name, itself, "routes", router=itself, routes=routes).depends_on = interfaces
