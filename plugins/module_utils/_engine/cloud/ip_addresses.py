"""The IP addresses that an object of Neutron or Octavia holds."""

from __future__ import annotations

from .endpoint import Body


def ip_addresses(body: Body | None) -> list[str]:
    body = body or {}
    own = [body.get("floating_ip_address"), body.get("vip_address")]
    return [*filter(None, own), *(entry["ip_address"] for entry in body.get("fixed_ips") or ())]
