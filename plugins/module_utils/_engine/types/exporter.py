"""A template for objects that exist, such that importing them with it changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..cloud.endpoint import Body
from ..model.context import Context
from ..model.holdings import Holdings
from ..plan.addresses import natural_order
from .export import of_balancers, of_containers, of_networks, of_ports, of_servers
from .export.drafts import Drafts
from .export.hot_text import hot_text, names_of
from .export.listing import Listing, title_of
from .export.of_security_groups import security_groups
from .export.selection import ORDER, Selection

_DRAFTERS: dict[str, Callable[[Drafts, Body], None]] = {
    each.__name__: each
    for each in (
        *(of_networks.network, of_networks.subnet, of_networks.subnetpool, of_networks.router, of_networks.grant),
        *(of_networks.qos_policy, of_networks.qos_rule, of_ports.port, of_ports.trunk, of_ports.floatingip),
        *(of_servers.keypair, of_servers.server_group, of_servers.volume, of_servers.server, of_containers.container),
        *(of_balancers.loadbalancer, of_balancers.listener, of_balancers.pool, of_balancers.member),
        *(of_balancers.healthmonitor, of_balancers.l7policy, of_balancers.rule),
    )
}
"""Each has the name of its kind."""


@dataclass
class Export:
    template: str
    ids: dict[str, str]
    """By address."""
    left_out: list[dict[str, Any]]


def _select(context: Context, holdings: Holdings, store: str, ids: Collection[str] | None) -> Selection:
    listing = Listing(context.cloud)
    for kind in sorted(listing.refused):
        context.warn(f"The cloud does not let this user list the kind '{title_of(kind)}', so the export has none.")
    selection = Selection(listing, holdings)
    pools, policies = (
        [each for each in listing.all(kind) if not selection.holder(kind, each["id"])] for kind in ("pool", "l7policy")
    )
    listing.read_parts(pools, policies)
    listing.add("container", of_containers.read_containers(context, holdings, store, ids))
    selection.choose(ids)
    return selection


def export_objects(context: Context, holdings: Holdings, store: str, ids: Collection[str] | None) -> Export:
    """`store` is the location of the stacks' state. Without `ids`, it takes all that no stack holds."""
    selection = _select(context, holdings, store, ids)
    drafts = Drafts(selection, Context("", None, context.warn, context.types))

    def chosen(kind: str) -> list[Body]:
        bodies = (body for body in selection.listing.all(kind) if drafts.has(kind, body["id"]))
        return sorted(
            bodies, key=lambda body: (natural_order(body.get("name") or ""), body.get("created_at") or "", body["id"])
        )

    for server in chosen("server"):
        of_ports.find_entries(drafts, server)
    for kind in ORDER:
        if kind == "security_group":
            security_groups(drafts, chosen(kind))
        else:
            for body in chosen(kind):
                _DRAFTERS[kind](drafts, body)
    names = names_of(drafts)
    left_out = [
        {
            "kind": title_of(each.key[0]),
            "id": each.key[1],
            "address": names.get(each.key),
            "property": each.property,
            "reason": each.reason,
        }
        for each in drafts.omissions
    ]
    by_address = {names[key]: key[1] for key, draft in drafts.by_key.items() if not draft.is_link}
    return Export(hot_text(drafts, names), by_address, left_out)
