"""What a host writes into a port that is bound to it. Ironic sets the port's vnic_type, and gives it the node's MAC."""

from __future__ import annotations

from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import PORTS
from ...model.context import Context
from ...values import is_known, reveal

VNIC_TYPE = "binding:vnic_type"
PAIRS = "allowed_address_pairs"
_IRONIC_TYPES = ("baremetal", "smart-nic")


def is_on_metal(port: Body) -> bool:
    """Or was: the type stays when the port is unbound."""
    return port.get(VNIC_TYPE) in _IRONIC_TYPES


def stale_pairs(port: Body, declared: Any) -> list[Body]:
    """A pair that names no MAC means the port's own. Neutron fills that in once, and keeps it when the MAC changes."""
    pairs = [pair for pair in declared if isinstance(pair, dict)] if isinstance(declared, list) else []
    stale = []
    for address in {pair["ip_address"] for pair in pairs if not pair.get("mac_address")}:
        held = [pair for pair in port.get(PAIRS) or [] if pair["ip_address"] == address and pair not in pairs]
        # Of several, it cannot be told which one someone else added.
        if len(held) == 1 and held[0]["mac_address"] != port["mac_address"]:
            stale += held
    return stale


def _declared(context: Context, id: str, name: str) -> Any:
    """None for a port that is not the stack's."""
    record, planned = context.index.find("port", id), context.outlook.planned.get(("port", id))
    if record is None or record.external:
        return None
    # The record of a port that needs no write of its own takes the new value only at the commit.
    newest = planned if planned and is_known(planned.properties[name]) else record
    return reveal(newest.properties.get(name))


def _put(context: Context, id: str, fields: Body) -> None:
    context.cache.note(PORTS, id, PORTS.update(context.cloud, id, fields))


def before_binding(context: Context, id: str) -> None:
    """Gives a free port its declared vnic_type. Neutron refuses that for a bound one, and Ironic leaves its own."""
    wanted = _declared(context, id, VNIC_TYPE)
    if not wanted or (context.cache.get(PORTS, id) or {}).get(VNIC_TYPE, wanted) == wanted:
        return
    port = context.cache.fetch(PORTS, id)
    if port is not None and not port["device_id"]:
        _put(context, id, {VNIC_TYPE: wanted})


def after_binding(context: Context, id: str) -> None:
    declared = _declared(context, id, PAIRS)
    port = context.cache.fetch(PORTS, id) if any(not pair.get("mac_address") for pair in declared or ()) else None
    if port is not None and (stale := stale_pairs(port, declared)):
        own = {"mac_address": port["mac_address"]}
        _put(context, id, {PAIRS: [pair | own if pair in stale else pair for pair in port[PAIRS]]})
