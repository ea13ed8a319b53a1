"""Drafts of load balancers and their parts."""

from __future__ import annotations

from ...cloud.endpoint import Body
from ...model.credentials import looks_secret
from ..octavia.health_monitor import HealthMonitor
from ..octavia.l7_policy import L7Policy
from ..octavia.l7_rule import L7Rule
from ..octavia.listener import Listener
from ..octavia.load_balancer import LoadBalancer
from ..octavia.pool import Pool
from ..octavia.pool_member import PoolMember
from .drafts import Drafts, Ref
from .selection import is_bound


def _first_listener(drafts: Drafts, pool: str) -> str | None:
    """A pool names the one listener whose default it is. Any further listener names the pool."""
    return min((each["id"] for each in drafts.listing.where("listener", "default_pool_id", pool)), default=None)


def loadbalancer(drafts: Drafts, body: Body) -> None:
    may_ask = drafts.listing.is_own(drafts.listing.get("network", body["vip_network_id"]))
    drafts.add_object("loadbalancer", LoadBalancer.name, body, without=() if may_ask else ("vip_address",))


def listener(drafts: Drafts, body: Body) -> None:
    balancer, pool = Ref("loadbalancer", body["loadbalancers"][0]["id"]), body.get("default_pool_id")
    without = ("default_pool",) if pool and _first_listener(drafts, pool) == body["id"] else ()
    for name in ("insert_headers", "client_ca_tls_container_ref"):
        if body.get(name):
            drafts.omit(("listener", body["id"]), name, f"{Listener.name} has no such property")
    drafts.add_object("listener", Listener.name, body, {"loadbalancer": balancer}, without=without, after=balancer)


def pool(drafts: Drafts, body: Body) -> None:
    first = _first_listener(drafts, body["id"])
    parent = Ref("listener", first) if first else Ref("loadbalancer", body["loadbalancers"][0]["id"])
    drafts.add_object(
        "pool", Pool.name, body, {parent.kind: parent}, without=("listener", "loadbalancer"), after=parent
    )


def member(drafts: Drafts, body: Body) -> None:
    """It depends on the server at its address, so that it is taken out of service while that is replaced."""
    parent = Ref("pool", body["parent"])
    if body.get("backup"):
        drafts.omit(("member", body["id"]), "backup", f"{PoolMember.name} has no such property")
    draft = drafts.add_object("member", PoolMember.name, body, {"pool": parent}, after=parent)
    subnet = body.get("subnet_id")
    for port in drafts.listing.where("port", "network_id", drafts.listing.get("subnet", subnet).get("network_id")):
        if is_bound(port) and {"subnet_id": subnet, "ip_address": body["address"]} in port["fixed_ips"]:
            draft.depends_on = [Ref("server", port["device_id"])]
            draft.after = draft.depends_on[0]


def healthmonitor(drafts: Drafts, body: Body) -> None:
    parent = Ref("pool", body["pools"][0]["id"])
    without = () if body["type"] in ("HTTP", "HTTPS") else ("http_method", "url_path", "expected_codes")
    own = {"pool": parent}
    drafts.add_object("healthmonitor", HealthMonitor.name, body, own, without=without, noun="monitor", after=parent)


def l7policy(drafts: Drafts, body: Body) -> None:
    drafts.add_object("l7policy", L7Policy.name, body, noun="policy", after=Ref("listener", body["listener_id"]))


def rule(drafts: Drafts, body: Body) -> None:
    parent = Ref("l7policy", body["parent"])
    if looks_secret(body["value"], body.get("key") or ""):
        drafts.omit(("rule", body["id"]), None, "its value looks like a credential")
    else:
        drafts.add_object("rule", L7Rule.name, body, {"l7policy": parent}, noun="rule", after=parent)
