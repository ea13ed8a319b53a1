"""A stack's servers as Ansible hosts, the same for the inventory and for `hearth_verify`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..module_utils._engine.text import printable
from ..module_utils._engine.values import MASK
from .ssh_options import alias_of

_FACTS = ("address", "id", "name", "group", "member", "addresses", "metadata", "flavor", "image", "zone")


def hosts_of(
    stack: str, servers: Iterable[Mapping[str, Any]], *, network: str | None = None, floating: bool = True
) -> list[dict[str, Any]]:
    return [
        {
            "name": printable(".".join([stack, *server["address"].split("/")])),
            "groups": [
                re.sub(r"\W", "_", name) for name in (stack, *(f"{stack}/{group}" for group in _groups(server)))
            ],
            "ansible_host": _best_address(server, network, floating),
            "host_key_alias": alias_of(server.get("id"), server.get("rebuilt_at")),
            "action": server.get("action"),
            # One dict, because flat names such as hearth_name and hearth_group are the roles' variables.
            # In the inventory, `tags` are the stack's.
            "hearth": {"stack": stack, "server_tags": server.get("tags")} | {fact: server.get(fact) for fact in _FACTS},
        }
        for server in sorted(servers, key=lambda server: _in_counting_order(server["address"]))
    ]


def _groups(server: Mapping[str, Any]) -> list[str]:
    """The innermost group, and each numbered group around that."""
    if not server.get("group"):
        return []
    names = server["group"].split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names)) if names[depth].isdecimal()] + [server["group"]]


def _best_address(server: Mapping[str, Any], network: str | None, floating: bool) -> str | None:
    def rank(address: dict[str, Any]) -> tuple[bool, bool]:
        return (address.get("OS-EXT-IPS:type") == "floating") != floating, address.get("version") != 4

    addresses = server.get("addresses") or {}
    chosen = server.get("on_network") or addresses.get(network or "")
    listed = chosen or [address for each in addresses.values() for address in each]
    candidates = [address for address in listed if address["addr"] != MASK]
    return str(min(candidates, key=rank)["addr"]) if candidates else None


def _in_counting_order(address: str) -> list[tuple[int, str]]:
    return [(int(name), "") if name.isdecimal() else (-1, name) for name in address.split("/")]
